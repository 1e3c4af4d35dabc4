"""Renders the records of a request as lines for people: time, severity, writer, object, message, attributes, caller.

Log text cannot act on a terminal or pose as a record: control characters are spelled out, and a record's further
lines are indented.
"""

from collections.abc import Callable
from typing import Any, Final, final
from zlib import crc32

from librt.strings import BytesWriter, read_u64_le
from mypy_extensions import i64

from otelconv.core.conditions import severity_name
from otelconv.core.scan import (
    HIGHS,
    NEWLINE,
    QUOTE,
    SPACE,
    find,
    find_either,
    find_last,
    lanes_between,
    low_bytes,
    padded,
    starts_with,
    text_end,
    trim_line_ends,
)
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import put
from otelconv.core.wire.rows import Clock, Item
from otelconv.core.wire.to_python import resource_attributes

_MILLISECOND: Final = 1_000_000
_NEXT_LINE: Final = b"\n    "
# These are the parameters of ANSI's Select Graphic Rendition.
_SEVERITY_STYLES: Final = {"INFO": "32", "WARN": "1;33", "ERROR": "1;31", "FATAL": "1;97;41"}
_WRITER_STYLES: Final = ("34", "35", "36", "94", "95", "96")

# What becomes of an attribute. Those from _FILE on are held back, and written in places of their own.
_PLAIN: Final = -3
_TRACE_SOURCE: Final = -2  # The trace id is made from this one, so it is not repeated.
_HIDDEN: Final = -1
_FILE: Final = 0
_LINE: Final = 1
_KIND: Final = 2
_NAMESPACE: Final = 3
_NAME: Final = 4
_STACK: Final = 5


