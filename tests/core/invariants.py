"""What holds for any input. Property tests and fuzzing check the same."""

import json
from base64 import b64decode
from collections import defaultdict
from zlib import crc32

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from otelconv.core.limits import MAX_REQUEST_BYTES
from otelconv.core.relay.bodies import Relay
from otelconv.core.wire.to_json import to_json
from tests.core.rig import FILE_TIME, Collected, convert, reading
from tests.core.samples import TOKEN, TOKEN_SIGNATURE

MESSAGES = {"logs": ExportLogsServiceRequest, "traces": ExportTraceServiceRequest}
_OPTIONS = [{}, {}, {"original": True}, {"timezone": "Europe/Berlin", "year": 2028}]


def official_json(message):
    """OTLP/JSON differs from protobuf's own in its hex ids and numeric enums."""
    return _with_hex_ids(json_format.MessageToDict(message, use_integers_for_enums=True))


def _with_hex_ids(node):
    if isinstance(node, dict):
        ids = ("traceId", "spanId", "parentSpanId")
        return {key: b64decode(value).hex() if key in ids else _with_hex_ids(value) for key, value in node.items()}
    return [_with_hex_ids(item) for item in node] if isinstance(node, list) else node


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), "a member is repeated"
        return dict(pairs)

    return json.loads(text.decode(), parse_constant=refuse, object_pairs_hook=unique)


def check_keys(pairs):
    keys = [pair.key for pair in pairs]
    assert "" not in keys, "a key is empty"
    assert len(set(keys)) == len(keys), "a key is repeated"
    for pair in pairs:
        _check_value(pair.value)


def _check_value(value):
    if value.HasField("kvlist_value"):
        check_keys(value.kvlist_value.values)
    for item in value.array_value.values:
        _check_value(item)


def _check_id(value, size, required):
    assert (len(value) == size and any(value)) or not (value or required), "an id is invalid"


def check_request(batch):
    """The official parser also refuses text that is not UTF-8."""
    message = MESSAGES[batch.signal].FromString(batch.body)
    as_json = to_json(batch.body, batch.signal == "traces")
    strict_json(as_json)
    assert len(batch.body) < MAX_REQUEST_BYTES
    assert batch.count > 1 or len(as_json) < MAX_REQUEST_BYTES
    if batch.signal == "logs":
        groups = message.resource_logs
        scopes = [scope.log_records for group in groups for scope in group.scope_logs]
    else:
        groups = message.resource_spans
        scopes = [scope.spans for group in groups for scope in group.scope_spans]
    assert all(scopes), "a scope is empty"
    items = [item for scope in scopes for item in scope]
    assert len(items) == batch.count > 0
    for group in groups:
        check_keys(group.resource.attributes)
        assert any(pair.key == "service.name" and pair.value.string_value for pair in group.resource.attributes)
    for item in items:
        check_keys(item.attributes)
        _check_id(item.span_id, 8, required=batch.signal == "traces")
        _check_id(item.trace_id, 16, required=item.span_id)


def check_output(result):
    for batch in result.batches:
        check_request(batch)
    for record in result.records:
        assert 0 < record.time_ns < 1 << 63
        assert record.observed_time_ns > 0
        assert 0 <= record.severity <= 24
        assert isinstance(record.body, str)
    by_id = defaultdict(list)
    for span in result.spans:
        by_id[span.trace_id, span.span_id].append(span)
    for span in result.spans:
        assert span.name
        assert 0 < span.start_ns <= span.end_ns < 1 << 63
        if span.parent_id:
            parents = by_id[span.trace_id, span.parent_id]
            assert any(parent.start_ns <= span.start_ns and span.end_ns <= parent.end_ns for parent in parents)


def check_counts(result, data):
    counts = result.counts
    assert counts.size == len(data)
    assert counts.lines - counts.unpacked == data.count(b"\n") + bool(data.rpartition(b"\n")[2].strip(b"\0"))
    assert counts.lines + counts.glued == counts.entries + counts.continuing + counts.blank + counts.not_log
    assert (counts.records, counts.spans) == (len(result.records), len(result.spans))
    flags = [record.attributes.get("otelconv.flag") for record in result.records]
    assert [counts.unparsed, counts.damaged, counts.split] == [*map(flags.count, ["unparsed", "damaged", "split"])]
    assert counts.split or counts.records == counts.entries


def check_log(data):
    """Convert any bytes twice: whole, and resumed at a cut. The bytes choose the options and the cut."""
    choice = crc32(data)
    options = _OPTIONS[choice % len(_OPTIONS)]
    whole = convert(data, **options)
    check_output(whole)
    check_counts(whole, data)
    if data.count(TOKEN_SIGNATURE.encode()) == data.count(f"Sending {TOKEN} ".encode()):
        assert not any(TOKEN_SIGNATURE.encode() in batch.body for batch in whole.batches), "a token got through"
    resumed = convert(data, cuts=[choice // 8 % (len(data) + 1)], resume=True, into=Collected(4096), **options)
    assert resumed.content() == whole.content(), "resuming changed the output"
    check_counts(resumed, data)
    return whole.content()


def check_protobuf(data):
    """Any bytes give output or a ValueError. A valid request is never refused, and gives valid output."""
    seen = []
    for signal, kind in MESSAGES.items():
        try:
            text = to_json(data, signal == "traces")
        except ValueError:
            assert not _is_plainly_valid(kind, data), "to_json refused a valid request"
        else:
            seen.append(json.loads(text.decode()))
    try:
        requests = Relay(reading().settings()).convert(data, FILE_TIME).requests
    except ValueError:
        assert not _is_plainly_valid(ExportLogsServiceRequest, data), "the relay refused a valid request"
        return seen
    if _is_plainly_valid(ExportLogsServiceRequest, data):
        for request in requests:
            MESSAGES["traces" if request.traces else "logs"].FromString(request.body)
            strict_json(to_json(request.body, request.traces))
    return seen + [request.body for request in requests]


def _is_plainly_valid(kind, data):
    """Valid, and without unknown fields, which may be in forms that OTLP never uses."""
    try:
        message = kind.FromString(data)
    except DecodeError:
        return False
    size = message.ByteSize()
    message.DiscardUnknownFields()
    return message.ByteSize() == size
