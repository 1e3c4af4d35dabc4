import pytest

from tests.correlation.cluster import (
    container,
    created,
    event,
    klog,
    nanos,
    request,
    runtime,
    started,
    summary,
    timeline,
    traces,
)

UID = "0f0e0d0c-0b0a-4908-8706-050403020100"
FROM_EVENTS = [("Start pod", 10, 14), ("Schedule", 10, 10), ("Pull image", 11, 13), ("Start container", 13, 14)]


def pleg(time, container_id, uid=UID, pod="rose"):
    details = f'{{"ID":"{uid}","Type":"ContainerStarted","Data":"{container_id}"}}'
    return klog(time, f'"SyncLoop (PLEG): event for pod" pod="garden/{pod}" event={details}')


def test_events_with_a_uid_need_no_inference():
    [trace] = traces(started(10, "rose", uid=UID))
    assert timeline(trace) == FROM_EVENTS
    assert trace.is_complete
    assert [span.resource["service.name"] for span in trace.spans[1:]] == ["default-scheduler", "kubelet", "kubelet"]
    assert {span.parent_id for span in trace.spans[1:]} == {trace.spans[0].span_id}
    assert trace.spans[2].attributes == {
        "k8s.namespace.name": "garden",
        "k8s.object.kind": "Pod",
        "k8s.object.name": "rose",
        "k8s.object.uid": UID,
        "k8s.container.name": "pump",
        "container.image.name": "example.test/pump:1",
    }


@pytest.mark.parametrize(("confirmed", "end"), [(20.5, 20.5), (300, 20.25)])
def test_the_kubelets_summary_alone(confirmed, end):
    [trace] = traces([summary("rose", 1, 20.25, pull=(3.5, 15.5), confirmed=confirmed)])
    assert timeline(trace) == [("Start pod", 1, end), ("Pull image", 3.5, 15.5)]
    assert not any("otelconv.inferred" in span.attributes for span in trace.spans)


def test_all_sources_make_one_start_with_the_best_times():
    binding = request(10.3, "create", "pods/rose/binding", uid=UID, code=201, agent="kube-scheduler/v1")
    sandbox = f"RunPodSandbox for &PodSandboxMetadata{{Name:rose,Uid:{UID},Namespace:garden,Attempt:0,}}"
    [trace] = traces(
        [
            *started(10, "rose", uid=UID),
            klog(10.25, '"Attempting to schedule pod" pod="garden/rose"', "kube-scheduler"),
            binding,
            runtime(10.5, sandbox),
            runtime(10.75, f'{sandbox} returns sandbox id "5e"'),
            pleg(11.1, "5e"),
            summary("rose", 10, 14.5, pull=(11.25, 13.5)),
        ]
    )
    assert timeline(trace) == [
        ("Start pod", 10, 14.5),
        ("Schedule", 10.25, 10.31),
        ("Create sandbox", 10.5, 10.75),
        ("Pull image", 11.25, 13.5),
        ("Start container", 13.5, 14),
    ]
    assert trace.spans[1].links == [(binding.trace_id, binding.span_id)]
    assert trace.spans[0].attributes["otelconv.inferred"] is True
    assert trace.spans[2].resource == {"service.name": "containerd"}


def test_a_binding_is_the_schedulers_span_and_a_refused_one_is_none():
    [trace] = traces([request(2.5, "create", "pods/rose/binding", uid=UID, code=201, agent="gardener/v1")])
    assert timeline(trace)[1] == ("Schedule", 2.5, 2.51)
    assert trace.spans[1].resource == {"service.name": "gardener"}
    assert (trace.is_complete, trace.spans[0].error, trace.spans[0].attributes["otelconv.unfinished"]) == (
        False,
        None,
        True,
    )
    assert traces([request(2.5, "create", "pods/rose/binding", uid=UID, code=409)]) == []


def test_the_lines_of_cri_o():
    [trace] = traces(
        [
            runtime(1.25, "Running pod sandbox: garden/rose/POD", by="crio"),
            runtime(1.5, "Ran pod sandbox 5e with infra container: garden/rose/POD", by="crio"),
            runtime(2.25, "Creating container: garden/rose/pump", by="crio"),
            runtime(2.5, "Started container", "description=garden/rose/pump sandboxID=5e", by="crio"),
            runtime(900.5, "Started container", "description=garden/rose/pump sandboxID=5e", by="crio"),
        ]
    )
    assert timeline(trace) == [("Start pod", 1.25, 2.5), ("Create sandbox", 1.25, 1.5), ("Start container", 2.25, 2.5)]


