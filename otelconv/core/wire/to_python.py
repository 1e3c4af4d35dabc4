"""Decodes a request into Python values. With the protobuf library instead, `records()` takes three times as long."""

from typing import Any, Final

from librt.strings import read_f64_le
from mypy_extensions import i64

from otelconv.core.wire import tags
from otelconv.core.wire.reader import RequestReader

Row = tuple[Any, ...]

_MAX_DEPTH: Final = 100


def span_error(reader: RequestReader, at: i64, end: i64) -> str | None:
    """Return the status message of the span at `at:end`, or None if it has not failed."""
    if not reader.find(at, end, tags.SPAN_STATUS):
        return None
    at, end = reader.start, reader.end
    failed = reader.find(at, end, tags.STATUS_CODE) and reader.cursor.value == tags.STATUS_CODE_ERROR
    return reader.field(at, end, tags.STATUS_MESSAGE).decode("utf-8", "replace") if failed else None


def rows_of(request: bytes, traces: bool) -> list[Row]:
    """Return the constructor arguments of a `formats.plain.LogRecord` for each record, or a `Span` for each span."""
    reader = RequestReader(request)
    rows: list[Row] = []
    while reader.next_resource():
        has_resource = reader.enter(tags.RESOURCE)
        resource = pairs_in(reader, reader.start, reader.end, tags.RESOURCE_ATTRIBUTES, 0) if has_resource else {}
        while reader.next_scope():
            is_named = reader.enter(tags.SCOPE) and reader.enter(tags.SCOPE_NAME)
            scope = reader.content().decode("utf-8", "replace") if is_named else ""
            while reader.next_in_scope():
                at, end = reader.start, reader.end
                rows.append(_span(reader, at, end, resource) if traces else _record(reader, at, end, resource, scope))
    return rows


def record_row(fields: bytes, resource: dict[str, Any] | None = None, scope: str = "") -> Row:
    """Decode some or all fields of one LogRecord."""
    return _record(RequestReader(fields), 0, len(fields), resource or {}, scope)


def attributes_of(fields: bytes) -> dict[str, Any]:
    """Decode the attributes among some fields of a LogRecord."""
    return pairs_in(RequestReader(fields), 0, len(fields), tags.LOG_ATTRIBUTES, 0)


def resource_attributes(group: bytes) -> dict[str, Any]:
    """Decode the resource among the fields of a resource group."""
    reader = RequestReader(group)
    has_resource = reader.find(0, len(group), tags.RESOURCE)
    return pairs_in(reader, reader.start, reader.end, tags.RESOURCE_ATTRIBUTES, 0) if has_resource else {}


def scope_name(group: bytes) -> str:
    """Decode the scope's name among the fields of a scope group."""
    reader = RequestReader(group)
    is_named = reader.find(0, len(group), tags.SCOPE) and reader.enter(tags.SCOPE_NAME)
    return reader.content().decode("utf-8", "replace") if is_named else ""


def _record(reader: RequestReader, at: i64, end: i64, resource: dict[str, Any], scope: str) -> Row:
    cursor = reader.cursor
    time = observed = severity = 0
    level = trace = span = ""
    body: object = None
    attributes: dict[str, Any] = {}
    while at < end:
        at = cursor.read(at, end)
        if cursor.tag == tags.LOG_ATTRIBUTES:
            _add_pair(reader, attributes, cursor.start, at, 0)
        elif cursor.tag == tags.LOG_BODY:
            body = value_in(reader, cursor.start, at, 0)
        elif cursor.tag == tags.LOG_TIME:
            time = int(cursor.fixed())
        elif cursor.tag == tags.LOG_OBSERVED_TIME:
            observed = int(cursor.fixed())
        elif cursor.tag == tags.LOG_SEVERITY_NUMBER:
            severity = int(cursor.value)
        elif cursor.tag == tags.LOG_SEVERITY_TEXT:
            level = reader.buf[cursor.start : at].decode("utf-8", "replace")
        elif cursor.tag == tags.LOG_TRACE_ID:
            trace = reader.buf[cursor.start : at].hex()
        elif cursor.tag == tags.LOG_SPAN_ID:
            span = reader.buf[cursor.start : at].hex()
    return time, observed, severity, level, body, attributes, resource, scope, trace, span


def _span(reader: RequestReader, at: i64, end: i64, resource: dict[str, Any]) -> Row:
    name = reader.field(at, end, tags.SPAN_NAME).decode("utf-8", "replace")
    kind = int(reader.cursor.value) if reader.find(at, end, tags.SPAN_KIND) else 0
    first, last = reader.time(at, end, tags.SPAN_START_TIME), reader.time(at, end, tags.SPAN_END_TIME)
    trace, span = reader.field(at, end, tags.SPAN_TRACE_ID).hex(), reader.field(at, end, tags.SPAN_ID).hex()
    parent = reader.field(at, end, tags.SPAN_PARENT_ID).hex()
    attributes = pairs_in(reader, at, end, tags.SPAN_ATTRIBUTES, 0)
    error = span_error(reader, at, end)
    links: list[tuple[str, str]] = []
    while reader.find(at, end, tags.SPAN_LINKS):
        link, at = reader.start, reader.end
        links.append(
            (reader.field(link, at, tags.LINK_TRACE_ID).hex(), reader.field(link, at, tags.LINK_SPAN_ID).hex())
        )
    return name, kind, first, last, trace, span, parent, attributes, resource, error, links


def pairs_in(reader: RequestReader, at: i64, end: i64, tag: i64, depth: i64) -> dict[str, Any]:
    """Decode the KeyValues that a message has under this tag."""
    pairs: dict[str, Any] = {}
    while reader.find(at, end, tag):
        at = reader.end
        _add_pair(reader, pairs, reader.start, at, depth)
    return pairs


def _add_pair(reader: RequestReader, pairs: dict[str, Any], at: i64, end: i64, depth: i64) -> None:
    cursor = reader.cursor
    key = ""
    value: object = None
    while at < end:
        at = cursor.read(at, end)
        if cursor.tag == tags.KEY:
            key = reader.buf[cursor.start : at].decode("utf-8", "replace")
        elif cursor.tag == tags.VALUE:
            value = value_in(reader, cursor.start, at, depth)
    pairs[key] = value


def value_in(reader: RequestReader, at: i64, end: i64, depth: i64) -> object:
    if depth > _MAX_DEPTH:
        raise ValueError("values are nested too deeply")
    if at == end:
        return None
    cursor = reader.cursor
    end = cursor.read(at, end)
    at = cursor.start
    if cursor.tag == tags.STRING_VALUE:
        return reader.buf[at:end].decode("utf-8", "replace")
    if cursor.tag == tags.INT_VALUE:
        return int(cursor.value)
    if cursor.tag == tags.BOOL_VALUE:
        return cursor.value != 0
    if cursor.tag == tags.DOUBLE_VALUE:
        return read_f64_le(reader.buf, at)
    if cursor.tag == tags.KVLIST_VALUE:
        return pairs_in(reader, at, end, tags.VALUES, depth + 1)
    if cursor.tag == tags.ARRAY_VALUE:
        items: list[object] = []
        while reader.find(at, end, tags.VALUES):
            at = reader.end
            items.append(value_in(reader, reader.start, at, depth + 1))
        return items
    return reader.buf[at:end] if cursor.tag == tags.BYTES_VALUE else None
