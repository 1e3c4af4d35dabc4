"""Gives timestamps the year and zone that they do not print.

A date without a year takes the first of these:

1. The year that puts it nearest to its wrapper's time.
2. For one of several logs in a file, such as a pod in a dump: the year that puts it in the twelve months before the
   file ends. One log's dates therefore never move another's.
3. The year that keeps it in sequence with the date before it. If the dates leap and then come back, the leap was a
   stray line, and the sequence goes on from where it was.

A time without a zone is in the zone that the user gave, else in the one that its wrapper or its neighbours show, else
in UTC. Days are counted from the epoch.
"""

from datetime import datetime, timedelta, tzinfo
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.lines import Line, LogStream
from otelconv.core.time.neighbours import next_entry_gain
from otelconv.core.time.timestamps import (
    ABSENT,
    DAY,
    EXACT,
    KNOWN_NAME,
    LAST_TIME,
    LAST_YEAR,
    MINUTE,
    SECOND,
    UNKNOWN_NAME,
    YEARLESS,
    ParsedTimestamp,
    days_since_epoch,
    year_of,
)
from otelconv.core.time.zones import ZONE_STEP, StreamZone

# Logs that were pasted together step back in time. A longer step back is taken for New Year.
MAX_DAYS_BACK: Final = 92
# A longer step between two entries may be a stray line.
MAX_DAYS_IN_SEQUENCE: Final = 31
# Two clocks in any two zones show dates at most this far apart.
ZONE_SLACK_DAYS: Final = 2
# An entry this close to its neighbour, when read in the zone that the neighbour states, is in that zone.
MAX_NEIGHBOUR_GAP: Final = 10 * MINUTE


def first_day_from(earliest: i64, month: i64, day: i64) -> i64:
    """Return the first such date on or after the day `earliest`."""
    year = year_of(max(earliest, 0) * DAY)
    days = days_since_epoch(year, month, day)
    return days if days >= earliest or year >= LAST_YEAR else days_since_epoch(year + 1, month, day)


def last_day_until(latest: i64, month: i64, day: i64) -> i64:
    """Return the last such date on or before the day `latest`."""
    year = year_of(latest * DAY)
    days = days_since_epoch(year, month, day)
    return days if days <= latest else days_since_epoch(year - 1, month, day)


def nearest_day(anchor: i64, month: i64, day: i64) -> i64:
    # The nearest such date is at most half a year, or 183 days, before the anchor.
    return first_day_from(anchor - 183, month, day)


