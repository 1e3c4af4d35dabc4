"""Reads a request into Python values, several times as fast as the protobuf classes hand them out."""

from typing import Any, Final, final

from librt.strings import read_f64_le
from mypy_extensions import i64

from otelconv.core.scan import padded, same, short_word, text_end
from otelconv.core.wire.reader import RequestReader
from otelconv.core.wire.tags import FIXED64, SIZED, VARINT

Row = tuple[object, ...]

_MAX_DEPTH: Final = 100
_KEY_SLOTS: Final = 251
_STATUS_ERROR: Final = 2


def record_rows(request: bytes) -> list[Row]:
    """The fields of each `otlp.plain.LogRecord`, in order."""
    return _Decoder(request).rows(False)


def span_rows(request: bytes) -> list[Row]:
    """The fields of each `otlp.plain.Span`, in order."""
    return _Decoder(request).rows(True)


def span_error(walk: RequestReader, at: i64, end: i64) -> str | None:
    """The message of a Status that is an error."""
    cursor = walk.cursor
    message = ""
    failed = False
    while at < end:
        at = cursor.read(at, end)
        if cursor.is_sized(2):
            message = walk.buf[cursor.start : at].decode("utf-8", "replace")
        elif cursor.number == 3 and cursor.wire_type == VARINT:
            failed = cursor.value == _STATUS_ERROR
    return message if failed else None


@final
class _Decoder:
    def __init__(self, request: bytes) -> None:
        self._walk: Final = RequestReader(request)
        self._cursor: Final = self._walk.cursor
        self._buf: Final = self._walk.buf
        # Keys repeat, and one that is reused needs neither decoding nor hashing.
        self._spellings: Final = [padded(b"")] * _KEY_SLOTS
        self._keys: Final = [""] * _KEY_SLOTS

    def rows(self, traces: bool) -> list[Row]:
        walk = self._walk
        rows: list[Row] = []
        while walk.next_resource():
            resource = self._pairs(walk.start, walk.end, 0) if walk.find(walk.start, walk.end, 1) else {}
            while walk.next_scope():
                is_named = walk.find(walk.start, walk.end, 1) and walk.find(walk.start, walk.end, 1)
                scope = self._text(walk.start, walk.end) if is_named else ""
                while walk.next_in_scope():
                    at, end = walk.start, walk.end
                    rows.append(self._span(at, end, resource) if traces else self._record(at, end, resource, scope))
        return rows

    def _record(self, at: i64, end: i64, resource: dict[str, Any], scope: str) -> Row:
        cursor = self._cursor
        time = observed = severity = 0
        level = trace = span = ""
        body: object = None
        attributes: dict[str, Any] = {}
        while at < end:
            at = cursor.read(at, end)
            number = cursor.number
            if cursor.wire_type == SIZED:
                if number == 6:
                    self._add_pair(attributes, cursor.start, at, 0)
                elif number == 5:
                    body = self._value(cursor.start, at, 0)
                elif number == 3:
                    level = self._key(cursor.start, at)
                elif number == 9:
                    trace = self._buf[cursor.start : at].hex()
                elif number == 10:
                    span = self._buf[cursor.start : at].hex()
            elif cursor.wire_type == FIXED64:
                if number == 1:
                    time = int(cursor.fixed())
                elif number == 11:
                    observed = int(cursor.fixed())
            elif number == 2:
                severity = int(cursor.value)
        return time, observed, severity, level, body, attributes, resource, scope, trace, span

    def _span(self, at: i64, end: i64, resource: dict[str, Any]) -> Row:
        cursor = self._cursor
        kind = first = last = 0
        name = trace = span = parent = ""
        error: str | None = None
        attributes: dict[str, Any] = {}
        while at < end:
            at = cursor.read(at, end)
            number = cursor.number
            if cursor.wire_type == SIZED:
                if number == 9:
                    self._add_pair(attributes, cursor.start, at, 0)
                elif number == 1:
                    trace = self._buf[cursor.start : at].hex()
                elif number == 2:
                    span = self._buf[cursor.start : at].hex()
                elif number == 4:
                    parent = self._buf[cursor.start : at].hex()
                elif number == 5:
                    name = self._text(cursor.start, at)
                elif number == 15:
                    error = span_error(self._walk, cursor.start, at)
            elif cursor.wire_type == FIXED64:
                if number == 7:
                    first = int(cursor.fixed())
                elif number == 8:
                    last = int(cursor.fixed())
            elif number == 6:
                kind = int(cursor.value)
        return name, kind, first, last, trace, span, parent, attributes, resource, error

    def _pairs(self, at: i64, end: i64, depth: i64) -> dict[str, Any]:
        pairs: dict[str, Any] = {}
        while self._walk.find(at, end, 1):
            at = self._walk.end
            self._add_pair(pairs, self._walk.start, at, depth)
        return pairs

    def _add_pair(self, pairs: dict[str, Any], at: i64, end: i64, depth: i64) -> None:
        cursor = self._cursor
        key = ""
        value: object = None
        while at < end:
            at = cursor.read(at, end)
            if cursor.is_sized(1):
                key = self._key(cursor.start, at)
            elif cursor.is_sized(2):
                value = self._value(cursor.start, at, depth)
        pairs[key] = value

    def _value(self, at: i64, end: i64, depth: i64) -> object:
        """An AnyValue."""
        if depth > _MAX_DEPTH:
            raise ValueError("values are nested too deeply")
        if at == end:
            return None
        cursor = self._cursor
        end = cursor.read(at, end)
        at = cursor.start
        if cursor.is_sized(1):
            return self._text(at, end)
        if cursor.wire_type == VARINT:
            return cursor.value != 0 if cursor.number == 2 else int(cursor.value) if cursor.number == 3 else None
        if cursor.number == 4 and cursor.wire_type == FIXED64:
            return read_f64_le(self._buf, at)
        if cursor.is_sized(6):
            return self._pairs(at, end, depth + 1)
        if cursor.is_sized(5):
            items: list[object] = []
            while self._walk.find(at, end, 1):
                at = self._walk.end
                items.append(self._value(self._walk.start, at, depth + 1))
            return items
        return self._buf[at:end] if cursor.is_sized(7) else None

    def _key(self, at: i64, end: i64) -> str:
        size = end - at
        slot = (i64(short_word(self._buf, at, size) >> 8) + size) % _KEY_SLOTS
        known = self._spellings[slot]
        if text_end(known) != size or not same(known, 0, self._buf, at, size):
            self._spellings[slot] = padded(self._buf[at:end])
            self._keys[slot] = self._text(at, end)
        return self._keys[slot]

    def _text(self, at: i64, end: i64) -> str:
        return self._buf[at:end].decode()