@final
class ReadableLines:
    """Renders one request. `printable` spells out the characters that a terminal must not get."""

    def __init__(self, request: bytes, is_coloured: bool, printable: Callable[[str], str]) -> None:
        self._item: Final = Item(request)
        self._is_coloured: Final = is_coloured
        self._printable: Final = printable
        self._clock: Final = Clock()
        self._out: Final = BytesWriter()
        self._pairs: Final = BytesWriter()
        self._json: Final = BytesWriter()
        self._dim: Final = self._style("2")
        self._bold: Final = self._style("1")
        self._reset: Final = self._style("0")
        self._key_opening: Final = b" " + self._dim
        self._key_closing: Final = b"=" + self._reset
        self._severities: Final = [self._severity(severity_name(number)) for number in range(25)]
        self._writers: Final[dict[bytes, bytes]] = {}
        self._starts: Final[list[int]] = [0] * (_STACK + 1)
        self._ends: Final[list[int]] = [0] * (_STACK + 1)
        self._shows_trace = True
        self._held: i64 = 0  # Each attribute that is held back sets its bit.

    def timed(self) -> list[object]:
        """Return each record's time, followed by its text."""
        reader = self._item.reader
        rows: list[object] = []
        while reader.next_resource():
            group = reader.start
            writer = self._writer(reader.buf[group : reader.end] if reader.enter(tags.RESOURCE) else b"")
            while reader.next_scope():
                scope = BytesWriter()
                if reader.enter(tags.SCOPE) and reader.enter(tags.SCOPE_NAME) and reader.end > reader.start:
                    scope.write(self._dim)
                    self._put_text(scope, reader.buf, reader.start, reader.end)
                    scope.write(b":" + self._reset + b" ")
                origin = writer + scope.getvalue()
                while reader.next_in_scope():
                    self._item.read_record(reader.start, reader.end)
                    self._put_record(origin)
                    rows.append(int(self._item.time))
                    rows.append(self._out.getvalue().decode())
                    self._out.truncate(0)
        return rows

    def _style(self, parameters: str) -> bytes:
        return f"\x1b[{parameters}m".encode() if self._is_coloured else b""

    def _severity(self, name: str) -> bytes:
        style = self._style(_SEVERITY_STYLES.get(name, "2"))
        return self._reset + b" " + style + (name or "-").ljust(5).encode() + self._reset + b" "

    def _writer(self, resource: bytes) -> bytes:
        label = self._writers.get(resource)
        if label is None:
            name = self._printable(_writer_name(resource_attributes(resource))).encode()
            style = self._style(_WRITER_STYLES[crc32(name) % len(_WRITER_STYLES)])
            label = self._writers[resource] = style + name + self._reset + b"  "
        return label

    def _put_record(self, origin: bytes) -> None:
        item = self._item
        out = self._out
        out.write(self._dim)
        self._clock.put(out, item.time, _MILLISECOND)
        out.write(self._severities[item.severity])
        out.write(origin)
        self._read_attributes()
        if self._holds(_NAME):
            self._put_object()
        # The attributes stay on the first line, where grep finds them together with the time and the writer.
        rest = body_end = item.body_end
        if self._enter_text(item.body_start, item.body_end):
            start = item.cursor.start
            body_end = trim_line_ends(item.buf, start, body_end)
            rest = find(item.buf, start, body_end, NEWLINE)
            self._put_text(out, item.buf, start, rest)
        elif item.body_end > item.body_start:
            self._put_json(out, item.body_start, item.body_end)
        if len(self._pairs):
            out.append(SPACE)
            out.write(self._pairs.getvalue())
        if item.trace_end > item.trace_start and self._shows_trace:
            trace = item.buf[item.trace_start : item.trace_end].hex().encode()
            out.write(self._key_opening + b"trace_id" + self._key_closing + trace)
        if self._holds(_FILE):
            self._put_caller()
        self._put_further_lines(rest + 1, body_end)
        if self._holds(_STACK):
            self._put_further_lines(self._starts[_STACK], self._ends[_STACK])
        out.append(NEWLINE)

    def _read_attributes(self) -> None:
        item = self._item
        pairs = self._pairs
        pairs.truncate(0)
        self._held = 0
        self._shows_trace = True
        at = item.attributes_start
        while at := item.next_pair(at, item.attributes_end, tags.LOG_ATTRIBUTES):
            place = _place_of(item)
            if place == _HIDDEN:
                continue
            if place == _TRACE_SOURCE:
                self._shows_trace = False
            is_text = self._enter_text(item.value_start, item.value_end)
            start = item.cursor.start if is_text else item.value_start
            if place >= 0 and is_text == (place != _LINE):
                self._held |= 1 << place
                self._starts[place] = start
                self._ends[place] = item.value_end
            else:
                self._put_pair(start, is_text)
        if self._holds(_NAMESPACE) and not self._holds(_NAME):
            self._put_held_pair(b"namespace", _NAMESPACE)
        if self._holds(_KIND) and not self._holds(_NAME):
            self._put_held_pair(b"kind", _KIND)

    def _put_pair(self, start: i64, is_text: bool) -> None:
        item = self._item
        pairs = self._pairs
        end = item.value_end
        pairs.write(self._key_opening)
        self._put_text(pairs, item.buf, item.key_start, item.key_end)
        pairs.write(self._key_closing)
        if not is_text:
            self._put_json(pairs, start, end)
        elif start < end and find_either(item.buf, start, end, SPACE, NEWLINE) == end:
            self._put_text(pairs, item.buf, start, end)
        else:
            pairs.append(QUOTE)
            self._put_text(pairs, item.buf, start, end)
            pairs.append(QUOTE)

    def _put_held_pair(self, key: bytes, place: i64) -> None:
        self._pairs.write(self._key_opening + key + self._key_closing)
        self._put_held(self._pairs, place)

    def _holds(self, place: i64) -> bool:
        return self._held >> place & 1 != 0

    def _put_held(self, out: BytesWriter, place: i64) -> None:
        self._put_text(out, self._item.buf, self._starts[place], self._ends[place])

    def _put_object(self) -> None:
        out = self._out
        out.write(self._bold)
        out.append(ord("["))
        if self._holds(_KIND):
            self._put_held(out, _KIND)
            out.append(SPACE)
        if self._holds(_NAMESPACE):
            self._put_held(out, _NAMESPACE)
            out.append(ord("/"))
        self._put_held(out, _NAME)
        out.append(ord("]"))
        out.write(self._reset)
        out.append(SPACE)

    def _put_caller(self) -> None:
        out = self._out
        buf = self._item.buf
        start: i64 = self._starts[_FILE]
        end: i64 = self._ends[_FILE]
        out.write(self._key_opening)
        out.write(b" @ ")
        self._put_text(out, buf, max(find_last(buf, start, end, ord("/")) + 1, start), end)
        if self._holds(_LINE):
            out.append(ord(":"))
            self._put_json(out, self._starts[_LINE], self._ends[_LINE])
        out.write(self._reset)

    def _put_further_lines(self, at: i64, end: i64) -> None:
        buf = self._item.buf
        while at < end:
            newline = find(buf, at, end, NEWLINE)
            self._out.write(_NEXT_LINE)
            self._put_text(self._out, buf, at, trim_line_ends(buf, at, newline))
            at = newline + 1

    def _enter_text(self, at: i64, end: i64) -> bool:
        """Tell whether the AnyValue is a string and nothing else. The cursor then has its start."""
        cursor = self._item.cursor
        return at < end and cursor.read(at, end) == end and cursor.tag == tags.STRING_VALUE

    def _put_json(self, out: BytesWriter, at: i64, end: i64) -> None:
        if at < end and self._item.buf[at] == tags.INT_VALUE:
            self._item.put_json(out, at, end, 0)
            return
        self._item.put_json(self._json, at, end, 0)
        text = padded(self._json.getvalue())
        self._json.truncate(0)
        self._put_text(out, text, 0, text_end(text))

    def _put_text(self, out: BytesWriter, buf: bytes, start: i64, end: i64) -> None:
        at = start
        while at < end:
            if ~lanes_between(read_u64_le(buf, at), SPACE, ord("~")) & HIGHS & low_bytes(end - at):
                parts = buf[start:end].decode("utf-8", "replace").split("\t")
                out.write("\t".join([self._printable(part) for part in parts]).encode())
                return
            at += 8
        put(out, buf, start, end)


