"""What the search for logs hands to the conversion."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

from otelconv.core.catalogue import Catalogue
from otelconv.sources.listed import ListedFile


@dataclass(frozen=True, slots=True)
class Part:
    """One file, archive member or stream."""

    path: str  # as `log.file.path` shows it
    size: int | None  # as stored, so before decompression
    modified_ns: int | None  # None for a pipe
    open: Callable[[], BinaryIO]  # gives the log's text: decompressed, in UTF-8, without a byte-order mark
    plain: bool = False  # the text is the stored bytes, and seeking in it is cheap
    portable: bool = False  # `open` pickles, and works in any process that can reach the file
    read_tail: Callable[[], bytes] = bytes  # gives the end of the text, if it can be had
    file: ListedFile | None = None  # if the part is the whole of a local file


@dataclass(frozen=True, slots=True)
class ResourceHint:
    """Who wrote a log, as far as its path tells."""

    stem: str  # `service.name` when neither the path nor the content gives one
    resource: Mapping[str, str | int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Source:
    """One writer's log: a single part, or rotated parts, oldest first."""

    writer: ResourceHint
    parts: Sequence[Part]
    converted: bool = False  # holds OTLP that `otelconv convert` wrote, not log text
    catalogue: Catalogue = field(default_factory=Catalogue)  # of the folder or archive that it was found in


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file that is left out on purpose, or that could not be opened."""

    path: str
    reason: str  # a short noun phrase, such as "credential" or "copy of another log"
    named: bool = False  # the user named it, so the summary must too
    failed: bool = False  # it should have been read, so the run fails
