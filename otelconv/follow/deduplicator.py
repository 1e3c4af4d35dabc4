"""Skips the text of klog's WARNING, ERROR and FATAL files that is sent from a less severe file.

The new text of such a file is skipped once its first and last entry have been found in a less severe file that is
followed. If they do not appear there in time, the file is read like any other from then on. A batch run can compare
every entry (sources/overlaps.py), but here the files are still growing and a checkpoint holds only an offset.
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
# This also matches an unfinished line after the preamble.
_PREAMBLE: Final = re.compile(KLOG_PREAMBLE + rb"\n.*")
_ENTRY: Final = re.compile(rb"^[WEF]%b.*\] .*" % KLOG_DATE, re.MULTILINE)
_END_BYTES: Final = 1 << 16  # The first and last entry are sought this far from each end of the new text.
_SEARCH_BYTES: Final = 1 << 20


@dataclass(slots=True)
class _Range:
    """A range of new text that is waiting to be found in a less severe file."""

    tracked: TrackedFile
    start: int
    end: int
    unseen: list[bytes]  # These are its first and last entry, until they are found.
    since: float
    next_look: float


class KlogDeduplicator:
    """Decides for one log's files. `files_of` gives the files of another log in the folder, by its live name."""

    def __init__(self, live_name: str, files_of: Callable[[str], list[TrackedFile]]) -> None:
        _, rank = klog_file_of(live_name) or ("", 0)
        stem = live_name.rpartition(".")[0]
        # The smallest are first.
        self._lesser_names = [f"{stem}.{level}" for level in reversed(KLOG_LEVELS[:rank])]
        self._files_of = files_of
        self._pending: _Range | None = None
        self._last_found = "", 0  # Entries keep their order, so the next search starts at this path and offset.

    def repeated_bytes(self, tracked: TrackedFile, file: LogFile, now: float) -> int | None:
        """Return how much of the next text is sent from another file, or None if it is too early to tell."""
        if not self._lesser_names or tracked.converter is not None:
            return 0
        pending = self._pending
        if pending is None or pending.tracked is not tracked or not pending.start <= tracked.offset < pending.end:
            head = file.read_at(tracked.offset, _END_BYTES)
            lacks_entries = tracked.offset == 0 and not _ENTRY.search(head)
            if lacks_entries and not _PREAMBLE.fullmatch(head):
                return 0
            pending = self._pending = None if lacks_entries else _new_text(tracked, file, head, now)
            if pending is None:
                tracked.unread = False  # The file is looked at again when it grows.
                return None
        if pending.unseen and now >= pending.next_look:
            pending.next_look = now + LOOK_SECONDS
            while pending.unseen and self._is_elsewhere(tracked, pending.unseen[0]):
                del pending.unseen[0]
            has_repeated = tracked.offset > 0 or len(pending.unseen) == 1
            if pending.unseen and now - pending.since >= (TIMEOUT_SECONDS if has_repeated else LOOK_SECONDS):
                self._pending = None
                return 0
        return None if pending.unseen else pending.end - tracked.offset

    def _is_elsewhere(self, tracked: TrackedFile, entry: bytes) -> bool:
        last_path, last_offset = self._last_found
        for path in self._paths_to_search(tracked, last_path):
            if (offset := _find(path, entry, last_offset if path == last_path else 0)) >= 0:
                self._last_found = path, offset
                return True
        return False

    def _paths_to_search(self, tracked: TrackedFile, last_path: str) -> list[str]:
        """Return the files to search. The log that had the last entry will have the next, so older text is left out."""
        logs = [_written_since(tracked, self._files_of(name)) for name in self._lesser_names]
        for paths in logs:
            if last_path in paths:
                return paths[: paths.index(last_path) + 1]
        return [path for paths in logs for path in paths]


def _new_text(tracked: TrackedFile, file: LogFile, head: bytes, now: float) -> _Range | None:
    """Return the whole lines after the position, or else the unfinished one, whose writer may have been killed."""
    size = file.text_size()
    tail_start = max(tracked.offset, size - _END_BYTES)
    tail = file.read_at(tail_start, size - tail_start)
    tail = tail[: tail.rfind(b"\n") + 1] or tail
    if not tail:
        return None
    first = _ENTRY.search(head)
    last_start = max((entry.start() for entry in _ENTRY.finditer(tail)), default=0)
    unseen = [first[0] if first else head, tail[last_start:]]
    return _Range(tracked, tracked.offset, tail_start + len(tail), unseen, now, now)


def _written_since(tracked: TrackedFile, others: list[TrackedFile]) -> list[str]:
    """Return the paths of `others`, newest first, back to the one that was live when `tracked` was created."""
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
