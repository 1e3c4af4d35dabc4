"""List a tar archive in one pass, and come back for its members without unpacking it."""

import re
import tarfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, cast

from otelconv.sources.archives import ArchiveMember, OpenArchives, is_tar
from otelconv.sources.storage import Blob, ByteRange, Spool
from otelconv.sources.streams import CUT_SHORT, ByteStream, ReadError, Section

_BLOCK = tarfile.BLOCKSIZE
_MAX_HEADER_BYTES = 1 << 20  # tarfile reads long names and extended attributes whole.
_DAMAGED = "a tar header in it is damaged"
# This matches the header of a file or folder whose numbers are octal, and gives the fields that are used.
_PLAIN_HEADER = re.compile(
    rb"(?s)(?P<name>.{100}).{24}(?P<size>[0-7]{11})[\0 ](?P<time>[0-7]{11})[\0 ](?P<checksum>[0-7]{6}\0 )"
    rb"(?P<type>[05L]).{100}ustar.{83}(?P<prefix>.{155}).{12}"
)


class SequentialTar:
    """A compressed tar, which only runs forward. Reserved members that it passes on its way go to the spool.

    Members that are reserved first can therefore be opened in any order, one at a time, in a single pass.
    """

    def __init__(self, open_archive: Callable[[], ByteStream], spool: Spool, open_archives: OpenArchives) -> None:
        self._open_archive = open_archive
        self._spool = spool
        self._open_archives = open_archives
        self._archive: ByteStream | None = None
        self._reserved: list[tuple[int, int]] = []  # The next range to be reached is last.
        self._sorted = True
        self._kept: dict[int, ByteRange] = {}

    def reserve(self, start: int, size: int) -> None:
        self._reserved.append((start, size))
        self._sorted = False

    def open(self, name: str, start: int, size: int) -> ByteStream:
        if start in self._kept:
            return self._kept[start].open(name)
        self._open_archives.add(self.close)
        if self._archive is None or self._archive.tell() > start:
            self.close()
            self._archive = self._open_archive()
        if not self._sorted:
            self._reserved.sort(reverse=True)
            self._sorted = True
        while self._reserved and self._reserved[-1][0] <= start:
            passed, length = self._reserved.pop()
            if self._archive.tell() <= passed < start and passed not in self._kept:
                self._archive.seek(passed)
                self._kept[passed] = self._spool.keep(Section(name, self._archive, length))
        self._archive.seek(start)
        return Section(name, self._archive, size)

    def close(self) -> None:
        if self._archive:
            self._archive.close()
            self._archive = None


@dataclass(slots=True)
class TarMember(Blob):
    """A file in a compressed tar."""

    archive_reader: SequentialTar
    start: int
    size: int

    def open(self, name: str) -> ByteStream:
        return self.archive_reader.open(name, self.start, self.size)

    def reserve(self) -> None:
        self.archive_reader.reserve(self.start, self.size)


class _HeaderReader:
    """The file object that tarfile reads. tarfile ends quietly at a bad header, so the last block is kept to check."""

    def __init__(self, archive: ByteStream) -> None:
        self._archive = archive
        self.last = b""
        self.tell = archive.tell
        self.seek = archive.seek

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_HEADER_BYTES:
            raise tarfile.ReadError(_DAMAGED)
        self.last = self._archive.read(size)
        return self.last


def _plain_header(archive: ByteStream, long_name: bytes = b"") -> tarfile.TarInfo | None:
    """Read a common header five times as fast as tarfile. Leave any other kind, or a damaged one, unread."""
    start = 2 * _BLOCK if long_name else 0
    block = archive.peek(start + _BLOCK)[start:]
    if not (fields := _PLAIN_HEADER.match(block)):
        return None
    name, size, time, checksum, kind, prefix = fields.groups()
    if _sum_of(block) - sum(checksum) + len(checksum) * ord(" ") != int(checksum[:6], 8):
        return None
    if kind == tarfile.GNUTYPE_LONGNAME:
        is_short = not long_name and 0 < int(size, 8) <= _BLOCK
        return _plain_header(archive, archive.peek(2 * _BLOCK)[_BLOCK:]) if is_short else None
    name, prefix = name.partition(b"\0")[0], prefix.partition(b"\0")[0]
    name = long_name.partition(b"\0")[0] or (prefix + b"/" + name if prefix else name)
    header = tarfile.TarInfo(name.decode(errors="surrogateescape"))
    header.type, header.mtime = kind, int(time, 8)
    header.size = int(size, 8) if kind == tarfile.REGTYPE else 0
    header.offset_data = archive.seek(archive.tell() + start + _BLOCK)
    return header


def _sum_of(block: bytes) -> int:
    # The low half of an Adler-32 checksum is the sum of the bytes plus one, as long as that is below 65521.
    return (zlib.adler32(block[: _BLOCK // 2]) & 0xFFFF) + (zlib.adler32(block[_BLOCK // 2 :]) & 0xFFFF) - 2


def _headers(archive: ByteStream) -> Iterator[tarfile.TarInfo]:
    """Go on past damage and past an end mark, since archives can be joined. Raise ReadError last, if at all."""
    reader = _HeaderReader(archive)
    damaged = False
    shared: Mapping[str, str] = {}  # A global pax header holds for all that follows it.
    while True:
        try:
            while True:
                if header := None if shared else _plain_header(archive):
                    end = header.offset_data + header.size + -header.size % _BLOCK
                else:
                    tar = tarfile.TarFile(fileobj=cast(IO[bytes], reader), encoding="utf-8", pax_headers=shared)
                    header, end, shared = tar.next(), tar.offset, tar.pax_headers
                if header is None or header.size < 0:
                    break
                yield header
                archive.seek(end)
        except (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError):
            pass
        if len(reader.last) < _BLOCK and not archive.peek():
            raise ReadError(archive.name, archive.failure or CUT_SHORT)
        damaged |= any(reader.last)
        while (block := archive.peek(_BLOCK)) and not is_tar(block):
            damaged |= block.count(0) < len(block)
            archive.read(_BLOCK)
        if not block:
            break
    if archive.failure or damaged:
        raise ReadError(archive.name, archive.failure or _DAMAGED)


def members(archive: ByteStream, locate: Callable[[int, int], Blob]) -> Iterator[ArchiveMember]:
    """Yield a tar's members. `locate` turns a start and a size within `archive` into a blob that can be reopened."""
    places: dict[str, tuple[int, int]] = {}
    for header in _headers(archive):
        modified_ns = int(header.mtime * 1e9) if abs(header.mtime) < 9e9 else 0
        if header.isreg():
            # A sparse file is read without its holes, which hold no text.
            sparse = cast(list[tuple[int, int]] | None, header.sparse)
            start, size = header.offset_data, sum(length for _, length in sparse) if sparse is not None else header.size
            places[header.name] = start, size
            yield ArchiveMember(
                header.name, modified_ns, start, locate(start, size), Section(header.name, archive, size)
            )
        elif header.islnk() and header.linkname in places:
            start, size = places[header.linkname]
            yield ArchiveMember(header.name, modified_ns, start, locate(start, size))
        elif not header.isdir():
            yield ArchiveMember(header.name, modified_ns, header.offset, None)
