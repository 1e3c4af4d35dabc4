"""Tells a header that starts a new entry from one that a message quotes.

Operators copy other programs' log lines into their own messages. Taking such a line for an entry would invent a
record, often a fatal one, so a header inside a message needs evidence that it is new.
"""

from typing import Final

from librt.strings import read_u64_be
from mypy_extensions import i64

from otelconv.core.dialects.columns import TIME_FIRST
from otelconv.core.dialects.kinds import LineKind
from otelconv.core.dialects.klog import KLOG
from otelconv.core.dialects.klog_header import find_header, read_klog_time
from otelconv.core.lines import Line
from otelconv.core.scan import BACKSLASH, QUOTE, ends_with_word, find_either, find_text
from otelconv.core.time.timestamps import (
    DAY,
    EXACT,
    HOUR,
    MILLISECOND,
    SECOND,
    YEARLESS,
    ParsedTimestamp,
    days_since_epoch,
)
from otelconv.core.time.zones import nearest_zone_step

# A wrapper gives the lines of one write times that lie at most this far apart.
_SAME_WRITE: Final = 50 * MILLISECOND
# Threads print their lines up to this far out of order.
_MAX_DISORDER: Final = 500 * MILLISECOND
# A wrapper sees a line up to this long after it was printed.
_MAX_DELAY: Final = 2 * SECOND
# A thread that stalls, or a buffer that is flushed, prints a line up to this long after later ones.
_MAX_STALL: Final = 30 * SECOND
# The start of a quotation is looked for in this many lines of a message.
_MAX_LINES_SEARCHED: Final = 256


def starts_entry_mid_line(line: Line, at: i64, is_damaged: bool) -> bool:
    """Tell whether the klog header at `at` starts a second entry, which a writer printed without a newline before it.

    The line's first entry was cut short if it `is_damaged`, so that it may well end inside a quote.
    """
    start = line.start + line.indent
    if find_text(line.buf, start, at, b"\\n") < at or (not is_damaged and _has_open_quote(line.buf, start, at)):
        return False
    outer = _printed_time(line.buf, line.kind, start, line.end)
    step = _printed_time(line.buf, KLOG, at, line.end) - outer
    return outer < 0 or (step >= 0 and step < HOUR)


def is_quoted_by(first: Line, before: Line, line: Line) -> bool:
    """Tell whether `line`, which has a header, is part of the message that runs from `first` to `before`.

    It is if its time is out of sequence, and the message has announced or begun a quotation. A line that came in the
    same write needs no announcement if it is older than a stalled writer can explain.
    """
    if line.kind is not KLOG and line.kind is not TIME_FIRST:
        return False
    if line.time - before.time > _SAME_WRITE or (line.kind is first.kind and _sorts_after(first, line)):
        return False
    outer = _printed_time(first.buf, first.kind, first.start + first.indent, first.end)
    inner = _printed_time(line.buf, line.kind, line.start + line.indent, line.end) if outer >= 0 else i64(-1)
    if line.kind is TIME_FIRST and inner % SECOND == 0:
        inner += SECOND  # A time in whole seconds can stand for the end of that second.
    is_in_quotation = before is not first and before.kind.opens_entry
    if inner < 0 or outer - inner <= (_SAME_WRITE if is_in_quotation else _MAX_DISORDER):
        return False
    if outer - inner > _MAX_DELAY and _is_whole_zones(outer - inner):
        return False
    if line.time and first.time:
        # An entry that is late itself is part of a backlog, whose lines can come in any order.
        return _is_whole_zones(outer - first.time) and (outer - inner > _MAX_STALL or _has_begun_quoting(first, before))
    return outer - inner < DAY and _announces(first)


def _announces(line: Line) -> bool:
    return ends_with_word(line.buf, line.start, line.end, b":") or _has_open_quote(line.buf, line.start, line.end)


def _has_begun_quoting(first: Line, before: Line) -> bool:
    """Tell whether a line of the message so far announces a quotation, or holds another entry's header."""
    line = first
    for _ in range(_MAX_LINES_SEARCHED):
        if _announces(line) or find_header(line.buf, line.start + line.indent + 1, line.end):
            return True
        following = line.next_in_stream
        if line is before or following is None:
            return False
        if following.kind.opens_entry:
            return True
        line = following
    return before.kind.opens_entry


def _sorts_after(first: Line, line: Line) -> bool:
    """Compare two headers of one dialect as text, which settles nearly every line without reading its time."""
    one = first.start + first.indent + 1
    other = line.start + line.indent + 1
    end = one + (16 if line.kind is KLOG else 24)
    while one < end:
        earlier = read_u64_be(first.buf, one)
        later = read_u64_be(line.buf, other)
        if earlier != later:
            return later > earlier
        one += 8
        other += 8
    return True


def _printed_time(buf: bytes, kind: LineKind, at: i64, end: i64) -> i64:
    """Return the header's month, day and clock as a time in a leap year, or -1 if it starts with none."""
    timestamp = ParsedTimestamp()
    if kind is KLOG:
        after = read_klog_time(timestamp, buf, at, end)
    else:
        after = timestamp.read_dated(buf, at, end) if kind is TIME_FIRST else i64(-1)
    if after < 0:
        return -1
    clock = timestamp.nanos
    if timestamp.kind != YEARLESS:
        clock = (clock + (timestamp.zone if timestamp.kind == EXACT else i64(0))) % DAY
    return days_since_epoch(2000, timestamp.month, timestamp.day) * DAY + clock


def _is_whole_zones(gap: i64) -> bool:
    """Tell whether two times that are this far apart can be one moment on two zones' clocks."""
    return abs(gap - nearest_zone_step(gap)) < _MAX_DELAY


def _has_open_quote(buf: bytes, at: i64, end: i64) -> bool:
    is_open = False
    while True:
        at = find_either(buf, at, end, QUOTE, BACKSLASH)
        if at == end:
            return is_open
        if buf[at] == QUOTE:
            is_open = not is_open
            at += 1
        else:
            at += 2
