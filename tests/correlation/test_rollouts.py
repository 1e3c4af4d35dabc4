import random

import pytest

from otelconv.core.joins.lifecycle import traces_of
from tests.correlation.cluster import (
    born,
    contents,
    copy_of,
    created,
    deleted,
    event,
    klog,
    outline,
    pods_in,
    request,
    scaled,
    started,
    timeline,
    traces,
)

DEPLOYMENT = "Roll out Deployment"
OLD, NEW = "ReplicaSet/rose-5d", "ReplicaSet/rose-6f"
FIRST = [scaled(0, "rose-5d", 0, 2), *born(0, OLD, "rose-5d-bbbbb"), *born(0, OLD, "rose-5d-ccccc")]
FIRST_OUTLINE = (DEPLOYMENT, ["rose-5d-bbbbb", "rose-5d-ccccc"])


def test_a_rolling_update_is_one_trace_and_a_later_scaling_another():
    facts = [
        *FIRST,
        scaled(100, "rose-6f", 0, 1),
        *born(100, NEW, "rose-6f-ddddd"),
        scaled(130, "rose-5d", 2, 1),
        scaled(130, "rose-6f", 1, 2),
        *born(130, NEW, "rose-6f-fffff"),
        scaled(160, "rose-5d", 1, 0),
        scaled(170, "rose-6f", 2, 3),
        *born(170, NEW, "rose-6f-ggggg"),
        scaled(200, "rose-6f", 3, 1),
    ]
    update = (DEPLOYMENT, ["rose-6f-ddddd", "rose-6f-fffff"])
    assert outline(facts) == [FIRST_OUTLINE, update, (DEPLOYMENT, ["rose-6f-ggggg"])]
    assert timeline(traces(facts)[1])[0] == (DEPLOYMENT, 100, 160)
    assert all(trace.is_complete for trace in traces(facts))
    assert not traces(facts[: len(FIRST) + 7])[1].is_complete


def test_recreate_begins_when_the_old_pods_are_stopped():
    write = request(99.5, "patch", "deployments/rose")
    facts = [
        *FIRST,
        write,
        scaled(100, "rose-5d", 2, 0),
        scaled(131, "rose-6f", 0, 1),
        *born(131, NEW, "rose-6f-ddddd"),
    ]
    first, second = traces(facts)
    assert [timeline(first)[0], timeline(second)[0]] == [(DEPLOYMENT, 0, 4), (DEPLOYMENT, 100, 135)]
    assert second.spans[0].links == [(write.trace_id, write.span_id)]


def test_a_pod_that_replaces_a_lost_one_is_in_no_rollout():
    assert outline([*FIRST, *born(30, OLD, "rose-5d-ddddd")]) == [FIRST_OUTLINE, ("Start pod", ["rose-5d-ddddd"])]


def test_a_pod_that_fits_two_scalings_is_in_neither():
    facts = [scaled(0, "rose-5d", 0, 1), scaled(0, "rose-5d", 1, 2), *born(0, OLD, "rose-5d-bbbbb")]
    assert sorted(outline(facts)) == [(DEPLOYMENT, []), (DEPLOYMENT, []), ("Start pod", ["rose-5d-bbbbb"])]


def test_an_event_and_the_line_that_reports_it_are_one_step():
    line = '"Event occurred" object="garden/rose" kind="Deployment" apiVersion="apps/v1" type="Normal" '
    line += f'reason="ScalingReplicaSet" message="{FIRST[0].body}"'
    assert outline([*FIRST, klog(0.25, line, "kube-controller-manager")]) == [FIRST_OUTLINE]


def test_pods_whose_events_were_combined_are_known_by_name():
    combined = copy_of(
        created(1, OLD, "rose-5d-ddddd", first=0), body="(combined from similar events): Created pod: rose-5d-ddddd"
    )
    facts = [scaled(0, "rose-5d", 0, 9), combined, *started(1, "rose-5d-fffff"), *started(2, "rose-5d-debug")]
    assert outline(facts) == [(DEPLOYMENT, ["rose-5d-ddddd", "rose-5d-fffff"]), ("Start pod", ["rose-5d-debug"])]


def test_a_rolling_update_holds_together_when_steps_are_lost():
    facts = [
        *FIRST,
        scaled(100, "rose-6f", 0, 1),
        *born(100, NEW, "rose-6f-ddddd"),
        *born(200, NEW, "rose-6f-fffff"),
        scaled(300, "rose-6f", 2, 3),
        *born(300, NEW, "rose-6f-ggggg"),
    ]
    assert outline(facts) == [FIRST_OUTLINE, (DEPLOYMENT, ["rose-6f-ddddd", "rose-6f-fffff", "rose-6f-ggggg"])]


