"""No planted secret reaches any output, under any wrapper and in any mode."""

import json
import signal
import subprocess
import time

import pytest

from tests.core.rig import convert, flag
from tests.core.samples import WRAPPERS, wrapped
from tests.core.senders import request_of, sent
from tests.core.test_relay import relayed
from tests.jobs.support import converted
from tests.planted import leaked, log_of, planted
from tests.receiver import Receiver
from tests.support import COMMAND, clean_environment, run_cli

ENTRIES = planted(seed=1)
LOG = log_of(ENTRIES)
LOGS = {"bare": LOG} | {wrapper: wrapped(wrapper, LOG) for wrapper in WRAPPERS}


def output_of(result):
    return b"".join(batch.body for batch in result.batches)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A file for each wrapper."""
    folder = tmp_path_factory.mktemp("logs")
    for number, text in enumerate(LOGS.values()):
        (folder / f"{number}.log").write_text(text + "\n")
    return folder


@pytest.mark.parametrize("seed", range(3))
def test_each_entry_alone_keeps_its_fields(seed):
    def form(result):
        return [(flag(record), record.severity, list(record.attributes)) for record in result.records]

    for entry in planted(seed):
        masked, kept = convert(entry.text, original=True), convert(entry.text, original=True, redact=False)
        assert (leaked([entry], output_of(masked)), leaked([entry], output_of(kept))) == ([], [entry.place])
        assert form(masked) == form(kept), entry.place
        if entry.text.startswith("{"):
            assert (
                json.loads(masked.records[0].attributes["log.record.original"]).keys() == json.loads(entry.text).keys()
            )


@pytest.mark.parametrize("wrapper", LOGS)
def test_convert(wrapper):
    assert leaked(ENTRIES, output_of(convert(LOGS[wrapper], original=True))) == []


def test_lines_that_a_mapping_leaves_unparsed(tmp_path):
    (path := tmp_path / "as-is.yaml").write_text("{when: resource.service.name!=, action: unparsed}")
    request = request_of(*map(sent, LOG.split("\n")))
    results = [convert(LOGS[name], mappings=[str(path)]) for name in ("bare", "cri pieces", "docker")]
    assert {flag(record) for result in results for record in result.records} == {"unparsed"}
    for result in *results, relayed(request, mappings=[str(path)]):
        assert leaked(ENTRIES, output_of(result)) == []


@pytest.mark.parametrize("wrapper", LOGS)
def test_relay(wrapper):
    assert leaked(ENTRIES, output_of(relayed(request_of(*map(sent, LOGS[wrapper].split("\n")))))) == []


def test_relay_of_whole_entries_attributes_and_maps():
    records = [sent(entry.text) for entry in ENTRIES] + [sent("words", {"a": entry.text}) for entry in ENTRIES]
    maps = [json.loads(entry.text) for entry in ENTRIES if entry.text.startswith("{")]
    records += [sent(members) for members in maps] + [sent("words", members) for members in maps]
    assert leaked(ENTRIES, output_of(relayed(request_of(*records)))) == []


def test_workers(tmp_path):
    (log := tmp_path / "app.log").write_text("\n".join([LOG, LOGS["cri pieces"], LOGS["docker"]]) + "\n")
    result = converted(log, workers=2, task_bytes=9_001)
    assert result.report.tasks > 5
    assert leaked(ENTRIES, b"".join(item for _, _, item in result.logs + result.traces)) == []


@pytest.mark.parametrize("options", [[], ["--original"]])
def test_replay_of_an_unmasked_file(folder, tmp_path, options):
    logs, traces = tmp_path / "logs.jsonl", tmp_path / "traces.jsonl"
    run_cli("convert", folder, "-o", logs, "--traces", traces, "--no-redact", *options)
    assert len(leaked(ENTRIES, logs.read_bytes())) > len(ENTRIES) * 0.9
    replayed = run_cli("convert", logs, traces, "--traces", tmp_path / "again.jsonl").stdout
    assert b"[REDACTED]" in replayed
    assert leaked(ENTRIES, replayed + (tmp_path / "again.jsonl").read_bytes()) == []


def test_inspect(tmp_path):
    (tmp_path / "app.log").write_text(LOG.replace("I0309", "E0309").replace('"info"', '"error"') + "\n")
    assert leaked(ENTRIES, run_cli("inspect", tmp_path, "--json", "-v", "--no-redact").stdout)
    assert leaked(ENTRIES, run_cli("inspect", tmp_path, "--json", "-v").stdout) == []


def test_follow(folder, tmp_path):
    expected = sum(len(convert(text).records) for text in LOGS.values())
    with Receiver() as receiver:
        command = [*COMMAND, "send", folder, "--follow", "--original", "--endpoint", receiver.url]
        with subprocess.Popen([*command, "--state", tmp_path / "state"], env=clean_environment()) as follower:
            deadline = time.monotonic() + 100
            while len(receiver.records()) < expected and follower.poll() is None and time.monotonic() < deadline:
                time.sleep(0.1)
            follower.send_signal(signal.SIGTERM)
        assert len(receiver.records()) >= expected
        assert leaked(ENTRIES, b"".join(record.SerializeToString() for record in receiver.records())) == []
