"""A durable map from names to JSON values, in which a change costs only its own size.

There are two files. The current one holds a version line, some lines with the whole map and its generation, one line
for each later change, and zeros as spare space. When that space is used up, the whole map goes into the other file
under the next generation. Both are overwritten in place, so saving goes on when something else fills the disk.

A line is a JSON object. In a map of thousands of names, most are compressed in chunks, both in memory and in the file,
where a chunk is a line of base64. Version 1 of the format, which is still read, had no such lines.

Each line's checksum continues that of the line before. Loading stops at the first line that fails, and the generation
ends the whole map, so what loading gives is always a map that was once saved.
"""

import json
import os
import re
import zlib
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Final

from otelconv.errors import UsageError
from otelconv.packed import Chunks

VERSION: Final = 2
FILE_NAMES: Final = ("positions.a", "positions.b")
SPARE_BYTES: Final = 1 << 20
_CHECKSUM_WIDTH: Final = 9  # A line starts with eight hex digits and a space.
_OPEN_CHUNKS: Final = 32
_GENERATION: Final = re.compile(rb'\{"generation":(\d+)')
_VERSION_LINE: Final = re.compile(rb"otelconv-state (\d{1,9})")


def open_private(path: Path, flags: int = 0) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | flags, 0o600)


def write_at(descriptor: int, data: bytes, offset: int) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.pwrite(descriptor, rest, offset + len(data) - len(rest)) :]


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _member(name: str, value: object) -> bytes:
    return json.dumps({name: value}, separators=(",", ":")).encode()[1:-1]


def _by_name(members: bytes) -> dict[str, bytes]:
    return {member[1 : member.index(b'":')].decode(): member for member in members.splitlines()}


class _Members(Mapping[str, Any]):
    """A map whose values are kept as JSON. Names that differ only in their last two characters share a chunk."""

    def __init__(self) -> None:
        self._chunks = Chunks[str, dict[str, bytes]](lambda chunk: b"\n".join(chunk.values()), _by_name, _OPEN_CHUNKS)

    def __getitem__(self, name: str) -> Any:
        return json.loads(b"{%s}" % self._chunks.get(name[:-2], to_change=False)[name])[name]

    def __iter__(self) -> Iterator[str]:
        for key in sorted(self._chunks.open.keys() | self._chunks.packed.keys(), key=lambda key: (len(key), key)):
            yield from self._chunks.get(key, to_change=False)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def copy(self) -> "_Members":
        copy = _Members()
        copy._chunks.packed = self._chunks.packed.copy()
        copy._chunks.open = {key: chunk.copy() for key, chunk in self._chunks.open.items()}
        return copy

    def put(self, name: str, member: bytes | None) -> bool:
        """Set a name's member, or remove it with None. Return whether that is a change."""
        key = name[:-2]
        chunk = self._chunks.get(key, to_change=True) if key in self._chunks else self._chunks.add(key, {})
        if member is not None:
            is_change, chunk[name] = chunk.get(name) != member, member
            return is_change
        is_change = chunk.pop(name, None) is not None
        if not chunk:
            del self._chunks.open[key]
        return is_change

    def load_line(self, line: bytes) -> None:
        if line.startswith(b"{"):
            for name, value in json.loads(line).items():
                self.put(name, None if value is None or name == "generation" else _member(name, value))
        else:
            key, _, packed = line.rpartition(b" ")
            self._chunks.packed[json.loads(key)] = a2b_base64(packed)

    def lines(self) -> Iterator[bytes]:
        chunks = self._chunks
        for key, packed in chunks.packed.items():
            yield b'"%s" %s' % (key.encode(), b2a_base64(packed, newline=False))
        yield from (_object(chunk.values()) for key, chunk in chunks.open.items() if key not in chunks.packed)


def _object(members: Iterable[bytes]) -> bytes:
    return b"{%s}" % b",".join(members)


