"""The outlet of `otelconv inspect`. Workers digest each request; this merges the digests, in bounded memory."""

import pickle
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from heapq import nlargest
from typing import Generic, Self, TypeVar

from otelconv.batch import Batch, Signal
from otelconv.core.digest import (
    MAX_SAMPLES,
    MAX_TRACE_SPANS,
    MAX_TRACES,
    LogDigest,
    SpanDigest,
    Step,
    Tally,
    digest_logs,
    digest_spans,
)
from otelconv.inspection.timeline import Timeline
from otelconv.sources.rotation import rotation_of

Key = TypeVar("Key", bound=Hashable)

MAX_GROUPS = 10_000


@dataclass(frozen=True, slots=True)
class Digesting:
    request_bytes: int = 1 << 19

    def encode(self, request: Batch) -> list[Batch]:
        digest = digest_logs(request.body) if request.signal == "logs" else digest_spans(request.body)
        return [Batch(request.signal, pickle.dumps(digest), request.count)]


class Ranking(Generic[Key]):
    """Past MAX_GROUPS, the rarer half is forgotten. Totals are then lower bounds."""

    def __init__(self) -> None:
        self.tallies: dict[Key, Tally] = {}
        self.is_exact = True

    def add(self, tallies: Mapping[Key, Tally]) -> None:
        for key, tally in tallies.items():
            known = self.tallies.setdefault(key, tally)
            if known is not tally:
                known.add(tally)
        if len(self.tallies) > MAX_GROUPS:
            self.tallies = dict(self.top(MAX_GROUPS // 2))
            self.is_exact = False

    def top(self, count: int) -> list[tuple[Key, Tally]]:
        """Among equals, one with a trace to look up comes first."""
        return sorted(self.tallies.items(), key=lambda item: (-item[1].total, not item[1].is_traced))[:count]


class DigestOutlet:
    def __init__(self) -> None:
        self.timeline = Timeline()
        self.errors: Ranking[int] = Ranking()
        self.controllers: Ranking[bytes] = Ranking()
        self.namespaces: Ranking[bytes] = Ranking()
        self.failed: Ranking[tuple[str, str]] = Ranking()
        self.reconciles = 0
        self.failed_reconciles = 0
        self.traces: dict[str, list[Step]] = {}  # slowest first
        self._unparsed: dict[tuple[str, str], list[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def encoding(self, signal: Signal) -> Digesting:
        return Digesting()

    def submit(self, batch: Batch) -> None:
        digest = pickle.loads(batch.body)
        if batch.signal == "logs":
            self._add_logs(digest)
        else:
            self._add_spans(digest)

    def mark(self, reached: Callable[[], None]) -> None:
        reached()

    def drain(self) -> None:
        """Nothing waits: `submit` has merged each digest."""

    def unparsed_samples(self, path: str) -> list[str]:
        """Of this file and those that it was rotated to."""
        return self._unparsed.get(_log_of(path), [])

    def _add_logs(self, digest: LogDigest) -> None:
        self.timeline.add(digest.timeline)
        self.errors.add(digest.errors)
        self.controllers.add(digest.controllers)
        self.namespaces.add(digest.namespaces)
        for path, samples in digest.unparsed.items():
            kept = self._unparsed.setdefault(_log_of(path), [])
            kept += samples[: MAX_SAMPLES - len(kept)]

    def _add_spans(self, digest: SpanDigest) -> None:
        self.reconciles += digest.reconciles
        self.failed_reconciles += sum(tally.total for tally in digest.failed.values())
        self.failed.add(digest.failed)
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
