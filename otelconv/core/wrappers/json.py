"""The two wrappers that are JSON: Docker's log files and `journalctl -o json`."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.values import read_members
from otelconv.core.keys import Key, KeyTable
from otelconv.core.limits import MAX_NAME_BYTES, MAX_RESOURCE_BYTES
from otelconv.core.lines import DOCKER_ATTRS, IOSTREAM, UNIT, Line
from otelconv.core.record import INTEGER, LIST, TEXT, Field, Record
from otelconv.core.scan import NEWLINE, QUOTE, is_letter, skip_blanks, starts_with
from otelconv.core.time.timestamps import EXACT, ParsedTimestamp


@final
class JsonWrappers:
    def __init__(self, keys: KeyTable) -> None:
        self._record: Final = Record(keys)
        self._timestamp: Final = ParsedTimestamp()
        self._log: Final = keys.declare(b"log")
        self._stream: Final = keys.declare(b"stream")
        self._time: Final = keys.declare(b"time")
        self._attrs: Final = keys.declare(b"attrs")
        self._message: Final = keys.declare(b"MESSAGE")
        self._realtime: Final = keys.declare(b"__REALTIME_TIMESTAMP")
        self._host: Final = keys.declare(b"_HOSTNAME")
        self._tags: Final = [keys.declare(name) for name in (b"SYSLOG_IDENTIFIER", b"_COMM", b"_SYSTEMD_UNIT")]

    def unwrap(self, line: Line) -> bool:
        """Returns whether another wrapper may lie inside."""
        buf = line.buf
        at = skip_blanks(buf, line.start + 1, line.end)
        if starts_with(buf, at, line.end, b'"log":'):
            self._unwrap_docker(line)
            return False
        # The journal's keys come in any order, but all are in capitals.
        if at + 3 < line.end and buf[at] == QUOTE and _is_journal_byte(buf[at + 1]) and _is_journal_byte(buf[at + 2]):
            return self._unwrap_journal(line)
        return False

    def _unwrap_docker(self, line: Line) -> None:
        if not self._read(line):
            return
        text = self._text(self._log)
        stream = self._text(self._stream)
        attrs = self._find(self._attrs)
        labels = self._record.fields[attrs].text() if attrs >= 0 else b""
        # With any other key it is a program's own JSON.
        known: i64 = 4 if labels and len(labels) <= MAX_RESOURCE_BYTES else 3
        if text is None or stream is None or stream.end - stream.start != 6 or self._top_level_count() > known:
            return
        if self._set_time(line, self._time):
            line.stream = line.stream.child(IOSTREAM, stream.buf, stream.start, stream.end)
            if labels:
                line.stream = line.stream.labelled(DOCKER_ATTRS + labels)
            line.partial = text.end == text.start or text.buf[text.end - 1] != NEWLINE
            _become(line, text)

    def _unwrap_journal(self, line: Line) -> bool:
        index = self._find(self._message) if self._read(line) else i64(-1)
        if index < 0 or not self._set_time(line, self._realtime):
            return False
        label = self._name(self._host) + b" "
        for key in self._tags:
            tag = self._name(key)
            if tag:
                label += tag
                break
        line.stream = line.stream.labelled(UNIT + label)
        message = self._record.fields[index]
        if message.kind == TEXT:
            _become(line, message)
        elif message.kind == LIST:
            line.replace(self._list_text(index))
        else:
            line.replace(b"[the journal left this message out; export it with --all]")
        return True

    def _read(self, line: Line) -> bool:
        self._record.clear()
        end = read_members(self._record, line.buf, line.start, line.end, 0)
        return end >= 0 and skip_blanks(line.buf, end, line.end) == line.end and not self._record.overflowed

    def _find(self, key: Key) -> i64:
        record = self._record
        index: i64 = 0
        while index < record.count:
            if record.fields[index].key is key:
                return index
            index = record.fields[index].after
        return -1

    def _top_level_count(self) -> i64:
        count: i64 = 0
        index: i64 = 0
        while index < self._record.count:
            index = self._record.fields[index].after
            count += 1
        return count

    def _text(self, key: Key) -> Field | None:
        index = self._find(key)
        return self._record.fields[index] if index >= 0 and self._record.fields[index].kind == TEXT else None

    def _name(self, key: Key) -> bytes:
        field = self._text(key)
        return b"" if field is None else field.buf[field.start : min(field.end, field.start + MAX_NAME_BYTES)]

    def _set_time(self, line: Line, key: Key) -> bool:
        field = self._text(key)
        if field is None or self._timestamp.read_any(field.buf, field.start, field.end) != field.end:
            return False
        if self._timestamp.kind == EXACT and self._timestamp.nanos > 0:
            line.time = self._timestamp.nanos
            line.time_shows_zone = True
        return True

    def _list_text(self, index: i64) -> bytes:
        """A message with control bytes is a list of numbers; one that was given twice, a list of strings."""
        fields = self._record.fields
        pieces: list[bytes] = []
        for at in range(index + 1, fields[index].after):
            item = fields[at]
            if item.kind == INTEGER:
                pieces.append(bytes([item.integer & 0xFF]))
            elif item.kind == TEXT:
                pieces.append(item.text() + b"\n")
        return b"".join(pieces)


def _is_journal_byte(byte: i64) -> bool:
    return byte == ord("_") or (is_letter(byte) and byte <= ord("Z"))


def _become(line: Line, field: Field) -> None:
    line.buf = field.buf
    line.start = field.start
    line.end = field.end
