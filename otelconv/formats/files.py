"""Recognises and reads back the files of `otelconv convert` and of the Collector's file exporter."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from otelconv.batch import Batch
from otelconv.errors import OtelconvError
from otelconv.formats.encodings import LENGTH_BYTES

MAX_STORED_BYTES = 64 * 1024 * 1024  # OTLP recommends no larger request.
TOO_LARGE = f"is larger than {MAX_STORED_BYTES >> 20} MiB"

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
JSON_START = re.compile(rb'\s*\{ ?"resource(?:Logs|Spans)" ?: ?\[')
# A request starts with a resource group's tag and length, then the tag of its resource or first scope.
PROTOBUF_START = re.compile(rb"\x0a[\x80-\xff]{0,3}[\x00-\x7f][\x0a\x12]")


def is_converted(head: bytes) -> bool:
    """Tell from a file's first bytes, after decompression, whether it holds OTLP requests."""
    if JSON_START.match(head):
        return True
    length, first = int.from_bytes(head[:LENGTH_BYTES]), head[LENGTH_BYTES:]
    return 0 < length <= MAX_STORED_BYTES and bool(first.startswith(ZSTD_MAGIC) or PROTOBUF_START.match(first))


def read_requests(stream: BinaryIO) -> Iterator[Batch]:
    """Yield every readable request as plain protobuf; then raise OtelconvError if any was cut or damaged."""
    from otelconv.formats.stored import parse_stored

    first = stream.read(1)
    if not first:
        return
    # The top byte of a frame's length is lower than any byte that JSON can start with.
    framed = first[0] <= MAX_STORED_BYTES >> 24
    unit, payloads = ("request", _frames(first, stream)) if framed else ("line", _lines(first, stream))
    damaged: list[str] = []
    more = number = 0
    try:
        for number, payload in enumerate(payloads, 1):
            try:
                batch = parse_stored(_decompress(payload)) if payload and not payload.isspace() else None
            except ValueError as error:
                if damaged:
                    more += 1
                else:
                    damaged.append(f"{unit} {number} is cut or is not OTLP logs or traces ({error})")
                continue
            if batch and batch.count:
                yield batch
    except ValueError as error:
        damaged.append(f"{unit} {number + 1} {error}, and reading stopped there")
    if damaged:
        others = [f"{more} more are damaged"] if more else []
        raise OtelconvError("; ".join([damaged[0], *others, *damaged[1:]]))


def _lines(first: bytes, stream: BinaryIO) -> Iterator[bytes]:
    line = first if first == b"\n" else first + stream.readline(MAX_STORED_BYTES)
    while line:
        if len(line) > MAX_STORED_BYTES:
            raise ValueError(TOO_LARGE)
        yield line
        line = stream.readline(MAX_STORED_BYTES + 1)


def _frames(first: bytes, stream: BinaryIO) -> Iterator[bytes]:
    while first:
        length = int.from_bytes(first + _read_exactly(stream, LENGTH_BYTES - 1))
        if length > MAX_STORED_BYTES:
            raise ValueError(f"is damaged or {TOO_LARGE}")
        yield _read_exactly(stream, length)
        first = stream.read(1)


def _read_exactly(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    while len(data) < size:
        if not (rest := stream.read(size - len(data))):
            raise ValueError("is cut short")
        data += rest
    return data


def _decompress(payload: bytes) -> bytes:
    """Undo the zstd compression that the Collector applies to each request inside its frame."""
    if not payload.startswith(ZSTD_MAGIC):
        return payload
    from otelconv.formats.zstd import zstd

    try:
        plain = zstd.ZstdFile(io.BytesIO(payload)).read(MAX_STORED_BYTES + 1)
    except (zstd.ZstdError, EOFError) as error:
        raise ValueError(str(error)) from None
    if len(plain) > MAX_STORED_BYTES:
        raise ValueError(f"it {TOO_LARGE}")
    return plain
