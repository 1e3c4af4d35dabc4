"""List a zip archive and read its members in place.

zipfile reads the directory only. Its own reader drops the last piece of a member whose checksum is wrong, does not
bound bzip2's output, and cannot be handed to another process.
"""

import calendar
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from isal.isal_zlib import crc32

from otelconv.sources.archives import ArchiveMember
from otelconv.sources.compression import Decompressed
from otelconv.sources.storage import Blob, ByteRange
from otelconv.sources.streams import CUT_SHORT, STEP_BYTES, ByteStream, Layer, ReadError

_LOCAL_HEADER = struct.Struct("<4s2x4H3L2H")
_LOCAL_MAGIC = b"PK\3\4"
_ENCRYPTED, _SIZES_FOLLOW, _UTF8_NAME = 1, 1 << 3, 1 << 11
_STORED, _DEFLATED, _LZMA = 0, 8, 14
_CODECS = {_DEFLATED: "deflate", 12: "bzip2", _LZMA: "lzma", 93: "zstd", 95: "xz"}
_ZIP64_SIZE = 0xFFFFFFFF


class _Checked(Layer):
    def __init__(self, source: ByteStream, checksum: int) -> None:
        super().__init__(source)
        self._expected = checksum
        self._checksum = 0

    def _produce(self, wanted: int) -> bytes | None:
        if data := self._source.read1(wanted):
            self._checksum = crc32(data, self._checksum)
            return data
        if self._checksum != self._expected:
            raise ReadError(self.name, "its checksum is wrong, so the archive is damaged")
        return None


@dataclass(slots=True)
class ZipMember(Blob):
    """A file in a zip archive."""

    archive: ByteRange
    header_start: int
    packed_size: int
    size: int
    checksum: int | None
    independent = True

    @property
    def portable(self) -> bool:
        return self.archive.portable

    def open(self, name: str) -> ByteStream:
        with self.archive.within(self.header_start, _LOCAL_HEADER.size).open(name) as stream:
            header = stream.read()
        if len(header) < _LOCAL_HEADER.size or not header.startswith(_LOCAL_MAGIC):
            raise ReadError(name, "its zip header is damaged")
        _, flags, method, *_, name_size, extra_size = _LOCAL_HEADER.unpack(header)
        if flags & _ENCRYPTED:
            raise ReadError(name, "it is encrypted; unpack the archive first")
        if method != _STORED and method not in _CODECS:
            raise ReadError(name, f"zip compression method {method} is not supported; unpack the archive first")
        packed = self.archive.within(self.header_start + len(header) + name_size + extra_size, self.packed_size)

        def open_packed() -> ByteStream:
            stream = packed.open(name)
            if method == _LZMA:
                # Turn zip's preamble into the header of an .lzma file of unknown size.
                stream.unread(stream.read(9)[4:] + b"\xff" * 8)
            return stream

        content = open_packed() if method == _STORED else Decompressed(open_packed(), _CODECS[method], open_packed)
        return content if self.checksum is None else _Checked(content, self.checksum)


def _name(stored: bytes) -> str:
    # Most zip programs write UTF-8 without saying so, and PowerShell writes backslashes.
    return stored.decode(errors="surrogateescape").replace("\\", "/")


def _modified_ns(year: int, month: int, day: int, hour: int, minute: int, second: int) -> int:
    return calendar.timegm((year, min(max(month, 1), 12), day, hour, minute, second)) * 10**9


def members(archive: ByteRange, name: str) -> Iterator[ArchiveMember]:
    try:
        with archive.open(name) as stream, zipfile.ZipFile(stream) as directory:
            entries = sorted(directory.infolist(), key=lambda entry: entry.header_offset)
        # In a cut archive, zipfile can find the directory of a zip that is stored inside.
        is_whole = not entries or entries[0].header_offset <= len(_LOCAL_MAGIC)
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError, struct.error):
        is_whole = False
    if not is_whole:
        yield from _salvage(archive, name)
        raise ReadError(name, f"{CUT_SHORT}, or its zip directory is damaged")
    for entry in entries:
        member = _name(entry.filename.encode("utf-8" if entry.flag_bits & _UTF8_NAME else "cp437"))
        if not member.endswith("/"):
            stored = ZipMember(archive, entry.header_offset, entry.compress_size, entry.file_size, entry.CRC)
            is_link = stat.S_ISLNK(entry.external_attr >> 16)
            yield ArchiveMember(
                member, _modified_ns(*entry.date_time), entry.header_offset, None if is_link else stored
            )


def _salvage(archive: ByteRange, name: str) -> Iterator[ArchiveMember]:
    """List the members from the header in front of each, when the directory at the archive's end is missing."""
    with archive.open(name) as stream:
        while (header := stream.peek(_LOCAL_HEADER.size)).startswith(_LOCAL_MAGIC):
            if len(header) < _LOCAL_HEADER.size:
                return
            start = stream.tell()
            _, flags, method, time, date, crc, packed_size, size, name_size, extra_size = _LOCAL_HEADER.unpack(header)
            header = stream.read(len(header) + name_size + extra_size)
            member = _name(header[_LOCAL_HEADER.size :][:name_size])
            if flags & _SIZES_FOLLOW or packed_size == _ZIP64_SIZE:
                if method != _DEFLATED and not member.endswith("/"):
                    return
                crc = None
                packed_size, size = _measure(stream) if method == _DEFLATED else (0, 0)
            stream.seek(start + len(header) + packed_size)
            if not member.endswith("/"):
                # These are the bit fields of an MS-DOS date and time.
                day = (date >> 9) + 1980, date >> 5 & 15, date & 31
                modified_ns = _modified_ns(*day, time >> 11, time >> 5 & 63, (time & 31) * 2)
                yield ArchiveMember(member, modified_ns, start, ZipMember(archive, start, packed_size, size, crc))
            # This skips the optional data descriptor.
            stream.seek(stream.tell() + max(stream.peek(32).find(_LOCAL_MAGIC), 0))


def _measure(stream: ByteStream) -> tuple[int, int]:
    """Return the compressed and the full size of the deflated data that comes next."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    start, size = stream.tell(), 0
    try:
        while not inflater.eof and (data := inflater.unconsumed_tail or (stream.peek() and stream.read1(1 << 16))):
            size += len(inflater.decompress(data, STEP_BYTES))
    except zlib.error:
        pass  # The damage is reported when the member is read.
    return stream.tell() - start - len(inflater.unused_data), size
