"""Archives, read in place. The readers are imported only once a file has turned out to be one."""

from typing import NamedTuple

from otelconv.sources.storage import Stored
from otelconv.sources.streams import Stream

ZIP_MAGIC = (b"PK\3\4", b"PK\5\6")


def is_tar(head: bytes) -> bool:
    return head[257:265] in (b"ustar\x0000", b"ustar  \0")


class Member(NamedTuple):
    """A file in an archive."""

    name: str
    modified_ns: int
    identity: int  # within its archive
    stored: Stored | None  # None for a symbolic link
    opened: Stream | None = None  # good until the next member is asked for
