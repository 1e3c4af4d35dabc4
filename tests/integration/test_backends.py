"""What a default `send` delivers can be found in real backends, by the queries that docs/backends.md gives."""

import json
from collections import Counter
from datetime import datetime

import pytest

import otelconv
from tests.peers import jaeger, victorialogs, wait_until
from tests.support import EXAMPLE_LOGS, run_cli

NAMESPACE = "k8s.namespace.name"


def send(*args, env=None):
    result = run_cli("send", *args, env=env)
    assert result.returncode == 0, result.stderr
    return result.stderr


def write_pod_log(folder, container, lines):
    path = folder / f"system_{container}-0_0b6f4c1e-7a52-4f0e-9d55-3c1f6a8e2b90" / container / "0.log"
    path.parent.mkdir(parents=True)
    path.write_text("".join(f"2026-03-09T09:12:04.000000000Z stderr F {line}\n" for line in lines))


def reconciling(namespace, **fields):
    entry = {"level": "info", "ts": 1773047524, "msg": "Reconciling", "controller": "cart", "namespace": namespace}
    return json.dumps(entry | {"name": "a"} | fields)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    pods = tmp_path_factory.mktemp("node") / "pods"
    write_pod_log(pods, "cache", (EXAMPLE_LOGS / "operator.log").read_text().splitlines())
    # Which of two values VictoriaLogs keeps depends on the other fields of a stream's records.
    write_pod_log(pods, "alike", [reconciling("shop"), reconciling("mall")] * 10)
    varied = [{f"{chr(97 + (7 * key + line) % 26)}{key}": key for key in range(line)} for line in range(20)]
    write_pod_log(pods, "varied", [reconciling("shop", **fields) for fields in varied])
    with victorialogs() as backend:
        summary = send(EXAMPLE_LOGS, pods, "--endpoint", backend.otlp_url)
        yield backend, summary, list(otelconv.records(EXAMPLE_LOGS, pods))


def assert_finds(backend, query, records):
    def place(fields):
        return fields["log.file.path"], int(fields["log.file.record_offset"])

    assert records
    assert Counter(map(place, backend.query(query))) == Counter(place(record.attributes) for record in records)


def test_victorialogs_gets_every_record_although_it_takes_no_traces(filled):
    backend, summary, records = filled
    assert summary.count("takes no traces") == 1
    assert_finds(backend, "*", records)


@pytest.mark.parametrize("controller", ["cache", "cart", "replicaset-controller"])
def test_victorialogs_by_controller(filled, controller):
    backend, _, records = filled
    expected = [record for record in records if record.attributes.get("controller") == controller]
    assert_finds(backend, f'controller:="{controller}"', expected)


def test_victorialogs_by_severity(filled):
    backend, _, records = filled
    assert_finds(backend, "severity_number:>=17", [record for record in records if record.severity >= 17])


@pytest.mark.parametrize("namespace", ["shop", "mall", "staging", "system"])
def test_victorialogs_by_namespace_where_the_records_own_wins(filled, namespace):
    backend, _, records = filled
    expected = [record for record in records if {**record.resource, **record.attributes}.get(NAMESPACE) == namespace]
    assert_finds(backend, f"{NAMESPACE}:={namespace}", expected)


def test_victorialogs_by_the_writers_namespace(filled):
    backend, _, records = filled
    expected = [record for record in records if record.resource.get(NAMESPACE) == "system"]
    assert_finds(backend, '{service.namespace="system"}', expected)


def test_victorialogs_by_trace_id(filled):
    backend, _, records = filled
    traces = {record.trace_id for record in records if record.trace_id}
    for trace_id in traces:
        assert_finds(backend, f"trace_id:={trace_id}", [record for record in records if record.trace_id == trace_id])
    files = [{row["log.file.name"] for row in backend.query(f"trace_id:={trace_id}")} for trace_id in traces]
    assert {"kube-apiserver.log", "audit.log"} in files


def test_shift_time_brings_old_records_into_victorialogs_retention(tmp_path):
    (tmp_path / "old.log").write_text('{"level":"info","ts":"2020-03-09T07:41:02Z","msg":"old"}\n')
    with victorialogs(retention="7d") as backend:
        assert "--shift-time" in send(tmp_path / "old.log", "--endpoint", backend.otlp_url)
        assert backend.query("*") == []
        send(tmp_path / "old.log", "--endpoint", backend.otlp_url, "--shift-time")
        assert [row["_msg"] for row in backend.query("_time:1h")] == ["old"]


def test_jaeger_shows_the_apiserver_span_tree():
    with jaeger() as backend:
        send(EXAMPLE_LOGS, "--endpoint", backend.http_url, "--no-logs")
        trace_id = "54bd279a38e94ea48168633db65c542a"
        # The request's span and those of its block arrive in separate requests.
        wait_until(lambda: (found := backend.trace(trace_id)) and len(found["spans"]) >= 5, "the whole trace")
        trace = backend.trace(trace_id)
    (request,) = (span for span in trace["spans"] if not span["references"])
    names = {span["spanID"]: span["operationName"] for span in trace["spans"]} | {request["spanID"]: "the request"}
    parents = {names[span["spanID"]]: [names[ref["spanID"]] for ref in span["references"]] for span in trace["spans"]}
    assert request["operationName"] == "Patch pods"
    assert parents == {
        "the request": [],
        "Patch pods": ["the request"],
        "GuaranteedUpdate etcd3": ["Patch pods"],
        "Txn call completed": ["GuaranteedUpdate etcd3"],
        "Object stored in database": ["Patch pods"],
    }
    assert sorted(span["duration"] for span in trace["spans"])[-2:] == [1_298_563, 1_299_165]
    assert {process["serviceName"] for process in trace["processes"].values()} == {"kube-apiserver"}
    assert not any(span["warnings"] for span in trace["spans"])


def test_one_run_shifts_logs_and_traces_alike_for_two_backends():
    trace_id = "d77f48abeff84340aa526e7a64f031e1"
    with victorialogs(retention="7d") as logs, jaeger() as traces:
        env = {
            "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{logs.otlp_url}/v1/logs",
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{traces.http_url}/v1/traces",
        }
        send(EXAMPLE_LOGS / "operator.log", "--shift-time", env=env)
        (span,) = wait_until(lambda: traces.trace(trace_id), "the trace")["spans"]
        first = min(datetime.fromisoformat(row["_time"]) for row in logs.query(f"trace_id:={trace_id}"))
    assert first.timestamp() == pytest.approx(span["startTime"] / 1e6, abs=1e-5)
