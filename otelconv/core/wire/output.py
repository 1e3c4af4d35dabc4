"""Encodes parsed records as OTLP, and holds all that converters produce until their driver takes it."""

from typing import Final, final

from librt.strings import BytesWriter, write_u16_le, write_u64_be
from mypy_extensions import i64, u16

from otelconv.core.keys import Key
from otelconv.core.lines import Line
from otelconv.core.record import Record
from otelconv.core.resource import Resource
from otelconv.core.settings import Settings
from otelconv.core.traces.facts import FactWriter
from otelconv.core.traces.spans import SpanWriter
from otelconv.core.wire import tags
from otelconv.core.wire.attributes import put_attributes, put_integer_attribute, put_text_value
from otelconv.core.wire.protobuf import put_fixed64, put_sized
from otelconv.core.wire.requests import EncodedRequest, RequestBuilder


@final
class Output:
    """Collects log requests, span requests and facts for the correlator."""

    def __init__(self, settings: Settings, record: Record) -> None:
        self.now: i64 = 1  # The core reads no clock, so the driver sets this, the observed time of records.
        self._ready: Final[list[EncodedRequest]] = []
        self.logs: Final = RequestBuilder(False, settings.request_bytes, self._ready)
        self._span_builder: Final = RequestBuilder(True, settings.request_bytes, self._ready)
        self.spans: Final = SpanWriter(self._span_builder, settings, record.keys)
        self.facts: Final = FactWriter(settings, record)
        self._shift: Final = settings.shift
        self._shift_limit: Final = settings.shift_limit
        self._unnamed: Final = record.keys.unnamed
        self._offset_key: Final = record.names.record_offset

    def cut(self) -> None:
        """End the requests that are being filled."""
        self.logs.cut()
        self._span_builder.cut()

    def discard(self) -> None:
        self.cut()
        self._ready.clear()
        self.facts.take()

    def take(self) -> list[EncodedRequest]:
        ready = self._ready.copy()
        self._ready.clear()
        return ready

    def put_log(self, record: Record, line: Line, offset: i64) -> bool:
        """Write a record. Return False, and write nothing, if it is too large."""
        while True:
            out = self.begin_log(record, line.stream.resource, record.logger)
            out.write(line.file.attributes)
            out.write(line.stream.attributes)
            put_integer_attribute(out, tags.LOG_ATTRIBUTES, self._offset_key, offset)
            put_fixed64(out, tags.LOG_OBSERVED_TIME, self.now)
            if self.logs.is_too_large():
                return False
            if self.logs.end(self._shifted(record.time)):
                return True

    def begin_log(self, record: Record, resource: Resource, scope: Key) -> BytesWriter:
        """Write all that the record itself holds, with the attributes last so that more can follow."""
        self.logs.begin(resource, scope, self._unnamed)
        out = self.logs.out
        put_fixed64(out, tags.LOG_TIME, self._shifted(record.time))
        if record.severity:
            write_u16_le(out, u16(tags.LOG_SEVERITY_NUMBER | record.severity << 8))
            if record.level is not self._unnamed:
                put_sized(out, tags.LOG_SEVERITY_TEXT, record.level.text, 0, record.level.size)
        if record.trace_high | record.trace_low:
            write_u16_le(out, tags.LOG_TRACE_ID | 16 << 8)
            write_u64_be(out, record.trace_high)
            write_u64_be(out, record.trace_low)
            if record.span:
                write_u16_le(out, tags.LOG_SPAN_ID | 8 << 8)
                write_u64_be(out, record.span)
        put_text_value(out, tags.LOG_BODY, record.body)
        put_attributes(out, tags.LOG_ATTRIBUTES, record, 0, record.count)
        return out

    def _shifted(self, time: i64) -> i64:
        return min(max(time + self._shift, 1), self._shift_limit)
