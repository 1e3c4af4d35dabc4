"""klog writes each entry to the file of its severity and to every less severe one, unless it runs with `-one_output`.

So a WARNING, ERROR or FATAL file whose first entry is in a less severe file that is followed holds nothing new.
"""

import re
from collections.abc import Callable
from typing import Final

from otelconv.follow.track import Track
from otelconv.sources.rotation import KLOG_LEVELS, klog_file_of
from otelconv.state.logfile import LogFile
from otelconv.state.position import WINDOW

SETTLE_SECONDS: Final = 1.0  # klog flushes the more severe file first
_PREAMBLE: Final = b"Log file created at: "
_ENTRY: Final = re.compile(rb"^[WEF]\d{4} .*\] .*", re.MULTILINE)
_SEARCH_BYTES: Final = 1 << 20


class Repeats:
    """Judges the files of one log. `tracks_of` gives the tracks of another in its folder, by its live name."""

    def __init__(self, live_name: str, tracks_of: Callable[[str], list[Track]], notify: Callable[[str], None]) -> None:
        _, rank = klog_file_of(live_name) or ("", 0)
        stem = live_name.rpartition(".")[0]
        self._lesser_names = [f"{stem}.{level}" for level in reversed(KLOG_LEVELS[:rank])]  # smallest files first
        self._tracks_of = tracks_of
        self._notify = notify
        self._waiting: Track | None = None
        self._due = 0.0

    def judge(self, track: Track, file: LogFile, now: float) -> bool | None:
        """Whether the track's next text is sent from another file. None if it is too early to tell."""
        if not self._lesser_names or track.converter is not None:
            return False
        lesser_logs = [self._tracks_of(name) for name in self._lesser_names]
        if track.offset or track.position.repeats:
            return track.position.repeats and any(lesser_logs)
        head = file.read_at(0, WINDOW)
        entry = _ENTRY.search(head)
        if entry is None and head.startswith(_PREAMBLE) and len(head) < WINDOW:
            track.unread = False  # until it grows
            return None
        if entry is None:
            return False
        if self._waiting is not track:
            # The first also waits for the other logs to be found.
            self._due = max(self._due, (track.grew_at if self._waiting else now) + SETTLE_SECONDS)
            self._waiting = track
        if now < self._due:
            return None
        if not any(_contains(path, entry[0]) for tracks in lesser_logs for path in _begun_with(track, tracks)):
            return False
        self._notify(f"not following {track.position.path}: a less severe file has its entries")
        track.position = track.position._replace(repeats=True)
        return True


def _begun_with(track: Track, others: list[Track]) -> list[str]:
    """The paths of the file that was being written when the track's was created, and of the one after it."""
    if track.member is None:
        return []
    members = [other.member for other in others if other.member]
    earlier = sum(member.rotation.age <= track.member.rotation.age for member in members)
    return [member.path for member in members[max(earlier - 1, 0) : earlier + 1]]


def _contains(path: str, text: bytes) -> bool:
    with LogFile(path) as file:
        offset = 0
        while block := file.read_at(offset, _SEARCH_BYTES + len(text)):
            if text in block:
                return True
            offset += _SEARCH_BYTES
    return False
