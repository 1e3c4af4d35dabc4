"""Rollouts from an audit log alone. The entries go through the whole pipeline, so the choice of facts is tested too."""

import json
import random

import pytest

from otelconv.correlation.store import IN_MEMORY
from tests.correlation.cluster import START, born, outline, printed, request, scaled
from tests.correlation.requests import Run

DEPLOYMENT = "Roll out Deployment"


def entry(time, verb, path, by="kubectl", user="gardener", code=None, **more):
    resource, name, *subresource = path.split("/")
    reference = {"resource": resource, "namespace": "garden", "name": name}
    prefix = "/api" if resource in ("pods", "events") else "/apis/apps"
    return {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "auditID": f"{time}-{verb}-{path}",
        "stage": "ResponseComplete",
        "requestURI": f"{prefix}/v1/namespaces/garden/{resource if verb == 'create' and not subresource else path}",
        "verb": verb,
        "user": {"username": user},
        "userAgent": f"kube/v1 (linux/amd64) kubernetes/1/{by}",
        "objectRef": reference | ({"subresource": subresource[0]} if subresource else {}),
        "responseStatus": {"code": code or (201 if verb == "create" else 200)},
        "requestReceivedTimestamp": printed(time),
        "stageTimestamp": printed(time + 0.015625),
        **more,
    }


def write(time, path="deployments/rose", verb="patch"):
    return entry(time, verb, path)


def resized(time, replica_set, verb="update", **more):
    by = "system:serviceaccount:kube-system:deployment-controller"
    return entry(time, verb, f"replicasets/rose-{replica_set}", by, **more)


def bound(time, pod):
    binding = entry(time, "create", f"pods/{pod}/binding", "scheduler")
    binding["objectRef"]["uid"] = f"{pod}-{time}"
    return binding


def spans_of(entries):
    run = Run()
    run.read("kube-apiserver", *map(json.dumps, entries))
    return run.finish()


def rollouts(entries):
    """Return each rollout's start, and the ends of its pods' names."""
    spans = spans_of(entries)
    return sorted(
        (
            (root.start_ns - START) / 1e9,
            sorted(span.attributes["k8s.object.name"][-1] for span in spans if span.parent_id == root.span_id),
        )
        for root in spans
        if root.name.startswith("Roll out")
    )


CREATION = [
    write(0, verb="create"),
    resized(0.25, "5d", "create"),
    bound(0.5, "rose-5d-bbbbb"),
    bound(0.75, "rose-5d-ccccc"),
]
CREATED = (0.25, ["b", "c"])
UPDATE = [
    write(100),
    resized(100.25, "6f", "create"),
    bound(100.5, "rose-6f-ddddd"),
    resized(130.25, "5d"),
    resized(130.5, "6f"),
    bound(130.75, "rose-6f-fffff"),
    resized(160.25, "5d"),
]
UPDATED = (100.25, ["d", "f"])


