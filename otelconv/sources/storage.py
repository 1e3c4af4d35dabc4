"""Describes where a file's stored bytes are, so that it can be opened again later or in a worker process.

A Backend (a local file, a descriptor or a remote object) can be read at any offset. A Blob is one input's bytes, most
often a ByteRange of a backend. Bytes that can be read only once are copied to the Spool.
"""

import io
import os
from dataclasses import dataclass
from typing import IO, ClassVar, Protocol

from otelconv.errors import OtelconvError
from otelconv.sources.streams import CUT_SHORT, STEP_BYTES, ByteStream, ReadError, cause_of

_FIRST_BLOCK_BYTES = 1 << 16


class Handle(Protocol):
    """An open backend."""

    def read_at(self, offset: int, size: int) -> bytes: ...

    def close(self) -> None: ...


class Backend(Protocol):
    """Something that can be read at any offset."""

    portable: ClassVar[bool]  # A portable backend can be pickled and opened in another process.
    read_ahead: ClassVar[int]  # This is the most that is worth fetching before it is asked for.

    def connect(self) -> Handle: ...


@dataclass(slots=True)
class Descriptor:
    """An open regular file. Reads name their offset, so forked processes can share it."""

    number: int
    owned: bool = False
    portable: ClassVar[bool] = False
    read_ahead: ClassVar[int] = 0

    def connect(self) -> "Descriptor":
        return self

    def read_at(self, offset: int, size: int) -> bytes:
        return os.pread(self.number, size, offset)

    def close(self) -> None:
        if self.owned:
            self.owned = False
            os.close(self.number)


@dataclass(slots=True)
class LocalFile:
    """A file that is opened by its path."""

    path: str
    portable: ClassVar[bool] = True
    read_ahead: ClassVar[int] = 0

    def connect(self) -> Descriptor:
        return Descriptor(os.open(self.path, os.O_RDONLY), owned=True)


class Blob:
    """A file or an archive's member, as it is stored: perhaps compressed, perhaps in UTF-16."""

    __slots__ = ()
    size: int | None
    independent = False  # An independent file can be opened cheaply, at any time and any number of times.

    @property
    def portable(self) -> bool:
        return False

    def open(self, name: str) -> ByteStream:
        raise NotImplementedError

    def reserve(self) -> None:
        """Announce that it will be opened, so that a compressed tar spools it when reading past it."""


@dataclass(slots=True)
class ByteRange(Blob):
    """A range of bytes in a backend."""

    backend: Backend
    start: int
    size: int
    open_ended: bool = False  # The range is a whole file, which may have grown or shrunk since it was measured.
    failure: str | None = None  # For a spooled copy, this says why reading the original stopped.
    independent = True

    @property
    def portable(self) -> bool:
        return self.backend.portable

    def open(self, name: str) -> "RangeReader":
        try:
            return RangeReader(name, self, self.backend.connect())
        except OSError as error:
            raise ReadError(name, cause_of(error)) from error

    def within(self, start: int, size: int) -> "ByteRange":
        """Return a part of this range. A part that reaches past the end, as in a cut archive, fails there."""
        available = self.size - start if 0 <= start <= self.size else 0
        failure = None if size <= available else self.failure or CUT_SHORT
        return ByteRange(self.backend, self.start + start, min(size, available), failure=failure)


class RangeReader(ByteStream):
    """A seekable stream over a byte range."""

    def __init__(self, name: str, byte_range: ByteRange, handle: Handle) -> None:
        super().__init__(name)
        self._byte_range = byte_range
        self._handle = handle
        self._block = _FIRST_BLOCK_BYTES

    def preload(self, head: bytes) -> None:
        """Take the first bytes from a caller that already has them."""
        self._buffer, self._produced = head, len(head)

    def _produce(self, wanted: int) -> bytes | None:
        byte_range = self._byte_range
        if byte_range.backend.read_ahead:
            wanted = max(wanted, self._block)
            self._block = min(self._block * 4, byte_range.backend.read_ahead)
        left = byte_range.size - self._produced
        if left > 0 or byte_range.open_ended:
            # Asking for little more than is there spares small files a large allocation.
            size = min(wanted, left if left > 0 else _FIRST_BLOCK_BYTES)
            if piece := self._handle.read_at(byte_range.start + self._produced, size):
                return piece
        if left > 0 and not byte_range.open_ended:
            raise ReadError(self.name, CUT_SHORT)
        if byte_range.failure:
            raise ReadError(self.name, byte_range.failure)
        return None

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        position = max(offset + (0, self.tell(), self._byte_range.size)[whence], 0)
        behind = self._produced - position
        if 0 <= behind <= len(self._buffer):
            self._at = len(self._buffer) - behind
        else:
            self._buffer, self._at, self._produced, self._block = b"", 0, position, _FIRST_BLOCK_BYTES
        self._ended, self.failure = False, None
        return position

    def close(self) -> None:
        self._handle.close()
        super().close()


class Spool:
    """One nameless temporary file for the bytes that cannot be read in place. It is made on first use."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self.size = 0

    def append(self, data: bytes) -> None:
        import tempfile

        try:
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            left = memoryview(data)
            while left:
                left = left[self._file.write(left) :]
        except OSError as error:
            raise OtelconvError(
                f"could not write a temporary file: {cause_of(error)}; "
                "set TMPDIR to a folder with more room, or unpack the archive first"
            ) from error
        self.size += len(data)

    @property
    def descriptor(self) -> int:
        return self._file.fileno() if self._file else -1

    def since(self, start: int, failure: str | None = None) -> ByteRange:
        """Return what was appended since the spool had the size `start`."""
        return ByteRange(Descriptor(self.descriptor), start, self.size - start, failure=failure)

    def keep(self, stream: ByteStream) -> ByteRange:
        """Copy the rest of `stream`. Reading the copy fails where reading the stream did."""
        start = self.size
        while stream.peek():
            self.append(stream.read1(STEP_BYTES))
        return self.since(start, stream.failure)

    def close(self) -> None:
        if self._file:
            self._file.close()
