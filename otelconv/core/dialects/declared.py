"""Line formats that a mapping declares by regular expression."""

from datetime import UTC, datetime, timedelta
from re import Match, Pattern
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import COMPLETE, FREE_TEXT, NO_MATCH, LineKind
from otelconv.core.dialects.pairs import read_pairs
from otelconv.core.dialects.values import add_bare, read_members
from otelconv.core.record import Dialect, Record
from otelconv.core.rules import LineFormat
from otelconv.core.scan import padded, text_end
from otelconv.core.time.timestamps import (
    DAY,
    EXACT,
    FIRST_YEAR,
    LAST_YEAR,
    MICROSECOND,
    NO_NAME,
    YEARLESS,
    ZONELESS,
    ParsedTimestamp,
)

_DECLARED: Final = Dialect("mapping")
_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)


@final
class DeclaredKind(LineKind):
    """The lines that match one declared format."""

    def __init__(self, line_format: LineFormat) -> None:
        super().__init__("declared")
        self.format: Final = line_format
        self.requires: Final[i64] = line_format.requires

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return _match(self.format.pattern, buf, at, end) is not None

    def is_stack_line(self, buf: bytes, at: i64, end: i64) -> bool:
        return _match(self.format.stack, buf, at, end) is not None

    def is_continued_by(self, buf: bytes, at: i64, end: i64) -> bool:
        """Tell whether the format's `continues` or `stack` claims a line, whatever kind that line has."""
        return _match(self.format.continues, buf, at, end) is not None or self.is_stack_line(buf, at, end)

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        match = _match(self.format.pattern, buf, start, end)
        if match is None:
            return NO_MATCH
        record.dialect = _DECLARED
        outcome: i64 = FREE_TEXT
        time_format = self.format.time_format
        for name, value in match.groupdict().items():
            if value is None or name == "message":
                continue
            text = padded(value.encode())
            if name == "time" and time_format and _read_time(record.timestamp, value, time_format):
                continue
            if name == "fields" and _read_fields(record, text):
                outcome = i64(COMPLETE) if record.count and value else outcome
            else:
                add_bare(record, record.keys.named(name.encode()), text, 0, text_end(text))
        # What the pattern leaves unmatched is kept, as the message or as its end.
        message = (match.groupdict().get("message") or "") + match.string[match.end() :]
        body = padded((message or match.string).encode())
        record.set_body(body, 0, text_end(body))
        return outcome


def _match(pattern: Pattern[str] | None, buf: bytes, start: i64, end: i64) -> Match[str] | None:
    return pattern.match(buf[start:end].decode("utf-8", "replace")) if pattern else None


def _read_fields(record: Record, text: bytes) -> bool:
    count = record.count
    end = text_end(text)
    if text.startswith(b"{"):
        whole = read_members(record, text, 0, end, 0) == end
    else:
        whole = read_pairs(record, text, 0, end, False) == COMPLETE
    record.glued_at = 0
    if not whole:
        record.count = count
    return whole


def _read_time(timestamp: ParsedTimestamp, text: str, time_format: str) -> bool:
    yearless = "%Y" not in time_format and "%y" not in time_format
    if "%d" not in time_format and "%j" not in time_format:
        return False  # A time of day without a date stays a field.
    try:
        # A date without a year is read in a leap year, so that 29 February passes.
        moment = datetime.strptime("2000 " * yearless + text, "%Y " * yearless + time_format)
    except ValueError:
        return False
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        return False
    timestamp.name_kind = NO_NAME
    timestamp.kind = YEARLESS if yearless else ZONELESS if moment.tzinfo is None else EXACT
    since_epoch = (moment if timestamp.kind == EXACT else moment.replace(tzinfo=UTC)) - _EPOCH
    timestamp.nanos = since_epoch // timedelta(microseconds=1) * MICROSECOND
    if yearless:
        timestamp.nanos %= DAY
    timestamp.zone = (moment.utcoffset() or timedelta()) // timedelta(microseconds=1) * MICROSECOND
    timestamp.month = moment.month
    timestamp.day = moment.day
    timestamp.fraction_digits = 6 if "%f" in time_format else 0
    return True
