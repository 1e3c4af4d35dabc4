"""Defines the results of discovery, which the rest of the package converts and reports."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from otelconv.core.catalogue import Catalogue
from otelconv.packed import PackedList
from otelconv.sources.listed import ListedFile
from otelconv.sources.storage import Blob, ByteRange
from otelconv.sources.streams import Meter


class Part(NamedTuple):
    """One file, archive member or stream."""

    path: str  # `log.file.path` shows this path.
    size: int | None  # This is the size before decompression.
    modified_ns: int | None  # A pipe has no modification time.
    open: Callable[[], BinaryIO]  # It returns decompressed UTF-8 text without a byte-order mark.
    plain: bool = False  # The text is the stored bytes, so seeking is cheap.
    portable: bool = False  # `open` can be pickled, and works in any process that can reach the file.
    read_tail: Callable[[], bytes] = bytes  # It returns the end of the text, or nothing for a pipe.
    file: ListedFile | None = None  # This is set if the part is a whole local file.


class ResourceHint(NamedTuple):
    """Who wrote a log, as far as its path tells."""

    stem: str  # This becomes `service.name` when neither the path nor the content gives one.
    resource: Mapping[str, str | int] = {}


class Source(NamedTuple):
    """One writer's log: a single part, or rotated parts, oldest first."""

    writer: ResourceHint
    parts: Sequence[Part]
    converted: bool = False  # The file holds OTLP that `otelconv convert` wrote.
    catalogue: Catalogue = Catalogue()  # The logs of one PATH share a catalogue.


def source_list(sources: Iterable[Source]) -> Sequence[Source]:
    """Return a list that takes little memory."""
    return PackedList(sources, is_shared=_is_shared)


def _is_shared(value: object) -> bool:
    """Any blob but a plain local file may lead to an open archive, a pipe or a connection, which cannot be copied."""
    return isinstance(value, (Blob, Meter, Catalogue)) and not (
        isinstance(value, ByteRange) and isinstance(value.backend, ListedFile)
    )


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file that is left out on purpose, or that could not be opened."""

    path: str
    reason: str  # This is a short noun phrase, such as "credential" or "copy of another log".
    named: bool = False  # The user named the file, so the summary must mention it.
    failed: bool = False  # The file should have been read, so the run fails.
