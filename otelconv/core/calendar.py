"""Gives timestamps the year and zone that they do not print."""

from datetime import datetime, timedelta, tzinfo
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.times import (
    ABSENT,
    DAY,
    EXACT,
    LAST_TIME,
    LAST_YEAR,
    MINUTE,
    SECOND,
    YEARLESS,
    Stamp,
    days_since_epoch,
    year_of,
)

_ZONE_STEP: Final = 15 * MINUTE
_MAX_ZONE_OFFSET: Final = 56 * _ZONE_STEP
# The runtime stamps a line this soon after the program did.
_MAX_WRAPPER_DELAY: Final = 10 * SECOND
# Logs that were pasted together step back in time. A longer step back is taken for New Year.
MAX_DAYS_BACK: Final = 92
_HALF_YEAR: Final = 183


def first_day_from(earliest: i64, month: i64, day: i64) -> i64:
    """The first such date on or after the day `earliest`, both in days since the epoch."""
    year = year_of(max(earliest, 0) * DAY)
    days = days_since_epoch(year, month, day)
    return days if days >= earliest or year >= LAST_YEAR else days_since_epoch(year + 1, month, day)


def day_in_sequence(previous: i64, month: i64, day: i64) -> i64:
    return first_day_from(previous - MAX_DAYS_BACK, month, day)


def nearest_day(anchor: i64, month: i64, day: i64) -> i64:
    return first_day_from(anchor - _HALF_YEAR, month, day)


def last_possible_day(latest: i64) -> i64:
    """A file's time comes from a clock in any zone, and the log's from another, so two days are allowed."""
    return max(latest // DAY + 2, 400)


def year_up_to(latest: i64) -> i64:
    """The first day of the year that ends on the last possible day."""
    return last_possible_day(latest) - 364


def whole_zone_steps(gap: i64) -> i64:
    return (gap + _ZONE_STEP // 2) // _ZONE_STEP * _ZONE_STEP


@final
class Calendar:
    """One source's place in time."""

    def __init__(self, zone: tzinfo | None, day: i64, previous: i64, offset: i64) -> None:
        self._zone: Final = zone
        self.day = day  # of the last timestamp without a year, in days since the epoch
        self.previous = previous  # the last entry's time
        self.offset = offset  # the zone's, as last seen beside a wrapper
        self.today: i64 = 0
        self.year_is_given = False  # then no wrapper overrules it
        self._date: i64 = 0  # month and day of `day`, once known
        self._zone_step: i64 = -1
        self._early_offset: i64 = 0
        self._late_offset: i64 = 0

    def restart(self, latest: i64) -> None:
        """Forget the sequence: the next entry was written by `latest`, and at that time if it prints none."""
        self.day = year_up_to(latest) + MAX_DAYS_BACK
        self.previous = latest
        self._date = 0

    def entry_time(self, stamp: Stamp, wrapper_time: i64, wrapper_shows_zone: bool) -> i64:
        time = i64(0) if stamp.kind == ABSENT else self.resolve(stamp, wrapper_time, wrapper_shows_zone)
        if time == 0:
            time = wrapper_time or self.previous
        elif stamp.fraction_digits == 0 and wrapper_time > time and wrapper_time - time < SECOND:
            time = wrapper_time
        self.previous = time
        return time

    def resolve(self, stamp: Stamp, wrapper_time: i64, wrapper_shows_zone: bool) -> i64:
        """Nanoseconds since the epoch, or 0 for a time that OTLP cannot hold."""
        time = stamp.nanos
        if stamp.kind != EXACT:
            if stamp.kind == YEARLESS:
                time += self._day_of(stamp.month, stamp.day, i64(0) if self.year_is_given else wrapper_time) * DAY
            if self._zone is not None:
                time -= self._named_offset(time)
            else:
                if wrapper_shows_zone:
                    self._learn_offset(time - wrapper_time)
                time -= self.offset
        return time if time > 0 and time < LAST_TIME else i64(0)

    def _day_of(self, month: i64, day: i64, wrapper_time: i64) -> i64:
        date = month * 32 + day
        wrapper_day = wrapper_time // DAY
        if wrapper_time and (date != self._date or wrapper_day - self.day > 1 or self.day - wrapper_day > 1):
            self.day = nearest_day(wrapper_day, month, day)
        elif date != self._date:
            following = day_in_sequence(self.day, month, day)
            # A leap of months into the future is not a gap in the log but an older log joined to it.
            if following - self.day > MAX_DAYS_BACK and self.day <= self.today + 2 and following > self.today + 2:
                following = first_day_from(self.day - 366, month, day)
            self.day = following
        self._date = date
        return self.day

    def _learn_offset(self, gap: i64) -> None:
        offset = whole_zone_steps(gap)
        delay = offset - gap
        if delay > -_MAX_WRAPPER_DELAY and delay < _MAX_WRAPPER_DELAY:
            if offset >= -_MAX_ZONE_OFFSET and offset <= _MAX_ZONE_OFFSET:
                self.offset = offset

    def _named_offset(self, local: i64) -> i64:
        step = local // _ZONE_STEP
        if step != self._zone_step:
            moment = datetime(1970, 1, 1, tzinfo=self._zone) + timedelta(minutes=15 * int(step))
            self._zone_step = step
            self._early_offset = _utc_offset(moment)
            self._late_offset = _utc_offset(moment.replace(fold=1))
        # When clocks go back an hour repeats; its second pass is the one that would otherwise step back in time.
        if self._late_offset < self._early_offset and local - self._early_offset < self.previous - MINUTE:
            return self._late_offset
        return self._early_offset


def _utc_offset(moment: datetime) -> i64:
    offset = moment.utcoffset()
    return int(offset.total_seconds()) * SECOND if offset else 0
