"""The core's decoder agrees with the official protobuf classes."""

from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from otelconv.core.digests.digest import digest_logs, digest_spans
from otelconv.formats.plain import LogRecord, Span, read_records, read_spans

KINDS = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value", bytes: "bytes_value"}

scalars = st.one_of(
    st.none(), st.text(), st.booleans(), st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.binary()
)
keys = st.text() | st.sampled_from(["controller", "exception.message", "reconcileID", "same prefix 1", "same prefix 2"])
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=6)
pairs = st.dictionaries(keys, values, max_size=4)
times = st.integers(0, 2**64 - 1)
trace_ids, span_ids = (st.just("") | st.binary(min_size=size, max_size=size).map(bytes.hex) for size in (16, 8))
records = st.builds(
    LogRecord, times, times, st.integers(0, 24), st.text(), values, pairs, pairs, st.text(), trace_ids, span_ids
)
spans = st.builds(
    Span, st.text(), st.integers(0, 5), times, times, trace_ids, span_ids, span_ids, pairs, pairs, st.none() | st.text()
)
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def as_value(value):
    if isinstance(value, dict):
        return {"kvlist_value": {"values": as_pairs(value)}}
    if isinstance(value, list):
        return {"array_value": {"values": list(map(as_value, value))}}
    return {} if value is None else {KINDS[type(value)]: value}


def as_pairs(mapping):
    return [{"key": key, "value": as_value(value)} for key, value in mapping.items()]


@quick
@given(st.lists(records, max_size=3))
def test_records(expected):
    request = ExportLogsServiceRequest()
    for record in expected:
        group = request.resource_logs.add(resource={"attributes": as_pairs(record.resource)})
        group.scope_logs.add(scope={"name": record.scope, "version": "1"}).log_records.add(
            time_unix_nano=record.time_ns,
            observed_time_unix_nano=record.observed_time_ns,
            severity_number=record.severity,
            severity_text=record.severity_text,
            body=as_value(record.body),
            attributes=as_pairs(record.attributes),
            trace_id=bytes.fromhex(record.trace_id),
            span_id=bytes.fromhex(record.span_id),
            flags=1,
        )
    # By repr, since True == 1 == 1.0.
    assert repr(list(read_records(request.SerializeToString()))) == repr(expected)
    assert sum(digest_logs(request.SerializeToString()).timeline.values()) == len(expected)


@quick
@given(st.lists(spans, max_size=3))
def test_spans(expected):
    request = ExportTraceServiceRequest()
    for span in expected:
        request.resource_spans.add(resource={"attributes": as_pairs(span.resource)}).scope_spans.add().spans.add(
            name=span.name,
            kind=span.kind,
            start_time_unix_nano=span.start_ns,
            end_time_unix_nano=span.end_ns,
            trace_id=bytes.fromhex(span.trace_id),
            span_id=bytes.fromhex(span.span_id),
            parent_span_id=bytes.fromhex(span.parent_id),
            attributes=as_pairs(span.attributes),
            status={"code": 1} if span.error is None else {"code": 2, "message": span.error},
        )
    assert repr(list(read_spans(request.SerializeToString()))) == repr(expected)
    roots = {span.trace_id for span in expected if not span.parent_id}
    assert roots <= digest_spans(request.SerializeToString()).traces.keys()
