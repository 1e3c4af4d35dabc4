import random

import pytest

from tests.correlation.cluster import nanos
from tests.correlation.requests import Run, audited, reconciled, spans_of, trace_id

WHOLE_SECONDS = "%Y-%m-%dT%H:%M:%SZ"


def links(spans):
    """Each reconcile's number with the numbers of the requests that it links to."""
    numbers = {trace_id(number): number for number in range(2000)}
    requests = {(span.trace_id, span.span_id) for span in spans}
    assert all(link in requests for span in spans for link in span.links)
    return {numbers[span.trace_id]: [numbers[trace] for trace, _ in span.links] for span in spans if span.links}


@pytest.mark.parametrize(
    ("write", "is_linked"),
    [
        (audited(2, 1.2, 1.3, target="beds/north/status"), True),
        (audited(2, 1.6, 1.7), True),
        (audited(2, 1.2, 1.3, "create", "configmaps/north-plan"), True),
        (audited(2, 1.2, 1.3, "create", "deployments/north"), True),
        (audited(2, 1.2, 1.3, "create"), False),
        (audited(2, 1.2, 1.3, target="beds/northern"), False),
        (audited(2, 1.2, 1.4, "get"), False),
        (audited(2, 1.2, 1.3, userAgent="kubectl/v1.34.0"), False),
        (audited(2, 0.98, 0.99), False),
        (audited(2, 3, 3.1), False),
    ],
)
def test_which_requests_are_a_reconciles_own(write, is_linked):
    assert links(spans_of(gardener=[reconciled(1, 1.000001, 1.5)], audit=[write])) == ({1: [2]} if is_linked else {})


@pytest.mark.parametrize(("start", "linked"), [(1.2, [2]), (1.25, [2, 2])])
def test_a_copy_of_a_write_is_linked_once_and_a_reused_audit_id_again(start, linked):
    writes = [audited(2, 1.2, 1.3), audited(2, start, 1.3)]
    assert links(spans_of(gardener=[reconciled(1, 1.000001, 1.5)], audit=writes)) == {1: linked}


def test_whole_seconds_link_only_where_one_reconcile_fits():
    log = [reconciled(number, time, form=WHOLE_SECONDS) for number, time in [(1, 1), (2, 5), (3, 5)]]
    assert links(spans_of(gardener=log, audit=[audited(11, 1.4, 1.5), audited(12, 5.4, 5.5)])) == {1: [11]}


def test_with_whole_seconds_a_reconcile_of_the_second_before_is_a_rival():
    log = [reconciled(number, time, form=WHOLE_SECONDS) for number, time in [(1, 1), (2, 2)]]
    assert links(spans_of(gardener=log, audit=[audited(11, 2.1, 2.2)])) == {}


@pytest.mark.parametrize(
    ("other", "target", "expected"),
    [
        (reconciled(2, 1.7, kind="Hose"), "beds/north", {1: [11]}),
        (reconciled(2, 1.7, kind="Hose"), "configmaps/north-plan", {}),
        (reconciled(2, 9.1, kind="Hose"), "configmaps/north-plan", {1: [11]}),
        (reconciled(2, 9.1, kind="Hose"), "hoses/north", {}),
        (reconciled(2, 9.1, name="north-east"), "beds/north-east", {}),
    ],
)
def test_a_write_that_may_be_another_reconciles_is_not_linked(other, target, expected):
    log = [reconciled(1, 1.000001, 1.5), other]
    assert links(spans_of(gardener=log, audit=[audited(11, 1.2, 1.3, target=target)])) == expected


def test_a_controller_that_logs_afterwards_may_take_a_while():
    audit = [audited(11, 1.1, 1.2), audited(12, 1.4, 1.6, target="beds/north/status")]
    assert links(spans_of(gardener=[reconciled(1, 1.601)], audit=audit)) == {1: [11, 12]}


@pytest.mark.parametrize(("since", "linked"), [(1.3, {}), (-1, {1: [3]})])
def test_a_period_that_hides_a_reconcile_does_not_give_its_write_to_another(since, linked):
    run = Run(since=nanos(since))
    run.read("gardener", reconciled(1, 1.200001), reconciled(2, 1.450001))
    run.read("audit", audited(3, 1.4, 1.42, target="beds/north/status"))
    assert links(run.finish()) == linked


def test_a_token_names_the_pod_that_wrote():
    def by(pod):
        return {
            "username": "system:serviceaccount:tools:gardener",
            "extra": {"authentication.kubernetes.io/pod-name": [pod]},
        }

    run = Run()
    run.read("gardener", reconciled(1, 1.000001, 2), **{"k8s.pod.name": "gardener-0"})
    run.read("audit", *(audited(n, 1.2, 1.3, user=by(pod)) for n, pod in [(2, "gardener-0"), (3, "other-0")]))
    assert links(run.finish()) == {1: [2]}


@pytest.mark.parametrize("logs_afterwards", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_bursts_of_reconciles_with_one_line_each(seed, logs_afterwards):
    """A program changes each object, the operator writes its status twice, and each write causes a reconcile."""
    chance = random.Random(seed)
    log, audit, truth = [], [], {}
    for burst in range(40):
        name, time, number = f"bed{chance.randrange(5)}", burst * 3 + chance.random(), burst * 10
        audit.append(audited(1000 + number, time, time + 0.004, target=f"beds/{name}", userAgent="deployer/1"))
        time += 0.005
        for number in range(burst * 10 + 1, burst * 10 + chance.choice([2, 3])):
            audit.append(audited(1000 + number, time + 0.001, time + 0.006, target=f"beds/{name}/status"))
            log.append(reconciled(number, time + (0.0065 if logs_afterwards else 0), name=name))
            truth[number] = [1000 + number]
            time += 0.007
    assert links(spans_of(gardener=log, audit=audit)) == truth