@pytest.mark.parametrize("later", [20, 5000])
def test_restarts_change_nothing(later):
    facts = [
        *started(10, "rose", uid=UID)[:3],
        container(later, "rose", "Created", uid=UID, first=13),
        container(later, "rose", "Started", uid=UID, first=14),
        container(later + 5, "rose", "BackOff", "Back-off restarting failed container", uid=UID),
        container(later + 6, "rose", "Pulling", uid=UID),
        pleg(later + 0.5, "6f"),
    ]
    [trace] = traces(facts)
    assert timeline(trace) == FROM_EVENTS
    assert [span.error for span in trace.spans] == [None] * 4


@pytest.mark.parametrize(
    "facts",
    [
        [container(5, "rose", "Killing"), container(6, "rose", "Pulling"), container(7, "rose", "Started")],
        [event(5, "Pod/rose", "SandboxChanged", "It will be re-created", "kubelet"), container(7, "rose", "Started")],
        [event(5, "Pod/rose", "FailedMount", "No such secret", "kubelet")],
        [klog(1.5, '"SyncLoop ADD" source="api" pods=["garden/rose"]'), pleg(2.5, "5e"), pleg(2.6, "6f")],
        [runtime(1.5, f"RunPodSandbox for &PodSandboxMetadata{{Name:rose,Uid:{UID},Namespace:garden,Attempt:2,}}")],
    ],
)
def test_a_pod_that_began_before_the_input_has_no_start(facts):
    assert traces(facts) == []


def test_a_long_init_container_is_part_of_the_start():
    facts = [container(1, "rose", "Started", name="dig", init=True), container(400, "rose", "Started")]
    [trace] = traces(facts)
    assert timeline(trace)[0] == ("Start pod", 1, 400)
    assert not traces(facts[:1])[0].is_complete


def test_a_failed_pull_gives_its_cause_and_not_the_back_off():
    cause = "Failed to pull image: not found"
    [trace] = traces(
        [
            *started(10, "rose")[:2],
            container(12, "rose", "Failed", cause),
            container(12, "rose", "Failed", "Error: ErrImagePull"),
            container(50, "rose", "BackOff", "Back-off pulling image", first=13),
        ]
    )
    assert timeline(trace) == [("Start pod", 10, 50), ("Schedule", 10, 10), ("Pull image", 11, 50)]
    assert [span.error for span in trace.spans] == [cause, None, cause]
    assert not trace.is_complete


def test_a_failure_that_was_overcome_is_an_event_and_no_error():
    waiting = event(8, "Pod/rose", "FailedScheduling", "No node has room", "default-scheduler", first=2)
    [stuck] = traces([waiting])
    assert [span.error for span in stuck.spans] == ["No node has room"] * 2
    for steps in (1, 5):
        [trace] = traces([waiting, *started(10, "rose")[:steps]])
        assert timeline(trace)[1] == ("Schedule", 2, 10)
        assert not any(span.error for span in trace.spans)
        assert trace.spans[0].events == [(nanos(2), "No node has room")]


def test_a_name_that_returns_without_uids():
    facts = [summary("rose-0", 1, 5.5), summary("rose-0", 40, 47.5), created(40, "StatefulSet/rose", "rose-0")]
    facts.append(klog(40.5, '"Successfully bound pod to node" pod="garden/rose-0"', "kube-scheduler"))
    first, second = traces(facts)
    assert timeline(first) == [("Start pod", 1, 5.5)]
    assert timeline(second)[1:] == [("Start pod", 40, 47.5), ("Schedule", 40, 40.5)]
    assert first.spans[0].span_id != second.spans[1].span_id


def test_a_static_pod_starts_once_however_late_its_mirror_is_created():
    facts = [
        klog(1.5, '"SyncLoop ADD" source="file" pods=["garden/rose"]'),
        container(4, "rose", "Started", uid="ab" * 16),
        summary("rose", 200, 200.5),
        summary("rose", 900, 900.5),
    ]
    assert [timeline(trace)[0] for trace in traces(facts)] == [("Start pod", 1.5, 4)]
