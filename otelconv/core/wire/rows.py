"""Rewrites the records or spans of a request as flat rows: one JSON object each, with a column for each attribute."""

import json
from base64 import b64encode
from binascii import hexlify
from datetime import UTC, datetime
from math import isfinite
from typing import Final, final

from librt.strings import BytesWriter, read_f64_le
from mypy_extensions import i64, u64

from otelconv.core.conditions import ATTRIBUTE_PREFIX, OWN_FIELDS, RESOURCE_PREFIX, severity_name
from otelconv.core.scan import QUOTE, equals, starts_with
from otelconv.core.time.timestamps import LAST_TIME, SECOND
from otelconv.core.wire import tags
from otelconv.core.wire.json_scalars import put_double, put_escaped, put_signed, put_unsigned
from otelconv.core.wire.protobuf import size_of
from otelconv.core.wire.reader import RequestReader
from otelconv.core.wire.to_python import span_error

_MAX_DEPTH: Final = 100
_ATTRIBUTE_PREFIX: Final = ATTRIBUTE_PREFIX.encode()
_RESOURCE_PREFIX: Final = RESOURCE_PREFIX.encode()
_RECORD_COLUMNS: Final = [name.encode() for name in ("time", *OWN_FIELDS)]
_SPAN_COLUMNS: Final = b"time name duration_ms error trace_id span_id parent_id".split()
_SEVERITIES: Final = [b'"%s"' % severity_name(number).encode() if number else b"null" for number in range(25)]


