import subprocess

import pytest

from otelconv.telemetry.own_log import OWN_LOG_MARK
from tests.receiver import Receiver
from tests.support import COMMAND, EXAMPLE_LOGS, clean_environment, decode_logs, run_cli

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


def test_a_run_that_ends_with_its_first_request_does_not_claim_to_have_read_nothing():
    with Receiver(default=400) as receiver:
        result = run_cli("send", EXAMPLE_LOGS / "operator.log", "--no-traces", "--endpoint", receiver.url)
    assert result.returncode == 1
    assert "Read 0" not in result.stderr
    assert "acknowledged nothing, and refused 32 records." in result.stderr


def run_with_closed(descriptor, *args):
    command = ["sh", "-c", f'exec "$@" {descriptor}>&-', "sh", *COMMAND, *args]
    return subprocess.run(command, env=clean_environment(), capture_output=True, text=True, timeout=60, check=False)


@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_closed_output_that_takes_no_data_does_no_harm(tmp_path, descriptor):
    result = run_with_closed(descriptor, "convert", EXAMPLE_LOGS / "operator.log", "-o", tmp_path / "logs.jsonl")
    assert result.returncode == 0
    assert len(decode_logs((tmp_path / "logs.jsonl").read_bytes())) == 32


@pytest.mark.parametrize("command", ["convert", "inspect"])
def test_data_for_a_closed_output_is_a_failure(command):
    result = run_with_closed(1, command, EXAMPLE_LOGS / "operator.log")
    assert result.returncode == 1
    assert result.stderr.endswith("Bad file descriptor\n")


@pytest.mark.parametrize("options", [[], ["--shift-time"]])
def test_a_closed_standard_input_is_a_usage_error(options):
    result = run_with_closed(0, "convert", "-", *options)
    assert (result.returncode, result.stderr) == (2, "otelconv: cannot read standard input: it is closed\n")
