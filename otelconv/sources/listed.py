"""Reads a local file as it was when it was listed, even if it is renamed, rotated or truncated during the run.

The listing records checksums of the file's start and end. They are checked after every read. If they no longer match,
reading goes on in the copy that the rotation made, or fails with the number of bytes that were lost.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import ClassVar

from isal.isal_zlib import crc32

from otelconv.sources.compression import SUFFIXES
from otelconv.sources.rotation import rotation_of
from otelconv.sources.storage import Descriptor, Spool
from otelconv.sources.streams import ReadError
from otelconv.sources.text import open_text

_SAMPLE_BYTES = 4096
_SAMPLE = struct.Struct("=QHI")  # A sample has an offset, a length and a checksum.
_LIKELY_LOG = re.compile(r"\.log|logs?\.txt|^syslog|^messages")


def _take_sample(descriptor: int, offset: int, size: int) -> bytes:
    # Some writers fill a file with zeros ahead of their text, and overwrite those later.
    data = os.pread(descriptor, min(size, _SAMPLE_BYTES), offset).rstrip(b"\0")
    return _SAMPLE.pack(offset, len(data), crc32(data))


@dataclass(slots=True)
class ListedFile:
    """A local file, recognised by its size and by checksums of its start and end. Its inode only helps to find it."""

    path: str
    inode: int
    size: int
    modified_ns: int
    samples: bytes = b""
    portable: ClassVar[bool] = True
    read_ahead: ClassVar[int] = 0

    @classmethod
    def of(cls, path: str, status: os.stat_result) -> "ListedFile":
        file = cls(path, status.st_ino, status.st_size, status.st_mtime_ns)
        # Other files are sampled when they are first read, as many of those are no logs and are rewritten all the time.
        if _LIKELY_LOG.search(os.path.basename(path)):
            with suppress(OSError), closing(_open(path)) as opened:  # Reading it will fail too, and say why.
                if os.fstat(opened.number).st_ino == file.inode:
                    file.take_samples(opened.number)
        return file

    def take_samples(self, descriptor: int) -> None:
        status = os.fstat(descriptor)
        # Unchanged numbers stay the objects that the listing holds too.
        if (now := (status.st_ino, status.st_size, status.st_mtime_ns)) != (self.inode, self.size, self.modified_ns):
            self.inode, self.size, self.modified_ns = now
        offsets = {0, max(self.size - _SAMPLE_BYTES, 0)}
        self.samples = b"".join([_take_sample(descriptor, offset, self.size) for offset in sorted(offsets)])

    def connect(self) -> "_Reader":
        found = self.find()
        if found is None and self.size:
            raise self.loss(self.size)
        return _Reader(self, found[1] if found else _open(os.devnull))

    def current_path(self) -> str:
        """Return the path of the file that holds the listed bytes now, perhaps compressed."""
        if (found := self.find()) is None:
            raise self.loss(self.size)
        found[1].close()
        return found[0]

    def loss(self, unread: int) -> OSError:
        what = "truncated or replaced" if os.path.exists(self.path) else "deleted or moved away"
        return OSError(f"it was {what} during the run, with {unread:,} bytes unread")

    def is_in(self, descriptor: int, status: os.stat_result) -> bool:
        return (not self.samples or status.st_size >= self.size) and all(
            crc32(os.pread(descriptor, length, offset)) == checksum
            for offset, length, checksum in _SAMPLE.iter_unpack(self.samples)
        )

    def find(self) -> tuple[str, Descriptor] | None:
        """Open the file itself, under whatever name it has now, or else a copy that a rotation has made of it."""
        # A new file under the old name may open with the same few lines, so those alone prove nothing.
        if opened := self._open_if(self.path, self._is_itself):
            return self.path, opened
        folder, name = os.path.split(self.path)
        live_name = rotation_of(name).live_name
        copies = []
        for entry in _files_near(folder):
            with suppress(OSError):
                if entry.inode() == self.inode and (opened := self._open_if(entry.path, self._is_itself)):
                    return entry.path, opened
                is_related = entry.name.startswith(live_name) or rotation_of(entry.name).live_name == live_name
                if self.samples and self.size and is_related and entry.stat().st_mtime_ns >= self.modified_ns:
                    copies.append((entry.path == self.path, entry.name.endswith(SUFFIXES), entry.path))
        for *_, path in sorted(copies) if self.samples else [(self.path,)]:
            with suppress(OSError, ReadError):
                if opened := self._open_if(path, lambda _: True) or self._unpacked(path):
                    return path, opened
        return None

    def _is_itself(self, status: os.stat_result) -> bool:
        # Another machine may see a shared file under another inode.
        return status.st_ino == self.inode or (status.st_size, status.st_mtime_ns) == (self.size, self.modified_ns)

    def _open_if(self, path: str, accepts: Callable[[os.stat_result], bool]) -> Descriptor | None:
        try:
            opened = _open(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        status = os.fstat(opened.number)
        if accepts(status) and self.is_in(opened.number, status):
            return opened
        opened.close()
        return None

    def _unpacked(self, path: str) -> Descriptor | None:
        if not (self.samples and path.endswith(SUFFIXES)):
            return None
        with open_text(path) as text, closing(Spool()) as spool:
            _, length, checksum = _SAMPLE.unpack_from(self.samples)
            if crc32(text.peek(length)) != checksum:
                return None
            spool.keep(text)
            if self.is_in(spool.descriptor, os.fstat(spool.descriptor)):
                return Descriptor(os.dup(spool.descriptor), owned=True)
        return None


class _Reader:
    """Checks after each read that the file still holds what was listed, and otherwise continues in its copy."""

    def __init__(self, file: ListedFile, opened: Descriptor) -> None:
        self._file = file
        self._opened = opened
        self._end = file.size  # This is the largest size that the file or its copy has had.
        self._held = file.size  # This is the largest size that the open file has had.

    def read_at(self, offset: int, size: int) -> bytes:
        while True:
            data = self._opened.read_at(offset, size)
            if self._is_intact():
                if not data and self._held <= offset < self._end:
                    # This text was written between the copy and the truncation, so it is in neither file.
                    raise self._file.loss(self._end - offset)
                return data
            if offset >= self._end:
                return b""
            if (copy := self._file.find()) is None:
                raise self._file.loss(self._end - offset)
            self._opened.close()
            self._opened, self._held = copy[1], self._file.size

    def _is_intact(self) -> bool:
        if not self._file.samples:
            self._file.take_samples(self._opened.number)
            self._end = self._held = self._file.size
            return True
        status = os.fstat(self._opened.number)
        if status.st_size < self._held or not self._file.is_in(self._opened.number, status):
            return False
        self._held, self._end = status.st_size, max(self._end, status.st_size)
        return True

    def close(self) -> None:
        self._opened.close()


def _open(path: str) -> Descriptor:
    # A pipe that has been put in the file's place must not block.
    return Descriptor(os.open(path, os.O_RDONLY | os.O_NONBLOCK), owned=True)


def _files_near(folder: str, depth: int = 1) -> Iterator[os.DirEntry[str]]:
    """Yield the files in a folder and in the folders directly below it, where logrotate's `olddir` usually is."""
    with suppress(OSError), os.scandir(folder) as listing:
        for entry in listing:
            if entry.is_file(follow_symlinks=False):
                yield entry
            elif depth and entry.is_dir(follow_symlinks=False):
                yield from _files_near(entry.path, depth - 1)