@final
class Clock:
    """Writes times in RFC 3339, in UTC. Consecutive records mostly share their minute, so its text is kept."""

    def __init__(self) -> None:
        self._minute: i64 = -1
        self._text = b""

    def put(self, out: BytesWriter, time: i64, unit: i64) -> None:
        """`unit` is the nanoseconds that the last digit stands for."""
        minute = time // (60 * SECOND)
        if minute != self._minute:
            self._minute = minute
            self._text = datetime.fromtimestamp(int(minute) * 60, UTC).strftime("%Y-%m-%dT%H:%M").encode()
        out.write(self._text)
        # Each number is written behind a 1, which keeps its leading zeros and is then replaced by the separator.
        at = size_of(out)
        put_unsigned(out, u64(100 + time // SECOND % 60))
        put_unsigned(out, u64((SECOND + time % SECOND) // unit))
        out[at] = ord(":")
        out[at + 3] = ord(".")
        out.append(ord("Z"))


@final
class Item:
    """The fields of the record or attribute that was read last, as positions in the request."""

    def __init__(self, request: bytes) -> None:
        self.reader: Final = RequestReader(request)
        self.buf: Final = self.reader.buf
        self.cursor: Final = self.reader.cursor
        self.time: i64 = 0
        self.severity: i64 = 0
        self.body_start: i64 = 0
        self.body_end: i64 = 0
        self.trace_start: i64 = 0
        self.trace_end: i64 = 0
        self.span_start: i64 = 0
        self.span_end: i64 = 0
        self.attributes_start: i64 = 0
        self.attributes_end: i64 = 0
        self.key_start: i64 = 0
        self.key_end: i64 = 0
        self.value_start: i64 = 0
        self.value_end: i64 = 0

    def read_record(self, at: i64, end: i64) -> None:
        cursor = self.cursor
        time: u64 = 0
        self.severity = self.body_start = self.body_end = self.attributes_start = self.attributes_end = 0
        self.trace_start = self.trace_end = self.span_start = self.span_end = 0
        while at < end:
            field = at
            at = cursor.read(at, end)
            tag = cursor.tag
            if tag == tags.LOG_ATTRIBUTES:
                if not self.attributes_end:
                    self.attributes_start = field
                self.attributes_end = at
            elif tag == tags.LOG_BODY:
                self.body_start = cursor.start
                self.body_end = at
            elif tag == tags.LOG_TIME or (tag == tags.LOG_OBSERVED_TIME and not time):
                time = cursor.fixed() or time
            elif tag == tags.LOG_SEVERITY_NUMBER and cursor.value > 0 and cursor.value <= 24:
                self.severity = cursor.value
            elif tag == tags.LOG_TRACE_ID:
                self.trace_start = cursor.start
                self.trace_end = at
            elif tag == tags.LOG_SPAN_ID:
                self.span_start = cursor.start
                self.span_end = at
        self.time = i64(min(time, u64(LAST_TIME)))

    def next_pair(self, at: i64, end: i64, tag: i64) -> i64:
        """Read the first KeyValue with this tag from `at` on. Return its end, or 0 if there is none."""
        cursor = self.cursor
        while at < end:
            at = cursor.read(at, end)
            if cursor.tag == tag:
                inner = self.key_start = self.key_end = self.value_start = self.value_end = cursor.start
                while inner < at:
                    inner = cursor.read(inner, at)
                    if cursor.tag == tags.KEY:
                        self.key_start = cursor.start
                        self.key_end = inner
                    elif cursor.tag == tags.VALUE:
                        self.value_start = cursor.start
                        self.value_end = inner
                return at
        return 0

    def key_is(self, key: bytes) -> bool:
        return equals(self.buf, self.key_start, self.key_end, key)

    def put_json(self, out: BytesWriter, at: i64, end: i64, depth: i64) -> None:
        """Write the AnyValue at `at:end` as plain JSON, which has no NaN or infinity."""
        if at == end or depth > _MAX_DEPTH:
            out.write(b"null")
            return
        cursor = self.cursor
        end = cursor.read(at, end)
        at = cursor.start
        tag = cursor.tag
        if tag == tags.STRING_VALUE:
            _put_string(out, self.buf, at, end)
        elif tag == tags.INT_VALUE:
            put_signed(out, cursor.value)
        elif tag == tags.BOOL_VALUE:
            out.write(b"true" if cursor.value else b"false")
        elif tag == tags.DOUBLE_VALUE and isfinite(read_f64_le(self.buf, at)):
            put_double(out, read_f64_le(self.buf, at))
        elif tag == tags.BYTES_VALUE:
            out.write(b'"' + b64encode(self.buf[at:end]) + b'"')
        elif tag == tags.KVLIST_VALUE or tag == tags.ARRAY_VALUE:
            self._put_members(out, at, end, tag == tags.KVLIST_VALUE, depth + 1)
        else:
            out.write(b"null")

    def _put_members(self, out: BytesWriter, at: i64, end: i64, is_map: bool, depth: i64) -> None:
        out.write(b"{" if is_map else b"[")
        opened = size_of(out)
        while at < end:
            field = at
            at = self.cursor.read(at, end)
            if self.cursor.tag != tags.VALUES:
                continue
            if size_of(out) > opened:
                out.append(ord(","))
            if is_map:
                self.next_pair(field, at, tags.VALUES)
                _put_string(out, self.buf, self.key_start, self.key_end)
                out.append(ord(":"))
                self.put_json(out, self.value_start, self.value_end, depth)
            else:
                self.put_json(out, self.cursor.start, at, depth)
        out.write(b"}" if is_map else b"]")


@final
class FlatRows:
    """Writes the rows of one request."""

    def __init__(self, request: bytes, traces: bool) -> None:
        self._item: Final = Item(request)
        self._traces: Final = traces
        self._columns: Final = _SPAN_COLUMNS if traces else _RECORD_COLUMNS
        self._clock: Final = Clock()
        self._out: Final = BytesWriter()

    def joined(self) -> bytes:
        self._write(None)
        return self._out.getvalue()

    def timed(self) -> list[object]:
        """Return each record's time, followed by its row."""
        rows: list[object] = []
        self._write(rows)
        return rows

    def _write(self, rows: list[object] | None) -> None:
        reader = self._item.reader
        out = self._out
        while reader.next_resource():
            ending = BytesWriter()
            if reader.enter(tags.RESOURCE):
                self._put_columns(ending, reader.start, reader.end, tags.RESOURCE_ATTRIBUTES, _RESOURCE_PREFIX)
            resource = ending.getvalue() + b"}\n"
            while reader.next_scope():
                name = BytesWriter()
                if reader.enter(tags.SCOPE) and reader.enter(tags.SCOPE_NAME) and reader.end > reader.start:
                    _put_string(name, reader.buf, reader.start, reader.end)
                scope = b',"scope":' + (name.getvalue() or b"null") + b',"trace_id":'
                while reader.next_in_scope():
                    out.write(b'{"time":"')
                    if self._traces:
                        self._put_span(reader.start, reader.end)
                    else:
                        self._put_record(reader.start, reader.end, scope)
                    out.write(resource)
                    if rows is not None:
                        rows.append(int(self._item.time))
                        rows.append(out.getvalue().decode())
                        out.truncate(0)

    def _put_record(self, at: i64, end: i64, scope: bytes) -> None:
        item = self._item
        out = self._out
        item.read_record(at, end)
        self._clock.put(out, item.time, 1)
        out.write(b'","severity":')
        out.write(_SEVERITIES[item.severity])
        out.write(b',"body":')
        item.put_json(out, item.body_start, item.body_end, 0)
        out.write(scope)
        _put_id(out, item.buf, item.trace_start, item.trace_end)
        out.write(b',"span_id":')
        _put_id(out, item.buf, item.span_start, item.span_end)
        self._put_columns(out, item.attributes_start, item.attributes_end, tags.LOG_ATTRIBUTES, b"")

    def _put_span(self, at: i64, end: i64) -> None:
        reader = self._item.reader
        out = self._out
        first = reader.time(at, end, tags.SPAN_START_TIME)
        self._clock.put(out, min(first, LAST_TIME), 1)
        own = {
            "name": reader.field(at, end, tags.SPAN_NAME).decode("utf-8", "replace"),
            "duration_ms": (reader.time(at, end, tags.SPAN_END_TIME) - first) / 1e6,
            "error": span_error(reader, at, end),
            "trace_id": reader.field(at, end, tags.SPAN_TRACE_ID).hex(),
            "span_id": reader.field(at, end, tags.SPAN_ID).hex(),
            "parent_id": reader.field(at, end, tags.SPAN_PARENT_ID).hex() or None,
        }
        out.write(b'",' + json.dumps(own, separators=(",", ":"))[1:-1].encode())
        self._put_columns(out, at, end, tags.SPAN_ATTRIBUTES, b"")

    def _put_columns(self, out: BytesWriter, at: i64, end: i64, tag: i64, prefix: bytes) -> None:
        item = self._item
        while at := item.next_pair(at, end, tag):
            out.write(b',"')
            if len(prefix):
                out.write(prefix)
            elif self._is_taken(item.buf, item.key_start, item.key_end):
                out.write(_ATTRIBUTE_PREFIX)
            put_escaped(out, item.buf, item.key_start, item.key_end)
            out.write(b'":')
            item.put_json(out, item.value_start, item.value_end, 0)

    def _is_taken(self, buf: bytes, at: i64, end: i64) -> bool:
        """Tell whether an attribute's name could be that of another column."""
        if buf[at] == ord("r") or buf[at] == ord("a"):
            return starts_with(buf, at, end, _RESOURCE_PREFIX) or starts_with(buf, at, end, _ATTRIBUTE_PREFIX)
        if end - at <= len(b"duration_ms"):
            for column in self._columns:
                if equals(buf, at, end, column):
                    return True
        return False


def _put_string(out: BytesWriter, buf: bytes, at: i64, end: i64) -> None:
    out.append(QUOTE)
    put_escaped(out, buf, at, end)
    out.append(QUOTE)


def _put_id(out: BytesWriter, buf: bytes, at: i64, end: i64) -> None:
    if at == end:
        out.write(b"null")
    else:
        out.append(QUOTE)
        out.write(hexlify(buf[at:end]))
        out.append(QUOTE)
