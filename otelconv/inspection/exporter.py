"""The exporter of `otelconv inspect`. Workers reduce each request to a digest of counts, which are merged here."""

import pickle
from dataclasses import dataclass
from heapq import nlargest

from otelconv.batch import Batch, Signal, SynchronousExporter
from otelconv.core.digests import digest
from otelconv.core.digests.digest import MAX_SAMPLES, MAX_TRACE_SPANS, MAX_TRACES, LogDigest, SpanDigest, TraceSpan
from otelconv.core.digests.notable import Notable, notable_records, notable_spans
from otelconv.core.digests.ranking import Ranking
from otelconv.core.traces.names import POD_START, is_pod_start_or_rollout
from otelconv.formats.plain import read_spans
from otelconv.inspection.incidents import IncidentFinder
from otelconv.inspection.latencies import Latencies
from otelconv.inspection.timeline import Timeline
from otelconv.sources.rotation import rotation_of

_MAX_ROOTLESS = 1000


@dataclass(frozen=True, slots=True)
class DigestEncoding:
    """Replaces a request with its pickled digest."""

    request_bytes: int = 1 << 19

    def encode(self, request: Batch) -> list[Batch]:
        reduce = (
            (digest.digest_logs, notable_records) if request.signal == "logs" else (digest.digest_spans, notable_spans)
        )
        return [Batch(request.signal, pickle.dumps([each(request.body) for each in reduce]), request.count)]


class DigestExporter(SynchronousExporter):
    """Merges digests into a timeline, rankings and the slowest traces, in bounded memory."""

    def __init__(self, has_until: bool = False) -> None:
        self.timeline = Timeline()
        self.incidents = IncidentFinder(has_until)
        self.latencies = Latencies()
        self.errors = Ranking()
        self.controllers = Ranking()
        self.namespaces = Ranking()
        self.unknown = Ranking()
        self.failed = Ranking()
        self.reconciles = 0
        self.failed_reconciles = 0
        self.traces: dict[str, list[TraceSpan]] = {}  # The slowest comes first.
        self._rootless: dict[str, list[TraceSpan]] = {}  # An etcd call can come before the block that it hangs under.
        self._unparsed: dict[tuple[str, str], list[str]] = {}

    def encoding(self, signal: Signal) -> DigestEncoding:
        return DigestEncoding()

    def submit(self, batch: Batch) -> None:
        add = self._add_logs if batch.signal == "logs" else self._add_spans
        add(*pickle.loads(batch.body))

    def unparsed_samples(self, path: str) -> list[str]:
        """Return the samples of this file and of its rotated files."""
        return self._unparsed.get(_log_of(path), [])

    def _add_logs(self, logs: LogDigest, notable: Notable) -> None:
        self.incidents.add(notable)
        self.timeline.add(logs.timeline)
        self.errors.merge(logs.errors)
        self.controllers.merge(logs.controllers)
        self.namespaces.merge(logs.namespaces)
        self.unknown.merge(logs.unknown)
        for path, samples in logs.unparsed.items():
            kept = self._unparsed.setdefault(_log_of(path), [])
            kept += samples[: MAX_SAMPLES - len(kept)]

    def _add_spans(self, spans: SpanDigest, notable: bytes) -> None:
        for span in read_spans(notable):
            self.latencies.add(span)
            if span.name == POD_START and span.error is not None:
                self.incidents.add_failed_start(span)
        self.reconciles += spans.reconciles
        self.failed_reconciles += spans.failures
        self.failed.merge(spans.failed)
        for trace, steps in spans.traces.items():
            # The same log may be read twice, under two names.
            merged = {step.span_id: step for step in (self.traces.get(trace) or self._rootless.pop(trace, [])) + steps}
            self.traces[trace] = list(merged.values())[:MAX_TRACE_SPANS]
        roots = {
            trace: root
            for trace, steps in self.traces.items()
            if (root := longest_root(steps)) and not is_pod_start_or_rollout(root.name)
        }
        self._rootless |= {trace: steps for trace, steps in self.traces.items() if trace not in roots}
        if len(self._rootless) > _MAX_ROOTLESS:
            longest = nlargest(
                _MAX_ROOTLESS // 2, self._rootless.items(), key=lambda item: item[1][0].end - item[1][0].start
            )
            self._rootless = dict(longest)
        slowest = nlargest(MAX_TRACES, roots, key=lambda trace: roots[trace].end - roots[trace].start)
        self.traces = {trace: self.traces[trace] for trace in slowest}


def longest_root(steps: list[TraceSpan]) -> TraceSpan | None:
    return max((step for step in steps if not step.parent_id), key=lambda step: step.end - step.start, default=None)


def _log_of(path: str) -> tuple[str, str]:
    folder, _, name = path.rpartition("/")
    return folder, rotation_of(name).live_name
