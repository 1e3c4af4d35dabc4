"""Reads standard input and FIFOs, which can be read only once and must not be waited for longer than necessary."""

import os
import select
from collections.abc import Callable
from dataclasses import dataclass

from otelconv.core.objects.documents import may_be_read
from otelconv.sources.archives import is_archive
from otelconv.sources.objects.reader import LiveRecords, RunObjects, is_watched, opens_with_objects
from otelconv.sources.storage import Blob
from otelconv.sources.streams import ByteStream, ReadError
from otelconv.sources.text import as_text
from otelconv.sources.triage import CONVERTED, CREDENTIAL, MANIFEST, OTHER, SAMPLE_BYTES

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
    objects: RunObjects
    split: Callable[[ByteStream], ByteStream]
    size = None

    def open(self, name: str) -> ByteStream:
        text = self.split(as_text(self.stream))
        head = live_head(text, self.judge)
        verdict = self.judge(head)
        if is_archive(head) or verdict == CONVERTED:
            raise ReadError(name, "a pipe that starts late must hold a log; name this one first, or save it to a file")
        if is_piped_objects(verdict, head):
            return LiveRecords(text, self.objects)
        if verdict == CREDENTIAL:
            raise ReadError(name, "it is a credential, and so is not sent")
        return text


def is_piped_objects(verdict: str | None, head: bytes) -> bool:
    """An Event about a Secret makes its list look like a credential, but is safe to read."""
    return opens_with_objects(head) and (may_be_read(head) if verdict == CREDENTIAL else verdict in (MANIFEST, OTHER))


def live_head(text: ByteStream, judge: _Judge) -> bytes:
    """Return a pipe's first line or more. Wait for more only while it may be an archive or a credential."""
    head = text.at_hand(SAMPLE_BYTES)
    while len(head) < SAMPLE_BYTES:
        too_short = len(head) < _TAR_HEADER_BYTES and (b"\n" not in head or b"\0" in head[:_TAR_NAME_BYTES])
        verdict = None if too_short else judge(head)
        is_open = verdict in (CREDENTIAL, MANIFEST) or (verdict == OTHER and opens_with_objects(head))
        if not (too_short or (is_open and not is_watched(head))) or text.peek(len(head) + 1) == head:
            break
        head = text.at_hand(SAMPLE_BYTES)
    return head