@pytest.mark.parametrize(("owner", "before"), [(OLD, [scaled(0, "rose-5d", 0, 1)]), ("DaemonSet/rose-5d", [])])
def test_a_refused_creation_is_an_error_until_it_succeeds(owner, before):
    facts = [*before, event(300, owner, "FailedCreate", "Over quota", "controller", first=0)]
    [refused] = traces(facts)
    assert (refused.spans[0].error, refused.is_complete) == ("Over quota", False)
    [trace] = traces([*facts, *born(600, owner, "rose-5d-bbbbb")])
    assert (trace.spans[0].error, pods_in(trace), trace.is_complete) == (None, ["rose-5d-bbbbb"], True)


@pytest.mark.parametrize(
    ("writes", "is_linked"),
    [
        ([request(0.25, "create", "deployments/rose", code=201)], True),
        ([request(-1, "patch", "deployments/rose/scale"), request(3, "patch", "deployments/rose")], True),
        ([request(-1, "patch", "deployments/rose"), request(-2, "patch", "deployments/rose")], False),
        ([request(-60, "patch", "deployments/rose")], False),
        ([request(-1, "patch", "deployments/rose", code=409)], False),
        ([request(-1, "patch", "deployments/rose", query="?dryRun=All")], False),
        ([request(-1, "patch", "deployments/rose-2")], False),
        ([request(-1, "update", "deployments/rose", agent="kcm/v1 kubernetes/1/deployment-controller")], False),
    ],
)
def test_the_link_to_the_write(writes, is_linked):
    [trace] = traces([*FIRST, *writes])
    assert trace.spans[0].links == [(writes[0].trace_id, writes[0].span_id)] * is_linked
    assert ("otelconv.inferred" in trace.spans[0].attributes) == is_linked


def test_no_span_starts_before_the_write_that_caused_it():
    [trace] = traces([*FIRST, request(0.75, "create", "deployments/rose", code=201)])
    assert timeline(trace)[:3] == [(DEPLOYMENT, 0.75, 4), ("Start pod", 0.75, 4), ("Schedule", 0.75, 0.75)]


def test_a_stateful_set_is_created_updated_scaled_and_loses_a_pod():
    owner = "StatefulSet/oak"
    facts = [
        *born(0, owner, "oak-0"),
        *born(20, owner, "oak-1"),
        deleted(50, owner, "oak-1"),
        *born(80, owner, "oak-1"),
        deleted(100, owner, "oak-0"),
        *born(230, owner, "oak-0"),
        request(250, "patch", "statefulsets/oak/scale"),
        *born(250, owner, "oak-2"),
        *born(280, owner, "oak-0"),
        *born(900, owner, "oak-3"),
    ]
    name = "Roll out StatefulSet"
    both = (name, ["oak-0", "oak-1"])
    assert outline(facts) == [both, both, (name, ["oak-2"]), ("Start pod", ["oak-0"]), (name, ["oak-3"])]


def test_a_daemon_set_is_created_updated_and_gets_a_node():
    owner = "DaemonSet/hose"
    facts = [
        *born(0, owner, "hose-bbbbb"),
        *born(1, owner, "hose-ccccc"),
        deleted(30, owner, "hose-bbbbb"),
        *born(60, owner, "hose-ddddd"),
        deleted(70, owner, "hose-ccccc"),
        *born(100, owner, "hose-fffff"),
        *born(900, owner, "hose-ggggg"),
    ]
    expected = [["hose-bbbbb", "hose-ccccc"], ["hose-ddddd", "hose-fffff"], ["hose-ggggg"]]
    assert outline(facts) == [("Roll out DaemonSet", pods) for pods in expected]


def test_a_pod_that_is_only_named_like_a_stateful_set_s_is_not_in_its_rollout():
    facts = [*born(0, "StatefulSet/oak", "oak-0"), *born(5, "StatefulSet/oak", "oak-1"), *started(7, "oak-7")]
    assert outline(facts) == [("Roll out StatefulSet", ["oak-0", "oak-1"]), ("Start pod", ["oak-7"])]


def test_a_large_stateful_set_has_the_pods_whose_events_were_combined():
    names = [f"oak-{index}" for index in range(14)]
    facts = [fact for index, name in enumerate(names) for fact in started(5 * index, name)]
    facts += [created(5 * index, "StatefulSet/oak", names[index]) for index in [*range(9), 13]]
    assert outline(facts) == [("Roll out StatefulSet", sorted(names))]


