"""Records and spans as plain Python values, read from a protobuf request."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

Value = str | int | float | bool | bytes | None | list["Value"] | dict[str, "Value"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_STATUS_ERROR = 2


@dataclass(slots=True)
class LogRecord:
    time_ns: int
    observed_time_ns: int
    severity: int  # OpenTelemetry's number; 0 when the entry states none
    severity_text: str
    body: Value
    attributes: dict[str, Value]
    resource: Mapping[str, Value]
    scope: str
    trace_id: str  # in hex; empty when there is none
    span_id: str

    @property
    def time(self) -> datetime:
        return _EPOCH + timedelta(microseconds=self.time_ns // 1000)


@dataclass(slots=True)
class Span:
    name: str
    kind: int
    start_ns: int
    end_ns: int
    trace_id: str
    span_id: str
    parent_id: str
    attributes: dict[str, Value]
    resource: Mapping[str, Value]
    error: str | None  # the status message, if the status is error

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns


def read_records(request: bytes) -> Iterator[LogRecord]:
    for group in ExportLogsServiceRequest.FromString(request).resource_logs:
        resource = _attributes(group.resource.attributes)
        for scope in group.scope_logs:
            name = scope.scope.name
            for record in scope.log_records:
                yield LogRecord(
                    record.time_unix_nano,
                    record.observed_time_unix_nano,
                    record.severity_number,
                    record.severity_text,
                    _value(record.body),
                    _attributes(record.attributes),
                    resource,
                    name,
                    record.trace_id.hex(),
                    record.span_id.hex(),
                )


def read_spans(request: bytes) -> Iterator[Span]:
    for group in ExportTraceServiceRequest.FromString(request).resource_spans:
        resource = _attributes(group.resource.attributes)
        for scope in group.scope_spans:
            for span in scope.spans:
                yield Span(
                    span.name,
                    span.kind,
                    span.start_time_unix_nano,
                    span.end_time_unix_nano,
                    span.trace_id.hex(),
                    span.span_id.hex(),
                    span.parent_span_id.hex(),
                    _attributes(span.attributes),
                    resource,
                    span.status.message if span.status.code == _STATUS_ERROR else None,
                )


def _attributes(pairs: Iterable[KeyValue]) -> dict[str, Value]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: AnyValue) -> Value:
    kind = value.WhichOneof("value")
    if kind == "kvlist_value":
        return _attributes(value.kvlist_value.values)
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    scalar: Value = getattr(value, kind) if kind else None
    return scalar
