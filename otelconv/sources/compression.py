"""Decompresses a stream, and recovers as much text as possible from one that is damaged or cut short."""

from collections.abc import Callable
from typing import Any

from isal import igzip_lib

from otelconv.sources.streams import CUT_SHORT, ByteStream, Layer, ReadError

SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
MAGIC = {
    b"\x1f\x8b\x08": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # pzstd starts its files with a skippable frame.
    b"\xfd7zXZ\x00": "xz",
    **{b"BZh%d" % level: "bzip2" for level in range(1, 10)},
}

_INPUT_BYTES = 1 << 17
_OUTPUT_BYTES = 1 << 18  # A piece of this size stays in the processor's cache.
_GZIP_TRAILER_BYTES = 8
_LZMA_MEMORY_BYTES = 256 << 20  # This is four times what `xz -9` needs.


def new_decompressor(codec: str) -> tuple[Any, type[Exception]]:
    """Return a decompressor for one frame, with the interface of bz2's, and what it raises on bad data."""
    # Python can be built without the last three codecs, so each is imported only when a file needs it.
    if codec in ("gzip", "deflate"):
        flag = igzip_lib.DECOMP_GZIP if codec == "gzip" else igzip_lib.DECOMP_DEFLATE
        return igzip_lib.IgzipDecompressor(flag), igzip_lib.IsalError  # type: ignore[return-value]
    if codec == "zstd":
        from otelconv.formats.zstd import zstd

        return zstd.ZstdDecompressor(), zstd.ZstdError
    if codec == "bzip2":
        import bz2

        return bz2.BZ2Decompressor(), OSError
    import lzma

    return lzma.LZMADecompressor(memlimit=_LZMA_MEMORY_BYTES), lzma.LZMAError


class Decompressed(Layer):
    """The content of one or more frames in a row.

    A decompressor that meets damage drops the output of that call. So, given `reopen`, the source is then read
    once more, with the input of the failed call fed byte by byte.
    """

    def __init__(self, source: ByteStream, codec: str, reopen: Callable[[], ByteStream] | None = None) -> None:
        super().__init__(source)
        self._codec = codec
        self._reopen = reopen
        self._decompressor, self._bad_data = new_decompressor(codec)
        self._more_output = False
        self._fed_from = 0
        self._bytewise = range(0)
        self._repeated = 0  # This much output was returned before the source was reopened.

    def _needs_input(self) -> bool:
        # ISA-L can ask for input while it still holds output.
        return bool(self._decompressor.eof or (self._decompressor.needs_input and not self._more_output))

    def _ready(self, timeout: float) -> bool:
        return not self._needs_input() or self._source.wait(timeout)

    def _read_input(self) -> bytes:
        self._fed_from = self._source.tell()
        if self._fed_from in self._bytewise:
            return self._source.read1(1)
        ahead = self._bytewise.start - self._fed_from
        data = self._source.read1(min(ahead, _INPUT_BYTES) if ahead > 0 else _INPUT_BYTES)
        if not self._reopen and len(data) > _GZIP_TRAILER_BYTES:
            # The last bytes may be gzip's checksum. They are fed separately, so that a wrong one loses no text.
            self._source.unread(data[-_GZIP_TRAILER_BYTES:])
            return data[:-_GZIP_TRAILER_BYTES]
        return data

    def _produce(self, wanted: int) -> bytes | None:
        data = b""
        if self._needs_input():
            data = self._read_input()
            if not data:
                if self._decompressor.eof:
                    return None
                raise ReadError(self.name, f"{CUT_SHORT} in the middle of its {self._codec} data")
            if self._decompressor.eof:
                data = data.lstrip(b"\0")  # Zeros may pad a frame.
                if not data:
                    return b""
                self._decompressor, _ = new_decompressor(self._codec)
        limit = min(max(wanted, 1 << 16), _OUTPUT_BYTES)
        try:
            output: bytes = self._decompressor.decompress(data, limit)
        except self._bad_data as error:
            if not self._reopen:
                raise ReadError(self.name, f"its {self._codec} data is damaged ({error})") from error
            self._start_over(self._reopen)
            return b""
        self._more_output = len(output) == limit
        if self._decompressor.eof:
            self._source.unread(self._decompressor.unused_data)
        repeated = min(self._repeated, len(output))
        self._repeated -= repeated
        return output[repeated:]

    def _start_over(self, reopen: Callable[[], ByteStream]) -> None:
        self._bytewise = range(self._fed_from, self._source.tell())
        self._source.close()
        self._source, self._reopen = reopen(), None
        self._decompressor, _ = new_decompressor(self._codec)
        self._more_output, self._repeated = False, self._produced
