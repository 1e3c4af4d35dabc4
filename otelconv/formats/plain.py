"""Records and spans as plain Python values, read from a protobuf request."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import starmap

from otelconv.core.wire.to_python import rows_of

Value = str | int | float | bool | bytes | None | list["Value"] | dict[str, "Value"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(slots=True)
class LogRecord:
    """An OTLP log record with its resource, as the Python API yields it."""

    time_ns: int
    observed_time_ns: int
    severity: int  # This is OpenTelemetry's number, or 0 if the entry states no level.
    severity_text: str
    body: Value
    attributes: dict[str, Value]
    resource: Mapping[str, Value]
    scope: str
    trace_id: str  # Ids are in hex, and empty when there is none.
    span_id: str

    @property
    def time(self) -> datetime:
        return _EPOCH + timedelta(microseconds=self.time_ns // 1000)


@dataclass(slots=True)
class Span:
    """An OTLP span with its resource, as the Python API yields it."""

    name: str
    kind: int
    start_ns: int
    end_ns: int
    trace_id: str
    span_id: str
    parent_id: str
    attributes: dict[str, Value]
    resource: Mapping[str, Value]
    error: str | None  # This is the status message if the span failed.
    links: list[tuple[str, str]] = field(default_factory=list)  # Each is a trace id and a span id.

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns


def read_records(request: bytes) -> Iterator[LogRecord]:
    return starmap(LogRecord, rows_of(request, traces=False))


def read_spans(request: bytes) -> Iterator[Span]:
    return starmap(Span, rows_of(request, traces=True))
