"""Writes spans."""

from typing import Final, final

from librt.strings import BytesWriter, write_u16_le, write_u64_be
from mypy_extensions import i64, u16, u64

from otelconv.core.keys import Key
from otelconv.core.limits import MAX_NAME_BYTES, MAX_SPAN_ATTRIBUTES, MAX_SPAN_VALUE_BYTES
from otelconv.core.record import TEXT, Field, Record
from otelconv.core.resource import Resource
from otelconv.core.scan import character_start
from otelconv.core.settings import Settings
from otelconv.core.wire.attributes import put_attributes, put_text_attribute
from otelconv.core.wire.protobuf import close_message, open_message, put_fixed64, put_sized
from otelconv.core.wire.requests import RequestBuilder

INTERNAL: Final = 1
SERVER: Final = 2

# Span
_TRACE_ID: Final = 0x0A
_SPAN_ID: Final = 0x12
_PARENT_SPAN_ID: Final = 0x22
_NAME: Final = 0x2A
_KIND: Final = 0x30
_START_TIME: Final = 0x39
_END_TIME: Final = 0x41
_ATTRIBUTES: Final = 0x4A
_STATUS: Final = 0x7A
# Status
_MESSAGE: Final = 0x12
_CODE_ERROR: Final = 0x0218


def put_name(out: BytesWriter, buf: bytes, start: i64, end: i64, kind: i64) -> None:
    if start == end:
        out.write(b"\x2a\x09(unnamed)")
    else:
        put_sized(out, _NAME, buf, start, _cut(buf, start, end, MAX_NAME_BYTES))
    write_u16_le(out, u16(_KIND | kind << 8))


def put_span_attribute(out: BytesWriter, record: Record, index: i64) -> None:
    """A span gets the start of a long value; the log record has all of it."""
    field = record.fields[index]
    if field.dropped or field.key.size > MAX_NAME_BYTES:
        return
    if field.kind == TEXT or field.end - field.start > MAX_SPAN_VALUE_BYTES // 4:
        put_span_text(out, field.key, field)
    else:
        put_attributes(out, _ATTRIBUTES, record, index, field.after)


def put_span_text(out: BytesWriter, key: Key, field: Field) -> None:
    end = _cut(field.buf, field.start, field.end, MAX_SPAN_VALUE_BYTES)
    put_text_attribute(out, _ATTRIBUTES, key, field.buf, field.start, end)


def put_span_attributes(out: BytesWriter, record: Record, index: i64) -> None:
    written: i64 = 0
    while index < record.count and written < MAX_SPAN_ATTRIBUTES:
        field = record.fields[index]
        if field.kind != TEXT or field.end > field.start:
            put_span_attribute(out, record, index)
            written += 1
        index = field.after


def put_error(out: BytesWriter, message: Field) -> None:
    status = open_message(out, _STATUS)
    put_sized(
        out, _MESSAGE, message.buf, message.start, _cut(message.buf, message.start, message.end, MAX_SPAN_VALUE_BYTES)
    )
    write_u16_le(out, _CODE_ERROR)
    close_message(out, status)


def _cut(buf: bytes, start: i64, end: i64, limit: i64) -> i64:
    return end if end - start <= limit else character_start(buf, start, start + limit)


@final
class SpanWriter:
    """A span's name, attributes and status are written to `details` first; `put` adds its ids and times."""

    def __init__(self, builder: RequestBuilder, settings: Settings) -> None:
        self.details: Final = BytesWriter()
        self._builder: Final = builder
        self._shift: Final = settings.shift
        self._shift_limit: Final = settings.shift_limit
        self._unnamed: Final = settings.rules.keys.unnamed
        self._scope: Final = settings.rules.keys.declare(b"otelconv")

    def put(self, resource: Resource, high: u64, low: u64, span: u64, parent: u64, start: i64, end: i64) -> None:
        details = self.details.getvalue()
        self.details.truncate(0)
        self.put_with(details, resource, high, low, span, parent, start, end)

    def put_with(
        self, details: bytes, resource: Resource, high: u64, low: u64, span: u64, parent: u64, start: i64, end: i64
    ) -> None:
        builder = self._builder
        out = builder.out
        start = min(max(start + self._shift, 1), self._shift_limit)
        end = max(min(end + self._shift, self._shift_limit), start)
        while True:
            builder.begin(resource, self._scope, self._unnamed)
            write_u16_le(out, _TRACE_ID | 16 << 8)
            write_u64_be(out, high)
            write_u64_be(out, low)
            write_u16_le(out, _SPAN_ID | 8 << 8)
            write_u64_be(out, span)
            if parent:
                write_u16_le(out, _PARENT_SPAN_ID | 8 << 8)
                write_u64_be(out, parent)
            put_fixed64(out, _START_TIME, start)
            put_fixed64(out, _END_TIME, end)
            out.write(details)
            if builder.end(end):
                return
