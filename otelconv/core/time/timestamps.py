"""Parses timestamps and durations as logs print them, into whole nanoseconds so that no float rounds them.

`datetime` is not used, because it has no nanoseconds and would cost more than the rest of a line.
"""

from typing import Final, final

from librt.strings import read_u64_le
from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr, u64

from otelconv.core.scan import (
    ONES,
    QUOTE,
    SPACE,
    TAB,
    eight_digits,
    equals,
    is_digit,
    is_word,
    lanes_between,
    number,
    short_word,
    skip,
    skip_digits,
    skip_letters,
    starts_with,
)
from otelconv.core.time.zone_names import ZONE_MINUTES, is_unknown_zone

MICROSECOND: Final = 1000
MILLISECOND: Final = 1_000_000
SECOND: Final = 1_000_000_000
MINUTE: Final = 60 * SECOND
HOUR: Final = 60 * MINUTE
DAY: Final = 24 * HOUR
FIRST_YEAR: Final = 1970
LAST_YEAR: Final = 2200
LAST_TIME: Final = 84371 * DAY  # This is the end of LAST_YEAR.
NEVER: Final = (1 << 63) - 1  # This is greater than any time and any position.
MAX_DURATION: Final = 3650 * DAY

# These kinds of timestamp say how much is stated: nothing, no year or zone, no zone, or everything.
ABSENT: Final = 0
YEARLESS: Final = 1
ZONELESS: Final = 2
EXACT: Final = 3

# These say what follows a time: no abbreviation but UTC's, one whose offset is known, one whose offset is not, or a
# word that has not been read, because it may as well be the first of the message.
NO_NAME: Final = 0
KNOWN_NAME: Final = 1
UNKNOWN_NAME: Final = 2
POSSIBLE_NAME: Final = 3