def _sound_lines(path: Path) -> Iterator[bytes | None]:
    """Yield a file's lines as far as they are sound, and then None if all of the file is."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        version = _VERSION_LINE.fullmatch(file.readline(64).rstrip(b"\0\n"))
        if version is None:
            return
        if int(version[1]) > VERSION:
            raise UsageError(
                f"{path} is version {int(version[1])} of the state format, and this otelconv reads version {VERSION}; "
                "upgrade otelconv, or give --state another folder"
            )
        checksum = 0
        while file.peek(1)[:1].strip(b"\0"):
            line = file.readline()
            checksum = zlib.crc32(text := line[_CHECKSUM_WIDTH:-1], checksum)
            if line[:_CHECKSUM_WIDTH] != b"%08x " % checksum or not line.endswith(b"\n"):
                return
            yield text
        if not any(block.strip(b"\0") for block in iter(partial(file.read, SPARE_BYTES), b"")):
            yield None


def _examine(path: Path) -> tuple[int, bool]:
    """Return the generation of the map that a file holds whole, or 0, and whether all of the file is intact."""
    generation = 0
    for line in _sound_lines(path):
        if line is None:
            return generation, generation > 0
        if match := _GENERATION.match(line):
            generation = int(match[1])
    return generation, False


class CheckpointLog:
    """The map in a folder. Loading it changes nothing on disk. It is not thread-safe, but `loaded` is independent."""

    def __init__(self, folder: Path) -> None:
        self._paths = [folder / name for name in FILE_NAMES]
        generations, are_intact = zip(*map(_examine, self._paths), strict=True)
        self._generation = max(generations)
        self._current = generations.index(self._generation)
        self._members = _Members()
        for line in filter(None, _sound_lines(self._paths[self._current])) if self._generation else ():
            self._members.load_line(line)
        self.loaded: Mapping[str, Any] = self._members.copy()
        self._both_intact = all(are_intact)
        self.damaged = not self._both_intact and any(path.exists() and path.stat().st_size for path in self._paths)
        self._unsaved: dict[str, bytes] = {}
        self._descriptor: int | None = None  # The current file is open while it can be appended to.
        self._end = self._size = self._checksum = 0

    def update(self, changes: Mapping[str, object]) -> None:
        """Set values in memory. None removes one."""
        for name, value in changes.items():
            member = _member(name, value)
            # After a failure the whole map is written anyway, so the changes need not pile up.
            if self._members.put(name, None if value is None else member) and self._descriptor is not None:
                self._unsaved[name] = member

    def save(self) -> None:
        """Make all updates durable, or none. After an OSError it can be called again."""
        if self._descriptor is None:
            self._rewrite()
            if not self._both_intact:
                self._rewrite()
                sync_folder(self._paths[0].parent)
                self._both_intact = True
        elif self._unsaved and not self._append(self._descriptor):
            self._rewrite()
        self._unsaved.clear()

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _append(self, descriptor: int) -> bool:
        line, checksum = _line(_object(self._unsaved.values()), self._checksum)
        if self._end + len(line) > self._size:
            return False
        try:
            write_at(descriptor, line, self._end)
            os.fsync(descriptor)
        except OSError:
            return False
        self._end, self._checksum = self._end + len(line), checksum
        return True

    def _rewrite(self) -> None:
        self.close()
        descriptor = open_private(self._paths[1 - self._current])
        try:
            write_at(descriptor, first := b"otelconv-state %d\n" % VERSION, 0)
            end, checksum = len(first), 0
            for text in chain(self._members.lines(), [_object([_member("generation", self._generation + 1)])]):
                line, checksum = _line(text, checksum)
                write_at(descriptor, line, end)
                end += len(line)
            _add_spare_space(descriptor, end)
            os.fsync(descriptor)
        except OSError:
            os.close(descriptor)
            raise
        self._descriptor, self._size = descriptor, os.fstat(descriptor).st_size
        self._current, self._generation = 1 - self._current, self._generation + 1
        self._end, self._checksum = end, checksum


def _line(text: bytes, previous_checksum: int) -> tuple[bytes, int]:
    checksum = zlib.crc32(text, previous_checksum)
    return b"%08x %s\n" % (checksum, text), checksum


def _add_spare_space(descriptor: int, end: int) -> None:
    # The spare space grows with the text, so that rewriting costs a constant share of all saving.
    wanted = 2 * end + SPARE_BYTES
    size = os.fstat(descriptor).st_size
    if size > 4 * wanted:
        os.ftruncate(descriptor, size := wanted)
    _write_zeros(descriptor, end, size)
    with suppress(OSError):  # On a full disk, the spare space that the file already has will do.
        _write_zeros(descriptor, size, wanted)


def _write_zeros(descriptor: int, start: int, end: int) -> None:
    for offset in range(start, end, SPARE_BYTES):
        write_at(descriptor, bytes(min(SPARE_BYTES, end - offset)), offset)
