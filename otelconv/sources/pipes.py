"""Reads standard input and FIFOs, which can be read only once and must not be waited for longer than necessary."""

import os
import select
from collections.abc import Callable
from dataclasses import dataclass

from otelconv.sources.archives import is_archive
from otelconv.sources.storage import Blob
from otelconv.sources.streams import ByteStream, ReadError
from otelconv.sources.text import as_text
from otelconv.sources.triage import CONVERTED, CREDENTIAL, MANIFEST, SAMPLE_BYTES

_Judge = Callable[[bytes], str | None]

_PIPE_READ_BYTES = 1 << 16  # This is the capacity of a Linux pipe.
_TAR_HEADER_BYTES = 512
_TAR_NAME_BYTES = 100


class Pipe(ByteStream):
    """A stream over a pipe's descriptor, which it closes."""

    def __init__(self, name: str, descriptor: int) -> None:
        super().__init__(name)
        self._descriptor = descriptor

    def _ready(self, timeout: float | None) -> bool:
        return bool(select.select([self._descriptor], [], [], timeout)[0])

    def _produce(self, wanted: int) -> bytes | None:
        self._ready(None)  # The descriptor may be non-blocking.
        try:
            return os.read(self._descriptor, _PIPE_READ_BYTES) or None
        except BlockingIOError:
            return b""

    def close(self) -> None:
        if not self.closed:
            os.close(self._descriptor)
        super().close()


@dataclass(slots=True)
class Piped(Blob):
    """A blob whose only stream is already open."""

    stream: ByteStream
    size = None

    def open(self, name: str) -> ByteStream:
        return self.stream


@dataclass(slots=True)
class LatePipe(Blob):
    """A pipe that was silent when the others were looked at, and is judged when its turn comes."""

    stream: ByteStream
    judge: _Judge
    size = None

    def open(self, name: str) -> ByteStream:
        text = as_text(self.stream)
        head = live_head(text, self.judge)
        verdict = self.judge(head)
        if is_archive(head) or verdict == CONVERTED:
            raise ReadError(name, "a pipe that starts late must hold a log; name this one first, or save it to a file")
        if verdict == CREDENTIAL:
            raise ReadError(name, "it is a credential, and so is not sent")
        return text


def live_head(text: ByteStream, judge: _Judge) -> bytes:
    """Return a pipe's first line or more. Wait for more only while it may be an archive or a credential."""
    head = text.at_hand(SAMPLE_BYTES)
    while len(head) < SAMPLE_BYTES:
        too_short = len(head) < _TAR_HEADER_BYTES and (b"\n" not in head or b"\0" in head[:_TAR_NAME_BYTES])
        if not (too_short or judge(head) in (CREDENTIAL, MANIFEST)) or text.peek(len(head) + 1) == head:
            break
        head = text.at_hand(SAMPLE_BYTES)
    return head
