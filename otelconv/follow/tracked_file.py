"""One file's text as it is being read, and the register of all such tracks."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from itertools import count
from typing import Final

from otelconv.follow.directory import FileStat, FileVersion, stamp_of
from otelconv.pipeline import Converter
from otelconv.state.logfile import LogFile
from otelconv.state.position import WINDOW, Fingerprint, Position

MAX_DECOMPRESSORS: Final = 8


class TrackedFile:
    """It is listed (has a `member`), astray (only `file` still reaches it), or gone."""

    def __init__(self, key: int, position: Position) -> None:
        self.key = key
        self.position = position
        self.siblings: list[TrackedFile] = []  # the list of its family, which it is in
        self.converter: Converter | None = None
        self.member: FileStat | None = None
        self.file: LogFile | None = None
        self.gone_at: float | None = None
        self.stamp: FileVersion | None = None  # of the file when it was last seen to hold the position
        self.size = 0  # as stored; a plain file is read no further before the next look
        self.unread = False
        self.restored = False  # it comes from the state folder, and its file has not been looked for yet
        self.grew_at = -math.inf
        self.ends: deque[tuple[float, int]] = deque()  # when the text was seen to end where, until flushed

    @property
    def offset(self) -> int:
        return self.position.offset or 0

    @property
    def is_passed(self) -> bool:
        """Reading has been here and gone on elsewhere."""
        return self.offset > 0 and self.converter is None and self.position.converter is None

    @property
    def unread_bytes(self) -> int:
        """A compressed file counts with its whole size."""
        return self.unread and max(self.size - (0 if self.position.stored else self.offset), 1)

    def checkpoint(self) -> Position:
        position = self.position
        if not self.restored:
            position = position._replace(gone=self.member is None and not self.unread)
        return position if self.converter is None else position._replace(converter=self.converter.checkpoint())

    def _measure(self, file: LogFile, stamp: FileVersion, now: float) -> None:
        """Take note of a file that holds the position."""
        if stamp[1] != self.size:
            self.grew_at = now
        self.stamp, self.size = stamp, stamp[1]
        if not file.plain:
            self.position = file.restate(self.position)
        self.unread = self.size > self.offset if file.plain else not file.ends_at(self.position)

    def is_in(self, file: LogFile, stamp: FileVersion, now: float) -> bool:
        if stamp != self.stamp:
            file.refresh()
        if not file.holds(self.position):
            self.position = self.position._replace(truncated=True)
            return False
        if stamp != self.stamp:
            self._measure(file, stamp, now)
        return True

    def is_in_own_file(self, now: float) -> bool:
        """For one that is not listed."""
        if self.file is None:
            return False
        if self.file.plain:
            self.file.refresh()
        return self.is_in(self.file, stamp_of(self.file.status), now)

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
            self.position, self.stamp = self.position._replace(stored=None), None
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
    """Gives out keys, collects what has changed for the next checkpoint, and rations descriptors."""

    def __init__(self, positions: Mapping[int, Position], max_open: int) -> None:
        self._keys = count(max(positions, default=0) + 1)
        self._max_open = max_open
        self._open: dict[TrackedFile, None] = {}  # least recently used first
        self._decompressing: set[TrackedFile] = set()
        self._changed: dict[int, TrackedFile | None] = {}
        self._by_inode: dict[int, TrackedFile] = {}
        self.stored: defaultdict[str, list[TrackedFile]] = defaultdict(list)  # by family, until that is found
        for key, position in sorted(positions.items()):
            track = self._by_inode[position.inode] = TrackedFile(key, position)
            track.restored = True
            track.siblings = self.stored[position.family]
            track.siblings.append(track)

    def add(self, position: Position) -> TrackedFile:
        return TrackedFile(next(self._keys), position)

    def with_inode(self, inode: int) -> TrackedFile | None:
        return self._by_inode.get(inode)

    def move(self, track: TrackedFile, position: Position) -> None:
        self._release(track)
        track.position = position
        self._by_inode[position.inode] = track
        self.touch(track)

    def forget(self, track: TrackedFile) -> None:
        self._release(track)
        track.siblings.remove(track)
        self._changed[track.key] = None

    def touch(self, track: TrackedFile) -> None:
        self._changed[track.key] = track

    def take_changes(self) -> dict[int, TrackedFile | None]:
        """By key, with None for one that is forgotten."""
        changed, self._changed = self._changed, {}
        return changed

    def open(self, track: TrackedFile, path: str) -> LogFile | None:
        """The track's file. None if it is not open, and `path` is another."""
        self._open.pop(track, None)
        if track.file is None:
            if len(self._open) >= self._max_open:
                # One that is astray could not be opened again.
                spare = next((other for other in self._open if other.member is not None), None)
                self.close(spare or next(iter(self._open)))
            track.file = LogFile(path)
        self._open[track] = None
        if not track.file.is_home_of(track.position):
            self.close(track)
        return track.file

    def close(self, track: TrackedFile) -> None:
        self._decompressing.discard(track)
        self._open.pop(track, None)
        if track.file is not None:
            track.file.close()
            track.file = None

    def may_decompress(self, track: TrackedFile) -> bool:
        if len(self._decompressing) < MAX_DECOMPRESSORS:
            self._decompressing.add(track)
        return track in self._decompressing

    def rest(self, track: TrackedFile) -> None:
        """Free what the track does not need before its next turn."""
        if not track.unread:
            self._decompressing.discard(track)
        if track.member is not None and track.converter is None and not track.unread:
            self.close(track)
        elif track.file is not None and track not in self._decompressing:
            track.file.drop_buffers()

    def close_all(self) -> None:
        for track in list(self._open):
            self.close(track)

    def _release(self, track: TrackedFile) -> None:
        self.close(track)
        if self._by_inode.get(track.position.inode) is track:
            del self._by_inode[track.position.inode]
