"""Reads the end of a log's text, whose dates help to find the year of timestamps that print none."""

from collections.abc import Callable

from otelconv.core.catalogue import TAIL_BYTES, DateRange
from otelconv.sources.found import text_of
from otelconv.sources.storage import Blob, ByteRange
from otelconv.sources.streams import ByteStream, ReadError

FindDates = Callable[[bytes, bytes], DateRange | None]


def read_to_tail(text: ByteStream) -> bytes:
    """Return the last TAIL_BYTES of the text. A failure to read is reported later, when the log is converted."""
    if text.seekable():
        text.seek(-TAIL_BYTES, 2)
    tail = b""
    while text.peek():
        tail = (tail + text.read1()[-TAIL_BYTES:])[-TAIL_BYTES:]
    return tail


def open_tail(stored: Blob, name: str) -> bytes:
    try:
        with text_of(stored, name) as text:
            return read_to_tail(text)
    except ReadError:
        return b""


def sample_while_listing(stored: Blob, text: ByteStream, head: bytes) -> bytes:
    """Return the tail if it is cheap to read now or cannot be read later, and otherwise nothing."""
    is_local = text.seekable() and isinstance(stored, ByteRange) and not stored.backend.read_ahead
    if text.tell() == 0 and len(text.peek(len(head) + 1)) == len(head):
        return head[-TAIL_BYTES:]
    return read_to_tail(text) if is_local or not stored.independent else b""
