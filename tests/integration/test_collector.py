"""A real Collector takes what otelconv sends and writes, and otelconv replays what the Collector writes."""

import json
from collections import Counter

import pytest

from tests.peers import collector, recording_collector
from tests.receiver import Receiver, parse_otlp_json
from tests.support import EXAMPLE_LOGS, run_cli

FILE_READER = """
receivers:
  otlpjsonfile/logs: {{include: [{folder}/logs.jsonl], start_at: beginning, include_file_name: false}}
  otlpjsonfile/traces: {{include: [{folder}/traces.jsonl], start_at: beginning, include_file_name: false}}
exporters:
  otlp_http: {{endpoint: "{url}"}}
service:
  pipelines:
    logs: {{receivers: [otlpjsonfile/logs], exporters: [otlp_http]}}
    traces: {{receivers: [otlpjsonfile/traces], exporters: [otlp_http]}}
"""

FILE_WRITER = """
receivers:
  otlp:
    protocols:
      http: {{endpoint: "${{env:OTLP_HTTP_ADDRESS}}", max_request_body_size: 20000}}
exporters:
  file/logs: {{path: logs.out, {options}}}
  file/traces: {{path: traces.out, {options}}}
service:
  pipelines:
    logs: {{receivers: [otlp], exporters: [file/logs]}}
    traces: {{receivers: [otlp], exporters: [file/traces]}}
"""


def succeed(*args):
    result = run_cli(*args)
    assert result.returncode == 0, result.stderr


def contents(logs, traces):
    """Every record and span in full, with its resource and scope, however they were batched."""
    found = Counter()
    for group in (group for request in logs for group in request.resource_logs):
        for scope in group.scope_logs:
            for record in scope.log_records:
                record.ClearField("observed_time_unix_nano")
                found["log", str(group.resource), scope.scope.name, str(record)] += 1
    for group in (group for request in traces for group in request.resource_spans):
        for scope in group.scope_spans:
            for span in scope.spans:
                span.status.SetInParent()  # the Collector adds an empty one
                found["span", str(group.resource), scope.scope.name, str(span)] += 1
    return found


def received_by(receiver):
    return contents(*([request.message for request in receiver.accepted(signal)] for signal in ("logs", "traces")))


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    succeed("convert", EXAMPLE_LOGS, "-o", folder / "logs.jsonl", "--traces", folder / "traces.jsonl")
    return folder


@pytest.fixture(scope="module")
def expected(converted):
    def read(signal):
        return [parse_otlp_json(line, signal) for line in (converted / f"{signal}.jsonl").read_bytes().splitlines()]

    found = contents(read("logs"), read("traces"))
    assert {kind for kind, *_ in found} == {"log", "span"}
    return found


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf", "http/json"])
def test_it_receives_every_record_and_span(expected, protocol, compression):
    with recording_collector() as peer:
        endpoint = peer.grpc_address if protocol == "grpc" else peer.http_url
        succeed("send", EXAMPLE_LOGS, "--endpoint", endpoint, "--protocol", protocol, "--compression", compression)
        logs = [parse_otlp_json(json.dumps(request), "logs") for request in peer.logs()]
        traces = [parse_otlp_json(json.dumps(request), "traces") for request in peer.traces()]
    assert contents(logs, traces) == expected


def test_it_reads_converted_json(converted, expected):
    with Receiver() as receiver, collector(FILE_READER.format(folder=converted, url=receiver.url)):
        receiver.wait_until(lambda: len(receiver.records()) + len(receiver.spans()) >= expected.total())
    assert received_by(receiver) == expected


@pytest.mark.parametrize("compression", ["", ", compression: zstd"], ids=["plain", "zstd"])
@pytest.mark.parametrize("format", ["json", "proto"])
def test_its_files_are_replayed(expected, tmp_path, format, compression):
    # Its small request limit also makes otelconv halve on the Collector's own wording.
    with collector(FILE_WRITER.format(options=f"format: {format}{compression}"), directory=tmp_path) as peer:
        succeed("send", EXAMPLE_LOGS, "--endpoint", peer.http_url)
    with Receiver() as receiver:
        succeed("send", tmp_path / "logs.out", tmp_path / "traces.out", "--endpoint", receiver.url)
    assert received_by(receiver) == expected


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_the_wrong_port_gets_a_hint(protocol):
    with recording_collector() as peer:
        endpoint = peer.http_address if protocol == "grpc" else peer.grpc_address
        result = run_cli("send", EXAMPLE_LOGS, "--endpoint", endpoint, "--protocol", protocol)
    assert result.returncode == 1
    assert f"--protocol {'http/protobuf' if protocol == 'grpc' else 'grpc'}" in result.stderr
