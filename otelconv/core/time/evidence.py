"""Weighs the timestamps in a source's samples, to settle the year and zone in which the source starts.

The year is the first of these that there is:

1. The one that the user gave.
2. That of the full dates which stand beside dates without a year and agree with them in month and day.
3. The last that ends the log by the end that a journal's header gives.
4. That of the file's modification time, if the log ends on that day and the files beside it have kept their times.
5. The one that puts the log beside dated entries of the same period, in this source or in those beside it.
6. The first that starts the log after the start that a journal's header gives.
7. The last that ends the log by the file's modification time.

Days are counted from the epoch. Until the year is known, dates without one are laid on trial years.
"""

from collections import Counter
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.catalogue import Catalogue, DateRange
from otelconv.core.lines import LogStream
from otelconv.core.time.resolver import (
    MAX_DAYS_IN_SEQUENCE,
    MAX_NEIGHBOUR_GAP,
    ZONE_SLACK_DAYS,
    DateSequence,
    first_day_from,
    last_day_until,
    last_possible_day,
    nearest_day,
    start_of_sequence,
)
from otelconv.core.time.timestamps import (
    ABSENT,
    DAY,
    EXACT,
    FIRST_YEAR,
    KNOWN_NAME,
    SECOND,
    YEARLESS,
    ParsedTimestamp,
    days_since_epoch,
    is_leap,
    year_of,
)
from otelconv.core.time.zones import is_real_zone, nearest_zone_step

# The trial year is a leap year, so that every date exists.
_TRIAL_YEAR: Final = 2000
# This many entries that agree outweigh any stray line, so sampling can stop.
_ENOUGH_AGREEING: Final = 3
# A source that opens with this many full dates and no other is taken to have them throughout.
_ENOUGH_DATED: Final = 16
# Where a neighbour is printed in another zone than the entry, the two must be this close to show the entry's zone.
_MAX_CLOSE_GAP: Final = 5 * SECOND


