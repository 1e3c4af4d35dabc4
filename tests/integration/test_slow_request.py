"""A user's first five minutes: from a control plane's archive to one slow request's record, trace and audit events."""

import json
import tarfile

import pytest

from tests.peers import control_plane, jaeger, victorialogs, wait_until
from tests.support import run_cli

STALL_SECONDS = 1.5


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    """The archive of the control plane's whole folder, and the secrets that lie in it."""
    folder = tmp_path_factory.mktemp("incident")
    with control_plane(folder / "node") as plane:
        plane.provoke_traces(stall=STALL_SECONDS)
    with tarfile.open(folder / "node.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(plane.directory, "node")
    key_lines = (plane.directory / "server.key").read_text().splitlines()[1:-2]
    return folder / "node.tar.gz", [plane.token, *key_lines]


def succeed(*args, env=None):
    result = run_cli(*args, env=env)
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()


def test_only_the_logs_leave_the_archive(packed):
    archive, secrets = packed
    findings = json.loads(succeed("inspect", archive, "--json"))
    writers = {source["path"].rpartition("/")[2]: source["service"] for source in findings["sources"]}
    assert writers == {"audit.log": "kube-apiserver", "etcd.log": "etcd", "kube-apiserver.log": "kube-apiserver"}
    assert not any(source["unparsed"] or source["damaged"] for source in findings["sources"])
    for name in "admin.kubeconfig", "server.key", "tokens.csv":
        assert findings["skipped"][f"{archive}!/node/{name}"] == "credential"
    converted = succeed("convert", archive, "--original", "--no-redact")
    assert [secret for secret in secrets if secret in converted] == []


def test_a_slow_request_leads_from_its_record_to_its_trace_and_its_audit_events(packed):
    archive, _ = packed
    with victorialogs() as logs, jaeger() as traces:
        env = {
            "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{logs.otlp_url}/v1/logs",
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{traces.http_url}/v1/traces",
        }
        succeed("send", archive, env=env)
        (block,) = logs.query('duration_ms:>500 user_agent.original:="otelconv-test" verb:=PATCH span_id:*')
        wait_until(lambda: block["span_id"] in str(traces.trace(block["trace_id"])), "the block's span")
        trace = traces.trace(block["trace_id"])
        request = logs.query(f"trace_id:={block['trace_id']}")

    assert f"trace {block['trace_id']}" in succeed("inspect", archive)

    (root,) = [span for span in trace["spans"] if not span["references"]]
    (below,) = [span for span in trace["spans"] if span["spanID"] == block["span_id"]]
    assert root["operationName"] == below["operationName"] == "Patch namespaces"
    assert [reference["spanID"] for reference in below["references"]] == [root["spanID"]]
    assert below["duration"] == pytest.approx(float(block["duration_ms"]) * 1000, abs=1)
    assert "GuaranteedUpdate etcd3" in {span["operationName"] for span in trace["spans"]}

    events = {row["stage"]: row for row in request if row["log.file.name"] == "audit.log"}
    assert events.keys() == {"RequestReceived", "ResponseComplete"}
    assert events["ResponseComplete"]["span_id"] == root["spanID"]
    assert events["ResponseComplete"]["user.name"] == "admin"
    assert events["ResponseComplete"]["http.response.status_code"] == "200"
    assert [row["http.response.status_code"] for row in request if row["_msg"] == "HTTP"] == ["200"]
    subjects = {(row["auditID"], row["url.path"], row["k8s.object.kind"], row["k8s.object.name"]) for row in request}
    assert subjects == {(block["auditID"], "/api/v1/namespaces/default", "Namespace", "default")}
