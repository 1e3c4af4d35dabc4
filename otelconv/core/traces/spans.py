"""Encodes spans as OTLP.

A span's details (its name, kind, attributes and status) are encoded apart from its ids and times, because a
reconcile's details are known long before its end.
"""

from typing import Final, final

from librt.strings import BytesWriter, write_u16_le, write_u64_be
from mypy_extensions import i64, u16, u64

from otelconv.core.keys import Key, KeyTable
from otelconv.core.limits import MAX_NAME_BYTES, MAX_SPAN_ATTRIBUTES, MAX_SPAN_VALUE_BYTES
from otelconv.core.record import TEXT, Field, Record
from otelconv.core.resource import Resource, encode_pair
from otelconv.core.scan import padded, truncated_end
from otelconv.core.settings import Settings
from otelconv.core.wire import tags
from otelconv.core.wire.attributes import put_attributes, put_text_attribute
from otelconv.core.wire.protobuf import close_message, open_message, put_fixed64, put_sized, sized
from otelconv.core.wire.requests import RequestBuilder

# These are values of SpanKind.
INTERNAL: Final = 1
SERVER: Final = 2
# The conventions give this value to an error that has no class or code.
_OTHER_ERROR: Final = encode_pair(tags.SPAN_ATTRIBUTES, "error.type", "_OTHER")
_UNNAMED: Final = sized(tags.SPAN_NAME, b"(unnamed)")


def put_name(out: BytesWriter, buf: bytes, start: i64, end: i64, kind: i64) -> None:
    if start == end:
        out.write(_UNNAMED)
    else:
        put_sized(out, tags.SPAN_NAME, buf, start, truncated_end(buf, start, end, MAX_NAME_BYTES))
    write_u16_le(out, u16(tags.SPAN_KIND | kind << 8))


def encoded_name(name: bytes, kind: i64) -> bytes:
    out = BytesWriter()
    put_name(out, padded(name), 0, len(name), kind)
    return out.getvalue()


def put_span_attribute(out: BytesWriter, record: Record, index: i64) -> None:
    """Write a field as an attribute. A long value is truncated, since the log record has all of it."""
    field = record.fields[index]
    if field.dropped or field.key.size > MAX_NAME_BYTES:
        return
    if field.kind == TEXT or field.end - field.start > MAX_SPAN_VALUE_BYTES // 4:
        put_span_text(out, field.key, field)
    else:
        put_attributes(out, tags.SPAN_ATTRIBUTES, record, index, field.after)


def put_span_text(out: BytesWriter, key: Key, field: Field) -> None:
    end = truncated_end(field.buf, field.start, field.end, MAX_SPAN_VALUE_BYTES)
    put_text_attribute(out, tags.SPAN_ATTRIBUTES, key, field.buf, field.start, end)


def put_span_attributes(out: BytesWriter, record: Record, index: i64) -> None:
    written: i64 = 0
    while index < record.count and written < MAX_SPAN_ATTRIBUTES:
        field = record.fields[index]
        if field.kind != TEXT or field.end > field.start:
            put_span_attribute(out, record, index)
            written += 1
        index = field.after


def put_error(out: BytesWriter, message: Field, error_type: str = "") -> None:
    """Write the last attribute, `error.type`, and the status."""
    out.write(encode_pair(tags.SPAN_ATTRIBUTES, "error.type", error_type) if error_type else _OTHER_ERROR)
    status = open_message(out, tags.SPAN_STATUS)
    end = truncated_end(message.buf, message.start, message.end, MAX_SPAN_VALUE_BYTES)
    put_sized(out, tags.STATUS_MESSAGE, message.buf, message.start, end)
    write_u16_le(out, tags.STATUS_CODE | tags.STATUS_CODE_ERROR << 8)
    close_message(out, status)


@final
class SpanWriter:
    """Adds spans to requests. The caller writes a span's details to `details`, and `put` adds its ids and times."""

    def __init__(self, builder: RequestBuilder, settings: Settings, keys: KeyTable) -> None:
        self.details: Final = BytesWriter()
        self._builder: Final = builder
        self._shift: Final = settings.shift
        self._shift_limit: Final = settings.shift_limit
        self._unnamed: Final = keys.unnamed
        self._scope: Final = keys.declare(b"otelconv")

    def shifted(self, time: i64) -> i64:
        return min(max(time + self._shift, 1), self._shift_limit)

    def put(self, resource: Resource, high: u64, low: u64, span: u64, parent: u64, start: i64, end: i64) -> None:
        details = self.details.getvalue()
        self.details.truncate(0)
        self.put_with(details, resource, high, low, span, parent, start, end)

    def put_with(
        self, details: bytes, resource: Resource, high: u64, low: u64, span: u64, parent: u64, start: i64, end: i64
    ) -> None:
        builder = self._builder
        out = builder.out
        start = self.shifted(start)
        end = max(self.shifted(end), start)
        while True:
            builder.begin(resource, self._scope, self._unnamed)
            write_u16_le(out, tags.SPAN_TRACE_ID | 16 << 8)
            write_u64_be(out, high)
            write_u64_be(out, low)
            write_u16_le(out, tags.SPAN_ID | 8 << 8)
            write_u64_be(out, span)
            if parent:
                write_u16_le(out, tags.SPAN_PARENT_ID | 8 << 8)
                write_u64_be(out, parent)
            put_fixed64(out, tags.SPAN_START_TIME, start)
            put_fixed64(out, tags.SPAN_END_TIME, end)
            out.write(details)
            if builder.end(end):
                return