def last_possible_day(latest: i64) -> i64:
    """Return the last date that a log can print if it was written by the time `latest`."""
    # The floor keeps the day positive when a year is subtracted from it.
    return max(latest // DAY + ZONE_SLACK_DAYS, 400)


def start_of_sequence(last_day: i64) -> i64:
    """Return the day from which a sequence puts its first date, whatever it is, in the year up to `last_day`."""
    return last_day - 364 + MAX_DAYS_BACK


@final
class DateSequence:
    """The dates without a year of one log, in the order in which it printed them."""

    def __init__(self, day: i64, before_leap: i64 = 0) -> None:
        self.day = day
        # A leap is a step of more than MAX_DAYS_IN_SEQUENCE. If the last step was one, it started from this day.
        self.before_leap = before_leap

    def advance(self, month: i64, day: i64, today: i64) -> None:
        following = first_day_from(self.day - MAX_DAYS_BACK, month, day)
        if following == self.day:
            return
        if self.before_leap:
            resumed = first_day_from(self.before_leap - ZONE_SLACK_DAYS, month, day)
            if resumed - self.before_leap <= MAX_DAYS_IN_SEQUENCE:
                self.day = resumed
                self.before_leap = 0
                return
        # A leap of months into the future is not a gap in the log, but an older log that was joined to it.
        tomorrow = today + ZONE_SLACK_DAYS
        if following - self.day > MAX_DAYS_BACK and self.day <= tomorrow and following > tomorrow:
            following = first_day_from(self.day - 366, month, day)
        self.before_leap = self.day if abs(following - self.day) > MAX_DAYS_IN_SEQUENCE else i64(0)
        self.day = following


@final
class TimestampResolver:
    """One source's place in time."""

    def __init__(self, zone: tzinfo | None, sequence: DateSequence, last_day: i64, previous: i64) -> None:
        self.sequence: Final = sequence
        self.last_day = last_day  # The source has no entry after this day, which is 0 while it is being written.
        self.previous = previous  # This is the last entry's time.
        self.today: i64 = 0
        self.year_is_given = False  # No wrapper overrules a year that the user gave.
        self._zone: Final = zone
        self._sequence_date: i64 = 0  # Caching the month and day of `sequence.day` spares computing them for each line.
        self._zone_step: i64 = -1
        self._early_offset: i64 = 0
        self._late_offset: i64 = 0

    def restart(self, latest: i64) -> None:
        """Forget the sequence: the next entry was written by `latest`, and at that time if it prints none."""
        self.last_day = last_possible_day(latest)
        self.sequence.day = start_of_sequence(self.last_day)
        self.sequence.before_leap = 0
        self.previous = latest
        self._sequence_date = 0

    def wrapper_time(self, timestamp: ParsedTimestamp, stream: LogStream) -> i64:
        """Resolve the timestamp of a wrapper that stands in `stream`. Return 0 for a time that OTLP cannot hold."""
        if timestamp.kind == EXACT:
            return _valid(timestamp.nanos)
        local = self._local_time(timestamp, stream, 0)
        return _valid(local - (stream.zone.offset if self._zone is None else self._named_offset(local)))

    def entry_time(self, timestamp: ParsedTimestamp, line: Line) -> i64:
        """Resolve an entry's own timestamp. Without one, the entry has its wrapper's time or the last entry's."""
        time: i64 = 0
        if timestamp.kind == EXACT:
            time = _valid(timestamp.nanos)
            self._note_stated_zone(timestamp, line)
        elif timestamp.kind != ABSENT:
            follows_wrapper = line.year_assumed or not self.year_is_given
            local = self._local_time(timestamp, line.stream, line.time if follows_wrapper else i64(0))
            time = _valid(local - self._offset(timestamp, local, line))
        if time == 0:
            time = line.time or self.previous
        elif timestamp.fraction_digits == 0 and line.time > time and line.time - time < SECOND + SECOND // 10:
            # A line that was printed at the very end of its second can reach the wrapper in the next.
            time = min(line.time, time + SECOND - 1)
        self.previous = time
        return time

    def _local_time(self, timestamp: ParsedTimestamp, stream: LogStream, wrapper_time: i64) -> i64:
        if timestamp.kind != YEARLESS:
            return timestamp.nanos
        sequence = self.sequence
        date = timestamp.month * 32 + timestamp.day
        if wrapper_time:
            if date == self._sequence_date and abs(wrapper_time // DAY - sequence.day) <= 1:
                return sequence.day * DAY + timestamp.nanos
            day = nearest_day(wrapper_time // DAY, timestamp.month, timestamp.day)
            # Lines without a wrapper go on from here, but not from a date that disagrees with its wrapper.
            if abs(wrapper_time // DAY - day) <= 1:
                sequence.day = day
                sequence.before_leap = 0
                self._sequence_date = date
            return day * DAY + timestamp.nanos
        if stream.is_separate_log:
            last_day = self.last_day or self.today + ZONE_SLACK_DAYS
            return last_day_until(last_day, timestamp.month, timestamp.day) * DAY + timestamp.nanos
        if date != self._sequence_date:
            sequence.advance(timestamp.month, timestamp.day, self.today)
            self._sequence_date = date
        return sequence.day * DAY + timestamp.nanos

    def _offset(self, timestamp: ParsedTimestamp, local: i64, line: Line) -> i64:
        zone = line.stream.zone
        if timestamp.name_kind == UNKNOWN_NAME:
            zone.name = timestamp.zone_name
        if self._zone is not None:
            return self._named_offset(local)
        if line.time_shows_zone:
            if zone.observe(local, line.time):
                zone.check_trial(local + max(next_entry_gain(line, local), 0), line.time)
        elif timestamp.name_kind == UNKNOWN_NAME:
            return 0  # The entry names a zone of its own, so that of its neighbours does not apply.
        elif zone.stated != zone.offset and abs(local - zone.stated - self.previous) < MAX_NEIGHBOUR_GAP:
            zone.adopt(zone.stated)
        return zone.offset

    def _note_stated_zone(self, timestamp: ParsedTimestamp, line: Line) -> None:
        zone = line.stream.zone
        if timestamp.name_kind == KNOWN_NAME and timestamp.zone_name != zone.name:
            # An abbreviation applies to other entries only once a second entry has printed it.
            zone.name = timestamp.zone_name
            return
        zone.stated = timestamp.zone
        outer: StreamZone | None = line.stream.wrapper_zone
        if line.year_assumed and outer is not None and outer.offset != timestamp.zone and self._zone is None:
            # The journal prints local time without a zone, and this entry inside it says which zone that is.
            if abs(line.time + outer.offset - timestamp.zone - timestamp.nanos) < MINUTE:
                outer.adopt(timestamp.zone)

    def _named_offset(self, local: i64) -> i64:
        step = local // ZONE_STEP
        if step != self._zone_step:
            moment = datetime(1970, 1, 1, tzinfo=self._zone) + timedelta(minutes=15 * int(step))
            self._zone_step = step
            self._early_offset = _utc_offset(moment)
            self._late_offset = _utc_offset(moment.replace(fold=1))
        # When clocks go back an hour repeats. Its second pass is the one that would otherwise step back in time.
        if self._late_offset < self._early_offset and local - self._early_offset < self.previous - MINUTE:
            return self._late_offset
        return self._early_offset


def _valid(time: i64) -> i64:
    return time if time > 0 and time < LAST_TIME else i64(0)


def _utc_offset(moment: datetime) -> i64:
    offset = moment.utcoffset()
    return int(offset.total_seconds()) * SECOND if offset else 0
