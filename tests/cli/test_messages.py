import pytest

from otelconv.operations.own_log import OWN_LOG_MARK
from tests.receiver import Receiver
from tests.support import EXAMPLE_LOGS, run_cli

MARK = OWN_LOG_MARK.decode()
IGNORED = {"OTEL_EXPORTER_OTLP_TIMEOUT": "soon", "OTEL_RESOURCE_ATTRIBUTES": "team"}


def test_a_batch_run_gives_each_warning_once_and_unmarked():
    with Receiver() as receiver:
        result = run_cli("send", EXAMPLE_LOGS / "operator.log", "--endpoint", receiver.url, env=IGNORED)
    assert result.returncode == 0
    assert [result.stderr.count(f"otelconv: {name} ") for name in IGNORED] == [1, 1]
    assert MARK not in result.stderr


@pytest.mark.parametrize("command", [("send", EXAMPLE_LOGS, "--follow"), ("relay", "--listen-http", "0")])
@pytest.mark.parametrize("mistake", [("--health", "no:port"), ("--timezone", "Mars/Olympus")])
def test_a_command_that_keeps_running_marks_its_warnings_and_its_fatal_error(command, mistake):
    with Receiver() as receiver:
        result = run_cli(*command, *mistake, "--endpoint", receiver.url, env=IGNORED)
    lines = result.stderr.splitlines()
    assert result.returncode == 2
    assert mistake[1] in lines[-1]
    assert all(MARK in line for line in lines)
    assert len(set(lines)) == len(lines)
