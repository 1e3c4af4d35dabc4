"""Each file in collector-config/, as committed, in the real Collector and through an outage."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.integration.pod import pod_log
from tests.peers import collector, free_addresses, victorialogs, wait_until
from tests.peers.fetch import fetch
from tests.peers.process import running
from tests.receiver import OK, Receiver, Reply
from tests.relay.harness import TRACE_BLOCK, attributes, relay_to
from tests.support import EXAMPLE_LOGS, ROOT, run_cli

CONFIGS = Path(__file__).parents[2] / "collector-config"
NUMBERED = [f"I0304 10:00:03.000000       1 count.go:1] line {number} {'x' * 400}" for number in range(5000)]
INDENTED = ['I0304 10:00:01.000000       1 main.go:9] "Loaded" config=<', "\tlimits:", "\t  cpu: 1  ", " >"]
LINES = [*INDENTED, *TRACE_BLOCK, *NUMBERED]


@pytest.fixture
def backend():
    with Receiver(default=503) as receiver:
        yield receiver


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "apiserver.log"
    path.write_text("".join(f"{line}\n" for line in LINES))
    return path


def numbers(backend):
    return {int(body.split()[1]) for body in backend.bodies() if body.startswith("line ")}


def expect_everything(backend):
    backend.wait_until(lambda: len(numbers(backend)) == len(NUMBERED) and backend.spans(), timeout=60)
    loaded, block, *repeats = [record for record in backend.records() if record.body.string_value[:5] != "line "]
    assert attributes(loaded)["config"] == "limits:\n  cpu: 1  "
    assert {record.body.string_value for record in repeats} <= {"Loaded", block.body.string_value}
    assert block.body.string_value.endswith(TRACE_BLOCK[-1])
    assert {span.trace_id for span in backend.spans()} == {block.trace_id}
    assert numbers(backend) == set(range(len(NUMBERED)))


def test_every_configuration_has_a_test_here():
    names = {path.stem for path in CONFIGS.glob("*.yaml")}
    assert names == {"builder", "from-otelconv", "to-relay", "converted-files", "span-metrics"}


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_from_otelconv_acknowledges_only_what_the_backend_has(backend, log, protocol):
    with collector(CONFIGS / "from-otelconv.yaml", {"BACKEND_URL": backend.url}) as peer:
        address = peer.grpc_address if protocol == "grpc" else peer.http_address
        send = ["send", log, f"--endpoint={address}", f"--protocol={protocol}"]
        assert run_cli(*send, "--retry-for=1s").returncode == 1
        backend.default = OK
        assert run_cli(*send).returncode == 0
    assert numbers(backend) == set(range(len(NUMBERED)))
    assert len(backend.spans()) == 2


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_from_otelconv_passes_on_a_rate_limit_and_a_size_limit(log, protocol):
    with (
        Receiver(script=[Reply(429)] * 12, max_bytes=400_000) as backend,
        collector(CONFIGS / "from-otelconv.yaml", {"BACKEND_URL": backend.url}) as peer,
    ):
        address = peer.grpc_address if protocol == "grpc" else peer.http_address
        result = run_cli("send", log, f"--endpoint={address}", f"--protocol={protocol}")
    assert result.returncode == 0, result.stderr
    assert "12 retries" in result.stderr
    assert numbers(backend) == set(range(len(NUMBERED)))


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_from_otelconv_before_victorialogs_delivers_the_logs(log, protocol):
    with victorialogs() as store, collector(CONFIGS / "from-otelconv.yaml", {"BACKEND_URL": store.otlp_url}) as peer:
        address = peer.grpc_address if protocol == "grpc" else peer.http_address
        result = run_cli("send", log, f"--endpoint={address}", f"--protocol={protocol}")
        assert result.returncode == 0, result.stderr
        assert "takes no traces" in result.stderr
        assert store.query("* | count() n") == [{"n": str(len(NUMBERED) + 2)}]


@pytest.fixture
def controller_log(tmp_path):
    path = pod_log(tmp_path, "kube-system", "kube-controller-manager-cp", "kube-controller-manager")
    fields = {"other": 'pod="shop/cart"', "own": 'pod="kube-system/dns"', "none": "count=1"}
    path.write_text("".join(f'I0304 10:00:03.000000       1 a.go:1] "{key}" {text}\n' for key, text in fields.items()))
    return path


def test_from_otelconv_gives_victorialogs_the_fields_that_otelconv_would(controller_log):
    with victorialogs() as store, collector(CONFIGS / "from-otelconv.yaml", {"BACKEND_URL": store.otlp_url}) as peer:

        def stored(route, endpoint):
            assert (
                run_cli("send", controller_log, f"--endpoint={endpoint}", f"--resource=route={route}").returncode == 0
            )
            rows = store.query(
                f'{{route="{route}", service.namespace="kube-system"}} | delete route, _stream*, scope.*'
            )
            return {row["_msg"]: row for row in rows}

        direct, collected = stored("direct", store.otlp_url), stored("collected", peer.http_url)
        assert [row["_msg"] for row in store.query("route:=collected k8s.namespace.name:=shop")] == ["other"]
    assert collected == direct
    assert collected["other"]["resource.k8s.namespace.name"] == collected["none"]["k8s.namespace.name"] == "kube-system"


def test_from_otelconv_leaves_namespaces_alone_for_other_backends(controller_log):
    with Receiver() as backend, collector(CONFIGS / "from-otelconv.yaml", {"BACKEND_URL": backend.url}) as peer:
        assert run_cli("send", controller_log, f"--endpoint={peer.http_url}").returncode == 0
    (group,) = backend.accepted()[0].message.resource_logs
    assert attributes(group.resource)["k8s.namespace.name"] == "kube-system"
    assert [attributes(each).get("k8s.namespace.name") for each in backend.records()] == ["shop", "kube-system", None]


@contextmanager
def counting_collector(backend, directory):
    """Run span-metrics.yaml. Yield a function that sends it spans, and one that waits for a metric's total."""
    (address,) = free_addresses(1)
    env = {
        "TRACES_URL": backend.url,
        "METRICS_ADDRESS": address,
        "METRICS_INTERVAL": "100ms",
        "STATE_DIRECTORY": "state",
    }

    def series(metric, total):
        def scrape():
            found = re.findall(rf"^{metric}{{(.*)}} (\S+)$", fetch(f"http://{address}/metrics").decode(), re.MULTILINE)
            values = {labels: float(value) for labels, value in found}
            return sum(values.values()) >= total and values

        return wait_until(scrape, metric, timeout=60)

    with collector(CONFIGS / "span-metrics.yaml", env, directory) as peer:

        def send(*paths):
            result = run_cli("send", *paths, "--no-logs", f"--endpoint={peer.http_url}")
            assert result.returncode == 0, result.stderr

        yield send, series


