"""Runs a job in this process, and keeps what it delivers in a form that can be compared."""

from dataclasses import dataclass, field

from otelconv.formats.encodings import RequestEncoding
from otelconv.formats.messages import LEVELS, REQUEST_TYPES
from otelconv.jobs.report import Report
from otelconv.jobs.run import BatchRun, Job


@dataclass
class Kept:
    """An exporter. Each item is kept with its resource and scope, and without the time at which it was read."""

    logs: list = field(default_factory=list)
    traces: list = field(default_factory=list)
    report: Report = field(default_factory=Report)

    def encoding(self, signal):
        return RequestEncoding()

    def submit(self, batch):
        groups, scopes, items = LEVELS[batch.signal]
        for group in getattr(REQUEST_TYPES[batch.signal].FromString(batch.body), groups):
            for scope in getattr(group, scopes):
                place = group.resource.SerializeToString(), scope.scope.name
                for item in getattr(scope, items):
                    if batch.signal == "logs":
                        item.observed_time_unix_nano = 0
                    getattr(self, batch.signal).append((*place, item.SerializeToString()))

    def on_acknowledged(self, reached):
        reached()

    def flush(self):
        pass


def steps(kept, *paths, **options):
    job = Job(list(map(str, paths)), **options)
    with job.discover() as inventory:
        yield from BatchRun(job, inventory, kept, kept.report).steps()


def converted(*paths, **options):
    kept = Kept()
    for _ in steps(kept, *paths, **options):
        pass
    return kept


def assert_same(one, other):
    assert one.logs, "there is nothing to compare"
    assert one.logs == other.logs
    # A reconcile's span goes out when it closes, so its place among the others depends on the cuts.
    assert sorted(one.traces) == sorted(other.traces)
    assert _facts(one.report) == _facts(other.report)


def _facts(report):
    counts = [source.counts.__reduce__()[1] for source in report.sources]
    return counts, [(source.service, source.counts.first_assumed_year, source.finished) for source in report.sources]
