"""Holds and samples what is known about a file during discovery: it is a Found, and then a Log if it is to be read."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from otelconv.core.catalogue import TAIL_BYTES, DateRange
from otelconv.sources.json_splitter import JsonSplitter
from otelconv.sources.model import ResourceHint, Skipped
from otelconv.sources.rotation import Rotation
from otelconv.sources.storage import Blob, ByteRange
from otelconv.sources.streams import ByteStream, Layer, ReadError
from otelconv.sources.text import as_text

COPY = "copy of another log"
FindDates = Callable[[bytes, bytes], DateRange | None]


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
    from_objects: bool = False  # The text is the records that were made from the file's API objects.
    dates: DateRange | None = None
    tail: bytes = b""  # The text's end is kept only if the file cannot be opened again.

    def open(self) -> ByteStream:
        return text_of(self.found.stored, self.found.path)


def text_of(stored: Blob, name: str, opened: ByteStream | None = None) -> ByteStream:
    """Open a blob as decompressed UTF-8 text. `opened` is its stream, if it is open already."""
    return as_text(opened or stored.open(name), (lambda: stored.open(name)) if stored.independent else None)


@dataclass(slots=True)
class _DerivedBlob(Blob):
    """Text that is made from another blob's each time that it is opened."""

    original: Blob
    size: int | None

    @property
    def portable(self) -> bool:
        return self.original.portable

    def reserve(self) -> None:
        self.original.reserve()


class WithLineFeeds(_DerivedBlob):
    """A log whose lines end in CR alone. Each becomes LF, so offsets stay as they are."""

    def open(self, name: str) -> ByteStream:
        return _LineFeeds(text_of(self.original, name))


class SplitJson(_DerivedBlob):
    """An export whose JSON is read as one document a line."""

    def open(self, name: str) -> ByteStream:
        return JsonSplitter(text_of(self.original, name))


class _LineFeeds(Layer):
    def _produce(self, wanted: int) -> bytes | None:
        return self._source.read1(wanted).replace(b"\r", b"\n") or None


def read_to_tail(text: ByteStream) -> bytes:
    """Return the text's end, whose dates help to find the year. A failure is reported when the log is converted."""
    if text.seekable():
        text.seek(-TAIL_BYTES, 2)
    tail = b""
    while text.peek():
        tail = (tail + text.read1()[-TAIL_BYTES:])[-TAIL_BYTES:]
    return tail


def open_tail(stored: Blob, name: str) -> bytes:
    try:
        with text_of(stored, name) as text:
            return read_to_tail(text)
    except ReadError:
        return b""


def sample_while_listing(stored: Blob, text: ByteStream, head: bytes) -> bytes:
    """Return the tail if it is cheap to read now or cannot be read later, and otherwise nothing."""
    is_local = text.seekable() and isinstance(stored, ByteRange) and not stored.backend.read_ahead
    if text.tell() == 0 and len(text.peek(len(head) + 1)) == len(head):
        return head[-TAIL_BYTES:]
    return read_to_tail(text) if is_local or not stored.independent else b""
