"""A durable map from names to JSON values, in which a change costs only its own size.

There are two files. The current one holds a version line, a line with the whole map, one line for each later change,
and zeros as spare space. When that space is used up, the whole map goes into the other file under the next
generation. Both are overwritten in place, so saving goes on when something else fills the disk.

Each line's checksum continues that of the line before. Loading stops at the first line that fails, so what it gives
is always a map that was once saved.
"""

import json
import os
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from otelconv.errors import UsageError

VERSION: Final = 1
FILE_NAMES: Final = ("positions.a", "positions.b")
SPARE_BYTES: Final = 1 << 20
_CHECKSUM_WIDTH: Final = 9  # A line starts with eight hex digits and a space.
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


def _read(path: Path) -> tuple[dict[str, Any], bool]:
    """Return the last map that a file holds whole, and whether all of the file is intact."""
    try:
        first, *lines = path.read_bytes().rstrip(b"\0").split(b"\n")
    except FileNotFoundError:
        return {}, False
    version = _VERSION_LINE.fullmatch(first)
    if version is not None and int(version[1]) > VERSION:
        raise UsageError(
            f"{path} is version {int(version[1])} of the state format, and this otelconv reads version {VERSION}; "
            "upgrade otelconv, or give --state another folder"
        )
    if version is None or len(lines) < 2:
        return {}, False
    values: dict[str, Any] = {}
    checksum = 0
    for line in lines[:-1]:
        checksum = zlib.crc32(line[_CHECKSUM_WIDTH:], checksum)
        if line[:_CHECKSUM_WIDTH] != b"%08x " % checksum:
            return values, False
        values.update(json.loads(line[_CHECKSUM_WIDTH:]))
    return values, not lines[-1]


class CheckpointLog:
    """The map in a folder. Loading it changes nothing on disk. It is not thread-safe."""

    def __init__(self, folder: Path) -> None:
        self._paths = [folder / name for name in FILE_NAMES]
        contents = [_read(path) for path in self._paths]
        generations = [values.get("generation", 0) for values, _ in contents]
        self._generation = max(generations)
        self._current = generations.index(self._generation)
        values, _ = contents[self._current]
        self.loaded = {name: value for name, value in values.items() if value is not None and name != "generation"}
        self._both_intact = all(intact for _, intact in contents)
        self.damaged = not self._both_intact and any(path.exists() and path.stat().st_size for path in self._paths)
        self._members = {name: _member(name, value) for name, value in self.loaded.items()}
        self._unsaved: dict[str, bytes] = {}
        self._descriptor: int | None = None  # The current file is open while it can be appended to.
        self._end = self._size = self._checksum = 0

    def update(self, changes: Mapping[str, object]) -> None:
        """Set values in memory. None removes one."""
        for name, value in changes.items():
            member = _member(name, value)
            if value is None:
                if self._members.pop(name, None) is not None:
                    self._unsaved[name] = member
            elif self._members.get(name) != member:
                self._members[name] = self._unsaved[name] = member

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
        line, checksum = _line(list(self._unsaved.values()), self._checksum)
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
        line, checksum = _line([_member("generation", self._generation + 1), *self._members.values()], 0)
        text = b"otelconv-state %d\n%s" % (VERSION, line)
        descriptor = open_private(self._paths[1 - self._current])
        try:
            _overwrite(descriptor, text)
        except OSError:
            os.close(descriptor)
            raise
        self._descriptor, self._size = descriptor, os.fstat(descriptor).st_size
        self._current, self._generation = 1 - self._current, self._generation + 1
        self._end, self._checksum = len(text), checksum


def _line(members: list[bytes], previous_checksum: int) -> tuple[bytes, int]:
    text = b"{%s}" % b",".join(members)
    checksum = zlib.crc32(text, previous_checksum)
    return b"%08x %s\n" % (checksum, text), checksum


def _overwrite(descriptor: int, text: bytes) -> None:
    # The spare space grows with the text, so that rewriting costs a constant share of all saving.
    wanted = 2 * len(text) + SPARE_BYTES
    size = os.fstat(descriptor).st_size
    if size > 4 * wanted:
        os.ftruncate(descriptor, size := wanted)
    write_at(descriptor, text.ljust(size, b"\0"), 0)
    written = max(size, len(text))
    with suppress(OSError):  # On a full disk, the spare space that the file already has will do.
        write_at(descriptor, bytes(max(wanted - written, 0)), written)
    os.fsync(descriptor)
