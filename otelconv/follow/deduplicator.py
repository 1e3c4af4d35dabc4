"""klog writes each entry to the file of its severity and to every less severe one, unless it runs with `-one_output`.

So the new text of a WARNING, ERROR or FATAL file is passed over once its first and last entry have been seen in a less
severe file that is followed. If they do not appear there, the file is read like any other from then on.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from otelconv.follow.tracked_file import TrackedFile
from otelconv.sources.klog_files import KLOG_DATE, KLOG_LEVELS, KLOG_PREAMBLE, klog_file_of
from otelconv.state.logfile import LogFile

# klog flushes the more severe file first, and each file every five seconds.
LOOK_SECONDS: Final = 1.0
TIMEOUT_SECONDS: Final = 6.0
# With any unfinished line after it.
_PREAMBLE: Final = re.compile(KLOG_PREAMBLE + rb"\n.*")
_ENTRY: Final = re.compile(rb"^[WEF]%b.*\] .*" % KLOG_DATE, re.MULTILINE)
_END_BYTES: Final = 1 << 16  # of a stretch, in which its first or last entry is sought
_SEARCH_BYTES: Final = 1 << 20


@dataclass(slots=True)
class _Stretch:
    tracked: TrackedFile
    start: int
    end: int
    unseen: list[bytes]  # of its first and last entry
    since: float
    next_look: float


class KlogDeduplicator:
    """Judges the files of one log. `tracks_of` gives the tracks of another in its folder, by its live name."""

    def __init__(self, live_name: str, files_of: Callable[[str], list[TrackedFile]]) -> None:
        _, rank = klog_file_of(live_name) or ("", 0)
        stem = live_name.rpartition(".")[0]
        self._lesser_names = [f"{stem}.{level}" for level in reversed(KLOG_LEVELS[:rank])]  # smallest files first
        self._files_of = files_of
        self._stretch: _Stretch | None = None
        self._last_found = "", 0  # entries keep their order, so the next search starts there

    def repeated_bytes(self, tracked: TrackedFile, file: LogFile, now: float) -> int | None:
        """How much of the track's next text is sent from another file. None if it is too early to tell."""
        if not self._lesser_names or tracked.converter is not None:
            return 0
        stretch = self._stretch
        if stretch is None or stretch.tracked is not tracked or not stretch.start <= tracked.offset < stretch.end:
            head = file.read_at(tracked.offset, _END_BYTES)
            lacks_entries = tracked.offset == 0 and not _ENTRY.search(head)
            if lacks_entries and not _PREAMBLE.fullmatch(head):
                return 0
            stretch = self._stretch = None if lacks_entries else _new_text(tracked, file, head, now)
            if stretch is None:
                tracked.unread = False  # until it grows
                return None
        if stretch.unseen and now >= stretch.next_look:
            stretch.next_look = now + LOOK_SECONDS
            while stretch.unseen and self._is_elsewhere(tracked, stretch.unseen[0]):
                del stretch.unseen[0]
            has_repeated = tracked.offset > 0 or len(stretch.unseen) == 1
            if stretch.unseen and now - stretch.since >= (TIMEOUT_SECONDS if has_repeated else LOOK_SECONDS):
                self._stretch = None
                return 0
        return None if stretch.unseen else stretch.end - tracked.offset

    def _is_elsewhere(self, tracked: TrackedFile, entry: bytes) -> bool:
        last_path, last_offset = self._last_found
        for path in self._paths_to_search(tracked, last_path):
            if (offset := _find(path, entry, last_offset if path == last_path else 0)) >= 0:
                self._last_found = path, offset
                return True
        return False

    def _paths_to_search(self, tracked: TrackedFile, last_path: str) -> list[str]:
        """A log that had the last entry will have the next, so waiting for its flush reads no old text."""
        logs = [_written_since(tracked, self._files_of(name)) for name in self._lesser_names]
        for paths in logs:
            if last_path in paths:
                return paths[: paths.index(last_path) + 1]
        return [path for paths in logs for path in paths]


def _new_text(tracked: TrackedFile, file: LogFile, head: bytes, now: float) -> _Stretch | None:
    """The whole lines after the track's position, or else the unfinished one: its writer may have been killed."""
    size = file.text_size()
    tail_start = max(tracked.offset, size - _END_BYTES)
    tail = file.read_at(tail_start, size - tail_start)
    tail = tail[: tail.rfind(b"\n") + 1] or tail
    if not tail:
        return None
    first = _ENTRY.search(head)
    last_start = max((entry.start() for entry in _ENTRY.finditer(tail)), default=0)
    unseen = [first[0] if first else head, tail[last_start:]]
    return _Stretch(tracked, tracked.offset, tail_start + len(tail), unseen, now, now)


def _written_since(tracked: TrackedFile, others: list[TrackedFile]) -> list[str]:
    """Newest first, the paths back to that of the file that was being written when the track's was created."""
    listing = [other.listed for other in others if other.listed]
    earlier = sum(listed.rotation.age <= tracked.listed.rotation.age for listed in listing) if tracked.listed else 0
    return [listed.path for listed in reversed(listing[max(earlier - 1, 0) :])]


def _find(path: str, text: bytes, offset: int) -> int:
    with LogFile(path) as file:
        before = b""
        while block := file.read_at(offset, _SEARCH_BYTES):
            if (found := (before + block).find(text)) >= 0:
                return offset - len(before) + found
            before = block[-len(text) :]
            offset += len(block)
    return -1
