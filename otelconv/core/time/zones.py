"""Infers the zone of a stream whose timestamps print none, from the gap to the times that its wrapper prints.

A gap of whole hours can be a zone, or a backlog that is printed late. A zone keeps its gap and a backlog does not, so
a stream is in one of three states:

    PROVEN     The offset is UTC, was stated by a neighbouring entry, or has held for PROOF_TIME.
               A line that fits a zone further east changes it at once, since no backlog runs ahead of its wrapper.
               A line that fits a zone further west leads to ON_TRIAL, unless the next line rules that zone out.
               Such a line, and one that fits no zone, leads to BACKLOG.
    ON_TRIAL   The new offset is in use. It becomes PROVEN after PROOF_TIME. A line that contradicts it leads to
               BACKLOG.
    BACKLOG    The proven offset is in use. A line that fits it leads back to PROVEN, and so does another offset
               once it has held for PROOF_TIME.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.time.timestamps import HOUR, MINUTE, SECOND

ZONE_STEP: Final = 15 * MINUTE

# The first lines of a source may show whether a stream prints a zone's abbreviation after its times.
PRINTS_NAMES: Final = 1
PRINTS_NO_NAMES: Final = 2

_PROVEN: Final = 0
_ON_TRIAL: Final = 1
_BACKLOG: Final = 2

# A wrapper's time can precede the printed one by this much, because the journal prints whole seconds.
_MAX_LEAD: Final = 2 * SECOND
# A wrapper that prints fractions of a second can precede it only by this much.
_MAX_PRECISE_LEAD: Final = SECOND // 2
# A line that its wrapper saw later than this shows no new zone.
_MAX_PROMPT_DELAY: Final = 10 * SECOND
# A line that its wrapper saw later than this is part of a backlog.
_MAX_DELAY: Final = MINUTE
PROOF_TIME: Final = 30 * SECOND
# The offsets in use that are not whole hours, in minutes.
_UNEVEN_ZONES: Final = frozenset({-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825})


def nearest_zone_step(gap: i64) -> i64:
    return (gap + ZONE_STEP // 2) // ZONE_STEP * ZONE_STEP


def is_real_zone(offset: i64) -> bool:
    if offset % HOUR == 0:
        # The world's time zones reach from UTC-12 to UTC+14.
        return offset >= -12 * HOUR and offset <= 14 * HOUR
    return int(offset // MINUTE) in _UNEVEN_ZONES


@final
class StreamZone:
    """Offsets are in nanoseconds east of UTC."""

    def __init__(self) -> None:
        self.offset: i64 = 0  # This offset is in use.
        self.stated: i64 = 0  # The stream's last entry with a zone printed this offset.
        self.names: i64 = 0  # This is PRINTS_NAMES, PRINTS_NO_NAMES, or 0 if that is not known.
        self.name = b""  # This is the last abbreviation that was read as a zone's name.
        self._state: i64 = _PROVEN
        self._proven: i64 = 0
        self._candidate: i64 = 0
        self._candidate_since: i64 = 0

    def adopt(self, offset: i64) -> None:
        self._state = _PROVEN
        self.offset = self._proven = offset
        self._candidate = self._candidate_since = 0

    def start_backlog(self) -> None:
        self._state = _BACKLOG
        self.offset = self._proven
        self._candidate = self._candidate_since = 0

    def observe(self, printed: i64, wrapper_time: i64) -> bool:
        """Take note of a line whose own timestamp, read as UTC, is `printed`. Return whether it has begun a trial."""
        gap = printed - wrapper_time
        if _is_within(self._proven - gap, _MAX_PROMPT_DELAY):
            if self._state != _PROVEN:
                self.adopt(self._proven)
            return False
        zone = nearest_zone_step(gap)
        if not is_real_zone(zone) or not _is_within(zone - gap, _MAX_DELAY):
            self.start_backlog()
        elif zone > self._proven:
            self.adopt(zone)
        elif zone < self._proven and zone - gap < _MAX_PROMPT_DELAY:
            return self._observe_western(zone, wrapper_time)
        return False

    def check_trial(self, printed: i64, wrapper_time: i64) -> None:
        """Give up the zone on trial if this line would have been printed in it after its wrapper saw it."""
        lead = printed - self.offset - wrapper_time
        if self.offset and lead > (_MAX_PRECISE_LEAD if wrapper_time % SECOND else _MAX_LEAD):
            self.start_backlog()

    def save(self) -> list[int]:
        """Return nothing for a stream that is in UTC, as most are."""
        values: list[int] = [self.offset, self.stated, self._state, self._proven, self._candidate]
        values += [self.names, int.from_bytes(self.name, "big")]
        return [*values, self._candidate_since] if any(values) else []

    def load(self, values: list[int]) -> None:
        self.offset, self.stated, self._state, self._proven, self._candidate = values[:5]
        self.names, name, self._candidate_since = values[5:]
        self.name = name.to_bytes(8, "big").lstrip(b"\0")

    def _observe_western(self, zone: i64, wrapper_time: i64) -> bool:
        if zone != self._candidate or not self._candidate_since:
            self._candidate = zone
            self._candidate_since = wrapper_time
            if self._state != _BACKLOG:
                self._state = _ON_TRIAL
                self.offset = zone
                return True
        elif wrapper_time - self._candidate_since >= PROOF_TIME:
            self.adopt(zone)
        return False


def _is_within(delay: i64, limit: i64) -> bool:
    return delay > -_MAX_LEAD and delay < limit
