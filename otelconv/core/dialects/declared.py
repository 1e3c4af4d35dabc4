"""Line formats that a mapping declares by regular expression."""

from datetime import UTC, datetime, timedelta
from re import Match
from typing import Final

from mypy_extensions import i64

from otelconv.core.dialects.outcome import COMPLETE, DECLARED, FREE_TEXT, NO_MATCH
from otelconv.core.dialects.pairs import read_pairs
from otelconv.core.dialects.values import add_bare, read_members
from otelconv.core.record import Record
from otelconv.core.rules import LineFormat
from otelconv.core.scan import padded, text_end
from otelconv.core.time.timestamps import (
    DAY,
    EXACT,
    FIRST_YEAR,
    LAST_YEAR,
    MICROSECOND,
    YEARLESS,
    ZONELESS,
    ParsedTimestamp,
)

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)


def match_format(formats: list[LineFormat], buf: bytes, start: i64, end: i64) -> tuple[LineFormat, Match[str]] | None:
    text = buf[start:end].decode("utf-8", "replace")
    for line_format in formats:
        match = line_format.pattern.match(text)
        if match:
            return line_format, match
    return None


def parse_declared(record: Record, formats: list[LineFormat], buf: bytes, start: i64, end: i64) -> i64:
    found = match_format(formats, buf, start, end)
    if found is None:
        return NO_MATCH
    line_format, match = found
    record.dialect = DECLARED
    outcome: i64 = FREE_TEXT
    # What the pattern leaves unmatched is kept, as the message or its end.
    message = (match.groupdict().get("message") or "") + match.string[match.end() :]
    for name, value in match.groupdict().items():
        if value is None or name == "message":
            continue
        text = padded(value.encode())
        if name == "time" and line_format.time_format and _read_time(record.timestamp, value, line_format.time_format):
            continue
        if name == "fields" and _read_fields(record, text):
            outcome = i64(COMPLETE) if record.count and value else outcome
        else:
            add_bare(record, record.keys.named(name.encode()), text, 0, text_end(text))
    body = padded((message or match.string).encode())
    record.set_body(body, 0, text_end(body))
    return outcome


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
        return False  # a time of day alone stays a field
    try:
        # A leap year, so that 29 February can be read.
        moment = datetime.strptime("2000 " * yearless + text, "%Y " * yearless + time_format)
    except ValueError:
        return False
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        return False
    timestamp.kind = YEARLESS if yearless else ZONELESS if moment.tzinfo is None else EXACT
    since_epoch = (moment if timestamp.kind == EXACT else moment.replace(tzinfo=UTC)) - _EPOCH
    timestamp.nanos = since_epoch // timedelta(microseconds=1) * MICROSECOND
    if yearless:
        timestamp.nanos %= DAY
    timestamp.month = moment.month
    timestamp.day = moment.day
    timestamp.fraction_digits = 6 if "%f" in time_format else 0
    return True
