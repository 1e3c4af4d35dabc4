"""Where a file's stored bytes lie, and how to get at them again."""

import io
import os
import sys
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Protocol

from otelconv.errors import OtelconvError
from otelconv.sources.streams import CUT_SHORT, STEP_BYTES, ByteStream, ReadError, cause_of

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

    from otelconv.sources.listed import ListedFile

_FIRST_BLOCK_BYTES = 1 << 16
# A large file passes through the page cache without staying. That spares the cache of a node's other programs, and the
# kernel reuses the same few pages. What was cached before stays.
_LARGE_BYTES = 64 << 20
_RWF_DONTCACHE = 0x80 if sys.platform == "linux" else 0


class Handle(Protocol):
    def read_at(self, offset: int, size: int) -> bytes: ...

    def read_into(self, buffer: memoryview, offset: int, flags: int) -> int:
        """Read without a copy, with the flags of `os.preadv`. After 0, `read_at` has to be asked."""

    def close(self) -> None: ...


class Backend(Protocol):
    """Something that can be read at any offset."""

    @property
    def portable(self) -> bool:
        """It pickles, and another process can open it."""

    @property
    def read_ahead(self) -> int:
        """The most that is worth fetching before it is asked for."""

    def connect(self) -> Handle: ...


@dataclass(slots=True)
class Descriptor:
    """An open regular file. Reads name their offset, so forked processes can share it."""

    number: int
    owned: bool = False
    portable = False
    read_ahead = 0

    def connect(self) -> "Descriptor":
        return self

    def read_at(self, offset: int, size: int) -> bytes:
        return os.pread(self.number, size, offset)

    def read_into(self, buffer: memoryview, offset: int, flags: int) -> int:
        return os.preadv(self.number, [buffer], offset, flags)

    def close(self) -> None:
        if self.owned:
            self.owned = False
            os.close(self.number)


@dataclass(slots=True)
class LocalFile:
    path: str
    portable = True
    read_ahead = 0

    def connect(self) -> Descriptor:
        return Descriptor(os.open(self.path, os.O_RDONLY), owned=True)


class Blob:
    """A file or an archive's member, as it is stored: perhaps compressed, perhaps in UTF-16."""

    __slots__ = ()
    size: int | None

    @property
    def portable(self) -> bool:
        return False

    @property
    def independent(self) -> bool:
        """Opening it is cheap, at any time and any number of times."""
        return False

    @property
    def file(self) -> "ListedFile | None":
        """The local file, if this is the whole of one."""
        return None

    def open(self, name: str) -> ByteStream:
        raise NotImplementedError

    def reserve(self) -> None:
        """Say that it will be opened soon, so that an archive that passes it on the way keeps it."""


@dataclass(slots=True)
class ByteRange(Blob):
    """A stretch of a medium."""

    medium: Backend
    start: int
    size: int
    open_ended: bool = False  # a whole file, which may have grown or shrunk since it was measured
    failure: str | None = None  # why the original of this copy went no further

    @property
    def portable(self) -> bool:
        return self.medium.portable

    @property
    def independent(self) -> bool:
        return True

    def open(self, name: str) -> "RangeReader":
        try:
            return RangeReader(name, self, self.medium.connect())
        except OSError as error:
            raise ReadError(name, cause_of(error)) from error

    def within(self, start: int, size: int) -> "ByteRange":
        """What a cut archive promises beyond its end would be another file's bytes, so it is a failure instead."""
        room = self.size - start if 0 <= start <= self.size else 0
        failure = None if size <= room else self.failure or CUT_SHORT
        return ByteRange(self.medium, self.start + start, min(size, room), failure=failure)


class RangeReader(ByteStream):
    """An open extent, which can seek."""

    def __init__(self, name: str, extent: ByteRange, handle: Handle) -> None:
        super().__init__(name)
        self._extent = extent
        self._handle = handle
        self._block = _FIRST_BLOCK_BYTES
        self._flags = _RWF_DONTCACHE if extent.size >= _LARGE_BYTES else 0

    def preload(self, head: bytes) -> None:
        """Take the first bytes from a caller that already has them."""
        self._buffer, self._produced = head, len(head)

    def _produce(self, wanted: int) -> bytes | None:
        extent = self._extent
        if extent.medium.read_ahead:
            wanted = max(wanted, self._block)
            self._block = min(self._block * 4, extent.medium.read_ahead)
        left = extent.size - self._produced
        if left > 0 or extent.open_ended:
            # Asking for little more than is there spares small files a large allocation.
            size = min(wanted, left if left > 0 else _FIRST_BLOCK_BYTES)
            if piece := self._handle.read_at(extent.start + self._produced, size):
                return piece
        if left > 0 and not extent.open_ended:
            raise ReadError(self.name, CUT_SHORT)
        if extent.failure:
            raise ReadError(self.name, extent.failure)
        return None

    def readinto1(self, buffer: "WriteableBuffer", /) -> int:
        """A local file's bytes go straight to `buffer`. Its end, and any failure, are found the usual way."""
        room = memoryview(buffer)[: max(self._extent.size - self._produced, 0)]
        if room and self._at == len(self._buffer):
            try:
                size = self._handle.read_into(room, self._extent.start + self._produced, self._flags)
            except (OSError, NotImplementedError):
                size = self._flags = 0  # the flag needs Linux 6.14, and not every file system has it
            if size:
                self._buffer, self._at = b"", 0
                self._produced += size
                self._count(size)
                return size
        return super().readinto1(buffer)

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        position = max(offset + (0, self.tell(), self._extent.size)[whence], 0)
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
        """What was appended since the spool had the size `start`."""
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
