"""Undoes the compressions that a Collector's OTLP receiver takes, without ever holding more than the size limit."""

import mmap
from collections.abc import Callable
from types import MappingProxyType
from typing import Any

import cramjam

from otelconv.relay.admission import Rejection, TooLarge, WrongType

IDENTITY = "identity"
_SNAPPY_STREAM_START = b"\xff\x06\x00\x00sNaPpY"
# cramjam has one class of error, so only these texts tell a full output buffer from damaged input.
_BUFFER_IS_FULL = ("failed to write whole buffer", "is smaller than required")


def _snappy(body: bytes, output: Any) -> int:
    """Over HTTP, `snappy` names one raw block. gRPC and older Collectors use that name for the framed format."""
    snappy = cramjam.snappy
    return (snappy.decompress_into if body.startswith(_SNAPPY_STREAM_START) else snappy.decompress_raw_into)(
        body, output
    )


_DECOMPRESSORS: dict[str, Callable[[bytes, Any], int]] = {
    "gzip": cramjam.gzip.decompress_into,
    "zstd": cramjam.zstd.decompress_into,
    "snappy": _snappy,
    "x-snappy-framed": cramjam.snappy.decompress_into,
    "deflate": cramjam.zlib.decompress_into,  # In HTTP and in gRPC, this name means zlib's format, with its header.
    "zlib": cramjam.zlib.decompress_into,
    "lz4": cramjam.lz4.decompress_into,
}
COMPRESSIONS = (IDENTITY, *_DECOMPRESSORS)


class UnknownCompression(WrongType):
    """The request names a compression that the relay lacks."""

    http_headers = MappingProxyType({"Accept-Encoding": ", ".join(COMPRESSIONS)})


class Damaged(Rejection):
    """The body is not in the compression that its header names."""


def check_compression(name: str) -> None:
    if name not in COMPRESSIONS:
        raise UnknownCompression(f"the compression must be one of {', '.join(COMPRESSIONS)}, not {name[:100]!r}")


def decompress(body: bytes, compression: str, limit: int) -> bytes:
    """Raise Rejection if the body is damaged, or if it holds more than `limit` bytes."""
    if compression == IDENTITY or not body:
        return body
    with mmap.mmap(-1, limit, mmap.MAP_PRIVATE) as output:  # Only the pages that are written take memory.
        try:
            return output[: _DECOMPRESSORS[compression](body, output)]
        except cramjam.DecompressionError as error:
            if any(text in str(error) for text in _BUFFER_IS_FULL):
                raise TooLarge(limit) from None
            raise Damaged(f"the body is not valid {compression}: {error}") from None
