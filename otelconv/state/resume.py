"""Matches the files of a batch run to the positions in its state folder, and stores their new positions."""

import os
import threading
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import count

from otelconv.packed import PackedList
from otelconv.sources.listed import ListedFile
from otelconv.sources.model import Part, Source
from otelconv.sources.rotation import rotation_of
from otelconv.state.folder import StateFolder
from otelconv.state.logfile import LogFile
from otelconv.state.position import Fingerprint, Position, Snapshot

_KEY_LIMIT = 1 << 32


@dataclass(slots=True)
class _PartState:
    """One file of a source, and the key under which its position is stored."""

    key: int
    start: Position  # This position at offset 0 identifies the file.
    passed: bool = False  # The file is recorded as read to its end.


class BatchPositions:
    """The positions of a batch run. Call `find` before reading a source, and `commit` after acknowledgement."""

    def __init__(self, folder: StateFolder) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._keys = count(max(folder.positions, default=0) + 1)
        self._claimed: set[int] = set()
        self._states = PackedList[_PartState](mutable=True)
        self._state_numbers: dict[bytes, int | None] = {}  # The key is a path's digest, which is far shorter.

    @cached_property
    def _index(self) -> Sequence[int]:
        """Each sorted number has the hash of a stored position's name or inode in its high half, and then its key."""
        numbers = (
            _index_entry(each, key)
            for key, position in self.folder.positions.items()
            for each in (position.family, position.inode)
        )
        return array("Q", sorted(numbers))

    def find(self, source: Source) -> tuple[int, Snapshot | None] | None:
        """Return the part to go on in and the converter's snapshot there, or None for a source that is new.

        Without a snapshot, that part starts afresh. If all parts are done, its index is past the last.
        """
        with self._lock:
            return self._find(source)

    def _find(self, source: Source) -> tuple[int, Snapshot | None] | None:
        keys = [None if state is None else state.key for state in map(self._state_of, source.parts)]
        stored = [self.folder.positions[key] if key in self._claimed else None for key in keys]
        for index, (part, position) in enumerate(zip(source.parts, stored, strict=True)):
            if position is None or (state := self._state_of(part)) is None:
                return (index, None) if index else None
            # A file's snapshot is passed over only if the next file has a position and no text would be lost.
            snapshot = position.converter
            is_superseded = any(stored[index + 1 : index + 2]) and not position.holds_text
            if (snapshot is not None and not is_superseded) or not _ends_at(position, part):
                return (index, snapshot) if index or snapshot else None
            state.passed = True
        return len(stored), None

    def commit(self, positions: Sequence[tuple[Source, int, Snapshot]], reconciles: Snapshot) -> None:
        """Record for each source the part that it has got to, with its snapshot. The parts before that are done."""
        changes: dict[int, Position] = {}
        for source, index, snapshot in positions:
            for number in range(index, -1, -1):
                part = source.parts[number]
                with self._lock:
                    if (state := self._state_of(part)) is None:
                        continue
                    if state.passed and number < index:
                        break
                    state.passed = number < index
                if position := _advanced(state.start, part, None if state.passed else snapshot):
                    changes[state.key] = position
        self.folder.save(changes, reconciles)

    def _state_of(self, part: Part) -> _PartState | None:
        digest = blake2b(part.path.encode(errors="surrogatepass"), digest_size=15).digest()
        if digest not in self._state_numbers:
            self._state_numbers[digest] = None
            if part.modified_ns is not None:
                with suppress(OSError):  # Reading it will fail too, and say why.
                    state = self._match_file(part, part.file) if part.file else self._match_unchanged(part)
                    self._state_numbers[digest] = len(self._states)
                    self._states.append(state)
        number = self._state_numbers[digest]
        return None if number is None else self._states[number]

    def _match_file(self, part: Part, listed: ListedFile) -> _PartState:
        folder, name = os.path.split(os.path.realpath(listed.path))
        rotation = rotation_of(name)
        with LogFile(listed.current_path()) as file:
            start = Position(
                os.path.join(folder, rotation.live_name),
                part.path,
                file.status.st_ino,
                file.generation,
                Fingerprint.take(file.read_at, 0) if file.plain else None,
                file.stored_fingerprint(),
            )
            for key, position in self._candidates(start.family, start.inode):
                if not (file.is_home_of(position) or position.family == start.family) or not file.holds(position):
                    continue
                # A live name on a new file that opens with the same few lines is another log.
                same = file.is_home_of(position) or rotation.rotated or position.distinctive
                if same or file.ends_at(position):
                    self._claimed.add(key)
                    return _PartState(key, start)
        return _PartState(next(self._keys), start)

    def _match_unchanged(self, part: Part) -> _PartState:
        """Match an archive's member, an object in a bucket, or a file from which duplicate entries are removed.

        It counts as the same only while it and the file that it comes from are unchanged.
        """
        path, separator, member = part.path.partition("!/")
        stored = None
        if os.path.isfile(path):
            path = os.path.realpath(path)
            with LogFile(path) as file:
                stored = Fingerprint.take(file.read_stored, file.status.st_size)
        start = Position(f"{path}{separator}{member} {part.size} {part.modified_ns}", part.path, stored=stored)
        for key, position in self._candidates(start.family):
            if (position.family, position.stored) == (start.family, start.stored):
                self._claimed.add(key)
                return _PartState(key, start)
        return _PartState(next(self._keys), start)

    def _candidates(self, *names_or_inodes: str | int) -> list[tuple[int, Position]]:
        """Return the unclaimed positions that may have one of these names or inodes, furthest first."""
        keys: set[int] = set()
        for each in names_or_inodes:
            first, end = (bisect_left(self._index, _index_entry(each, key)) for key in (0, _KEY_LIMIT))
            keys.update(number % _KEY_LIMIT for number in self._index[first:end])
        found = [(key, self.folder.positions[key]) for key in keys - self._claimed]
        return sorted(found, key=lambda item: -(item[1].offset or 0))


def _index_entry(name_or_inode: str | int, key: int) -> int:
    return hash(name_or_inode) % _KEY_LIMIT * _KEY_LIMIT + key


def _ends_at(position: Position, part: Part) -> bool:
    with suppress(OSError):
        if part.file:
            with LogFile(part.file.current_path()) as file:
                return file.ends_at(position)
    return position.complete


def _advanced(start: Position, part: Part, snapshot: Snapshot | None) -> Position | None:
    """Return the position at `snapshot`, or else at the end. Return None if no file holds the text that was read."""
    if start.text is None or part.file is None:
        return start._replace(converter=snapshot, complete=snapshot is None)
    with suppress(OSError), LogFile(part.file.current_path()) as file:
        if file.holds(start):
            text = Fingerprint.take(file.read_at, (part.size or 0) if snapshot is None else snapshot["offset"])
            return text and start._replace(
                inode=file.status.st_ino, generation=file.generation, text=text, converter=snapshot
            )
    return None
