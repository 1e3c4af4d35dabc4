"""The two wrappers that are JSON: Docker's log files and `journalctl -o json`."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.node import SYSLOG_SEVERITIES
from otelconv.core.dialects.values import read_members
from otelconv.core.limits import MAX_NAME_BYTES, MAX_RESOURCE_BYTES
from otelconv.core.lines import DOCKER_ATTRS, IOSTREAM, UNIT, Line
from otelconv.core.record import INTEGER, LIST, TEXT, Field, Record
from otelconv.core.scan import NEWLINE, QUOTE, equals, is_letter, skip_blanks, starts_with
from otelconv.core.time.timestamps import EXACT
from otelconv.core.wrappers.kinds import NOT_WRAPPED, UNWRAPPED, UNWRAPPED_LAST, Wrapper, WrapperState


@final
class _Docker(Wrapper):
    def unwrap(self, state: WrapperState, line: Line) -> i64:
        record = state.scratch
        first_key = skip_blanks(line.buf, line.start + 1, line.end)
        if not starts_with(line.buf, first_key, line.end, b'"log":') or not _read_object(record, line):
            return NOT_WRAPPED
        text = _text(record, b"log")
        stream = _text(record, b"stream")
        attrs = _find(record, b"attrs")
        labels = record.fields[attrs].text() if attrs >= 0 else b""
        # An object with any key beyond Docker's own is a program's entry.
        own_keys: i64 = 4 if labels and len(labels) <= MAX_RESOURCE_BYTES else 3
        if text is None or stream is None or stream.end - stream.start != len(b"stdout"):
            return NOT_WRAPPED
        if _count_members(record) > own_keys or not _take_time(state, line, b"time"):
            return NOT_WRAPPED
        line.stream = line.stream.child(IOSTREAM, stream.buf, stream.start, stream.end)
        if labels:
            line.stream = line.stream.labelled(DOCKER_ATTRS + labels)
        line.partial = text.end == text.start or text.buf[text.end - 1] != NEWLINE
        line.point_at(text.buf, text.start, text.end)
        return UNWRAPPED_LAST


@final
class _JournalJson(Wrapper):
    def unwrap(self, state: WrapperState, line: Line) -> i64:
        record = state.scratch
        buf = line.buf
        at = skip_blanks(buf, line.start + 1, line.end)
        # The journal's keys come in any order, but all are in capitals.
        if at + 3 >= line.end or buf[at] != QUOTE or not (_is_capital(buf[at + 1]) and _is_capital(buf[at + 2])):
            return NOT_WRAPPED
        index = _find(record, b"MESSAGE") if _read_object(record, line) else i64(-1)
        if index < 0 or not _take_time(state, line, b"__REALTIME_TIMESTAMP"):
            return NOT_WRAPPED
        tag = _name(record, b"SYSLOG_IDENTIFIER") or _name(record, b"_COMM") or _name(record, b"_SYSTEMD_UNIT")
        line.stream = line.stream.labelled(UNIT + _name(record, b"_HOSTNAME") + b" " + tag)
        priority = _name(record, b"PRIORITY")
        if len(priority) == 1 and priority in b"01234567":
            line.severity = SYSLOG_SEVERITIES[priority[0] - ord("0")]
        message = record.fields[index]
        if message.kind == TEXT:
            line.point_at(message.buf, message.start, message.end)
        elif message.kind == LIST:
            line.replace(_list_text(record, index))
        else:
            line.replace(b"[the journal left this message out; export it with --all]")
        return UNWRAPPED


DOCKER: Final[Wrapper] = _Docker(b"{")
JOURNAL_JSON: Final[Wrapper] = _JournalJson(b"{")


def _read_object(record: Record, line: Line) -> bool:
    record.clear()
    end = read_members(record, line.buf, line.start, line.end, 0)
    return end >= 0 and skip_blanks(line.buf, end, line.end) == line.end and not record.overflowed


def _find(record: Record, name: bytes) -> i64:
    """Return the index of the top-level member with that name, or -1."""
    index: i64 = 0
    while index < record.count:
        field = record.fields[index]
        if equals(field.key.text, 0, field.key.size, name):
            return index
        index = field.after
    return -1


def _count_members(record: Record) -> i64:
    count: i64 = 0
    index: i64 = 0
    while index < record.count:
        index = record.fields[index].after
        count += 1
    return count


def _text(record: Record, name: bytes) -> Field | None:
    index = _find(record, name)
    return record.fields[index] if index >= 0 and record.fields[index].kind == TEXT else None


def _name(record: Record, name: bytes) -> bytes:
    field = _text(record, name)
    return b"" if field is None else field.text()[:MAX_NAME_BYTES]


def _take_time(state: WrapperState, line: Line, name: bytes) -> bool:
    field = _text(state.scratch, name)
    if field is None or state.timestamp.read_any(field.buf, field.start, field.end) != field.end:
        return False
    if state.timestamp.kind == EXACT and state.timestamp.nanos > 0:
        state.set_time(line, line.stream, True)
    return True


def _list_text(record: Record, index: i64) -> bytes:
    """The journal prints a message with control bytes as a list of numbers, and a repeated one as a list of strings."""
    pieces: list[bytes] = []
    for at in range(index + 1, record.fields[index].after):
        item = record.fields[at]
        if item.kind == INTEGER:
            pieces.append(bytes([item.integer & 0xFF]))
        elif item.kind == TEXT:
            pieces.append(item.text() + b"\n")
    return b"".join(pieces)


def _is_capital(byte: i64) -> bool:
    return byte == ord("_") or (is_letter(byte) and byte <= ord("Z"))