def _place_of(item: Item) -> i64:
    """Attributes that tell how a record was read, and not what it says, are hidden."""
    first: i64 = item.buf[item.key_start]
    if first == ord("l"):
        is_hidden = starts_with(item.buf, item.key_start, item.key_end, b"log.file.") or item.key_is(b"log.iostream")
        return _HIDDEN if is_hidden else _PLAIN
    if item.key_is(b"code.file.path"):
        return _FILE
    if item.key_is(b"code.line.number"):
        return _LINE
    if item.key_is(b"process.pid") or item.key_is(b"thread.id") or item.key_is(b"otelconv.flag"):
        return _HIDDEN
    if item.key_is(b"reconcileID") or item.key_is(b"auditID"):
        return _TRACE_SOURCE
    if first == ord("k"):
        if item.key_is(b"k8s.object.kind"):
            return _KIND
        if item.key_is(b"k8s.object.name"):
            return _NAME
        if item.key_is(b"k8s.namespace.name"):
            return _NAMESPACE
    return _STACK if item.key_is(b"exception.stacktrace") else _PLAIN


def _writer_name(resource: dict[str, Any]) -> str:
    """Name a container by its pod, since replicas share a service, and any other writer by its service and host."""
    pod, container = resource.get("k8s.pod.name"), resource.get("k8s.container.name")
    if pod:
        return f"{pod}/{container}" if container else str(pod)
    service, host = resource.get("service.name", "-"), resource.get("k8s.node.name") or resource.get("host.name")
    return f"{service}@{host}" if host else str(service)
