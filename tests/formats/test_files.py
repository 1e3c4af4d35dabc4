import io
from pathlib import Path

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from otelconv.core.resource import resource_of
from otelconv.errors import OtelconvError
from otelconv.formats.encodings import RequestEncoding, compress
from otelconv.formats.files import is_converted, read_requests
from tests.formats.samples import bodies_of, log_batch, span_batch

EXAMPLES = Path(__file__).parents[2] / "examples" / "logs"


def stored(json, *requests):
    return b"".join(batch.body for request in requests for batch in RequestEncoding(json, framed=True).encode(request))


def framed(payload):
    return len(payload).to_bytes(4) + payload


def read_until_error(data):
    batches = []
    with pytest.raises(OtelconvError) as caught:
        for batch in read_requests(io.BytesIO(data)):
            batches.append(batch)
    return bodies_of(batches), str(caught.value)


@pytest.mark.parametrize("json", [False, True])
def test_signals_are_told_apart_by_content(json):
    # An empty span name, and one that happens to parse as a log's body.
    requests = [log_batch(["a", "b"]), span_batch([""]), span_batch(["\n\x01x"]), log_batch([""])]
    data = stored(json, *requests)
    assert is_converted(data[:64])
    read = list(read_requests(io.BytesIO(data)))
    assert [(batch.signal, batch.body, batch.count) for batch in read] == [
        (r.signal, r.body, r.count) for r in requests
    ]
    assert list(read[0].streams.values()) == [(1, 2)]


@pytest.mark.parametrize("json", [False, True])
def test_the_collectors_zstd_frames_are_read(json):
    [batch] = RequestEncoding(json).encode(log_batch(["a"]))
    data = framed(compress(batch.body, "zstd")) * 2
    assert is_converted(data)
    assert bodies_of(read_requests(io.BytesIO(data))) == ["a", "a"]


@pytest.mark.parametrize("json", [False, True])
def test_a_file_cut_anywhere_gives_its_whole_requests_and_then_an_error(json):
    first, second = stored(json, log_batch(["a"])), stored(json, log_batch(["b"]))
    for length in range(1, len(second) - 1):
        bodies, message = read_until_error(first + second[:length])
        assert bodies == ["a"]
        assert " 2 is cut" in message


def test_reading_goes_on_past_damaged_lines():
    data = stored(True, log_batch(["a"])) + b'{"resourceLo\n\r\n{}\n{"resourceMetrics":[]}\n'
    bodies, message = read_until_error(data + stored(True, log_batch(["b"])))
    assert bodies == ["a", "b"]
    assert message.startswith("line 2 ") and "1 more" in message


def test_a_wild_length_is_not_believed():
    assert "64 MiB" in read_until_error(stored(False, log_batch(["a"])) + b"\xff\xff\xff\xff")[1]


@pytest.mark.parametrize("name", ["up", "system.cpu.usage"], ids=["short", "as long as a trace id"])
def test_metrics_are_not_taken_for_logs_or_spans(name):
    request = ExportMetricsServiceRequest(resource_metrics=[{"scope_metrics": [{"metrics": [{"name": name}]}]}])
    assert "not OTLP logs or traces" in read_until_error(framed(request.SerializeToString()))[1]


def test_json_is_of_the_signal_that_it_names():
    line = b'{"resourceSpans":[{"scopeSpans":[{"spans":[{"startTimeUnixNano":"1"}]}]}]}'
    assert [(batch.signal, batch.count) for batch in read_requests(io.BytesIO(line))] == [("traces", 1)]


def test_an_empty_file_holds_no_requests():
    assert list(read_requests(io.BytesIO())) == []


def test_logs_are_not_taken_for_converted_files():
    heads = [path.read_bytes()[:4096] for path in EXAMPLES.glob("*.log")]
    assert heads
    assert not any(map(is_converted, [*heads, b"", b"\0" * 64, b"\0\0\0I0102", b'{"msg":"resourceLogs"}']))


def test_streams_are_keyed_by_their_labels_as_in_the_core():
    def key(**attributes):
        request = ExportLogsServiceRequest.FromString(log_batch(["a"]).body)
        for name, value in attributes.items():
            request.resource_logs[0].resource.attributes.add(key=name).value.string_value = value
        (batch,) = read_requests(io.BytesIO(framed(request.SerializeToString())))
        (key,) = batch.streams
        return key

    assert key() == key(**{"k8s.pod.uid": "1"}) == resource_of({"service.name": "sample"}).checksum
    assert key(**{"k8s.pod.name": "a"}) != key(**{"k8s.pod.name": "b"})