def test_span_metrics_count_each_request_once_and_keep_spans_through_an_outage(backend, tmp_path):
    audit_log = EXAMPLE_LOGS / "audit.log"
    events = [json.loads(line) for line in audit_log.read_text().splitlines()]
    finished = {each["auditID"] for each in events if each["stage"] == "ResponseComplete" and each["verb"] != "watch"}
    with counting_collector(backend, tmp_path) as (send, series):
        # Sent by themselves, these requests' Trace blocks are server spans too.
        send(EXAMPLE_LOGS / "kube-apiserver.log")
        send(audit_log)
        backend.wait_until(lambda: len(backend.requests) > 3)
        assert sum(series("k8s_request_calls_total", len(finished)).values()) == len(finished)
    backend.default = OK
    with counting_collector(backend, tmp_path):
        expected = {audit_id.replace("-", "") for audit_id in finished}
        backend.wait_until(lambda: {span.trace_id.hex() for span in backend.spans()} >= expected, timeout=60)


def test_span_metrics_have_a_bounded_number_of_series(tmp_path):
    template = json.loads((EXAMPLE_LOGS / "audit.log").read_text().partition("\n")[0])
    del template["objectRef"]

    def write_requests(name, requests):
        events = (
            template
            | {"auditID": f"{name}{number}", "verb": "get", "requestURI": url, "responseStatus": {"code": code}}
            for number, (url, code) in enumerate(requests)
        )
        (tmp_path / f"{name}.log").write_text("".join(json.dumps(event) + "\n" for event in events))
        return tmp_path / f"{name}.log"

    made_up = [(f"/apis/example.com/v1/made-up-{number}", 404) for number in range(50)]
    pods = [("/api/v1/namespaces/shop/pods/cart/log?follow=true", 200), ("/api/v1/namespaces/pods/pods/log", 200)]
    real = [(f"/apis/example.com/v1/real-{number}", 200) for number in range(2100)]
    with Receiver() as backend, counting_collector(backend, tmp_path) as (send, series):
        send(write_requests("few", made_up + pods))
        labels = 'http_response_status_code="{}",service_name="kube-apiserver",span_name="{}"'
        assert series("k8s_request_calls_total", 52) == {
            labels.format(404, "GET"): 50,
            labels.format(200, "Long-running"): 1,
            labels.format(200, "Get pods"): 1,
        }
        send(write_requests("many", real), "--resource=service.name=another-apiserver")
        counts = series("k8s_request_calls_total", 2152)
    assert len(counts) == 2001
    assert counts['otel_metric_overflow="true"'] == 103


