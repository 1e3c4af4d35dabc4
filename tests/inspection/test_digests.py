import random
from collections import Counter

import pytest

import otelconv
from otelconv.core.digests.digest import MAX_TRACES, SEVERITY_NAMES, SEVERITY_SLOTS
from otelconv.core.digests.fingerprint import hash_wording
from otelconv.core.digests.ranking import MAX_KEYS, Ranking
from otelconv.core.scan import padded
from otelconv.inspection.exporter import DigestEncoding, DigestExporter
from otelconv.inspection.findings import gather
from otelconv.inspection.timeline import Timeline
from otelconv.jobs.report import Report
from otelconv.jobs.run import BatchRun, Job
from tests.support import EXAMPLE_LOGS


def findings_of(path, exporter):
    job, report = Job([str(path)]), Report()
    with job.discover() as inventory:
        BatchRun(job, inventory, exporter, report).complete()
    return gather(report, exporter, 100)


def wording(text):
    return hash_wording(0, padded(text.encode()), 0, len(text.encode()))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("dial tcp 10.0.0.1:443: refused", "dial tcp [fd00::1]:6443: refused"),
        ("failed to list *v1.Pod", "failed to list *v1.Node"),
        ("took 1.5s", "took 20µs"),
        ('pods "cart" not found', 'pods "web" not found'),
        ("can't sync 'cart'", "can't sync 'web'"),
        ("evicting shop/cart failed", "evicting mall/web failed"),
        ("lost kube-proxy-gmzln", "lost kube-proxy-x2k4q"),
        ("uid 0b6f4c1e-7a52-4f0e-9d55-3c1f6a8e2b90 is gone", "uid f7ed6c03-ed1a-4cee-a32a-9be95d176a63 is gone"),
    ],
)
def test_names_ids_and_numbers_do_not_split_an_error(one, other):
    assert wording(one) == wording(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('desc = "connection refused"', 'desc = "no such host"'),
        ('pods "cart" not found', 'pods "cart" already exists'),
        ("leader-election lost", "leader-renewal lost"),
    ],
)
def test_other_words_are_another_error(one, other):
    assert wording(one) != wording(other)


def test_findings_agree_with_the_records_and_spans():
    findings = findings_of(EXAMPLE_LOGS, DigestExporter())
    records, spans = list(otelconv.records(EXAMPLE_LOGS)), list(otelconv.spans(EXAMPLE_LOGS))
    step = findings.timeline_step_seconds * 10**9
    cells = {(column.start, name): count for column in findings.timeline for name, count in column.records.items()}
    assert cells == Counter((r.time_ns // step * step, SEVERITY_NAMES[(r.severity + 3) // 4]) for r in records)
    for key, activities in ("controller", findings.controllers), ("k8s.namespace.name", findings.namespaces):
        named = [record for record in records if key in record.attributes]
        assert {one.name: one.records for one in activities} == Counter(record.attributes[key] for record in named)
        errors = Counter(record.attributes[key] for record in named if record.severity >= 17)
        assert {one.name: one.errors for one in activities if one.errors} == errors
    assert sum(group.count for group in findings.errors) == sum(record.severity >= 17 for record in records)

    reconciles = [span for span in spans if "reconcileID" in span.attributes]
    assert findings.reconciles == len(reconciles)
    failed = {(span.trace_id, span.error) for span in reconciles if span.error}
    assert {(group.trace_id, group.error) for group in findings.failed_reconciles} == failed
    slowest = sorted((span.duration_ns / 1e6 for span in spans if not span.parent_id), reverse=True)
    assert [trace.duration_ms for trace in findings.slowest_traces] == slowest[:MAX_TRACES]
    for trace in findings.slowest_traces:
        assert sorted(bar.name for bar in trace.spans) == sorted(s.name for s in spans if s.trace_id == trace.trace_id)


@pytest.mark.parametrize("request_bytes", [1, 1500])
def test_findings_do_not_depend_on_where_requests_end(request_bytes):
    class SmallRequests(DigestExporter):
        def encoding(self, signal):
            return DigestEncoding(request_bytes)

    whole, cut = findings_of(EXAMPLE_LOGS, DigestExporter()), findings_of(EXAMPLE_LOGS, SmallRequests())
    assert cut == whole


def test_a_ranking_stays_bounded_and_keeps_what_is_frequent():
    ranking = Ranking()
    for start in range(0, 3 * MAX_KEYS, 1000):
        part = Ranking()
        for key in (*range(start, start + 1000), "frequent", "frequent"):
            part.of(key).note(1, False)
        ranking.merge(part.packed())
        assert len(ranking.by_key) <= MAX_KEYS
    ((key, tally),) = ranking.top(1)
    assert (key, tally.total, ranking.is_exact) == ("frequent", 60, False)


@pytest.mark.parametrize("extent", [10, 10**5, 9 * 10**9])
def test_a_timeline_of_any_extent_fits_and_counts_every_record(extent):
    chance = random.Random(1)
    timeline = Timeline()
    for _ in range(60):
        timeline.add(Counter(chance.randrange(extent) * SEVERITY_SLOTS + 3 for _ in range(1000)))
    _, columns = timeline.columns(58)
    assert 10 <= len(columns) <= 58
    assert sum(column["info"] for column in columns.values()) == 60_000
