"""Checks what one line suggests about its zone against the other lines of its stream.

A word after a time may be a zone's abbreviation or the start of the message, and a gap of whole hours to the wrapper's
time may be a zone or a late line. The lines at the start of a source settle both for their streams. Elsewhere the
stream's next entry does, which has arrived by the time that an entry is put out.
"""

from collections import Counter
from typing import Final

from mypy_extensions import i64

from otelconv.core.dialects.klog import KLOG
from otelconv.core.dialects.klog_header import read_klog_time
from otelconv.core.lines import Line, LogStream
from otelconv.core.time.timestamps import DAY, EXACT, HOUR, MINUTE, NO_NAME, SECOND, ZONELESS, ParsedTimestamp
from otelconv.core.time.zones import PRINTS_NAMES, PRINTS_NO_NAMES, PROOF_TIME

# A line's timestamp is looked for within this many bytes of its start.
_MAX_TIME_OFFSET: Final = 256


def weigh_first_lines(lines: list[Line]) -> None:
    """Note in each stream's zone whether the stream prints abbreviations, and whether it starts with late lines."""
    streams: dict[LogStream, list[Line]] = {}
    for line in lines:
        streams.setdefault(line.stream, []).append(line)
    for stream, own in streams.items():
        _weigh_names(stream, own)
        if _starts_late(own):
            stream.zone.start_backlog()


def next_entry_prints(line: Line, name: bytes) -> bool:
    """Tell whether the stream's next entry has the same word after its time."""
    following = _next_entry(line)
    timestamp = None if following is None else _timestamp_of(following)
    return timestamp is not None and timestamp.name_kind != NO_NAME and timestamp.zone_name == name


def next_entry_gain(line: Line, printed: i64) -> i64:
    """Return how much less the stream's next entry lags behind its wrapper than this one, or 0 if that is unknown."""
    following = _next_entry(line)
    lag = i64(-1) if following is None else _lag(following)
    # A lag is known only as a time of day, and no zone is more than 12 hours behind.
    return 0 if lag < 0 else (line.time + SECOND - printed - lag + 6 * HOUR) % DAY - 6 * HOUR


def _weigh_names(stream: LogStream, lines: list[Line]) -> None:
    names: list[bytes] = []
    nameless = 0
    for line in lines:
        timestamp = _timestamp_of(line)
        if timestamp is not None and timestamp.name_kind != NO_NAME:
            names.append(timestamp.zone_name)
        elif timestamp is not None and timestamp.kind == ZONELESS:
            nameless += 1
    if len(names) >= 3 * nameless and max(Counter(names).values(), default=0) > 1:
        stream.zone.names = PRINTS_NAMES
    elif nameless:
        stream.zone.names = PRINTS_NO_NAMES


def _starts_late(lines: list[Line]) -> bool:
    """Tell whether the first line lags behind its wrapper, and one of the same writer soon after it does not."""
    first = lines[0]
    if _lag(first) < MINUTE:
        return False
    lags = [_lag(line) for line in lines if line.kind is first.kind and line.time - first.time < PROOF_TIME]
    return any(0 <= lag < 3 * SECOND for lag in lags)


def _next_entry(line: Line) -> Line | None:
    """An entry of another dialect has another writer, whose zone may differ."""
    last = line.stream.last
    return last if last is not None and last is not line and last.opens and last.kind is line.kind else None


def _lag(line: Line) -> i64:
    """Return how far a time without a zone is behind the wrapper's on the clock face, or -1 if either is missing.

    A second is added, so that a wrapper that prints whole seconds does not seem to be almost a day behind.
    """
    timestamp = _timestamp_of(line) if line.time_shows_zone else None
    return -1 if timestamp is None or timestamp.kind == EXACT else (line.time + SECOND - timestamp.nanos) % DAY


def _timestamp_of(line: Line) -> ParsedTimestamp | None:
    """Find the line's first timestamp without parsing the line, which would overwrite the thread's record."""
    timestamp = ParsedTimestamp()
    at = line.start + line.indent
    if line.kind is KLOG:
        return timestamp if read_klog_time(timestamp, line.buf, at, line.end) >= 0 else None
    while at < min(line.end, line.start + _MAX_TIME_OFFSET):
        if timestamp.read_dated(line.buf, at, line.end) >= 0:
            return timestamp
        at += 1
    return None
