"""Lines that start an entry although no logger has formatted them: Go's crash dumps, and notes that tools print."""

import re
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import FREE_TEXT, TEXT_BYTES, LineKind
from otelconv.core.dialects.levels import FATAL
from otelconv.core.record import TEXT, Dialect, Record
from otelconv.core.scan import ends_with_word, find, is_digit, starts_with

CRASH_DUMP: Final = Dialect("panic")

_NOTE_OPENINGS: Final = [b"Log file created at: ", b"==> ", b"##["]
_MAX_DATE_BYTES: Final = 32
_ANY_TIMESTAMP: Final = re.compile(
    rb"\[?(?:(?:[A-Z][a-z]{2},?|[\d/.-]+|\d\d?[/-][A-Z][a-z]{2}[/-]\d{4})[ T:] ?){0,4}\d\d?:\d\d:\d\d(?![:\d])"
)


@final
class _Panic(LineKind):
    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return starts_with(buf, at, end, b"panic: ") or starts_with(buf, at, end, b"fatal error: ")

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        record.dialect = CRASH_DUMP
        record.set_severity(FATAL)
        record.add(record.names.error, TEXT, buf, find(buf, start, end, ord(":")) + len(b": "), end)
        record.set_body(buf, start, end)
        return FREE_TEXT


def opens_goroutine(buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether the line is like `goroutine 7 [running]:`."""
    has_number = starts_with(buf, at, end, b"goroutine ") and is_digit(buf[at + len(b"goroutine ")])
    return has_number and ends_with_word(buf, at, end, b"]:")


@final
class _Goroutine(LineKind):
    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return opens_goroutine(buf, at, end)


@final
class _Standalone(LineKind):
    """A note of klog, the journal, `tail` or GitHub Actions, or a line with a timestamp that no dialect reads."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        for opening in _NOTE_OPENINGS:
            if starts_with(buf, at, end, opening):
                return True
        if starts_with(buf, at, end, b"-- ") and buf[end - 1] == ord("-"):
            return True
        colon = find(buf, at, min(end, at + _MAX_DATE_BYTES), ord(":"))
        return colon > at and is_digit(buf[colon - 1]) and _ANY_TIMESTAMP.match(buf, at, end) is not None


PANIC: Final[LineKind] = _Panic("panic", b"pf")
GOROUTINE: Final[LineKind] = _Goroutine("goroutine", b"g", has_header=False, opens_entry=False)
STANDALONE: Final[LineKind] = _Standalone("standalone", TEXT_BYTES, has_header=False, is_single_line=True)
