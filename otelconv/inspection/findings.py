"""What `inspect` found, for the terminal and for `--json`. The field names are the JSON's keys, so they are fixed."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from otelconv.core.digests.digest import TraceSpan
from otelconv.core.digests.ranking import Occurrences, Ranking
from otelconv.core.traces.names import POD_START, ROLLOUT
from otelconv.inspection.exporter import DigestExporter, longest_root
from otelconv.inspection.incidents import Incident
from otelconv.inspection.latencies import RequestGroup, Start
from otelconv.jobs.report import Report, SourceReport

VERSION = 1
MAX_LISTED = 100
# These hold nanoseconds since the epoch, or 0 for no time. Many JSON readers would round such a number.
_TIME_FIELDS = ("first", "last", "start")


@dataclass(frozen=True, slots=True)
class SourceFacts:
    """The counts of one source."""

    path: str
    files: int
    service: str
    dialects: dict[str, int]  # These count entries, with the most frequent dialect first.
    lines: int
    records: int
    first: int
    last: int
    year: int | None  # It is None if every entry states its own year.
    year_basis: str | None
    unparsed: int
    unparsed_share: float
    unparsed_samples: list[str]
    damaged: int


@dataclass(frozen=True, slots=True)
class Column:
    """One step of the timeline, with its records by severity."""

    start: int
    records: dict[str, int]


@dataclass(frozen=True, slots=True)
class ErrorGroup:
    """Error records whose texts differ only in names and numbers."""

    count: int
    first: int
    last: int
    service: str
    message: str
    error: str
    trace_id: str
    path: str


@dataclass(frozen=True, slots=True)
class UnparsedGroup:
    """One writer's unparsed records that start alike."""

    count: int
    service: str
    line: str
    path: str


@dataclass(frozen=True, slots=True)
class FailedReconciles:
    """The failed reconciles of one object by one controller."""

    count: int
    first: int
    last: int
    service: str
    controller: str
    object: str
    error: str
    trace_id: str


@dataclass(frozen=True, slots=True)
class Activity:
    """The counts of one controller or namespace."""

    name: str
    records: int
    errors: int


@dataclass(frozen=True, slots=True)
class Bar:
    """One span of a waterfall. The offset is from the start of its trace."""

    name: str
    depth: int
    offset_ms: float
    duration_ms: float
    error: str | None


@dataclass(frozen=True, slots=True)
class Trace:
    """A slow trace, in which each span comes before its children."""

    trace_id: str
    name: str
    service: str
    object: str
    start: int
    duration_ms: float
    spans: list[Bar]


@dataclass(frozen=True, slots=True)
class Findings:
    """The whole result of an inspection."""

    version: int
    complete: bool  # Everything was read.
    exact: bool  # No ranking had to forget its rarer entries.
    lines: int
    records: int
    spans: int
    reconciles: int
    reconciles_failed: int
    error_groups: int
    sources: list[SourceFacts]
    skipped: dict[str, str]
    failures: list[str]
    timeline_step_seconds: int
    timeline: list[Column]
    errors: list[ErrorGroup]
    failed_reconciles: list[FailedReconciles]
    controllers: list[Activity]
    namespaces: list[Activity]
    slowest_traces: list[Trace]
    unparsed: list[UnparsedGroup]
    incidents: list[Incident]
    slow_requests: list[RequestGroup]
    slowest_pod_starts: list[Start]
    slowest_rollouts: list[Start]


