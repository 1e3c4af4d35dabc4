"""`otelconv relay` as a process."""

import subprocess

import pytest

from otelconv.telemetry.own_log import OWN_LOG_MARK
from tests.relay.harness import LINE, Answer, RunningRelay, attributes, request_of
from tests.support import COMMAND, clean_environment, run_cli


def test_it_relays_until_sigterm_and_marks_all_that_it_logs(backend):
    options = ["--listen-grpc=0", "--health=0", f"--endpoint={backend.url}", "--resource=k8s.cluster.name=test"]
    command = [*COMMAND, "relay", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=clean_environment()) as process:
        try:
            relay = RunningRelay(notices=[process.stderr.readline(), process.stderr.readline()])
            assert relay.probe("/readyz") == 200
            assert relay.send("grpc", request_of("no dialect", LINE)) == Answer("ok")
            assert relay.send("grpc", request_of(*relay.notices)) == Answer("ok")
        finally:
            process.terminate()
        log = relay.notices + process.stderr.readlines()
    assert process.returncode == 0
    assert "gRPC on 127.0.0.1:" in log[1] and "HTTP" not in log[1]
    age, made, delivered = log[2:]  # Its own lines came back, and caused none.
    assert "hours old" in age
    # Its own two lines have a time but no dialect.
    assert made.endswith("Made 4 records (3 passed on unparsed) and 0 spans.\n")
    assert delivered.endswith(" acknowledged 4 records.\n")
    assert all(OWN_LOG_MARK.decode() in line for line in log)
    assert attributes(backend.accepted()[0].message.resource_logs[-1].resource)["k8s.cluster.name"] == "test"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [([], "forward to itself"), (["--listen-http=localhost"], "HOST:PORT"), (["--tls-key=a"], "--tls-cert")],
)
def test_mistakes_are_usage_errors(options, complaint):
    result = run_cli("relay", *options)
    assert result.returncode == 2
    assert complaint in result.stderr


def test_a_failed_reconcile_in_four_requests_gives_one_red_span_on_sigterm(backend):
    entry = '2026-03-04T10:00:0{}Z\t{}\t{}\t{{"controller": "cart", "reconcileID": "r-1"{}}}'.format
    lines = [
        *(entry(second, "INFO", "step", "") for second in range(3)),
        entry(3, "ERROR", "failed", ', "error": "no"'),
    ]
    command = [*COMMAND, "relay", "--listen-http=0", f"--endpoint={backend.url}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=clean_environment()) as process:
        try:
            relay = RunningRelay(notices=[process.stderr.readline()])
            assert [relay.send("http", request_of(line)) for line in lines] == [Answer("ok")] * 4
            assert backend.bodies() == ["step", "step", "step", "failed"]
        finally:
            process.terminate()
        process.stderr.read()
    (span,) = backend.spans()
    assert (span.name, span.status.code, span.status.message) == ("Reconcile cart", span.status.STATUS_CODE_ERROR, "no")
    assert span.end_time_unix_nano - span.start_time_unix_nano == 3 * 10**9
