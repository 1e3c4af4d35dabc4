"""What the listing pass has learned about a folder or an archive as a whole. It is plain data, and it pickles."""

from collections.abc import Iterable
from typing import Final, NamedTuple

from otelconv.core.time.timestamps import DAY, HOUR

# The length of the sample that is taken from the end of a log.
TAIL_BYTES: Final = 8192
# Logs whose dates lie at most this far apart are taken to be of the same period.
SAME_PERIOD: Final = 31 * DAY
# A file whose modification time was kept has it no further than this from its last entry.
_MAX_WRITE_DELAY: Final = HOUR


class DateRange(NamedTuple):
    """The first and last time of entries that print their year, in nanoseconds since the epoch."""

    first: int
    last: int
    logs: int = 1
    reaches_end: bool = True  # This is False where only the start of a log was sampled.


class Catalogue(NamedTuple):
    periods: tuple[DateRange, ...] = ()  # The period with the most logs comes first.
    file_times_kept: bool = True  # This is False where the files were given new times, as in a checkout or a copy.


def catalogue_of(dated_files: Iterable[tuple[DateRange, int]]) -> Catalogue:
    """Each item is a file's dates and its modification time. They come in the order of their first dates."""
    periods: list[DateRange] = []
    votes_for_kept = 0
    for dates, modified in dated_files:
        if periods and dates.first - periods[-1].last <= SAME_PERIOD:
            period = periods.pop()
            periods.append(DateRange(period.first, max(period.last, dates.last), period.logs + 1))
        else:
            periods.append(DateRange(dates.first, dates.last))
        if abs(modified - dates.last) <= _MAX_WRITE_DELAY:
            votes_for_kept += 1
        elif dates.reaches_end or modified - dates.last > SAME_PERIOD:
            votes_for_kept -= 1
    periods.sort(key=lambda period: (-period.logs, -period.last))
    return Catalogue(tuple(periods), votes_for_kept >= 0)