def gather(report: Report, digests: DigestExporter, timeline_columns: int) -> Findings:
    step, columns = digests.timeline.columns(timeline_columns)
    rankings = digests.errors, digests.failed, digests.controllers, digests.namespaces
    return Findings(
        version=VERSION,
        complete=not report.failures and all(source.finished for source in report.sources),
        exact=all(ranking.is_exact for ranking in rankings)
        and digests.incidents.is_exact
        and digests.latencies.is_exact,
        lines=report.counts.lines,
        records=report.counts.records,
        spans=report.counts.spans,
        reconciles=digests.reconciles,
        reconciles_failed=digests.failed_reconciles,
        error_groups=len(digests.errors.by_key),
        sources=[_source_facts(source, digests) for source in report.sources],
        skipped={item.path: item.reason for item in report.skipped if not item.failed},
        failures=report.failures,
        timeline_step_seconds=step,
        timeline=[Column(second * 10**9, records) for second, records in columns.items()],
        errors=[_error_group(seen) for _, seen in digests.errors.top(MAX_LISTED)],
        failed_reconciles=[_failed_reconciles(key, seen) for key, seen in digests.failed.top(MAX_LISTED)],
        controllers=_activities(digests.controllers),
        namespaces=_activities(digests.namespaces),
        slowest_traces=[_trace(trace_id, steps) for trace_id, steps in digests.traces.items()],
        unparsed=[UnparsedGroup(seen.total, *seen.example) for _, seen in digests.unknown.top(MAX_LISTED)],
        incidents=digests.incidents.incidents(),
        slow_requests=digests.latencies.request_groups()[:MAX_LISTED],
        slowest_pod_starts=digests.latencies.slowest_starts(POD_START)[:MAX_LISTED],
        slowest_rollouts=digests.latencies.slowest_starts(ROLLOUT)[:MAX_LISTED],
    )


def to_json(findings: Findings) -> str:
    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: _rfc3339(value) if name in _TIME_FIELDS else value for name, value in pairs}

    return json.dumps(asdict(findings, dict_factory=fields), indent=2)


def _rfc3339(nanos: int) -> str | None:
    seconds, fraction = divmod(nanos, 10**9)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{fraction:09}Z" if nanos else None


def _source_facts(source: SourceReport, digests: DigestExporter) -> SourceFacts:
    counts = source.counts
    return SourceFacts(
        path=source.path,
        files=source.files,
        service=source.service,
        dialects=dict(sorted(counts.dialects().items(), key=lambda item: -item[1])),
        lines=counts.lines,
        records=counts.records,
        first=counts.oldest,
        last=counts.newest,
        year=counts.first_assumed_year or None,
        year_basis=source.year_basis if counts.year_assumed else None,
        unparsed=counts.unparsed,
        unparsed_share=int(counts.unparsed) / (int(counts.records) or 1),
        unparsed_samples=digests.unparsed_samples(source.path) if counts.unparsed else [],
        damaged=counts.damaged,
    )


def _error_group(seen: Occurrences) -> ErrorGroup:
    service, message, error, path = seen.example
    return ErrorGroup(seen.total, seen.first, seen.last, service, message, error, seen.trace_id, path)


def _failed_reconciles(key: tuple[str, str], seen: Occurrences) -> FailedReconciles:
    service, error = seen.example
    return FailedReconciles(seen.total, seen.first, seen.last, service, *key, error, seen.trace_id)


def _activities(ranking: Ranking) -> list[Activity]:
    return [Activity(name.decode(errors="replace"), seen.total, seen.errors) for name, seen in ranking.top(MAX_LISTED)]


def _trace(trace_id: str, steps: list[TraceSpan]) -> Trace:
    root = longest_root(steps)
    assert root is not None
    start = min(step.start for step in steps)
    bars = [
        Bar(step.name, depth, (step.start - start) / 1e6, (step.end - step.start) / 1e6, step.error)
        for step, depth in _descendants(sorted(steps, key=lambda step: step.start), "", 0)
    ]
    return Trace(trace_id, root.name, root.service, root.subject, start, (root.end - root.start) / 1e6, bars)


def _descendants(steps: list[TraceSpan], parent_id: str, depth: int) -> Iterator[tuple[TraceSpan, int]]:
    for step in steps:
        if step.parent_id == parent_id:
            yield step, depth
            if step.span_id:
                yield from _descendants(steps, step.span_id, depth + 1)
