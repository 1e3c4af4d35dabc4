"""Decodes a request into Python values. With the protobuf library instead, `records()` takes three times as long."""

from typing import Any, Final, final

from librt.strings import read_f64_le
from mypy_extensions import i64

from otelconv.core.wire import tags
from otelconv.core.wire.reader import RequestReader

Row = tuple[object, ...]

_MAX_DEPTH: Final = 100


def record_rows(request: bytes) -> list[Row]:
    """Return the constructor arguments of a `formats.plain.LogRecord` for each record."""
    return _RowDecoder(request).rows(False)


def span_rows(request: bytes) -> list[Row]:
    """Return the constructor arguments of a `formats.plain.Span` for each span."""
    return _RowDecoder(request).rows(True)


def span_error(reader: RequestReader, at: i64, end: i64) -> str | None:
    """Return the message of the Status at `at:end`, or None if its code is not error."""
    cursor = reader.cursor
    message = ""
    failed = False
    while at < end:
        at = cursor.read(at, end)
        if cursor.tag == tags.STATUS_MESSAGE:
            message = reader.buf[cursor.start : at].decode("utf-8", "replace")
        elif cursor.tag == tags.STATUS_CODE:
            failed = cursor.value == tags.STATUS_CODE_ERROR
    return message if failed else None


@final
class _RowDecoder:
    def __init__(self, request: bytes) -> None:
        self._reader: Final = RequestReader(request)
        self._cursor: Final = self._reader.cursor
        self._buf: Final = self._reader.buf

    def rows(self, traces: bool) -> list[Row]:
        reader = self._reader
        rows: list[Row] = []
        while reader.next_resource():
            resource = self._pairs(reader.start, reader.end, 0) if reader.enter(tags.RESOURCE) else {}
            while reader.next_scope():
                is_named = reader.enter(tags.SCOPE) and reader.enter(tags.SCOPE_NAME)
                scope = self._text(reader.start, reader.end) if is_named else ""
                while reader.next_in_scope():
                    at, end = reader.start, reader.end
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
            if cursor.tag == tags.LOG_ATTRIBUTES:
                self._add_pair(attributes, cursor.start, at, 0)
            elif cursor.tag == tags.LOG_BODY:
                body = self._value(cursor.start, at, 0)
            elif cursor.tag == tags.LOG_TIME:
                time = int(cursor.fixed())
            elif cursor.tag == tags.LOG_OBSERVED_TIME:
                observed = int(cursor.fixed())
            elif cursor.tag == tags.LOG_SEVERITY_NUMBER:
                severity = int(cursor.value)
            elif cursor.tag == tags.LOG_SEVERITY_TEXT:
                level = self._text(cursor.start, at)
            elif cursor.tag == tags.LOG_TRACE_ID:
                trace = self._buf[cursor.start : at].hex()
            elif cursor.tag == tags.LOG_SPAN_ID:
                span = self._buf[cursor.start : at].hex()
        return time, observed, severity, level, body, attributes, resource, scope, trace, span

    def _span(self, at: i64, end: i64, resource: dict[str, Any]) -> Row:
        cursor = self._cursor
        kind = first = last = 0
        name = trace = span = parent = ""
        error: str | None = None
        attributes: dict[str, Any] = {}
        while at < end:
            at = cursor.read(at, end)
            if cursor.tag == tags.SPAN_ATTRIBUTES:
                self._add_pair(attributes, cursor.start, at, 0)
            elif cursor.tag == tags.SPAN_TRACE_ID:
                trace = self._buf[cursor.start : at].hex()
            elif cursor.tag == tags.SPAN_ID:
                span = self._buf[cursor.start : at].hex()
            elif cursor.tag == tags.SPAN_PARENT_ID:
                parent = self._buf[cursor.start : at].hex()
            elif cursor.tag == tags.SPAN_NAME:
                name = self._text(cursor.start, at)
            elif cursor.tag == tags.SPAN_KIND:
                kind = int(cursor.value)
            elif cursor.tag == tags.SPAN_START_TIME:
                first = int(cursor.fixed())
            elif cursor.tag == tags.SPAN_END_TIME:
                last = int(cursor.fixed())
            elif cursor.tag == tags.SPAN_STATUS:
                error = span_error(self._reader, cursor.start, at)
        return name, kind, first, last, trace, span, parent, attributes, resource, error

    def _pairs(self, at: i64, end: i64, depth: i64) -> dict[str, Any]:
        """Decode a KeyValueList, or a Resource, whose attributes have the same tag."""
        pairs: dict[str, Any] = {}
        while self._reader.find(at, end, tags.VALUES):
            at = self._reader.end
            self._add_pair(pairs, self._reader.start, at, depth)
        return pairs

    def _add_pair(self, pairs: dict[str, Any], at: i64, end: i64, depth: i64) -> None:
        cursor = self._cursor
        key = ""
        value: object = None
        while at < end:
            at = cursor.read(at, end)
            if cursor.tag == tags.KEY:
                key = self._text(cursor.start, at)
            elif cursor.tag == tags.VALUE:
                value = self._value(cursor.start, at, depth)
        pairs[key] = value

    def _value(self, at: i64, end: i64, depth: i64) -> object:
        if depth > _MAX_DEPTH:
            raise ValueError("values are nested too deeply")
        if at == end:
            return None
        cursor = self._cursor
        end = cursor.read(at, end)
        at = cursor.start
        if cursor.tag == tags.STRING_VALUE:
            return self._text(at, end)
        if cursor.tag == tags.INT_VALUE:
            return int(cursor.value)
        if cursor.tag == tags.BOOL_VALUE:
            return cursor.value != 0
        if cursor.tag == tags.DOUBLE_VALUE:
            return read_f64_le(self._buf, at)
        if cursor.tag == tags.KVLIST_VALUE:
            return self._pairs(at, end, depth + 1)
        if cursor.tag == tags.ARRAY_VALUE:
            items: list[object] = []
            while self._reader.find(at, end, tags.VALUES):
                at = self._reader.end
                items.append(self._value(self._reader.start, at, depth + 1))
            return items
        return self._buf[at:end] if cursor.tag == tags.BYTES_VALUE else None

    def _text(self, at: i64, end: i64) -> str:
        return self._buf[at:end].decode()
