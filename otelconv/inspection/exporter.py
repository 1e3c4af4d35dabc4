"""The exporter of `otelconv inspect`. Workers reduce each request to a digest of counts, which are merged here."""

import pickle
from dataclasses import dataclass
from heapq import nlargest

from otelconv.batch import Batch, Signal, SynchronousExporter
from otelconv.core.digests.digest import (
    MAX_SAMPLES,
    MAX_TRACE_SPANS,
    MAX_TRACES,
    LogDigest,
    SpanDigest,
    Step,
    digest_logs,
    digest_spans,
)
from otelconv.core.digests.ranking import Ranking
from otelconv.inspection.timeline import Timeline
from otelconv.sources.rotation import rotation_of


@dataclass(frozen=True, slots=True)
class DigestEncoding:
    """Replaces a request with its pickled digest."""

    request_bytes: int = 1 << 19

    def encode(self, request: Batch) -> list[Batch]:
        digest = digest_logs(request.body) if request.signal == "logs" else digest_spans(request.body)
        return [Batch(request.signal, pickle.dumps(digest), request.count)]


class DigestExporter(SynchronousExporter):
    """Merges digests into a timeline, rankings and the slowest traces, in bounded memory."""

    def __init__(self) -> None:
        self.timeline = Timeline()
        self.errors = Ranking()
        self.controllers = Ranking()
        self.namespaces = Ranking()
        self.failed = Ranking()
        self.reconciles = 0
        self.failed_reconciles = 0
        self.traces: dict[str, list[Step]] = {}  # The slowest comes first.
        self._unparsed: dict[tuple[str, str], list[str]] = {}

    def encoding(self, signal: Signal) -> DigestEncoding:
        return DigestEncoding()

    def submit(self, batch: Batch) -> None:
        digest = pickle.loads(batch.body)
        if batch.signal == "logs":
            self._add_logs(digest)
        else:
            self._add_spans(digest)

    def unparsed_samples(self, path: str) -> list[str]:
        """Return the samples of this file and of its rotated files."""
        return self._unparsed.get(_log_of(path), [])

    def _add_logs(self, digest: LogDigest) -> None:
        self.timeline.add(digest.timeline)
        self.errors.merge(digest.errors)
        self.controllers.merge(digest.controllers)
        self.namespaces.merge(digest.namespaces)
        for path, samples in digest.unparsed.items():
            kept = self._unparsed.setdefault(_log_of(path), [])
            kept += samples[: MAX_SAMPLES - len(kept)]

    def _add_spans(self, digest: SpanDigest) -> None:
        self.reconciles += digest.reconciles
        self.failed_reconciles += digest.failures
        self.failed.merge(digest.failed)
        for trace, steps in digest.traces.items():
            # The same log may be read twice, under two names.
            merged = {step.span_id: step for step in self.traces.get(trace, []) + steps}
            self.traces[trace] = list(merged.values())[:MAX_TRACE_SPANS]
        rooted = [item for item in self.traces.items() if longest_root(item[1])]
        self.traces = dict(nlargest(MAX_TRACES, rooted, key=lambda item: _length(longest_root(item[1]))))


def longest_root(steps: list[Step]) -> Step | None:
    return max((step for step in steps if not step.parent_id), key=_length, default=None)


def _length(step: Step | None) -> int:
    return step.end - step.start if step else 0


def _log_of(path: str) -> tuple[str, str]:
    folder, _, name = path.rpartition("/")
    return folder, rotation_of(name).live_name
