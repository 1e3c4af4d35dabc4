"""Lines that start with a time or a level. They are zap's console, another logger's layout, or loose text."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.console import parse_console, parse_spaced_console
from otelconv.core.dialects.kinds import DIGITS, FREE_TEXT, NO_MATCH, TEXT_BYTES, LineKind
from otelconv.core.dialects.layouts import parse_layout
from otelconv.core.dialects.servers import parse_server_line
from otelconv.core.dialects.text import opens_text, parse_text
from otelconv.core.dialects.tracing import parse_tracing
from otelconv.core.record import Record
from otelconv.core.scan import SPACE, TAB, find_either, is_digit, skip, skip_blanks, skip_letters, starts_with
from otelconv.core.time.timestamps import looks_dated

MONTH_INITIALS: Final = b"JFMASOND"


class _Columns(LineKind):
    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        after = record.timestamp.read_any(buf, start, end)
        result: i64 = NO_MATCH
        if after >= 0 and after < end and buf[after] != TAB:
            result = parse_server_line(record, buf, after, end)
            if result != NO_MATCH:
                return result
            record.set_severity(0)
        if after < 0:
            blank = find_either(buf, start, end, TAB, SPACE)
            if blank < end and buf[blank] == TAB:
                result = parse_console(record, buf, start, end)
        elif after < end and buf[after] == TAB:
            result = parse_console(record, buf, after + 1, end)
        elif starts_with(buf, after, end, b"  "):
            # Spring and `tracing` pad their levels on the left, which can look like a tab that became spaces.
            if _parse_other_language(record, buf, start, end):
                return FREE_TEXT
            record.timestamp.read_any(buf, start, end)
            result = parse_spaced_console(record, buf, skip(buf, after, end, SPACE), end)
        if result != NO_MATCH:
            return result
        record.clear()
        return FREE_TEXT if _parse_other_language(record, buf, start, end) else parse_text(record, buf, start, end)


def _parse_other_language(record: Record, buf: bytes, start: i64, end: i64) -> bool:
    """Parse a line of a logger that is not Go's, or leave the record as it was after `clear`."""
    if buf[start + len(b"2031-03-09")] == ord("T"):
        after = record.timestamp.read_dated(buf, start, end)
        if after >= 0 and parse_tracing(record, buf, start, after, end) != NO_MATCH:
            return True
    return parse_layout(record, buf, start, end) != NO_MATCH


@final
class _TimeFirst(_Columns):
    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        if not is_digit(buf[at]):
            return scratch.timestamp.read_month_first(buf, at, end) >= 0
        if looks_dated(buf, at, end):
            return True
        after = scratch.timestamp.read_epoch(buf, at, end)
        if after < 0 or after == end or (buf[after] != TAB and buf[after] != SPACE):
            return False
        # A bare number is a time only if a level follows it: a word, a coloured word, or zap's `Level(-2)`.
        after = skip_blanks(buf, after, end)
        word_end = skip_letters(buf, after, end)
        if scratch.is_level(buf, after, word_end):
            return True
        return starts_with(buf, after, end, b"\x1b") or starts_with(buf, word_end, end, b"(-")


@final
class _LevelFirst(_Columns):
    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return opens_text(scratch, buf, at, end)


TIME_FIRST: Final[LineKind] = _TimeFirst("time first", DIGITS + MONTH_INITIALS, proves_prefix=True)
LEVEL_FIRST: Final[LineKind] = _LevelFirst("level first", TEXT_BYTES)