_POWERS_OF_TEN: Final = vec[i64]([10**power for power in range(19)])
_EPOCH_DAY: Final = 719469  # 1970-01-01 is this day, counting from 1 March of year 0.
_MONTHS: Final = {name: at + 1 for at, name in enumerate(b"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split())}


def days_since_epoch(year: i64, month: i64, day: i64) -> i64:
    # Counting from March puts the leap day at the end of the year, and gives every five months 153 days.
    if month <= 2:
        year -= 1
        month += 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * (month - 3) + 2) // 5 + day - _EPOCH_DAY


def year_of(nanos: i64) -> i64:
    days = nanos // DAY
    year = FIRST_YEAR + days // 365
    return year - 1 if days < days_since_epoch(year, 1, 1) else year


def is_leap(year: i64) -> bool:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def two_digits(buf: bytes, at: i64) -> i64:
    tens: i64 = buf[at]
    ones: i64 = buf[at + 1]
    return (tens - ord("0")) * 10 + ones - ord("0") if is_digit(tens) and is_digit(ones) else i64(-1)


def month_named(buf: bytes, at: i64) -> i64:
    """Return the number of a month that is written like `Mar`, or 0."""
    return _MONTHS.get(buf[at : at + 3], 0)


def _has_digits(word: u64, places: u64) -> bool:
    """`places` has a 1 in each byte that must be a digit."""
    return lanes_between(word, ord("0"), ord("9")) >> 7 & places == places


def _digit_pairs(word: u64) -> u64:
    """Each byte becomes the two-digit number that starts there."""
    digits = word & ONES * 0x0F
    return digits * 10 + (digits >> 8)


def looks_dated(buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether something like `2031-03-09T07:` starts here, which is much cheaper than parsing it."""
    # A date and a time to the second take 19 bytes.
    if end - at < 19:
        return False
    word = read_u64_le(buf, at)
    # The fifth and eighth bytes must both be `-` (0x2D) or both `/` (0x2F).
    marks = word & 0xFF0000FF00000000
    if (marks != 0x2D00002D00000000 and marks != 0x2F00002F00000000) or not _has_digits(word, 0x0001010001010101):
        return False
    return (buf[at + 10] == ord("T") or buf[at + 10] == SPACE) and buf[at + 13] == ord(":")


def _is_date(year: i64, month: i64, day: i64) -> bool:
    """Year 0 is a leap year, so 29 February passes where the year is unknown."""
    if month < 1 or month > 12 or day < 1:
        return False
    # The calendar repeats every 400 years, so adding them keeps the year positive and changes no month's length.
    return day <= 28 or day <= days_since_epoch(year + 400, month + 1, 1) - days_since_epoch(year + 400, month, 1)


@final
@mypyc_attr(free_list_len=1)
class ParsedTimestamp:
    """Holds the timestamp last read. A `read_` method returns the position after it, or -1 and keeps `kind`."""

    def __init__(self) -> None:
        self.kind: i64 = ABSENT
        self.nanos: i64 = 0  # This counts from the epoch, or from midnight if the kind is YEARLESS.
        self.month: i64 = 0
        self.day: i64 = 0
        self.fraction_digits: i64 = 0
        self.zone: i64 = 0  # An EXACT timestamp was printed with this offset from UTC.
        self.name_kind: i64 = NO_NAME
        self.zone_name = b""  # This is stale if `name_kind` is NO_NAME.
        self.expects_name = False  # The caller knows that a possible abbreviation is one.

    def copy(self, other: "ParsedTimestamp") -> None:
        self.kind = other.kind
        self.nanos = other.nanos
        self.month = other.month
        self.day = other.day
        self.zone = other.zone
        self.name_kind = other.name_kind

    def set_exact(self, nanos: i64) -> None:
        self.kind = EXACT
        self.nanos = nanos
        self.zone = 0
        self.name_kind = NO_NAME

    def set_zoneless(self, nanos: i64) -> None:
        self.kind = ZONELESS
        self.name_kind = NO_NAME
        self.nanos = nanos

    def read_clock(self, buf: bytes, at: i64, end: i64) -> i64:
        """Read `07:41:02` and any fraction into `nanos`, as the time since midnight."""
        word = read_u64_le(buf, at) if end - at >= 8 else u64(0)
        if word & 0x0000FF0000FF0000 != 0x00003A00003A0000 or not _has_digits(word, 0x0101000101000101):
            return -1
        pairs = _digit_pairs(word)
        hours = i64(pairs & 0xFF)
        minutes = i64(pairs >> 24 & 0xFF)
        seconds = i64(pairs >> 48 & 0xFF)
        if hours > 23 or minutes > 59 or seconds > 60:
            return -1
        at += 8
        fraction: i64 = 0
        digits: i64 = 0
        mark: i64 = buf[at]
        if at + 1 < end and (mark == ord(".") or mark == ord(",")):
            after = skip_digits(buf, at + 1, end)
            if after > at + 1:
                digits = min(after - at - 1, 9)
                fraction = _billionths(buf, at + 1, digits)
                at = after
        self.fraction_digits = digits
        self.nanos = ((hours * 60 + minutes) * 60 + seconds) * SECOND + fraction
        return at

    def read_dated(self, buf: bytes, at: i64, end: i64) -> i64:
        """Read `2031-03-09T07:41:02.25+01:00` and its variants: slashes, a space for the T, any zone or none."""
        if not looks_dated(buf, at, end):
            return -1
        pairs = _digit_pairs(read_u64_le(buf, at))
        year = i64((pairs & 0xFF) * 100 + (pairs >> 16 & 0xFF))
        at = self.read_on(max(year, 1), i64(pairs >> 40 & 0xFF), two_digits(buf, at + 8), buf, at + 11, end)
        return at if at < 0 else self._read_zone(buf, at, end)

    def read_on(self, year: i64, month: i64, day: i64, buf: bytes, at: i64, end: i64) -> i64:
        """Read a time of day on the given date. Year 0 means that the year is unknown."""
        if not _is_date(year, month, day) or (year != 0 and (year < FIRST_YEAR or year > LAST_YEAR)):
            return -1
        at = self.read_clock(buf, at, end)
        if at < 0:
            return -1
        self.month = month
        self.day = day
        self.kind = ZONELESS if year else YEARLESS
        self.name_kind = NO_NAME
        if year:
            self.nanos += days_since_epoch(year, month, day) * DAY
        return at

    def read_month_first(self, buf: bytes, at: i64, end: i64) -> i64:
        """Read `Mar  9 07:41:02`, as syslog and the journal print it."""
        if end - at < 14 or buf[at + 3] != SPACE:
            return -1
        day_start = skip(buf, at + 4, at + 5, SPACE)
        day_end = skip_digits(buf, day_start, day_start + 2)
        if day_end == day_start or buf[day_end] != SPACE:
            return -1
        month = _MONTHS.get(buf[at : at + 3], 0)
        return self.read_on(0, month, number(buf, day_start, day_end), buf, day_end + 1, end)

    def read_day_first(self, buf: bytes, at: i64, end: i64) -> i64:
        """Read a Trace block's `09-Mar-2031 07:41:01.100`, or a web server's `09/Mar/2031:07:41:01 +0100`."""
        mark: i64 = buf[at + 2]
        if end - at < 20 or (mark != ord("-") and mark != ord("/")) or buf[at + 6] != mark:
            return -1
        year = number(buf, at + 7, at + 11)
        month = _MONTHS.get(buf[at + 3 : at + 6], 0)
        at = self.read_on(max(year, 1), month, two_digits(buf, at), buf, at + 12, end)
        return at if at < 0 else self._read_zone(buf, at, end)

    def read_epoch(self, buf: bytes, at: i64, end: i64) -> i64:
        """Read seconds, ms, µs or ns since the epoch, told apart by size. A fraction and an exponent may follow."""
        start = at
        point = at = skip_digits(buf, at, end)
        if point == start or buf[start] == ord("0"):
            return -1
        if at + 1 < end and buf[at] == ord(".") and is_digit(buf[at + 1]):
            at = skip_digits(buf, at + 1, end)
        digits_end = at
        whole_digits = point - start
        if at + 2 < end and i64(buf[at]) | 32 == ord("e") and buf[at + 1] == ord("+") and is_digit(buf[at + 2]):
            at = skip_digits(buf, at + 2, min(end, at + 4))
            whole_digits += number(buf, digits_end + 2, at)
        # Ten digits of seconds reach from 2001 to 2286; a first digit up to 6 keeps within LAST_YEAR.
        if whole_digits < 10 or whole_digits > 19 or whole_digits % 3 != 1 or buf[start] > ord("6"):
            return -1
        digits = point - start
        if digits == whole_digits == 10:
            # Whole seconds before the point are by far the commonest form, and need no scaling.
            self.fraction_digits = min(max(digits_end - point - 1, 0), 9)
            seconds = eight_digits(read_u64_le(buf, start)) * 100 + two_digits(buf, start + 8)
            self.set_exact(seconds * SECOND + _billionths(buf, point + 1, self.fraction_digits))
            return at
        value = number(buf, start, start + min(digits, 18))
        if digits == 19:
            value = value * 10 + number(buf, point - 1, point)
        more = min(digits_end - point - 1, 19 - digits)
        if more > 0:
            value = _scaled(value, more) + number(buf, point + 1, point + 1 + more)
            digits += more
        self.set_exact(_scaled(value, 19 - digits))
        self.fraction_digits = max(digits - 10, 0)
        return at

    def read_any(self, buf: bytes, at: i64, end: i64) -> i64:
        after = self.read_dated(buf, at, end)
        if after < 0:
            after = self.read_epoch(buf, at, end)
        if after < 0:
            after = self.read_month_first(buf, at, end)
        return after

    def _read_zone(self, buf: bytes, at: i64, end: i64) -> i64:
        if at < end and buf[at] == ord("Z"):
            self._set_zone(0)
            return at + 1
        spaced = at < end and buf[at] == SPACE
        sign = at + 1 if spaced else at
        if end - sign >= 3 and (buf[sign] == ord("+") or buf[sign] == ord("-")):
            hours = two_digits(buf, sign + 1)
            minutes_at = sign + 4 if buf[sign + 3] == ord(":") else sign + 3
            minutes = two_digits(buf, minutes_at) if minutes_at + 2 <= end else i64(-1)
            after = minutes_at + 2
            # PostgreSQL prints whole hours alone, before the process id in brackets.
            if minutes < 0 and (starts_with(buf, sign + 3, end, b" [") or (not spaced and sign + 3 == end)):
                minutes = 0
                after = sign + 3
            # No zone is as far as 18 hours from UTC, so a larger number is not an offset.
            if hours | minutes >= 0 and hours <= 18:
                offset = hours * HOUR + minutes * MINUTE
                self._set_zone(-offset if buf[sign] == ord("-") else offset)
                return _skip_zone_name(buf, after, end) if spaced else after
        return self._read_zone_name(buf, sign, end) if spaced else at

    def _read_zone_name(self, buf: bytes, start: i64, end: i64) -> i64:
        after = skip_letters(buf, start, min(end, start + 6))
        last: i64 = buf[after - 1]
        ends_word = after == end or not is_word(buf[after]) or buf[after] == ord(".")
        if after - start < 3 or last > ord("Z") or not ends_word:
            return start - 1
        name = buf[start:after]
        minutes = ZONE_MINUTES.get(name)
        if name == b"UTC" or name == b"GMT":
            self._set_zone(0)
            return after
        if minutes is None and (last != ord("T") or not is_unknown_zone(name)):
            return start - 1
        self.zone_name = name
        if not self.expects_name and not _ends_time(buf, after, end):
            self.name_kind = POSSIBLE_NAME
            return start - 1
        self.name_kind = UNKNOWN_NAME if minutes is None else KNOWN_NAME
        if minutes is not None:
            self._set_zone(minutes * MINUTE)
        return after

    def _set_zone(self, offset: i64) -> None:
        self.kind = EXACT
        self.zone = offset
        self.nanos -= offset


def _ends_time(buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether the format ends the time here: with a quote, a bracket, a tab or PostgreSQL's process id."""
    if starts_with(buf, at, end, b" ["):
        after = skip_digits(buf, at + 2, end)
        return after > at + 2 and (buf[after] == ord("]") or buf[after] == ord("-"))
    return buf[at] == QUOTE or buf[at] == ord("]") or buf[at] == TAB


def _skip_zone_name(buf: bytes, at: i64, end: i64) -> i64:
    """Skip the name in Go's `+0100 CET`. It must end in T or be UTC, since a level could stand there too."""
    after = skip_letters(buf, at + 1, end)
    if at < end and buf[at] == SPACE and after - at >= 4 and after - at <= 5:
        if buf[after - 1] == ord("T") or starts_with(buf, at, after, b" UTC"):
            return after
    return at


def _scaled(value: i64, zeros: i64) -> i64:
    return value * _POWERS_OF_TEN[zeros]


def _billionths(buf: bytes, at: i64, digits: i64) -> i64:
    """Return the fraction that up to nine digits after a point stand for."""
    return eight_digits(short_word(buf, at, digits)) * 10 + (i64(buf[at + 8]) & 0x0F if digits == 9 else 0)


def read_duration(buf: bytes, at: i64, end: i64) -> i64:
    """Return the nanoseconds of a Go duration such as `1m3.2s`, or -1 if it is malformed or negative."""
    total: i64 = 0 if at < end else -1
    while at < end:
        point = skip_digits(buf, at, end)
        whole = number(buf, at, point)
        at = skip_digits(buf, point + 1, end) if point < end and buf[point] == ord(".") else point
        fraction_end = at
        while at < end and not is_digit(buf[at]):
            at += 1
        unit = _unit(buf, fraction_end, at)
        if unit == 0 or whole < 0 or whole > MAX_DURATION // unit or total > MAX_DURATION:
            return -1
        digits = min(fraction_end - point - 1, 9)
        billionths = _billionths(buf, point + 1, digits) if digits > 0 else i64(0)
        total += whole * unit + (billionths * (unit // SECOND) if unit >= SECOND else billionths * unit // SECOND)
    return total


def _unit(buf: bytes, at: i64, end: i64) -> i64:
    first: i64 = buf[at]
    if end - at == 1:
        return SECOND if first == ord("s") else MINUTE if first == ord("m") else HOUR if first == ord("h") else 0
    if end - at == 2 and buf[at + 1] == ord("s"):
        return MILLISECOND if first == ord("m") else MICROSECOND if first == ord("u") else 1 if first == ord("n") else 0
    # Go accepts both the micro sign and the Greek letter that looks the same.
    return MICROSECOND if equals(buf, at, end, b"\xc2\xb5s") or equals(buf, at, end, b"\xce\xbcs") else 0
