"""Provides byte streams that return all the data they have before they raise, so a damaged file loses the least."""

import io
import time
from dataclasses import dataclass

from otelconv.errors import OtelconvError

STEP_BYTES = 1 << 20
UNLIMITED = 1 << 62  # This size stands for "to the end".
_SMALL_STEP_BYTES = 1 << 16

CUT_SHORT = "it is cut short"


class ReadError(OtelconvError):
    """A file could not be read to its end."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(path, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"could not read all of {self.args[0]}: {self.cause}"


def cause_of(error: Exception) -> str:
    if isinstance(error, ReadError):
        return error.cause
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


@dataclass(slots=True)
class Meter:
    """Counts the bytes that several streams have fetched."""

    count: int = 0


class ByteStream(io.BufferedIOBase):
    """A reader over `_produce`. After a failure it gives the bytes it holds, and only then raises ReadError.

    io.BufferedReader will not do: it drops what one call has gathered when a later part of that call fails.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.failure: str | None = None
        self._buffer = b""
        self._at = 0
        self._produced = 0  # This is the stream position of the buffer's end.
        self._ended = False
        self._meter: Meter | None = None
        self._unmetered = 0

    def _produce(self, wanted: int) -> bytes | None:
        """Return some bytes, perhaps none yet, or None at the end. Blocks in at most one read of the source."""
        raise NotImplementedError

    def _ready(self, timeout: float) -> bool:
        """Wait until `_produce` would not block."""
        return True

    def _step(self, wanted: int) -> None:
        try:
            piece = self._produce(wanted)
        except (ReadError, OSError) as error:
            self.failure, piece = cause_of(error), None
        if piece is None:
            self._ended = True
            return
        self._buffer, self._at = self._buffer[self._at :] + piece, 0
        self._produced += len(piece)
        self._count(len(piece))

    def _count(self, size: int) -> None:
        if self._meter:
            size = min(size, self._unmetered)
            self._meter.count += size
            self._unmetered -= size

    def count_on(self, meter: Meter, limit: int) -> None:
        """Add the fetched bytes to `meter`, up to `limit`, so that reading a range twice cannot overshoot."""
        self._meter, self._unmetered = meter, limit
        self._count(self._produced)

    def _fill(self, wanted: int) -> bool:
        while self._at == len(self._buffer):
            if self._ended:
                return False
            self._step(wanted)
        return True

    def _take(self, size: int) -> bytes:
        piece = self._buffer[self._at : self._at + size]
        self._at += len(piece)
        return piece

    def _or_failure(self, data: bytes, size: int | None) -> bytes:
        if not data and size != 0 and self.failure:
            raise ReadError(self.name, self.failure)
        return data

    def wait(self, timeout: float) -> bool:
        """Return True once `read1` would not block, which includes the end; False after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while self._at == len(self._buffer) and not self._ended:
            if not self._ready(max(deadline - time.monotonic(), 0)):
                return False
            self._step(STEP_BYTES)
        return True

    def peek(self, size: int = 1) -> bytes:
        """Return the next `size` bytes, or all that are left, without using them up. Never raises."""
        while len(self._buffer) - self._at < size and not self._ended:
            self._step(max(size, _SMALL_STEP_BYTES))
        return self._buffer[self._at : self._at + size]

    def at_hand(self, size: int) -> bytes:
        """Like `peek`, but waits for the first byte only."""
        self._fill(_SMALL_STEP_BYTES)
        return self._buffer[self._at : self._at + size]

    def unread(self, data: bytes) -> None:
        """Put bytes back, so that the next read returns them."""
        if self._buffer.endswith(data, 0, self._at):
            self._at -= len(data)
        else:
            self._buffer, self._at = data + self._buffer[self._at :], 0

    def read1(self, size: int = -1, /) -> bytes:
        size = STEP_BYTES if size < 0 else size
        return self._or_failure(self._take(size) if size and self._fill(size) else b"", size)

    def read(self, size: int | None = -1, /) -> bytes:
        pieces = []
        left = UNLIMITED if size is None or size < 0 else size
        while left and self._fill(min(left, 16 * STEP_BYTES)):
            pieces.append(self._take(left))
            left -= len(pieces[-1])
        return self._or_failure(b"".join(pieces), size)

    def readline(self, size: int | None = -1, /) -> bytes:
        pieces = []
        left = UNLIMITED if size is None or size < 0 else size
        end = -1
        while left and end < 0 and self._fill(STEP_BYTES):
            end = self._buffer.find(b"\n", self._at)
            pieces.append(self._take(left if end < 0 else min(left, end + 1 - self._at)))
            left -= len(pieces[-1])
        return self._or_failure(b"".join(pieces), size)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._produced - len(self._buffer) + self._at

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        """Go forward by reading, at most to the end."""
        left = offset - self.tell()
        if whence != io.SEEK_SET or left < 0:
            raise io.UnsupportedOperation("this stream only goes forward")
        while left and self._fill(STEP_BYTES):
            passed = min(left, len(self._buffer) - self._at)
            self._at += passed
            left -= passed
        return self.tell()


class Layer(ByteStream):
    """A stream computed from another, which it owns."""

    def __init__(self, source: ByteStream) -> None:
        super().__init__(source.name)
        self._source = source

    def _ready(self, timeout: float) -> bool:
        return self._source.wait(timeout)

    def close(self) -> None:
        self._source.close()
        super().close()


class Section(ByteStream):
    """A stream over the next `size` bytes of another stream, which stays open."""

    def __init__(self, name: str, source: ByteStream, size: int) -> None:
        super().__init__(name)
        self._source = source
        self._size = size

    def _produce(self, wanted: int) -> bytes | None:
        left = self._size - self._produced
        if not left:
            return None
        if piece := self._source.read1(min(wanted, left)):
            return piece
        raise ReadError(self.name, CUT_SHORT)
