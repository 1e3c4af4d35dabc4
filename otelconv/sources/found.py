"""Holds what is known about a file during discovery: it is first a Found, and then a Log if it is to be read."""

from collections.abc import Hashable
from dataclasses import dataclass

from otelconv.core.catalogue import DateRange
from otelconv.sources.listed import ListedFile
from otelconv.sources.model import ResourceHint, Skipped
from otelconv.sources.rotation import Rotation
from otelconv.sources.storage import Blob
from otelconv.sources.streams import ByteStream, Layer
from otelconv.sources.text import as_text

COPY = "copy of another log"


@dataclass(slots=True)
class Found:
    """A file, archive member or pipe whose content has not been classified yet."""

    path: str  # This is the path that the user sees.
    location: str  # This path is absolute, and an archive counts as a folder in it.
    stored: Blob
    modified_ns: int | None
    identity: Hashable  # All paths to one file have the same identity.
    named: bool = False  # A file that is named as a PATH is read whatever it looks like.
    matched: bool = False  # A pattern on the command line matched it.
    link_target: str | None = None  # A symbolic link leads to this location.
    opened: ByteStream | None = None  # This is the stream of `stored`, if it is open already.
    member: str = ""  # Only this path in the archive is wanted; it followed `!/` on the command line.

    def skipped(self, reason: str, *, failed: bool = False) -> Skipped:
        return Skipped(self.path, reason, named=self.named or self.matched, failed=failed)


@dataclass(slots=True, eq=False)
class Log:
    """A file that is going to be read, unless it turns out to be a copy."""

    found: Found
    order: int  # An archive's members are cheapest to read in this order.
    writer: ResourceHint
    folder: str
    rotation: Rotation
    plain: bool
    converted: bool = False
    dates: DateRange | None = None
    tail: bytes = b""  # The text's end is kept only if the file cannot be opened again.

    def open(self) -> ByteStream:
        return text_of(self.found.stored, self.found.path)


def text_of(stored: Blob, name: str, opened: ByteStream | None = None) -> ByteStream:
    """Open a blob as decompressed UTF-8 text. `opened` is its stream, if it is open already."""
    return as_text(opened or stored.open(name), (lambda: stored.open(name)) if stored.independent else None)


@dataclass(slots=True)
class WithLineFeeds(Blob):
    """A log whose lines end in CR alone. Each becomes LF, so offsets stay as they are."""

    original: Blob
    size: int | None

    @property
    def portable(self) -> bool:
        return self.original.portable

    @property
    def file(self) -> ListedFile | None:
        return self.original.file

    def open(self, name: str) -> ByteStream:
        return _LineFeeds(text_of(self.original, name))

    def reserve(self) -> None:
        self.original.reserve()


class _LineFeeds(Layer):
    def _produce(self, wanted: int) -> bytes | None:
        return self._source.read1(wanted).replace(b"\r", b"\n") or None
