"""Gives a protobuf request the form in which it is sent or written: split, as JSON, framed and compressed."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from isal import isal_zlib

from otelconv.batch import Batch
from otelconv.core.limits import MAX_REQUEST_BYTES
from otelconv.core.wire.split import part_of
from otelconv.core.wire.to_json import to_json

Compression = Literal["gzip", "zstd"]

LENGTH_BYTES = 4  # As in the Collector's files, a big-endian length precedes each protobuf request.
SMALLEST_AIM = 4096
GZIP_WBITS = 31  # This asks zlib for the gzip container and its largest window.


@dataclass(frozen=True, slots=True)
class RequestEncoding:
    """The form and the size limits that one destination wants."""

    json: bool = False
    compression: Compression | None = None
    framed: bool = False  # In a file, JSON is followed by a newline and protobuf is preceded by its length.
    max_bytes: int = MAX_REQUEST_BYTES  # A request is smaller than this before compression.
    max_records: int = sys.maxsize

    @property
    def request_bytes(self) -> int:
        # JSON is 1.5 to 2.5 times the size of the protobuf that it is made from.
        return max(SMALLEST_AIM, self.max_bytes * (35 if self.json else 99) // 100)

    def encode(self, request: Batch) -> list[Batch]:
        return [replace(part, body=compress(part.body, self.compression)) for part in self._fitted(request)]

    def _fitted(self, request: Batch) -> Iterator[Batch]:
        """Yield the request whole or in parts. A single record goes out at any size, rather than be lost."""
        indivisible = request.count <= 1
        if indivisible or (len(request.body) < self.max_bytes and request.count <= self.max_records):
            body = self._serialize(request)
            if indivisible or len(body) < self.max_bytes:
                yield replace(request, body=body)
                return
        for half in halve(request):
            yield from self._fitted(half)

    def _serialize(self, request: Batch) -> bytes:
        if self.json:
            return to_json(request.body, request.signal == "traces", b"\n" if self.framed else b"")
        return len(request.body).to_bytes(LENGTH_BYTES) + request.body if self.framed else request.body

    def size(self, batch: Batch) -> int:
        """Return the size before compression of a batch for the network. A gzip member ends with it."""
        return int.from_bytes(batch.body[-4:], "little") if self.compression == "gzip" else len(batch.body)

    def decode(self, batch: Batch) -> Batch:
        """Turn a batch for the network back into plain protobuf."""
        body = batch.body
        if self.compression == "gzip":
            body = isal_zlib.decompress(body, wbits=GZIP_WBITS)
        if self.json:
            from otelconv.formats.from_json import from_json

            body = from_json(body, batch.signal).SerializeToString()
        return replace(batch, body=body)


def halve(request: Batch) -> list[Batch]:
    """Split a plain protobuf request of two or more records. The whole's time ranges also bound each part's."""
    cuts = pairwise([0, request.count // 2, request.count])
    return [replace(request, body=part_of(request.body, first, stop), count=stop - first) for first, stop in cuts]


def compress(data: bytes, compression: Compression | None) -> bytes:
    """Return one whole gzip member or zstd frame. Any number of them in a row is a valid file."""
    if compression == "gzip":
        return isal_zlib.compress(data, 1, wbits=GZIP_WBITS)
    if compression == "zstd":
        from otelconv.formats.zstd import zstd

        return zstd.compress(data, 1)
    return data
