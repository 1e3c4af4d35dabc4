"""The same rules, as `otelconv send` shows them."""

import pytest

from tests.export.support import every_protocol, receiver_for
from tests.receiver import DROP, Certificates, Receiver, Reply
from tests.support import run_cli

BODIES = [f"line {number}" for number in range(200)]


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "app.log"
    path.write_text("".join(f"I0304 10:00:00.000000       1 a.go:1] {body}\n" for body in BODIES))
    return path


@every_protocol
def test_every_record_arrives_through_retries_and_halving(log, protocol):
    with receiver_for(protocol, 429, DROP, max_bytes=10_000) as receiver:
        result = run_cli("send", log, "--endpoint", receiver.url, "--protocol", protocol)
    assert result.returncode == 0, result.stderr
    assert receiver.bodies() == BODIES


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(rejected=3, message="over quota"), "refused 3 log records"),
        (Reply(400, "bad field"), "bad field"),
        (Reply(401, "canary-0123 is unknown"), "401 Unauthorized (*** is unknown)"),
        (Reply(302, headers={"Location": "/login"}), "redirect"),
    ],
    ids=["partial", "400", "401", "redirect"],
)
def test_a_refusal_ends_in_exit_1_with_the_cause(log, reply, cause):
    with Receiver(default=reply) as receiver:
        result = run_cli("send", log, "--endpoint", receiver.url, "--header", "api-key=canary-0123")
    assert result.returncode == 1
    assert cause in result.stderr
    assert "canary" not in result.stderr and "Traceback" not in result.stderr


def test_a_dead_endpoint_is_announced_and_ends_in_exit_1(log):
    with Receiver() as receiver:
        pass
    result = run_cli("send", log, "--endpoint", receiver.url, "--retry-for", "0.3s")
    assert result.returncode == 1
    assert "retrying" in result.stderr.splitlines()[0]
    assert "connection refused" in result.stderr and "--retry-for" in result.stderr


def test_the_standard_variables_set_up_mutual_tls(log, tmp_path):
    tls = Certificates.create(tmp_path)
    with Receiver("grpc", tls=tls, mutual=True) as receiver:
        settings = {
            "ENDPOINT": receiver.url,
            "PROTOCOL": "grpc",
            "HEADERS": "tenant=blue%20sky",
            "CERTIFICATE": tls.cert,
            "CLIENT_CERTIFICATE": tls.cert,
            "CLIENT_KEY": tls.key,
        }
        result = run_cli("send", log, env={f"OTEL_EXPORTER_OTLP_{name}": str(settings[name]) for name in settings})
    assert result.returncode == 0, result.stderr
    assert receiver.bodies() == BODIES
    assert receiver.requests[0].headers["tenant"] == "blue sky"
