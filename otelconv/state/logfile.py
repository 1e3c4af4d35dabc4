"""Checks a stored position against a log file, which may have been renamed or compressed since."""

import fcntl
import os
import sys
from contextlib import AbstractContextManager, suppress
from typing import Final

from otelconv.sources.exports import ExportTest
from otelconv.sources.json_splitter import JsonSplitter
from otelconv.sources.streams import ByteStream, ReadError
from otelconv.sources.text import is_plain, open_text
from otelconv.state.position import WINDOW, Fingerprint, Position

_FS_IOC_GETVERSION: Final = 0x80087601  # Linux answers this ioctl with the generation of an inode.
SIGNATURE_BYTES: Final = 8


class LogFile(AbstractContextManager["LogFile"]):
    """An open log file whose text can be read at any offset. Going far back in a compressed one is slow.

    With `exports`, a JSON export that needs splitting is read as its lines, and in all else like a compressed file.
    """

    def __init__(self, path: str, exports: ExportTest | None = None) -> None:
        self._exports = exports
        self.path = path
        self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # A pipe put in its place must not block.
        self.failure: str | None = None  # This says why the text ended early.
        self._stream: ByteStream | None = None
        self._head: bytes | None = None
        self._recent = b""
        try:
            self.refresh()
        except OSError:
            os.close(self.descriptor)
            raise
        self.generation = 0
        if sys.platform == "linux":
            with suppress(OSError):
                answer = fcntl.ioctl(self.descriptor, _FS_IOC_GETVERSION, bytes(8))
                self.generation = int.from_bytes(answer, sys.byteorder)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.drop_buffers()
        os.close(self.descriptor)

    def drop_buffers(self) -> None:
        if self._stream is not None:
            self._stream.close()
        self._stream, self._head, self._recent = None, None, b""

    def refresh(self) -> None:
        """Take note of a change in the file."""
        self.status: os.stat_result = os.fstat(self.descriptor)
        self.plain: bool = is_plain(self.read_stored(0, SIGNATURE_BYTES))
        self.is_export = False
        self.drop_buffers()
        if self._exports and self._exports.needs_splitting(lambda size: self.read_at(0, size)):
            self.is_export, self.plain = True, False
        self.failure = None
        self.drop_buffers()

    def read_stored(self, offset: int, length: int) -> bytes:
        """Read the bytes on disk, without decompressing them."""
        return os.pread(self.descriptor, length, offset)

    def read_at(self, offset: int, length: int) -> bytes:
        if self.plain:
            return os.pread(self.descriptor, length, offset)
        if offset + length > WINDOW:
            return self._read_text(offset, length)
        if self._head is None:
            self._head = self._read_text(0, WINDOW)
        return self._head[offset : offset + length]

    def stored_fingerprint(self) -> Fingerprint | None:
        return None if self.plain else Fingerprint.take(self.read_stored, self.status.st_size)

    def text_size(self) -> int:
        if self.plain:
            return self.status.st_size
        size = 0
        while piece := self.read_at(size, 1 << 18):
            size += len(piece)
        return size

    def is_home_of(self, position: Position) -> bool:
        """Tell whether `position` was taken in this very inode."""
        return (position.inode, position.generation) == (self.status.st_ino, self.generation)

    def holds(self, position: Position) -> bool:
        """Tell whether the file has the text that `position` was taken in, at least up to that position."""
        if self._has_stored(position) and (position.offset is not None or self.ends_at(position)):
            return True
        return position.text is not None and position.text.fits(self.read_at)

    def ends_at(self, position: Position) -> bool:
        """Tell whether no text follows a position that the file holds."""
        if position.complete and position.stored and position.stored.offset == self.status.st_size:
            return self._has_stored(position)
        return position.offset is not None and not self.read_at(position.offset, 1)

    def restate(self, position: Position) -> Position:
        """Add fingerprints to a position that the file holds, so that checking it again needs no decompressing."""
        if position.text is None and position.offset is not None:
            position = position._replace(text=Fingerprint.take(self.read_at, position.offset))
        complete = not self.plain and self.ends_at(position) and not self.failure
        return position._replace(stored=self.stored_fingerprint(), complete=complete)

    def _has_stored(self, position: Position) -> bool:
        return not self.plain and position.stored is not None and position.stored.fits(self.read_stored)

    def _read_text(self, offset: int, length: int) -> bytes:
        if self._stream is None or offset < self._stream.tell() - len(self._recent):
            if self._stream is not None:
                self._stream.close()
            self._stream, self._recent = open_text(self.path, self.descriptor), b""
            if self.is_export:
                self._stream = JsonSplitter(self._stream, is_growing=True)
        stream = self._stream
        if offset - WINDOW > stream.tell():
            stream.seek(offset - WINDOW)
            self._recent = b""
        start, text = stream.tell() - len(self._recent), self._recent
        with suppress(ReadError):
            text += stream.read(max(offset + length - stream.tell(), 0))
        self.failure, self._recent = stream.failure, text[-2 * WINDOW :]
        return text[offset - start : offset - start + length]
