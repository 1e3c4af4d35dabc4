"""Reads tar and zip archives without unpacking them. This module has what the two readers share."""

from collections.abc import Callable
from typing import NamedTuple

from otelconv.sources.storage import Blob
from otelconv.sources.streams import ByteStream

ZIP_MAGIC = (b"PK\3\4", b"PK\5\6")
_TAR_MAGIC_OFFSET = 257
_MAX_OPEN = 4


def is_tar(head: bytes) -> bool:
    return head.startswith((b"ustar\x0000", b"ustar  \0"), _TAR_MAGIC_OFFSET)


def is_archive(head: bytes) -> bool:
    return head.startswith(ZIP_MAGIC) or is_tar(head)


class OpenArchives:
    """Keeps the few compressed archives open that were read last, as each holds a descriptor and its buffers."""

    def __init__(self) -> None:
        self._closers: list[Callable[[], None]] = []

    def add(self, close: Callable[[], None]) -> None:
        self._closers = [*(other for other in self._closers if other != close), close]
        if len(self._closers) > _MAX_OPEN:
            self._closers.pop(0)()

    def close(self) -> None:
        while self._closers:
            self._closers.pop()()


class ArchiveMember(NamedTuple):
    """A file in an archive."""

    name: str
    modified_ns: int
    identity: int  # The identity is unique within the archive, and shared by hard links.
    stored: Blob | None  # A symbolic link has no bytes.
    opened: ByteStream | None = None  # The stream is valid until the next member is requested.
