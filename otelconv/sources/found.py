"""A file on its way from being found to being a Part."""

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
    path: str  # as the user sees it
    location: str  # absolute, with an archive as one more folder; layouts are read from it
    stored: Blob
    modified_ns: int | None
    identity: Hashable  # equal for all the ways to one file
    named: bool = False  # on the command line, so it is read whatever it looks like
    matched: bool = False  # by a pattern on the command line
    link_target: str | None = None  # the location that a symbolic link leads to
    opened: ByteStream | None = None  # `stored`, where it is open already
    member: str = ""  # what followed `!/` on the command line: the one file or folder in this archive to read

    def skipped(self, reason: str, *, failed: bool = False) -> Skipped:
        return Skipped(self.path, reason, named=self.named or self.matched, failed=failed)


@dataclass(slots=True, eq=False)
class Log:
    """A file that is going to be read, unless it turns out to be a copy."""

    found: Found
    order: int  # an archive's members are cheapest to read in this order
    writer: ResourceHint
    folder: str
    rotation: Rotation
    plain: bool
    converted: bool = False
    dates: DateRange | None = None
    tail: bytes = b""  # kept only where the file cannot be opened again to read it

    def open(self) -> ByteStream:
        return text_of(self.found.stored, self.found.path)


def text_of(stored: Blob, name: str, opened: ByteStream | None = None) -> ByteStream:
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