@final
class _TrialDates:
    """The dates without a year of one log, laid on the trial years."""

    def __init__(self, timestamp: ParsedTimestamp) -> None:
        self.month: Final = timestamp.month
        self.day: Final = timestamp.day
        self.first: Final = days_since_epoch(_TRIAL_YEAR, timestamp.month, timestamp.day)
        self.sequence: Final = DateSequence(self.first)
        self.leap_day: i64 = 0
        self.votes: Final[list[int]] = []  # Each vote is for a year of the first date.
        self._entries: i64 = 0  # This counts the entries on the current date.
        self._entries_before: i64 = 0  # This counts the entries on the previous date.
        self._date: i64 = 0

    def add(self, timestamp: ParsedTimestamp) -> None:
        if timestamp.month * 32 + timestamp.day != self._date:
            self._date = timestamp.month * 32 + timestamp.day
            self.sequence.advance(timestamp.month, timestamp.day, 0)
            self._entries_before = self._entries
            self._entries = 0
            if timestamp.month == 2 and timestamp.day == 29:
                self.leap_day = self.sequence.day
        self._entries += 1

    def last(self) -> i64:
        """A lone entry that leaps away from the others at the end is taken for a stray line."""
        is_stray = self.sequence.before_leap != 0 and self._entries == 1 and self._entries_before > 1
        return self.sequence.before_leap if is_stray else self.sequence.day

    def vote(self, current_day: i64) -> None:
        """Note that the log's current date is the day `current_day`."""
        self.votes.append(year_of(current_day * DAY) - year_of(self.sequence.day * DAY) + _TRIAL_YEAR)

    def days_in(self, year: i64) -> tuple[i64, i64]:
        """Return the log's first and last day if it starts in `year`."""
        last = self.last()
        month, day = _month_and_day(last)
        last_year = year + year_of(last * DAY) - _TRIAL_YEAR
        return days_since_epoch(year, self.month, self.day), days_since_epoch(last_year, month, day)

    def year_ending_by(self, latest_day: i64) -> i64:
        month, day = _month_and_day(self.last())
        year = year_of(last_day_until(latest_day, month, day) * DAY) - year_of(self.last() * DAY) + _TRIAL_YEAR
        while self.leap_day and not is_leap(year + year_of(self.leap_day * DAY) - _TRIAL_YEAR):
            year -= 1
        return year

    def year_beside(self, period: DateRange) -> tuple[i64, i64]:
        """Return the year that puts the log nearest to the period, and how many days then lie between them."""
        best_year = best_gap = i64(-1)
        latest_year = self.year_ending_by(period.last // DAY + 366)
        for year in range(latest_year - 2, latest_year + 1):
            first, last = self.days_in(year)
            gap = max(first - i64(period.last // DAY), i64(period.first // DAY) - last, 0)
            if best_gap < 0 or gap <= best_gap:
                best_year, best_gap = year, gap
        return best_year, best_gap


@final
class StartOfSource:
    def __init__(self, day: i64, last_day: i64, year_basis: str) -> None:
        self.day: Final = day  # The sequence of dates starts from this day.
        self.last_day: Final = last_day
        self.year_basis: Final = year_basis


@final
class DateEvidence:
    def __init__(self, root: LogStream) -> None:
        self.first: Final = ParsedTimestamp()
        self._journal_start: i64 = 0
        self._journal_end: i64 = 0
        self._journal_zone: i64 = 0
        self._root: Final = root
        self._logs: Final[dict[LogStream, _TrialDates]] = {}
        self._dated_days: Final[list[int]] = []
        self._zone_votes: Final[list[int]] = []
        self._pairs: i64 = 0
        self._is_certain = False
        self._previous: Final = ParsedTimestamp()
        self._previous_stream = root

    def is_enough(self) -> bool:
        if self._is_certain or self._pairs >= _ENOUGH_AGREEING:
            return True
        return not self._logs and len(self._dated_days) >= _ENOUGH_DATED

    def has_year(self) -> bool:
        return self.is_enough() or self._pairs > 0

    def add(self, timestamp: ParsedTimestamp, stream: LogStream) -> None:
        """Take note of a timestamp. `stream` is the root, or one of several logs in the source."""
        if timestamp.kind == ABSENT:
            return
        if self.first.kind == ABSENT:
            self.first.copy(timestamp)
        previous = self._previous
        if timestamp.kind == YEARLESS:
            if stream not in self._logs:
                self._logs[stream] = _TrialDates(timestamp)
            self._logs[stream].add(timestamp)
            if previous.kind > YEARLESS:
                self._compare(timestamp, stream, previous)
        else:
            self._dated_days.append(timestamp.nanos // DAY)
            if previous.kind == YEARLESS:
                self._compare(previous, self._previous_stream, timestamp)
            elif previous.kind != ABSENT and previous.kind != timestamp.kind and stream is self._root:
                self._vote_for_zone(
                    *((previous.nanos, timestamp) if timestamp.kind == EXACT else (timestamp.nanos, previous))
                )
        previous.copy(timestamp)
        self._previous_stream = stream

    def add_certain(self, timestamp: ParsedTimestamp, stream: LogStream) -> None:
        """Take note of a full date that is its log's own, such as a wrapper's or that of a klog Trace block."""
        pairs = self._pairs
        self.add(timestamp, stream)
        self._is_certain = self._pairs > pairs or not self._logs

    def add_journal_start(self, timestamp: ParsedTimestamp) -> None:
        self._journal_start = timestamp.nanos // DAY
        self._add_journal_zone(timestamp)

    def add_journal_end(self, timestamp: ParsedTimestamp) -> None:
        self._journal_end = timestamp.nanos // DAY
        self._add_journal_zone(timestamp)

    def zone_offset(self) -> i64:
        """Return the offset on which most pairs of neighbours agree, else that of a journal's header."""
        votes = self._zone_votes
        for offset, count in Counter(votes).most_common(1):
            if count >= _ENOUGH_AGREEING and count * 2 > len(votes):
                return offset
        return self._journal_zone

    def dated_range(self) -> DateRange | None:
        """Return the days of a log without years, if the log itself shows its year."""
        log = self._main_log()
        if log is None or not log.votes:
            return None
        first, last = log.days_in(_most_common(log.votes))
        return DateRange(first * DAY, last * DAY, 1, False)

    def start(self, given_year: i64, latest: i64, is_live: bool, catalogue: Catalogue) -> StartOfSource:
        """`latest` is the file's modification time, or the present for a live stream."""
        latest_day = last_possible_day(latest)
        root_log = self._logs.get(self._root)
        log = root_log if given_year and root_log is not None else self._main_log()
        if log is not None:
            year, basis = (given_year, "option") if given_year else self._year(log, latest_day, catalogue)
            first, last = log.days_in(max(year, FIRST_YEAR))
        elif given_year:
            first, last, basis = days_since_epoch(given_year, 1, 1), days_since_epoch(given_year, 12, 31), "option"
        elif self._dated_days:
            first = last = _median(self._dated_days)
            basis = "log"
        elif catalogue.periods and not catalogue.file_times_kept:
            first = last = catalogue.periods[0].last // DAY
            basis = "bundle"
        else:
            first, last, basis = latest_day, latest_day, "file time"
        # Logs that the samples did not reach are taken to end by the file's time too, or else near those seen.
        ends_by_file_time = latest_day >= last and latest_day - first < 365
        last_day = latest_day if ends_by_file_time else last + max(364 - (last - first), 0) // 2
        if root_log is None:
            first = start_of_sequence(last_day)
        elif root_log is not log:
            first = last_day_until(last_day, root_log.month, root_log.day)
        if is_live and basis == "file time":
            basis = "now"
        return StartOfSource(first, i64(0) if is_live and ends_by_file_time else last_day, basis)

    def _add_journal_zone(self, timestamp: ParsedTimestamp) -> None:
        """The journal prints its header in the zone of its lines, and its end is the nearer to most of them."""
        self._journal_zone = timestamp.zone if timestamp.kind == EXACT else i64(0)

    def _main_log(self) -> _TrialDates | None:
        logs = sorted(self._logs.values(), key=lambda log: (-len(log.votes), log.first - log.last()))
        return logs[0] if logs else None

    def _year(self, log: _TrialDates, latest_day: i64, catalogue: Catalogue) -> tuple[i64, str]:
        if log.votes:
            return _most_common(log.votes), "log"
        if self._journal_end:
            return log.year_ending_by(self._journal_end + ZONE_SLACK_DAYS), "log"
        by_file_time = log.year_ending_by(latest_day)
        if catalogue.file_times_kept and latest_day - log.days_in(by_file_time)[1] <= 2 * ZONE_SLACK_DAYS:
            return by_file_time, "file time"
        if len(self._dated_days) >= _ENOUGH_AGREEING:
            middle = _median(self._dated_days) * DAY
            year, gap = log.year_beside(DateRange(middle, middle))
            if gap <= MAX_DAYS_IN_SEQUENCE:
                return year, "log"
        best_year: i64 = 0
        best_gap: i64 = MAX_DAYS_IN_SEQUENCE + 1
        for period in catalogue.periods:
            year, gap = log.year_beside(period)
            if gap < best_gap:
                best_year, best_gap = year, gap
        if best_year:
            return best_year, "bundle"
        if self._journal_start:
            return year_of(first_day_from(self._journal_start - ZONE_SLACK_DAYS, log.month, log.day) * DAY), "log"
        return by_file_time, "file time"

    def _compare(self, yearless: ParsedTimestamp, stream: LogStream, dated: ParsedTimestamp) -> None:
        day = nearest_day(dated.nanos // DAY, yearless.month, yearless.day)
        if abs(day - dated.nanos // DAY) <= ZONE_SLACK_DAYS:
            self._logs[stream].vote(day)
            self._pairs += 1
            if dated.kind == EXACT and stream is self._root:
                self._vote_for_zone(day * DAY + yearless.nanos, dated)

    def _vote_for_zone(self, local: i64, neighbour: ParsedTimestamp) -> None:
        gap = local - neighbour.nanos
        if abs(gap - neighbour.zone) < MAX_NEIGHBOUR_GAP:
            # The two clocks read the same, so one pair is enough, unless the zone may be a misread word.
            self._zone_votes.extend([neighbour.zone] * (1 if neighbour.name_kind == KNOWN_NAME else _ENOUGH_AGREEING))
        elif abs(gap - nearest_zone_step(gap)) < _MAX_CLOSE_GAP and is_real_zone(nearest_zone_step(gap)):
            self._zone_votes.append(nearest_zone_step(gap))


def _month_and_day(days: i64) -> tuple[i64, i64]:
    year = year_of(days * DAY)
    month: i64 = 12
    while days_since_epoch(year, month, 1) > days:
        month -= 1
    return month, days - days_since_epoch(year, month, 1) + 1


def _most_common(values: list[int]) -> i64:
    return Counter(values).most_common(1)[0][0]


def _median(values: list[int]) -> i64:
    return sorted(values)[len(values) // 2]
