"""Holds lines until it is known which entry they belong to, and passes the entries on in input order.

The held lines form one queue, and the lines that may belong together are linked within their stream. An entry is

    OPEN      while it is the last of its stream, so that a further line may continue it.
    CLOSED    once a line of its stream opens another entry, or other streams have written MAX_GAP_BYTES after it.
              A line opens an entry if it has a header that the open entry does not quote, or if its wrapper saw it
              more than a second after the line before.
    SPLIT     if it is still open when MAX_HELD_BYTES wait. Its text goes out in parts, and so do its further lines.

A closed entry goes out when it reaches the head of the queue. All of this depends on the input alone, and not on where
the input was cut or when it came. Only `flush` closes an entry for being idle.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.declared import DeclaredKind
from otelconv.core.dialects.described import DESCRIBED_MESSAGE, MAX_MESSAGE_BYTES, ends_message
from otelconv.core.dialects.kinds import BLANK, OVERFLOW
from otelconv.core.dialects.table import Dialects
from otelconv.core.emitter import Emitter
from otelconv.core.entries import EntryReader
from otelconv.core.limits import MAX_GAP_BYTES, MAX_HELD_BYTES, SPLIT_BYTES
from otelconv.core.lines import Line, joined
from otelconv.core.quotations import is_quoted_by
from otelconv.core.scan import starts_with, trim_blanks
from otelconv.core.time.timestamps import MINUTE, SECOND

# Each line counts as this many bytes more than its text, so that empty lines cannot pile up.
_LINE_WEIGHT: Final = 8
# A line that comes later than this after the start of an entry that was split does not go on with it.
_MAX_SPLIT_ENTRY_TIME: Final = MINUTE


@final
class MultilineAggregator:
    """The queue of one source's held lines, which starts at `head`."""

    def __init__(self, dialects: Dialects, reader: EntryReader, emitter: Emitter) -> None:
        self.head: Line | None = None
        self._tail: Line | None = None
        self._dialects: Final = dialects
        self._reader: Final = reader
        self._emitter: Final = emitter
        self._held: i64 = 0
        self._serial: i64 = 0

    def add(self, line: Line) -> None:
        """Take the next line, and pass on the entries that it has closed."""
        stream = line.stream
        line.opens = _opens_entry(line)
        if stream.overflowing:
            stream.overflowing = False
            if not line.opens and line.time - stream.split_time < _MAX_SPLIT_ENTRY_TIME:
                line.kind = OVERFLOW
        self.hold(line)
        while True:
            head = self.head
            if head is None:
                return
            last = head.stream.last
            if not head.used and last is not None and _is_open(head) and not head.kind.is_single_line:
                if self._held > MAX_HELD_BYTES:
                    self._release_oversized(head, last)
                    continue
                if line.position - last.position <= MAX_GAP_BYTES:
                    return
            self._release(head)

    def hold(self, line: Line) -> None:
        """Put a line at the end of the queue."""
        stream = line.stream
        self._serial += 1
        line.serial = self._serial
        last = stream.last
        if last is None or line.opens:
            stream.open_since = line.serial
            stream.first = None
        else:
            stream.first = _first_line(last)
            last.next_in_stream = line
        stream.last = line
        tail = self._tail
        if tail is None:
            self.head = line
        else:
            tail.next_in_input = line
        self._tail = line
        self._held += line.end - line.start + _LINE_WEIGHT

    def replace_held(self, line: Line, text: bytes) -> None:
        self._held += len(text) - (line.end - line.start)
        line.replace(text)

    def flush(self, before: i64) -> None:
        """Pass on the entries that no line after the position `before` has continued or might continue."""
        while True:
            head = self.head
            if head is None:
                return
            newest = head.stream.last
            if not head.used and newest is not None and _is_open(head) and newest.position > before:
                if not head.kind.is_single_line and self._reaches(head, newest):
                    return
            self._release(head)

    def _reaches(self, head: Line, newest: Line) -> bool:
        """Tell whether the entry reaches the newest line, or the one before, since the newest may be half a frame."""
        if head.kind is OVERFLOW:
            return True
        last = self._read(head)
        return last is newest or last.next_in_stream is newest

    def _release_oversized(self, head: Line, newest: Line) -> None:
        if self._reaches(head, newest) and len(joined(head, newest)) > SPLIT_BYTES:
            head.stream.overflowing = True
            self._emitter.put_split(head, newest)
            self._pop(head, newest)
        else:
            self._release(head)

    def _release(self, head: Line) -> None:
        last = head
        if head.used:
            pass
        elif head.kind is BLANK:
            self._emitter.put_blank(head)
        elif head.kind.is_oversized:
            while head.kind is OVERFLOW and last.next_in_stream is not None:
                last = last.next_in_stream
            self._emitter.put_split(head, last)
        else:
            last = self._read(head)
            self._emitter.put(head, last)
        self._pop(head, last)

    def _read(self, line: Line) -> Line:
        last = self._reader.read(line)
        while self._reader.record.glued_at:
            self._separate(line, self._reader.record.glued_at)
            last = self._reader.read(line)
        return last

    def _separate(self, line: Line, at: i64) -> None:
        """Cut a line in two, where a second entry starts on it."""
        second = line.part(at, line.end)
        second.kind = self._dialects.kind_of(line.buf, at, line.end)
        second.opens = True
        second.serial = line.serial
        second.next_in_stream = line.next_in_stream
        second.next_in_input = line.next_in_input
        end = trim_blanks(line.buf, line.start, at)
        self._held += end - at + _LINE_WEIGHT
        line.end = end
        line.next_in_stream = None
        line.next_in_input = second
        line.serial = 0
        if self._tail is line:
            self._tail = second
        if line.stream.last is line:
            line.stream.last = second
        self._emitter.counts.glued += 1

    def _pop(self, head: Line, last: Line) -> None:
        """Mark an entry's lines as used, and dequeue its first. The others leave when they reach the head."""
        line = head
        while not line.used:
            line.used = True
            self._held -= line.end - line.start + _LINE_WEIGHT
            following = line.next_in_stream
            line.next_in_stream = None
            if line is last or following is None:
                break
            line = following
            self._emitter.counts.continuing += 1
        if head.stream.last is last:
            head.stream.last = None
        if head.stream.first is head:
            head.stream.first = None
        self.head = head.next_in_input
        head.next_in_input = None
        if self.head is None:
            self._tail = None


def _opens_entry(line: Line) -> bool:
    before = line.stream.last
    if before is None:
        return line.kind.opens_entry
    first = before if before.opens else _first_line(before)
    if first is not None and isinstance(first.kind, DeclaredKind):
        if first.kind.is_continued_by(line.buf, line.start, line.end):
            return False
    if not line.kind.opens_entry:
        return line.time != 0 and before.time != 0 and abs(line.time - before.time) > SECOND
    # A traceback quotes source code, and an argument such as `level=level,` looks like logfmt.
    if line.indent and not before.opens and starts_with(before.buf, before.start, before.end, b'  File "'):
        return False
    if first is not None and first.kind is DESCRIBED_MESSAGE:
        return line.position - first.position > MAX_MESSAGE_BYTES
    return first is None or not is_quoted_by(first, before, line)


def _first_line(last: Line) -> Line | None:
    """Return the line that may quote the one after the stream's last: its entry's first, or a container's message."""
    if last.opens or last.kind is DESCRIBED_MESSAGE:
        return last
    first = last.stream.first
    return None if first is not None and first.kind is DESCRIBED_MESSAGE and ends_message(first, last) else first


def _is_open(line: Line) -> bool:
    return line.serial >= line.stream.open_since
