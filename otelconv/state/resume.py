"""Where a batch run goes on in each source."""

import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from otelconv.sources.listed import ListedFile
from otelconv.sources.model import Part, Source
from otelconv.sources.rotation import rotation_of
from otelconv.state.folder import StateFolder
from otelconv.state.logfile import LogFile
from otelconv.state.position import Fingerprint, Position, Snapshot


@dataclass(slots=True)
class _Place:
    """A part as it was before any of it was read."""

    key: int
    start: Position  # what identifies it, at offset 0
    stored: Position | None = None  # what an earlier run left for it
    passed: bool = False  # it is recorded as read to its end


class BatchPositions:
    """Call `find` before reading a source, and `commit` once what was read is acknowledged; from any thread."""

    def __init__(self, folder: StateFolder) -> None:
        self.reconciles = folder.reconciles
        self._folder = folder
        self._lock = threading.Lock()
        self._keys = count(max(folder.positions, default=0) + 1)
        self._unclaimed = dict(folder.positions)
        self._keys_by_trait: defaultdict[str | int, list[int]] = defaultdict(list)
        for key, position in folder.positions.items():
            self._keys_by_trait[position.family].append(key)
            self._keys_by_trait[position.inode].append(key)
        self._places: dict[str, _Place | None] = {}

    def find(self, source: Source) -> tuple[int, Snapshot | None] | None:
        """The part to go on in and the converter's snapshot there, or None for a source that is new.

        Without a snapshot, that part starts afresh. If all parts are done, its index is past the last.
        """
        with self._lock:
            places = [self._place_of(part) for part in source.parts]
        stored = [None if place is None else place.stored for place in places]
        for index, (part, place, position) in enumerate(zip(source.parts, places, stored, strict=True)):
            if place is None or position is None:
                return (index, None) if index else None
            # A snapshot gives way only to a later one, and only if no unfinished text would be left behind.
            snapshot = position.converter
            is_superseded = any(stored[index + 1 : index + 2]) and not position.holds_text
            if (snapshot is not None and not is_superseded) or not _ends_at(position, part):
                return (index, snapshot) if index or snapshot else None
            place.passed = True
        return len(places), None

    def commit(self, positions: Sequence[tuple[Source, int, Snapshot]], reconciles: Snapshot) -> None:
        """Record for each source the part that it has got to, with its snapshot. The parts before that are done."""
        changes: dict[int, Position] = {}
        for source, index, snapshot in positions:
            for number in range(index, -1, -1):
                part = source.parts[number]
                with self._lock:
                    place = self._place_of(part)
                if place is None:
                    continue
                if place.passed and number < index:
                    break
                place.passed = number < index
                if position := _advanced(place.start, part, None if place.passed else snapshot):
                    changes[place.key] = position
        self._folder.save(changes, reconciles)

    def _place_of(self, part: Part) -> _Place | None:
        if part.path not in self._places:
            self._places[part.path] = None
            if part.modified_ns is not None:
                with suppress(OSError):  # Reading it will fail too, and say why.
                    self._places[part.path] = self._file(part, part.file) if part.file else self._extract(part)
        return self._places[part.path]

    def _file(self, part: Part, listed: ListedFile) -> _Place:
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
                    del self._unclaimed[key]
                    return _Place(key, start, position)
        return _Place(next(self._keys), start)

    def _extract(self, part: Part) -> _Place:
        """An archive's member, an object in a bucket, or what is left of a file without another's entries.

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
            if position.stored == start.stored:
                del self._unclaimed[key]
                return _Place(key, start, position)
        return _Place(next(self._keys), start)

    def _candidates(self, *traits: str | int) -> list[tuple[int, Position]]:
        """The positions that share a trait, furthest first."""
        keys = {key for trait in traits for key in self._keys_by_trait.get(trait, ()) if key in self._unclaimed}
        return sorted(((key, self._unclaimed[key]) for key in keys), key=lambda item: -(item[1].offset or 0))


def _ends_at(position: Position, part: Part) -> bool:
    with suppress(OSError):
        if part.file:
            with LogFile(part.file.current_path()) as file:
                return file.ends_at(position)
    return position.complete


def _advanced(start: Position, part: Part, snapshot: Snapshot | None) -> Position | None:
    """The position at `snapshot`, or at the end without one. None if no file holds the text that was read."""
    if start.text is None or part.file is None:
        return start._replace(converter=snapshot, complete=snapshot is None)
    with suppress(OSError), LogFile(part.file.current_path()) as file:
        if file.holds(start):
            text = Fingerprint.take(file.read_at, (part.size or 0) if snapshot is None else snapshot["offset"])
            return text and start._replace(
                inode=file.status.st_ino, generation=file.generation, text=text, converter=snapshot
            )
    return None
