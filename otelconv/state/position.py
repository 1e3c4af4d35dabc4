"""How far one file has been read. Batch runs and `--follow` store the same fields, under these names."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Final, NamedTuple

Snapshot = dict[str, Any]
ReadAt = Callable[[int, int], bytes]  # It takes an offset and a length, and gives less only at the end.

WINDOW: Final = 4096


class Fingerprint(NamedTuple):
    """Checksums of a text's beginning and of what comes just before `offset`. Together they tell it from others."""

    offset: int
    head_length: int
    head: int
    tail: int

    @classmethod
    def of(cls, head: bytes, offset: int, before_offset: bytes) -> "Fingerprint":
        return cls(offset, len(head), zlib.crc32(head), zlib.crc32(before_offset[-WINDOW:]))

    @classmethod
    def take(cls, read_at: ReadAt, offset: int) -> "Fingerprint | None":
        """Read the fingerprint at `offset`, or return None if the text ends before that."""
        head = read_at(0, WINDOW)
        length = min(offset, WINDOW)
        tail = read_at(offset - length, length)
        return cls.of(head, offset, tail) if len(tail) == length else None

    def begins(self, head: bytes) -> bool:
        return len(head) >= self.head_length and zlib.crc32(head[: self.head_length]) == self.head

    def ends(self, tail: bytes) -> bool:
        return len(tail) == min(self.offset, WINDOW) and zlib.crc32(tail) == self.tail

    def fits(self, read_at: ReadAt) -> bool:
        length = min(self.offset, WINDOW)
        return self.begins(read_at(0, WINDOW)) and self.ends(read_at(self.offset - length, length))


class Position(NamedTuple):
    """A place in a file. Everything before it has been acknowledged, or is unfinished text inside `converter`."""

    family: str  # This is the real path that the file was written under, which rotation does not change.
    path: str  # This is the path that `log.file.path` shows.
    inode: int = 0
    generation: int = 0  # The generation tells apart files that reuse an inode. Some file systems give only 0.
    text: Fingerprint | None = None  # It is None where a batch run could not look back into compressed text.
    stored: Fingerprint | None = None  # It covers the bytes on disk, where those are not the plain text.
    complete: bool = False  # All text in the bytes that `stored` covers has been read.
    converter: Snapshot | None = None  # It is None once the log has gone on in another file.
    mid_line: bool = False  # Following stopped in a line whose end is not written yet.
    truncated: bool = False  # The file was truncated, and its writer goes on mid-line in the next one.
    copy: bool = False  # The file was not read, because it only repeats another.
    gone: bool = False  # The file vanished with nothing unread, so a later run does not miss it.
    origin: str | None = None  # This is the argument under which the file was followed.

    @property
    def offset(self) -> int | None:
        if self.text is not None:
            return self.text.offset
        return None if self.converter is None else int(self.converter["offset"])

    @property
    def holds_text(self) -> bool:
        """Whether there is an unfinished entry or line in the snapshot."""
        return self.converter is not None and any(self.converter.get(key) for key in ("lines", "streams", "carry"))

    @property
    def distinctive(self) -> bool:
        """Whether it covers enough text that two logs cannot match just by opening with the same banner."""
        return (self.offset or 0) >= WINDOW or self.stored is not None

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Position":
        fields: dict[str, Any] = {
            name: Fingerprint(*field) if name in ("text", "stored") else field for name, field in value.items()
        }
        return cls(**fields)


class StoredPositions(Mapping[int, Position]):
    """The positions among a state folder's values. Each is decoded when it is asked for, since there can be many."""

    _PREFIX: Final = "file "

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    @classmethod
    def name_of(cls, key: int) -> str:
        return f"{cls._PREFIX}{key}"

    def __getitem__(self, key: int) -> Position:
        return Position.from_json(self._values[self.name_of(key)])

    def __iter__(self) -> Iterator[int]:
        return (int(name.removeprefix(self._PREFIX)) for name in self._values if name.startswith(self._PREFIX))

    def __len__(self) -> int:
        return sum(1 for _ in self)
