"""Holds and samples what is known about a file during discovery: it is a Found, and then a Log if it is to be read."""

import struct
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar, cast

from otelconv.core.catalogue import TAIL_BYTES, Catalogue, DateRange
from otelconv.packed import PackedList
from otelconv.sources.json_splitter import JsonSplitter
from otelconv.sources.model import ResourceHint, Skipped
from otelconv.sources.rotation import Rotation, rotation_of
from otelconv.sources.storage import Blob, ByteRange
from otelconv.sources.streams import ByteStream, Layer, ReadError
from otelconv.sources.text import as_text

NO_CATALOGUE = Catalogue()
COPY = "copy of another log"
FindDates = Callable[[bytes, bytes], DateRange | None]
_Item = TypeVar("_Item")
_DATES = struct.Struct("=qqI?")


@dataclass(slots=True)
class Found:
    """A file, archive member or pipe whose content has not been classified yet."""

    shown: str | int  # This is the path that the user sees, or to save memory, where it starts in `location`.
    location: str  # This path is absolute, and an archive counts as a folder in it.
    stored: Blob
    modified_ns: int | None
    identity: Hashable  # All paths to one file have the same identity.
    named: bool = False  # A file that is named as a PATH is read whatever it looks like.
    matched: bool = False  # A pattern on the command line matched it.
    link_target: str | None = None  # A symbolic link leads to this location.
    opened: ByteStream | None = None  # This is the stream of `stored`, if it is open already.
    member: str = ""  # Only this path in the archive is wanted; it followed `!/` on the command line.

    def __post_init__(self) -> None:
        if isinstance(self.shown, str) and self.location.endswith(self.shown):
            self.shown = len(self.location) - len(self.shown)

    @property
    def path(self) -> str:
        return self.shown if isinstance(self.shown, str) else self.location[self.shown :]

    def skipped(self, reason: str, *, failed: bool = False) -> Skipped:
        return Skipped(self.path, reason, named=self.named or self.matched, failed=failed)


@dataclass(slots=True, eq=False)
class Log:
    """A file that is going to be read, unless it turns out to be a copy."""

    found: Found
    order: int  # An archive's members are cheapest to read in this order.
    _writers: PackedList[ResourceHint]  # All logs share it, since a writer takes as much memory as the rest of a log.
    place: str  # This location tells which files are rotated files of one log.
    plain: bool
    converted: bool = False
    from_objects: bool = False  # The text is the records that were made from the file's API objects.
    catalogue: Catalogue = NO_CATALOGUE
    tail: bytes = b""  # The text's end is kept only if the file cannot be opened again.
    _dates: bytes = b""  # Packed, the dates take less than half of the memory.
    _writer_number: int = 0

    @property
    def writer(self) -> ResourceHint:
        return cast(ResourceHint, self._writers[self._writer_number])

    @writer.setter
    def writer(self, writer: ResourceHint) -> None:
        self._writer_number = len(self._writers)
        self._writers.append(writer)

    @property
    def folder(self) -> str:
        return self.place.rpartition("/")[0]

    @property
    def rotation(self) -> Rotation:
        return rotation_of(self.place.rpartition("/")[2])

    @property
    def dates(self) -> DateRange | None:
        return DateRange(*_DATES.unpack(self._dates)) if self._dates else None

    @dates.setter
    def dates(self, dates: DateRange | None) -> None:
        self._dates = _DATES.pack(*dates) if dates else b""

    def open(self) -> ByteStream:
        return text_of(self.found.stored, self.found.path)


def grouped(items: Sequence[_Item], key: Callable[[_Item], Hashable]) -> Iterator[list[_Item]]:
    """Yield the items that have equal keys, each group once its last item is reached. Only open groups take memory."""
    left = Counter(map(hash, map(key, items)))
    waiting: dict[int, dict[Hashable, list[_Item]]] = {}
    for item in items:
        digest = hash(item_key := key(item))
        waiting.setdefault(digest, {}).setdefault(item_key, []).append(item)
        left[digest] -= 1
        if not left[digest]:
            del left[digest]
            yield from waiting.pop(digest).values()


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