def test_the_root_is_inferred_and_unfinished_and_links_to_the_write():
    spans = spans_of(CREATION + UPDATE)
    root = max((span for span in spans if span.name == DEPLOYMENT), key=lambda span: span.start_ns)
    [patch] = [span for span in spans if span.name == "Patch deployments"]
    assert root.attributes == {
        "k8s.namespace.name": "garden",
        "k8s.object.kind": "Deployment",
        "k8s.object.name": "rose",
        "k8s.replicaset.name": "rose-6f",
        "otelconv.inferred": True,
        "otelconv.unfinished": True,
    }
    assert (root.resource["service.name"], root.end_ns - root.start_ns) == ("kube-controller-manager", 60e9)
    assert list(root.links) == [(patch.trace_id, patch.span_id)]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        pytest.param([write(200), resized(200.25, "6f"), bound(201, "rose-6f-ggggg")], [(200.25, ["g"])], id="scaled"),
        pytest.param([write(200), resized(200.25, "6f"), bound(230, "rose-6f-ggggg")], [], id="late pod"),
        pytest.param([write(200), bound(201, "rose-6f-ggggg")], [], id="no reaction"),
        pytest.param([write(200), resized(200.25, "6f", code=409), bound(201, "rose-6f-ggggg")], [], id="conflict"),
        pytest.param([write(200), resized(200.25, "6f"), bound(201, "rose-bed-6f-ggggg")], [], id="another's pod"),
        pytest.param([write(129), write(130.375)], [], id="writes during the update"),
        pytest.param([write(110), resized(110.25, "6f"), write(120), resized(120.25, "6f")], [], id="annotations"),
        pytest.param(
            [write(200), resized(200.25, "5d"), resized(200.5, "5d"), bound(201, "rose-5d-ggggg"), resized(230, "6f")],
            [(200.25, ["g"])],
            id="rollback",
        ),
        pytest.param(
            [write(200), resized(200.25, "6f"), resized(231, "7c", "create"), bound(232, "rose-7c-ggggg")],
            [(200.25, ["g"])],
            id="Recreate",
        ),
        pytest.param(
            [write(200), resized(200.25, "6f"), resized(250, "6f"), bound(251, "rose-6f-ggggg")],
            [(250, ["g"])],
            id="write that another apiserver logged",
        ),
        pytest.param(
            [write(200), resized(200.25, "6f"), write(200.5), resized(200.75, "6f"), bound(201, "rose-6f-ggggg")],
            [],
            id="pod that fits two scalings",
        ),
        pytest.param(
            [
                *(write(200), resized(200.25, "6f"), resized(200.5, "5d")),
                *(bound(201, "rose-6f-ggggg"), bound(201.5, "rose-5d-hhhhh")),
            ],
            [],
            id="both replica sets grow",
        ),
    ],
)
def test_changes_of_a_deployment(later, expected):
    entries = CREATION + UPDATE + later
    random.Random(1).shuffle(entries)
    assert rollouts(entries) == [CREATED, UPDATED, *expected]


@pytest.mark.parametrize(
    ("deletion", "is_replaced"),
    [
        (entry(200.5, "delete", "pods/rose-5d-bbbbb"), True),
        (entry(200.5, "create", "pods/rose-5d-bbbbb/eviction"), True),
        (entry(200.5, "create", "pods/rose-5d-bbbbb/eviction", code=429), False),
        (entry(200.5, "delete", "pods/rose-5d-bbbbb", user="system:node:n1"), False),
        (entry(200.5, "delete", "pods/rose-bed-5d-bbbbb"), False),
    ],
)
def test_a_pod_that_may_replace_a_lost_one_is_in_no_rollout(deletion, is_replaced):
    entries = [*CREATION, write(200), resized(200.25, "5d"), deletion, bound(201, "rose-5d-ggggg")]
    assert rollouts(entries) == [CREATED] + [(200.25, ["g"])] * (not is_replaced)


def test_the_schedulers_event_dates_a_pod_that_waits_for_a_node():
    reported = entry(1, "create", "events/rose-5d-ddddd.18f7", "scheduler")
    entries = [*CREATION, reported, write(50), resized(50.25, "5d"), bound(51, "rose-5d-ddddd")]
    assert rollouts(entries) == [(0.25, ["b", "c", "d"])]
    assert rollouts([each for each in entries if each not in (*CREATION[2:], reported)]) == []


def test_a_stateful_set_has_only_the_pods_that_its_controller_created_after_a_write():
    def made(time, pod, wait=0.25):
        return [entry(time, "create", f"pods/{pod}", "statefulset-controller"), bound(time + wait, pod)]

    entries = [
        *(write(0, "statefulsets/oak", "create"), *made(1, "oak-0", wait=20), *made(30, "oak-1")),
        *(entry(31, "create", "pods/oak-7"), bound(32, "oak-7")),
        *(write(200, "statefulsets/oak"), entry(201, "delete", "pods/oak-1", "statefulset-controller")),
        *made(230, "oak-1"),
        *(entry(500, "delete", "pods/oak-0", "statefulset-controller"), *made(501, "oak-0")),
    ]
    assert rollouts(entries) == [(1, ["0", "1"]), (201, ["1"])]


