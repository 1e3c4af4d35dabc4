"""Turns stored bytes into a log's text: decompressed, in UTF-8 and without a byte-order mark.

The format is recognised from the first bytes, since pipes have no names and file names can be wrong.
"""

import codecs
import os
from collections.abc import Callable

from otelconv.sources import compression
from otelconv.sources.compression import Decompressed
from otelconv.sources.storage import ByteRange, Descriptor, LocalFile
from otelconv.sources.streams import STEP_BYTES, ByteStream, Layer

_MAX_COMPRESSION_LAYERS = 3
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SIGNATURES = (*compression.MAGIC, codecs.BOM_UTF8, *_UTF16_MARKS)
_LONGEST_SIGNATURE = max(map(len, _SIGNATURES))
_PARTIAL_SIGNATURES = frozenset(signature[:end] for signature in _SIGNATURES for end in range(1, len(signature)))


class _FromUtf16(Layer):
    def __init__(self, source: ByteStream) -> None:
        super().__init__(source)
        self._decoder = codecs.getincrementaldecoder("utf-16")("replace")

    def _produce(self, wanted: int) -> bytes | None:
        data = self._source.read1(min(2 * wanted, STEP_BYTES))
        text = self._decoder.decode(data, final=not data)
        return text.encode() if data or text else None


class _WithoutMark(Layer):
    def __init__(self, source: ByteStream) -> None:
        super().__init__(source)
        source.read(len(codecs.BOM_UTF8))

    def _produce(self, wanted: int) -> bytes | None:
        return self._source.read1(wanted) or None


def _signature(stream: ByteStream) -> bytes:
    """Return the first bytes. A pipe is waited for only while they could still become a signature."""
    head = stream.at_hand(_LONGEST_SIGNATURE)
    while head in _PARTIAL_SIGNATURES and (longer := stream.peek(len(head) + 1)) != head:
        head = longer
    return head


def is_plain(head: bytes) -> bool:
    """Whether a file that starts with `head` holds its text as it is."""
    return not head.startswith(_SIGNATURES)


def as_text(stream: ByteStream, reopen: Callable[[], ByteStream] | None = None) -> ByteStream:
    """Return `stream` itself if it is plain. `reopen` lets more be recovered from damaged compressed data."""
    head = _signature(stream)
    if is_plain(head):
        return stream
    for _ in range(_MAX_COMPRESSION_LAYERS):
        codec = next((codec for magic, codec in compression.MAGIC.items() if head.startswith(magic)), None)
        if codec is None:
            break
        stream, reopen = Decompressed(stream, codec, reopen), None
        head = _signature(stream)
    if head.startswith(_UTF16_MARKS):
        return _FromUtf16(stream)
    return _WithoutMark(stream) if head.startswith(codecs.BOM_UTF8) else stream


def open_text(path: str, descriptor: int | None = None) -> ByteStream:
    """Open a local file, or read the one that is open as `descriptor`, which stays open and keeps its position."""
    backend = LocalFile(path) if descriptor is None else Descriptor(descriptor)
    byte_range = ByteRange(backend, 0, os.stat(path if descriptor is None else descriptor).st_size, open_ended=True)
    name = shown(path)
    return as_text(byte_range.open(name), lambda: byte_range.open(name))


def shown(path: str) -> str:
    """Return a path as valid Unicode. Bytes that are not UTF-8 become `\\xNN`, so different names stay different."""
    return path if path.isascii() else path.encode(errors="surrogateescape").decode(errors="backslashreplace")
