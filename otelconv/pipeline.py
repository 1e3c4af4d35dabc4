"""Joins the core to an outlet: it keeps the clock, encodes finished requests, and owns the open reconciles."""

import time
from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any, Protocol

from otelconv.batch import Batch, Encoding, Exporter, Signal
from otelconv.core.catalogue import Catalogue
from otelconv.core.context import ParserContext
from otelconv.core.converter import Converter
from otelconv.core.counts import Counts
from otelconv.core.probe import SAMPLE_BYTES, ProbeResult, SourceProbe
from otelconv.core.redaction.checkpoints import REREAD_FROM, restore_text
from otelconv.core.traces.reconciles import Reconciles
from otelconv.core.wire.requests import EncodedRequest
from otelconv.options import ParseOptions
from otelconv.sources.model import Part, ResourceHint, Source

__all__ = ["Converter", "Pipeline", "context_for", "encode_requests"]

# Between two looks at the finished requests. Lines of one letter give some fifty times their size.
FEED_BYTES = 1 << 18
# In a live stream, a reconcile that has had no record for this long is over.
RECONCILE_IDLE_SECONDS = 30.0


class Encodings(Protocol):
    def encoding(self, signal: Signal) -> Encoding | None: ...


def context_for(parse_options: ParseOptions, encodings: Encodings) -> ParserContext:
    # Having freed a block this large, glibc reuses the memory of requests instead of faulting it in for each one.
    bytes(12 << 20)
    logs, traces = encodings.encoding("logs"), encodings.encoding("traces")
    request_bytes = min((encoding.request_bytes for encoding in (logs, traces) if encoding), default=1 << 16)
    return ParserContext(
        parse_options.settings(request_bytes=request_bytes, logs=logs is not None, traces=traces is not None)
    )


def encode_requests(requests: Iterable[EncodedRequest], encodings: Encodings) -> list[Batch]:
    batches = []
    for request in requests:
        signal: Signal = "traces" if request.traces else "logs"
        if encoding := encodings.encoding(signal):
            batches += encoding.encode(
                Batch(signal, request.body, request.count, {} if request.traces else request.streams)
            )
    return batches


class Pipeline:
    """Serves one thread. A checkpoint is: `ship`, take the snapshots, and save them at the outlet's next mark."""

    def __init__(
        self, parse_options: ParseOptions, exporter: Exporter, reconciles: dict[str, Any] | None = None
    ) -> None:
        self.counts = Counts()
        self.context = context_for(parse_options, exporter)
        self._parse_options = parse_options
        self._exporter = exporter
        self._output = self.context.output
        self._probe = SourceProbe(self.context)
        self._reconciles = Reconciles(self._output.spans)
        if reconciles:
            self._reconciles.restore(reconciles, time.monotonic_ns())

    def survey(self, source: Source, part: Part, head: bytes) -> ProbeResult:
        """`head` is up to the first MiB of the part in which the source starts."""
        read_tail = part.read_tail if len(head) == SAMPLE_BYTES else bytes
        return self._survey(source.writer, part.path, head, read_tail, part.modified_ns, source.catalogue)

    def start(
        self, writer: ResourceHint, path: str, head: bytes, tail: bytes = b"", modified_ns: int | None = None
    ) -> Converter:
        """The samples are only looked at; `head` must be fed too. A live stream has no `modified_ns`."""
        return self.resume(self._survey(writer, path, head, lambda: tail, modified_ns, Catalogue()).state)

    def resume(self, snapshot: dict[str, Any]) -> Converter:
        self._output.now = time.time_ns()
        return Converter(self.context, snapshot, self.counts)

    def reread(self, checkpoint: dict[str, Any], text: bytes) -> dict[str, Any]:
        """Put back the unfinished lines that a checkpoint has masked. `text` is the file's, from REREAD_FROM on."""
        context = ParserContext(self._parse_options.settings(logs=False, traces=False))
        start: dict[str, Any] = {
            "offset": checkpoint[REREAD_FROM],
            "carry": "",
            "cut": None,
            "streams": [],
            "lines": [],
        }
        converter = Converter(context, checkpoint | start, Counts())
        converter.feed(text)
        restore_text(restored := deepcopy(checkpoint), converter.snapshot())
        return restored

    def feed(self, converter: Converter, data: bytes) -> None:
        """Submits requests as they fill, so it blocks while the outlet is full."""
        view = memoryview(data)
        for at in range(0, len(view), FEED_BYTES):
            self._output.now = time.time_ns()
            converter.feed(view[at : at + FEED_BYTES])
            self.merge(self._output.fragments.take())

    def merge(self, fragments: bytes) -> None:
        """Take runs of reconciles, in input order."""
        written = self._reconciles.written
        self._reconciles.merge(fragments, time.monotonic_ns())
        self.counts.spans += self._reconciles.written - written
        self._submit()

    def ship(self, close_idle_reconciles: float | None = None) -> None:
        """Submit all that is converted, and the reconciles that have been idle for that many seconds."""
        self.merge(self._output.fragments.take())
        if close_idle_reconciles is not None:
            written = self._reconciles.written
            self._reconciles.close(time.monotonic_ns() - int(close_idle_reconciles * 1e9))
            self.counts.spans += self._reconciles.written - written
        self._output.cut()
        self._submit()

    def snapshot(self) -> dict[str, Any]:
        """The open reconciles."""
        return self._reconciles.snapshot()

    def _survey(
        self,
        writer: ResourceHint,
        path: str,
        head: bytes,
        read_tail: Callable[[], bytes],
        modified_ns: int | None,
        catalogue: Catalogue,
    ) -> ProbeResult:
        latest = time.time_ns() if modified_ns is None else min(max(modified_ns, 0), 1 << 62)
        identity, is_live = dict(writer.resource), modified_ns is None
        return self._probe.survey(path, identity, writer.stem, head, read_tail, latest, is_live, catalogue)

    def _submit(self) -> None:
        for batch in encode_requests(self._output.take(), self._exporter):
            self._exporter.submit(batch)
