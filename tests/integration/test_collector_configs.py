"""Each file in collector-config/, as committed, in the real Collector and through an outage."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.peers import collector, victorialogs
from tests.peers.process import running
from tests.receiver import OK, Receiver, Reply
from tests.relay.harness import TRACE_BLOCK, attributes, relay_to
from tests.support import run_cli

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
    assert names == {"builder", "from-otelconv", "to-relay", "converted-files"}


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


def test_to_relay_survives_being_killed_during_an_outage(backend, tmp_path):
    pod_log = tmp_path / "pods/kube-system_kube-apiserver-cp_0f8fad5b-d9cb-469f-a165-70867728950e/kube-apiserver/0.log"
    pod_log.parent.mkdir(parents=True)
    pod_log.write_text("".join(f"2026-03-04T10:00:03.000000001Z stderr F {line}\n" for line in LINES))

    @contextmanager
    def reader(relay):
        args = [
            f"--config=file:{CONFIGS / 'to-relay.yaml'}",
            "--feature-gates=stanza.synchronousLogEmitter",
            "--set=service.telemetry.metrics.level=none",
        ]
        env = {"POD_LOGS": str(pod_log), "STATE_DIRECTORY": "state", "RELAY_ADDRESS": relay.address("gRPC")}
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