def test_a_daemon_set_is_created_updated_and_loses_a_pod():
    entries = [
        *(write(0, "daemonsets/hose", "create"), bound(1, "hose-bbbbb"), bound(2, "hose-ccccc")),
        *(write(100, "daemonsets/hose"), entry(101, "delete", "pods/hose-bbbbb", "daemon-set-controller")),
        *(bound(130, "hose-ddddd"), entry(140, "delete", "pods/hose-ddddd"), bound(170, "hose-fffff")),
        bound(900, "hose-ggggg"),
    ]
    assert rollouts(entries) == [(1, ["b", "c"]), (101, ["d"])]


def test_a_job_has_the_pods_from_its_creation_until_that_of_the_next():
    entries = [bound(0, "mow-bbbbb"), write(10, "jobs/mow", "create"), bound(50, "mow-ccccc"), write(60, "jobs/mow")]
    entries += [bound(61, "mow-ddddd"), write(70, "jobs/mow", "create"), bound(90, "mow-fffff")]
    assert rollouts(entries) == [(10, ["c", "d"]), (70, ["f"])]
    assert rollouts([*entries, write(5, "daemonsets/mow")]) == []


def test_the_audit_log_adds_only_the_rollouts_whose_events_are_gone():
    controller = "kcm/v1 kubernetes/1/deployment-controller"
    facts = [scaled(100, "rose-5d", 1, 2), *born(100, "ReplicaSet/rose-5d", "rose-5d-ccccc", uid="c")]
    for time, pod in (0, "b"), (100, "c"):
        facts.append(request(time + 0.25, "update", "replicasets/rose-5d", agent=controller))
        facts.append(request(time + 0.5, "create", f"pods/rose-5d-{pod * 5}/binding", uid=pod, code=201))
    assert outline(facts) == [(DEPLOYMENT, ["rose-5d-bbbbb"]), (DEPLOYMENT, ["rose-5d-ccccc"])]


def test_events_at_level_request_give_the_kubelets_steps():
    def reported(time, reason, message):
        about = {"kind": "Pod", "namespace": "garden", "name": "rose-5d-bbbbb", "fieldPath": "spec.containers{pump}"}
        event = {"involvedObject": about, "reason": reason, "message": message, "lastTimestamp": printed(time)}
        event["source"] = {"component": "kubelet", "host": "n1"}
        return entry(time, "create", f"events/rose-5d-bbbbb.{time}", requestObject=event)

    events = [
        reported(1, "Pulling", 'Pulling image "pump:1"'),
        reported(4, "Pulled", "Done"),
        reported(5, "Started", ""),
    ]
    spans = spans_of(CREATION + events)
    [root] = [span for span in spans if span.name == DEPLOYMENT]
    steps = [span for span in spans if span.resource == {"service.name": "kubelet", "k8s.node.name": "n1"}]
    assert [(span.name, span.end_ns - span.start_ns) for span in steps] == [
        ("Pull image", 3e9),
        ("Start container", 1e9),
    ]
    assert {span.trace_id for span in steps} == {root.trace_id}


def test_a_live_run_sends_a_slow_update_as_one_trace():
    run = Run(IN_MEMORY)
    for each in UPDATE:
        run.read("kube-apiserver", json.dumps(each))
        run.wait(30)
    names = [span.name for span in run.wait(500)]
    assert sorted(names) == [DEPLOYMENT, "Schedule", "Schedule", "Start pod", "Start pod"]
    assert [span.name for span in run.finish()].count(DEPLOYMENT) == 1
