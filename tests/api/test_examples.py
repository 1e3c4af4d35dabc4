import json
import os
import shutil
import subprocess
import sys
from datetime import timedelta

import otelconv
from tests.receiver import Receiver
from tests.support import EXAMPLE_LOGS, ROOT, clean_environment


def run_example(name, *args, cwd):
    command = [sys.executable, ROOT / "examples" / name, *args]
    done = subprocess.run(command, cwd=cwd, env=clean_environment(), capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_logs_lie_within_an_hour_whenever_they_were_cloned(tmp_path):
    clone = shutil.copytree(EXAMPLE_LOGS, tmp_path / "logs")
    for path in clone.iterdir():
        os.utime(path, (2_000_000_000, 2_000_000_000))
    times = [record.time for record in otelconv.records(clone)]
    assert max(times) - min(times) < timedelta(hours=1)


def test_the_demo_and_the_docs_point_to_the_recorded_rollout(tmp_path):
    clone = shutil.copytree(ROOT / "examples/rollout", tmp_path / "rollout")
    for path in clone.iterdir():
        os.utime(path, (2_000_000_000, 2_000_000_000))
    spans = list(otelconv.spans(clone))
    (rollout,) = [span for span in spans if span.name == "Roll out Deployment"]
    names = sorted(span.name for span in spans if span.trace_id == rollout.trace_id)
    assert names == ["Roll out Deployment", *["Schedule"] * 3, *["Start pod"] * 3]
    assert [span.name for span in spans if (span.trace_id, span.span_id) in rollout.links] == ["Create deployments"]
    for name in "Makefile", "docs/pod-traces.md":
        assert f"/trace/{rollout.trace_id}" in (ROOT / name).read_text()


def test_failed_reconciles(tmp_path):
    lines = run_example("failed_reconciles.py", EXAMPLE_LOGS / "operator.log", cwd=tmp_path).splitlines()
    assert "exceeded quota" in lines[0]
    assert [line.split("'")[1] for line in lines[1:]] == [
        "Reconciling",
        "Creating PersistentVolumeClaim",
        "Reconciler error",
    ]


def test_send_and_keep(tmp_path):
    with Receiver() as receiver:
        output = run_example("send_and_keep.py", EXAMPLE_LOGS / "operator.log", receiver.url, cwd=tmp_path)
        assert receiver.bodies() == ["Reconciler error"]
    assert output == "kept 32 records; sent 1 records and 6 spans\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["logs.jsonl.zst", "traces.jsonl.zst"]


def test_into_sdk(tmp_path):
    record = json.loads(run_example("into_sdk.py", EXAMPLE_LOGS / "operator.log", cwd=tmp_path))
    assert record["body"] == "Reconciler error"
    assert record["resource"]["attributes"] == {"deployment.environment.name": "ci", "service.name": "operator"}
