"""The exporter of `otelconv convert -o FOLDER`. Any number of writers put parts there, and one adds the manifest.

A part's name and extent depend only on the run and the input, so writing it again replaces it with the same records.
The parts of an earlier run stay whole until the new manifest is in place, and are then removed.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self

from otelconv.batch import Batch, Signal, SynchronousExporter
from otelconv.errors import OtelconvError, UsageError
from otelconv.export.file import explained_error, file_encoding
from otelconv.export.folders import Folder, LocalFolder, RemoteFolder
from otelconv.formats.encodings import Compression, RequestEncoding
from otelconv.formats.flat import FlatEncoding
from otelconv.formats.manifest import MANIFEST_NAME, PART_NAME, OutputPart, encode_manifest, part_name
from otelconv.formats.names import Format, compression_of, format_of
from otelconv.sources.manifests import folder_identity
from otelconv.sources.patterns import is_url
from otelconv.sources.remote import without_secrets
from otelconv.terminal import printable, quantity

# Parts are cut by count and not by size, since a compressed size varies with the time at which records were read.
BATCHES_PER_PART = 48


@dataclass(frozen=True)
class PartsOutput:
    """Where and how one run writes its parts."""

    folder: Folder
    identity: str  # A job that has this as its `output_folder` does not read the parts of earlier runs.
    shown: str
    format: Format
    compression: Compression | None
    run: str = field(default_factory=lambda: os.urandom(6).hex())
    checkpoint_tasks: ClassVar[int] = 0

    @classmethod
    def at(cls, place: str, format: Format | None, inputs: Sequence[str]) -> "PartsOutput":
        """The folder's name chooses the format and the compression, as a file's name does."""
        place = place.removeprefix("file://")
        shown = printable(without_secrets(place))
        if place.startswith(("http://", "https://")):
            raise UsageError(f"{shown} is no folder or bucket; for an OTLP backend, use otelconv send --endpoint")
        identity = folder_identity(place)
        if any(path != "-" and folder_identity(path.removesuffix("*")) == identity for path in inputs):
            raise UsageError(f"{shown} is an input, and its parts would be replaced; choose another output folder")
        folder = RemoteFolder(place) if is_url(place) else LocalFolder(os.path.abspath(place))
        return cls(folder, identity, shown, format_of(Path(shown), format), compression_of(Path(shown)))

    def exporter(self, notify: Callable[[str], None] = lambda _: None, writer: int = 0) -> "PartsExporter":
        return PartsExporter(self, writer)

    def local_needs(self) -> dict[str, Callable[[], object]]:
        if not isinstance(self.folder, LocalFolder):
            return {}
        with self.explained():
            self.folder.create()
        return {f"the folder {self.shown}": self.folder.modified_ns}

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except OtelconvError:
            raise
        except Exception as error:  # Each store's client has its own exception types.
            raise OtelconvError(without_secrets(f"cannot write to {self.shown}: {explained_error(error)}")) from None


@dataclass(slots=True)
class WrittenParts:
    """The parts that are complete."""

    parts: list[OutputPart] = field(default_factory=list)

    def add(self, other: "WrittenParts") -> None:
        self.parts += other.parts


class PartsExporter(SynchronousExporter):
    """Holds one part of each signal in memory. Only the exporter that is used in a `with` block writes the manifest."""

    def __init__(self, output: PartsOutput, writer: int) -> None:
        self.stats = WrittenParts()
        self._output = output
        self._writer = writer
        self._encoding = file_encoding(output.format, output.compression)
        self._pending: dict[Signal, list[Batch]] = {"logs": [], "traces": []}
        self._numbers: dict[Signal, int] = {"logs": 0, "traces": 0}

    def __enter__(self) -> Self:
        with self._output.explained():
            self._output.folder.create()
            self._output.folder.names()  # A store that refuses this would otherwise fail the run at its very end.
        return self

    def __exit__(self, error_type: object = None, *_: object) -> None:
        output = self._output
        is_published = False
        try:
            if error_type is None:
                self._publish()
                is_published = True
        finally:
            kept = {part.name for part in self.stats.parts}
            # A Dask coordinator returns its stats to the command, whose traffic must not grow with the input.
            self.stats.parts.clear()
            # Readers go by the manifest, so a store that refuses deletions does not fail the run.
            with suppress(OtelconvError), output.explained():
                names = filter(_is_part, output.folder.names())
                output.folder.remove([n for n in names if (n not in kept if is_published else output.run in n)])

    def encoding(self, signal: Signal) -> RequestEncoding | FlatEncoding:
        return self._encoding

    def submit(self, batch: Batch) -> None:
        self._pending[batch.signal].append(batch)
        if len(self._pending[batch.signal]) == BATCHES_PER_PART:
            self._write(batch.signal)

    def flush(self) -> None:
        for signal, batches in self._pending.items():
            if batches:
                self._write(signal)

    def close(self) -> None:
        return

    def _write(self, signal: Signal) -> None:
        output, batches = self._output, self._pending[signal]
        name = part_name(signal, self._writer, self._numbers[signal], output.run, output.format, output.compression)
        with output.explained():
            output.folder.put(name, b"".join(batch.body for batch in batches))
        self.stats.parts.append(OutputPart(name, signal, sum(batch.count for batch in batches)))
        self._numbers[signal] += 1
        batches.clear()

    def _publish(self) -> None:
        self.flush()
        output = self._output
        with output.explained():
            if missing := {part.name for part in self.stats.parts}.difference(output.folder.names()):
                raise OtelconvError(
                    f"{output.shown} lacks {quantity(len(missing), 'part')} that this run has written; "
                    "write there with one run at a time, and with --dask mount it on every worker"
                )
            output.folder.put(MANIFEST_NAME, encode_manifest(self.stats.parts, output.format, output.compression))


def _is_part(name: str) -> bool:
    """Recognise a part, also under the temporary name that a killed writer has left."""
    return PART_NAME.fullmatch(name[1:].rpartition(".")[0] if name.startswith(".") else name) is not None
