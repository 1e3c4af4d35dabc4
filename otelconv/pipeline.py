"""Joins the core's driver to an exporter: it reads the clock, and encodes and submits the finished requests."""

import time
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from typing import Any, Protocol

from otelconv.batch import Batch, Encoding, Exporter, Signal
from otelconv.core.catalogue import Catalogue
from otelconv.core.converter import Converter
from otelconv.core.driver import Driver
from otelconv.core.limits import MAX_OLDER_RECONCILES
from otelconv.core.probe import SAMPLE_BYTES, ProbeResult
from otelconv.core.redaction.checkpoints import REREAD_FROM, restore_text
from otelconv.core.wire.requests import EncodedRequest
from otelconv.correlation.correlator import Correlator
from otelconv.correlation.store import TEMPORARY, FactStore
from otelconv.options import ParseOptions
from otelconv.sources.model import Part, ResourceHint, Source

__all__ = ["Converter", "Pipeline", "driver_for", "encode_requests", "feed"]

# Finished requests are taken after this much input, because lines of one letter give some fifty times their size.
_FEED_BYTES = 1 << 18
# In a live stream, a reconcile that has had no record for this long is over.
RECONCILE_IDLE_SECONDS = 30.0


class Encodings(Protocol):
    """Says in which form each signal is wanted, as an exporter does."""

    def encoding(self, signal: Signal) -> Encoding | None: ...


def driver_for(parse_options: ParseOptions, encodings: Encodings) -> Driver:
    # Having freed a block this large, glibc reuses the memory of requests instead of faulting it in for each one.
    # Without this, a run takes 3 to 5% more CPU.
    bytes(12 << 20)
    logs, traces = encodings.encoding("logs"), encodings.encoding("traces")
    request_bytes = min((encoding.request_bytes for encoding in (logs, traces) if encoding), default=1 << 16)
    return Driver(parse_options.settings(request_bytes=request_bytes, logs=bool(logs), traces=bool(traces)))


def feed(driver: Driver, converter: Converter, data: bytes | memoryview) -> Iterator[list[EncodedRequest]]:
    """Convert `data`, and yield the requests as they fill."""
    view = memoryview(data)
    for at in range(0, len(view), _FEED_BYTES):
        driver.set_observed_time(time.time_ns())
        converter.feed(view[at : at + _FEED_BYTES])
        yield driver.take_full_requests()


def encode_requests(requests: Iterable[EncodedRequest], encodings: Encodings) -> list[Batch]:
    batches = []
    for request in requests:
        signal: Signal = "traces" if request.traces else "logs"
        if encoding := encodings.encoding(signal):
            streams = {} if request.traces else request.streams
            batches += encoding.encode(Batch(signal, request.body, request.count, streams))
    return batches


class Pipeline:
    """Converts and exports for one thread.

    For a checkpoint, call `ship`, take the snapshots, and save them once all is acknowledged.
    """

    def __init__(
        self,
        parse_options: ParseOptions,
        exporter: Exporter,
        reconciles: dict[str, Any] | None = None,
        store: FactStore | str = TEMPORARY,
        clock: Callable[[], float] = time.monotonic,
        remembered_reconciles: int = MAX_OLDER_RECONCILES,
    ) -> None:
        """`reconciles` were open at a checkpoint, and `store` names the database in which facts wait."""
        self._parse_options = parse_options
        self._exporter = exporter
        self._driver = driver_for(parse_options, exporter)
        self.counts = self._driver.counts
        self.correlator = Correlator(self._driver, store, reconciles, clock, remembered_reconciles)

    def survey(self, source: Source, part: Part, head: bytes) -> ProbeResult:
        """`head` is up to the first MiB of the part in which the source starts."""
        read_tail = part.read_tail if len(head) == SAMPLE_BYTES else bytes
        return self._examine(source.writer, part.path, head, read_tail, part.modified_ns, source.catalogue)

    def start(
        self, writer: ResourceHint, path: str, head: bytes, tail: bytes = b"", modified_ns: int | None = None
    ) -> Converter:
        """The samples are only looked at, so `head` must be fed too. A live stream has no `modified_ns`."""
        return self.resume(self._examine(writer, path, head, lambda: tail, modified_ns, Catalogue()).state)

    def resume(self, snapshot: dict[str, Any]) -> Converter:
        self._driver.set_observed_time(time.time_ns())
        return self._driver.open(snapshot)

    def reread(self, checkpoint: dict[str, Any], text: bytes) -> dict[str, Any]:
        """Put back the unfinished lines that a checkpoint has masked. `text` is the file's, from REREAD_FROM on."""
        start = {**checkpoint, "offset": checkpoint[REREAD_FROM], "carry": "", "cut": None, "streams": [], "lines": []}
        converter = Driver(self._parse_options.settings(logs=False, traces=False)).open(start)
        converter.feed(text)
        restore_text(restored := deepcopy(checkpoint), converter.snapshot())
        return restored

    def feed(self, converter: Converter, data: bytes) -> None:
        """Submit requests as they fill, which blocks while the exporter is full."""
        for requests in feed(self._driver, converter, data):
            self.submit(requests)

    def ship(self, reconcile_idle: float | None = None) -> None:
        """Submit all that is converted. With `reconcile_idle`, also close the reconciles that have been idle for that
        many seconds, and submit the joined spans that are due. With 0, which ends a run, all are due."""
        self.submit(self._driver.take_all_requests())
        self.correlator.add(self._driver.take_facts())
        if reconcile_idle is not None:
            self.correlator.close_reconciles(reconcile_idle)
            self.submit(self.correlator.join(is_end=reconcile_idle == 0))

    def _examine(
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
        return self._driver.probe.examine(path, identity, writer.stem, head, read_tail, latest, is_live, catalogue)

    def submit(self, requests: Iterable[EncodedRequest]) -> None:
        for request in requests:
            for batch in encode_requests([request], self._exporter):
                self._exporter.submit(batch)
