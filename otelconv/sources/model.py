"""Defines the results of discovery, which the rest of the package converts and reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

from otelconv.core.catalogue import Catalogue
from otelconv.sources.listed import ListedFile


@dataclass(frozen=True, slots=True)
class Part:
    """One file, archive member or stream."""

    path: str  # `log.file.path` shows this path.
    size: int | None  # This is the size before decompression.
    modified_ns: int | None  # A pipe has no modification time.
    open: Callable[[], BinaryIO]  # It returns decompressed UTF-8 text without a byte-order mark.
    plain: bool = False  # The text is the stored bytes, so seeking is cheap.
    portable: bool = False  # `open` can be pickled, and works in any process that can reach the file.
    read_tail: Callable[[], bytes] = bytes  # It returns the end of the text, or nothing for a pipe.
    file: ListedFile | None = None  # This is set if the part is a whole local file.


@dataclass(frozen=True, slots=True)
class ResourceHint:
    """Who wrote a log, as far as its path tells."""

    stem: str  # This becomes `service.name` when neither the path nor the content gives one.
    resource: Mapping[str, str | int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Source:
    """One writer's log: a single part, or rotated parts, oldest first."""

    writer: ResourceHint
    parts: Sequence[Part]
    converted: bool = False  # The file holds OTLP that `otelconv convert` wrote.
    catalogue: Catalogue = field(default_factory=Catalogue)  # The logs of one PATH share a catalogue.


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file that is left out on purpose, or that could not be opened."""

    path: str
    reason: str  # This is a short noun phrase, such as "credential" or "copy of another log".
    named: bool = False  # The user named the file, so the summary must mention it.
    failed: bool = False  # The file should have been read, so the run fails.
