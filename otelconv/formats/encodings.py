"""The final forms of a request. Protobuf is imported only to decode one, which is rare."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from otelconv.batch import Batch
from otelconv.core.limits import MAX_REQUEST_BYTES
from otelconv.core.wire.split import part_of
from otelconv.core.wire.to_json import to_json

Compression = Literal["gzip", "zstd"]

LENGTH_BYTES = 4  # before each protobuf request in a file, big-endian, as the Collector's file exporter writes it
SMALLEST_AIM = 4096
GZIP_WBITS = 31


@dataclass(frozen=True, slots=True)
class RequestEncoding:
    json: bool = False
    compression: Compression | None = None
    framed: bool = False  # for a file: JSON gets a newline, protobuf its length
    max_bytes: int = MAX_REQUEST_BYTES  # exclusive, before compression
    max_records: int = sys.maxsize

    @property
    def request_bytes(self) -> int:
        # JSON is 1.5 to 2.5 times the size of the protobuf that it is made from.
        return max(SMALLEST_AIM, self.max_bytes * (35 if self.json else 99) // 100)

    def encode(self, request: Batch) -> list[Batch]:
        return [replace(part, body=compress(part.content, self.compression)) for part in self._fitted(request)]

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
            return to_json(request.content, request.signal == "traces", b"\n" if self.framed else b"")
        return len(request.content).to_bytes(LENGTH_BYTES) + request.content if self.framed else request.content

    def size(self, batch: Batch) -> int:
        """Return the size before compression of a batch for the network. A gzip member ends with it."""
        return int.from_bytes(batch.body[-4:], "little") if self.compression == "gzip" else len(batch.body)

    def decode(self, batch: Batch) -> Batch:
        """Turn a batch for the network back into plain protobuf."""
        body = batch.content
        if self.compression == "gzip":
            from isal import isal_zlib

            body = isal_zlib.decompress(body, wbits=GZIP_WBITS)
        if self.json:
            from otelconv.formats.from_json import from_json

            body = from_json(body, batch.signal).SerializeToString()
        return replace(batch, body=body)


def halve(request: Batch) -> list[Batch]:
    """Split a plain protobuf request of two or more records. The whole's time ranges also bound each part's."""
    cuts = pairwise([0, request.count // 2, request.count])
    return [replace(request, body=part_of(request.content, first, stop), count=stop - first) for first, stop in cuts]


def compress(data: bytes, compression: Compression | None) -> bytes:
    """Return one whole gzip member or zstd frame. Any number of them in a row is a valid file."""
    if compression == "gzip":
        from isal import isal_zlib

        return isal_zlib.compress(data, 1, wbits=GZIP_WBITS)
    if compression == "zstd":
        from otelconv.formats.zstd import zstd

        return zstd.compress(data, 1)
    return data