@pytest.mark.parametrize("delay", [1, 30])
def test_a_pod_that_is_replaced_right_after_a_daemon_set_s_update_is_not_in_it(delay):
    owner = "DaemonSet/hose"
    update = [deleted(0, owner, "hose-bbbbb"), *born(10, owner, "hose-ccccc")]
    found = outline([*update, *born(10 + delay, owner, "hose-ddddd")])
    assert [pods for _, pods in found] == [["hose-ccccc"], ["hose-ddddd"]]


@pytest.mark.parametrize("deletion", [20, 20.01])
def test_a_daemon_set_s_update_with_a_surge_is_one_trace(deletion):
    owner = "DaemonSet/hose"
    facts = [*born(0, owner, "hose-ddddd"), deleted(deletion, owner, "hose-bbbbb"), *born(20, owner, "hose-fffff")]
    facts += [deleted(40, owner, "hose-ccccc"), *born(70, owner, "hose-ggggg")]
    assert [pods for _, pods in outline(facts)] == [["hose-ddddd", "hose-fffff"], ["hose-ggggg"]]


def test_a_job_has_all_its_pods_and_a_new_job_of_that_name_none_of_them():
    steps = [(0, "mow-bbbbb", "one"), (500, "mow-ccccc", "one"), (600, "mow-ddddd", "two")]
    facts = [created(time, "Job/mow", pod, uid=uid) for time, pod, uid in steps]
    assert outline(facts) == [("Roll out Job", ["mow-bbbbb", "mow-ccccc"]), ("Roll out Job", ["mow-ddddd"])]


def random_cluster(rng):
    """Return facts, and for each change its namespace, its workload and the pods that it started."""
    facts, changes = [], []
    for namespace in ("garden", "park"):
        for name in ("rose", "rose-bed", "rose-0", "r" * 60):
            time, size, version = rng.randrange(5), 0, 0
            for _ in range(rng.randint(1, 4)):
                count = rng.randint(1, 3)
                if size and rng.random() < 0.5:
                    facts.append(scaled(time, f"{name}-v{version}", size, 0, namespace=namespace))
                    size, version = 0, version + 1
                replica_set = f"{name}-v{version}"
                facts.append(scaled(time, replica_set, size, size + count, namespace=namespace))
                pods = [f"{replica_set}-"[:58] + "".join(rng.choices("bcdfghjklm", k=5)) for _ in range(count)]
                for pod in pods:
                    creation, *start = born(
                        time + rng.randint(0, 1), f"ReplicaSet/{replica_set}", pod, namespace=namespace
                    )
                    facts += start if len(name) < 50 and rng.random() < 0.3 else [creation, *start]
                changes.append((namespace, name, sorted(pods)))
                time, size = time + rng.randint(10, 300), size + count
        for time in range(0, rng.randint(1, 3) * 100, 100):
            facts += [deleted(time, "StatefulSet/rose", "rose-0", namespace=namespace)] if time else []
            facts += born(time + 2, "StatefulSet/rose", "rose-0", namespace=namespace)
            changes.append((namespace, "rose", ["rose-0"]))
    return facts, changes


@pytest.mark.parametrize("seed", range(15))
def test_every_pod_starts_once_under_its_own_rollout(seed):
    facts, changes = random_cluster(random.Random(seed))
    found = traces(facts)
    roots = [trace.spans[0].attributes for trace in found]
    named = [(root["k8s.namespace.name"], root["k8s.object.name"]) for root in roots]
    assert sorted((*name, pods_in(trace)) for name, trace in zip(named, found, strict=True)) == sorted(changes)
    spans = {span.span_id: span for trace in found for span in trace.spans}
    assert len(spans) == sum(len(trace.spans) for trace in found)
    for span in spans.values():
        parent = spans[span.parent_id] if span.parent_id else span
        assert parent.trace_id == span.trace_id
        assert parent.start <= span.start <= span.end <= parent.end


@pytest.mark.parametrize("seed", range(10))
def test_order_and_duplicates_make_no_difference(seed):
    rng = random.Random(seed)
    facts, _ = random_cluster(rng)
    mixed = facts + [copy_of(fact) for fact in rng.sample(facts, 30)]
    rng.shuffle(mixed)
    assert contents(traces_of(mixed)) == contents(traces_of(facts))
    assert contents(traces(mixed)) == contents(traces(facts))


@pytest.mark.parametrize("seed", range(10))
def test_later_facts_change_no_id_of_a_complete_trace(seed):
    rng = random.Random(seed)
    facts, _ = random_cluster(rng)

    def ids(found):
        return {(span.trace_id, span.span_id, span.parent_id) for trace in found for span in trace.spans}

    for cut in rng.sample(facts, 5):
        early = [trace for trace in traces([fact for fact in facts if fact.time <= cut.time]) if trace.is_complete]
        assert ids(early) <= ids(traces(facts))
