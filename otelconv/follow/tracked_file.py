"""Keeps the reading position in one file's text, wherever rotation moves that text.

A tracked file is in one of three states, which RotationMatcher changes. It is listed while `listed` names a file of its
log. It is unlinked when it has no such name but the open `file` still reaches it. It is gone, with `gone_at` set, when
neither holds; it is then remembered for a while, in case a copy appears.
"""

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from itertools import count
from typing import Final

from otelconv.follow.directory import FileStat, FileVersion, version_of
from otelconv.pipeline import Converter
from otelconv.sources.exports import ExportTest
from otelconv.state.logfile import LogFile
from otelconv.state.position import WINDOW, Fingerprint, Position

MAX_DECOMPRESSORS: Final = 8


class TrackedFile:
    """One file's position, descriptor and converter."""

    def __init__(self, key: int, position: Position) -> None:
        self.key = key
        self.position = position
        self.siblings: list[TrackedFile] = []  # This is its rotation group's list, which includes it.
        self.converter: Converter | None = None
        self.listed: FileStat | None = None
        self.file: LogFile | None = None
        self.gone_at: float | None = None
        self.version: FileVersion | None = None  # The file had this version when it last held the position.
        self.size = 0  # A plain file is read no further than this stored size until it is measured again.
        self.unread = False
        self.restored = False  # The position comes from the state folder, and its file has not been looked for yet.
        self.grew_at = -math.inf
        self.ends: deque[tuple[float, int]] = deque()  # Each pair is a time and the text's end then, until flushed.

    @property
    def offset(self) -> int:
        return self.position.offset or 0

    @property
    def is_passed(self) -> bool:
        """Whether some of it was read and its converter has since ended or moved on to a later file."""
        return self.offset > 0 and self.converter is None and self.position.converter is None

    @property
    def unread_bytes(self) -> int:
        """The bytes left to read. A compressed file counts with its whole size."""
        return self.unread and max(self.size - (0 if self.position.stored else self.offset), 1)

    def checkpoint(self) -> Position:
        position = self.position
        if not self.restored:
            position = position._replace(gone=self.listed is None and not self.unread)
        return position if self.converter is None else position._replace(converter=self.converter.checkpoint())

    def is_in(self, file: LogFile, version: FileVersion, now: float) -> bool:
        """Return whether `file` holds the text that was read so far, and if so note its size."""
        if version != self.version:
            file.refresh()
        if not file.holds(self.position):
            self.position = self.position._replace(truncated=True)
            return False
        if version != self.version:
            if version[1] != self.size:
                self.grew_at = now
            self.version, self.size = version, version[1]
            if not file.plain:
                self.position = file.restate(self.position)
            self.unread = self.size > self.offset if file.plain else not file.ends_at(self.position)
        return True

    def is_in_own_file(self, now: float) -> bool:
        """Return whether the open descriptor of an unlinked file still holds its text."""
        if self.file is None:
            return False
        if self.file.plain:
            self.file.refresh()
        return self.is_in(self.file, version_of(self.file.status), now)

    def read(self, file: LogFile, length: int) -> bytes | None:
        """Take the next text and move the position past it. None if the file turns out to hold another text."""
        text = self.position.text
        if file.plain:
            length = min(length, self.size - self.offset)
        back = min(self.offset, WINDOW)
        head = file.read_at(0, WINDOW)
        # One read gives the new text and the proof that it follows the old.
        block = file.read_at(self.offset - back, back + length)
        if text is None or not text.begins(head) or not text.ends(block[:back]):
            self.position, self.version = self.position._replace(stored=None), None
            return None
        data = block[back:]
        offset = self.offset + len(data)
        self.unread = len(data) == length and not (file.plain and offset >= self.size)
        self.position = self.position._replace(
            text=Fingerprint.of(head, offset, block),
            stored=file.stored_fingerprint(),
            complete=not (file.plain or self.unread or file.failure),
            mid_line=not data.endswith(b"\n") if data else self.position.mid_line,
        )
        return data


class FileRegistry:
    """Gives out checkpoint keys, collects changes for the next checkpoint, and limits the open files."""

    def __init__(self, positions: Mapping[int, Position], max_open: int, exports: ExportTest) -> None:
        self.exports = exports
        self._keys = count(max(positions, default=0) + 1)
        self._max_open = max_open
        self._open: dict[TrackedFile, None] = {}  # The least recently used file is first.
        self._decompressing: set[TrackedFile] = set()
        self._changed: dict[int, TrackedFile | None] = {}
        self._by_inode: dict[int, TrackedFile] = {}
        # Saved files wait here for their group.
        self.stored: defaultdict[str, list[TrackedFile]] = defaultdict(list)
        for key, position in sorted(positions.items()):
            tracked = self._by_inode[position.inode] = TrackedFile(key, position)
            tracked.restored = True
            tracked.siblings = self.stored[position.family]
            tracked.siblings.append(tracked)

    def add(self, position: Position) -> TrackedFile:
        return TrackedFile(next(self._keys), position)

    def with_inode(self, inode: int) -> TrackedFile | None:
        return self._by_inode.get(inode)

    def move(self, tracked: TrackedFile, position: Position) -> None:
        self._release(tracked)
        tracked.position = position
        self._by_inode[position.inode] = tracked
        self.touch(tracked)

    def forget(self, tracked: TrackedFile) -> None:
        self._release(tracked)
        tracked.siblings.remove(tracked)
        self._changed[tracked.key] = None

    def touch(self, tracked: TrackedFile) -> None:
        self._changed[tracked.key] = tracked

    def take_changes(self) -> dict[int, TrackedFile | None]:
        """Return the files that changed since the last call, by key. A forgotten file is None."""
        changed, self._changed = self._changed, {}
        return changed

    def open(self, tracked: TrackedFile, path: str) -> LogFile | None:
        """Return the open file, opening `path` if need be. Return None if `path` is another file by now."""
        self._open.pop(tracked, None)
        if tracked.file is None:
            if len(self._open) >= self._max_open:
                # An unlinked file could not be opened again, so a listed one is closed first.
                spare = next((other for other in self._open if other.listed is not None), None)
                self.close(spare or next(iter(self._open)))
            tracked.file = LogFile(path, self.exports)
        self._open[tracked] = None
        if not tracked.file.is_home_of(tracked.position):
            self.close(tracked)
        return tracked.file

    def close(self, tracked: TrackedFile) -> None:
        self._decompressing.discard(tracked)
        self._open.pop(tracked, None)
        if tracked.file is not None:
            tracked.file.close()
            tracked.file = None

    def may_decompress(self, tracked: TrackedFile) -> bool:
        if len(self._decompressing) < MAX_DECOMPRESSORS:
            self._decompressing.add(tracked)
        return tracked in self._decompressing

    def rest(self, tracked: TrackedFile) -> None:
        """Free the descriptor or buffers that a file does not need before its next turn."""
        if not tracked.unread:
            self._decompressing.discard(tracked)
        if tracked.listed is not None and tracked.converter is None and not tracked.unread:
            self.close(tracked)
        elif tracked.file is not None and tracked not in self._decompressing:
            tracked.file.drop_buffers()

    def close_all(self) -> None:
        for tracked in list(self._open):
            self.close(tracked)

    def _release(self, tracked: TrackedFile) -> None:
        self.close(tracked)
        if self._by_inode.get(tracked.position.inode) is tracked:
            del self._by_inode[tracked.position.inode]