def test_span_metrics_time_only_the_pods_that_are_seen_to_run(tmp_path):
    kubelet_log = tmp_path / "kubelet.log"
    kubelet_log.write_text(
        'I0304 10:00:07.000000     700 a.go:1] "Observed pod startup duration" pod="garden/rose"'
        ' podCreationTimestamp="2026-03-04 10:00:00 +0000 UTC" observedRunningTime="2026-03-04 10:00:07 +0000 UTC"'
        ' watchObservedRunningTime="2026-03-04 10:00:07 +0000 UTC"\n'
    )
    with Receiver() as backend, counting_collector(backend, tmp_path) as (send, series):
        send(ROOT / "examples/rollout")  # Its three pods are only scheduled.
        send(kubelet_log, "--year=2026")
        assert series("k8s_pod_start_duration_seconds_sum", 7) == {'status_code="STATUS_CODE_UNSET"': 7}
        assert list(series("k8s_pod_start_duration_seconds_count", 1).values()) == [1]


def test_to_relay_survives_being_killed_during_an_outage(backend, tmp_path):
    path = pod_log(tmp_path, "kube-system", "kube-apiserver-cp", "kube-apiserver")
    path.write_text("".join(f"2026-03-04T10:00:03.000000001Z stderr F {line}\n" for line in LINES))

    @contextmanager
    def reader(relay):
        args = [
            f"--config=file:{CONFIGS / 'to-relay.yaml'}",
            "--feature-gates=stanza.synchronousLogEmitter",
            "--set=service.telemetry.metrics.level=none",
        ]
        env = {"POD_LOGS": str(path), "STATE_DIRECTORY": "state", "RELAY_ADDRESS": relay.address("gRPC")}
        with running("otelcol", args, tmp_path, env) as process:
            process.wait_until_ready(lambda: "Everything is ready" in process.log())
            yield process

    with relay_to(backend) as relay:
        with reader(relay) as process:
            backend.wait_until(lambda: len(backend.requests) > 1)
            process.popen.kill()
        backend.default = OK
        with reader(relay):
            expect_everything(backend)
    assert attributes(backend.accepted()[0].message.resource_logs[0].resource)["k8s.pod.name"] == "kube-apiserver-cp"


def test_converted_files_survive_a_restart_during_an_outage(backend, log, tmp_path):
    folder = tmp_path / "converted"
    folder.mkdir()
    converted = run_cli("convert", log, "-o", folder / "run.logs.jsonl", "--traces", folder / "run.traces.jsonl")
    assert converted.returncode == 0

    with collector(CONFIGS / "converted-files.yaml", {"BACKEND_URL": backend.url}, tmp_path):
        backend.wait_until(lambda: {request.signal for request in backend.requests} == {"logs", "traces"})
    backend.default = OK
    with collector(CONFIGS / "converted-files.yaml", {"BACKEND_URL": backend.url}, tmp_path):
        expect_everything(backend)
    assert {attributes(record)["log.file.name"] for record in backend.records()} == {"apiserver.log"}
