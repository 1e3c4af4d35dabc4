"""Holds lines until it is known which entry they belong to, and passes the entries on in input order.

A line opens an entry if it has a header that the entry before it does not quote, or if its wrapper saw it more than a
second after the line before. That closes the entry before it in the same stream. An entry also closes when other
streams have written MAX_GAP_BYTES since its last line, or when MAX_HELD_BYTES wait. This depends on the input alone.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects import shapes
from otelconv.core.dialects.shapes import Dialects
from otelconv.core.emitter import Emitter
from otelconv.core.entries import EntryReader
from otelconv.core.limits import MAX_GAP_BYTES, MAX_HELD_BYTES, SPLIT_BYTES
from otelconv.core.lines import Line, joined
from otelconv.core.quotations import is_quoted_by
from otelconv.core.scan import trim_blanks
from otelconv.core.time.timestamps import MINUTE, SECOND

# What a line weighs beyond its text, so that empty lines cannot pile up.
_LINE_WEIGHT: Final = 8
# A line that comes later than this after the start of an entry that was split does not go on with it.
_MAX_SPLIT_ENTRY_TIME: Final = MINUTE


@final
class MultilineAggregator:
    def __init__(self, dialects: Dialects, reader: EntryReader, emitter: Emitter) -> None:
        self.head: Line | None = None
        self._tail: Line | None = None
        self._dialects: Final = dialects
        self._reader: Final = reader
        self._emitter: Final = emitter
        self._held: i64 = 0
        self._serial: i64 = 0

    def add(self, line: Line) -> None:
        stream = line.stream
        line.opens = _opens_entry(line)
        if stream.overflowing:
            stream.overflowing = False
            if not line.opens and line.time - stream.split_time < _MAX_SPLIT_ENTRY_TIME:
                line.shape = shapes.OVERFLOW
        self.hold(line)
        while True:
            head = self.head
            if head is None:
                return
            last = head.stream.last
            if not head.used and last is not None and _is_open(head) and not shapes.is_whole_at_once(head.shape):
                if self._held > MAX_HELD_BYTES:
                    self._make_room(head, last)
                    continue
                if line.position - last.position <= MAX_GAP_BYTES:
                    return
            self._release(head)

    def hold(self, line: Line) -> None:
        stream = line.stream
        self._serial += 1
        line.serial = self._serial
        last = stream.last
        if last is None or line.opens:
            stream.open_since = line.serial
            stream.first = None
        else:
            if last.opens:
                stream.first = last
            last.next_in_stream = line
        stream.last = line
        tail = self._tail
        if tail is None:
            self.head = line
        else:
            tail.next_in_input = line
        self._tail = line
        self._held += line.end - line.start + _LINE_WEIGHT

    def flush(self, before: i64) -> None:
        """Pass on the entries that no line after the position `before` has continued or might continue."""
        while True:
            head = self.head
            if head is None:
                return
            newest = head.stream.last
            if not head.used and newest is not None and _is_open(head) and newest.position > before:
                if not shapes.is_whole_at_once(head.shape) and self._reaches(head, newest):
                    return
            self._release(head)

    def _reaches(self, head: Line, newest: Line) -> bool:
        """The line before the newest counts too: the newest may be the first half of a stack frame."""
        if head.shape == shapes.OVERFLOW:
            return True
        last = self._read(head)
        return last is newest or last.next_in_stream is newest

    def _make_room(self, head: Line, newest: Line) -> None:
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
        elif head.shape == shapes.BLANK:
            self._emitter.put_blank(head)
        elif head.shape >= shapes.OVERFLOW and head.shape <= shapes.LONG_LINE_REST and head.shape != shapes.NOTE:
            while head.shape == shapes.OVERFLOW and last.next_in_stream is not None:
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
        second = line.part(at, line.end)
        second.shape = self._dialects.shape_of(line.buf, at, line.end)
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
        line = head
        while not line.used:
            line.used = True
            self._held -= line.end - line.start + _LINE_WEIGHT
            next_in_stream = line.next_in_stream
            line.next_in_stream = None
            if line is last or next_in_stream is None:
                break
            line = next_in_stream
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
        return shapes.opens_entry(line.shape)
    if not shapes.opens_entry(line.shape):
        return line.time != 0 and before.time != 0 and abs(line.time - before.time) > SECOND
    if line.shape != shapes.KLOG and line.shape != shapes.STAMPED:
        return True
    first = before if before.opens else line.stream.first
    return first is None or not is_quoted_by(first, before, line)


def _is_open(line: Line) -> bool:
    return line.serial >= line.stream.open_since
