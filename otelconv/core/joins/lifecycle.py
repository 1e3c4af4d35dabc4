"""Joins the facts about pods and workloads into traces: rollouts over pod starts, and pod starts by themselves."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Final, final

from otelconv.core.joins.audited import audited_rollouts
from otelconv.core.joins.model import INFERRED, Fact, JoinedSpan, derived_id
from otelconv.core.joins.observations import ObjectName, Observation, Step, object_attributes, observations_of
from otelconv.core.joins.owners import MAX_PREFIX, Owners
from otelconv.core.joins.pod_starts import UNFINISHED, PodStart
from otelconv.core.joins.pods import pods_of
from otelconv.core.joins.rollouts import Rollout, between, deployment_rollouts, direct_rollouts, link_writes
from otelconv.core.time.timestamps import SECOND
from otelconv.core.traces.names import ROLLOUT

_CONTROLLER_MANAGER: Final = {"service.name": "kube-controller-manager"}


@final
class LifecycleTrace:
    """A trace is complete once all its pods run, and its controller is not known to have more to do."""

    def __init__(self, spans: list[JoinedSpan], is_complete: bool) -> None:
        self.spans: Final = spans
        self.is_complete: Final = is_complete


def group_of(namespace: str, name: str) -> str:
    """Return a key that all facts of a trace share. The names of a workload's pods and Events start with its own."""
    # An indexed Job's pods keep a little less of its name than other pods do.
    return f"{namespace}/{name.partition('-')[0].partition('.')[0][: MAX_PREFIX - 10]}"


def traces_of(facts: Iterable[Fact]) -> list[LifecycleTrace]:
    """Return the traces of one group's facts. Their order and any duplicates make no difference."""
    by_object: defaultdict[ObjectName, list[Observation]] = defaultdict(list)
    requests: list[Observation] = []
    for each in observations_of(facts):
        if each.step < Step.WRITTEN:
            requests.append(each)
        else:
            by_object[each.subject].append(each)
    starts = [
        PodStart(pod, is_first_of_its_name=index == 0)
        for name, observations in by_object.items()
        if name.kind == "Pod"
        for index, pod in enumerate(pods_of(observations))
    ]
    starts = [start for start in starts if start.is_evident()]
    workloads = {name: observations for name, observations in by_object.items() if name.kind != "Pod"}
    traces = []
    placed: set[PodStart] = set()
    writes = {name: _with_step(steps, Step.WRITTEN) for name, steps in workloads.items()}
    by_workload = dict(_rollouts(workloads, starts))
    for workload, rollouts in audited_rollouts(requests, writes, starts):
        _add_unreported(by_workload.setdefault(workload, []), rollouts)
    for workload, rollouts in by_workload.items():
        link_writes(rollouts, writes.get(workload, []))
        begun_in_second: Counter[int] = Counter()
        for rollout in rollouts:
            second = rollout.steps[0].time // SECOND
            begun_in_second[second] += 1
            traces.append(_rollout_trace(workload, rollout, (second, begun_in_second[second])))
            placed.update(rollout.pods)
    return traces + [LifecycleTrace(start.spans(None), start.is_running) for start in starts if start not in placed]


def _rollouts(
    workloads: dict[ObjectName, list[Observation]], starts: list[PodStart]
) -> Iterator[tuple[ObjectName, list[Rollout]]]:
    pods = _pods_by_owner(workloads, starts)
    for name in sorted(workloads.keys() | pods.keys()):
        steps = workloads.get(name, [])
        if name.kind == "Deployment":
            sets = set(_replica_sets(steps))
            own_pods = {each.name: pods.get(each, []) for each in sets}
            failures = {each.name: _with_step(workloads.get(each, []), Step.CREATE_FAILED) for each in sets}
            yield name, deployment_rollouts(steps, own_pods, failures)
        elif name.kind != "ReplicaSet":
            yield (
                name,
                direct_rollouts(name.kind, steps, [(pod.creation or pod.first, pod) for pod in pods.get(name, [])]),
            )


def _add_unreported(reported: list[Rollout], audited: list[Rollout]) -> None:
    """Events say more than the audit log, so a rollout of which they show any part is theirs."""
    steps = sorted([step for rollout in reported for step in rollout.steps])
    placed = {pod for rollout in reported for pod in rollout.pods}
    for rollout in audited:
        if placed.isdisjoint(rollout.pods) and not between(
            steps, rollout.steps[0].time - SECOND, rollout.steps[-1].time
        ):
            reported.append(rollout)
    reported.sort(key=lambda rollout: rollout.steps[0].time)


def _with_step(observations: list[Observation], step: Step) -> list[Observation]:
    return [each for each in observations if each.step == step]


def _replica_sets(steps: list[Observation]) -> list[ObjectName]:
    return [ObjectName(each.subject.namespace, "ReplicaSet", each.detail) for each in _with_step(steps, Step.SCALED_UP)]


def _pods_by_owner(
    workloads: dict[ObjectName, list[Observation]], starts: list[PodStart]
) -> dict[ObjectName, list[PodStart]]:
    """Kubernetes combines or drops the Events of many pods at once. Such a pod goes to the owner that its name fits."""
    pods: defaultdict[ObjectName, list[PodStart]] = defaultdict(list)
    for start in starts:
        if start.creation:
            pods[ObjectName(start.name.namespace, *start.creation.owner[:2])].append(start)
    owners = Owners([*pods, *(name for steps in workloads.values() for name in _replica_sets(steps))])
    for start in starts:
        if not start.creation and (owner := owners.of(start.name)):
            pods[owner].append(start)
    return pods


def _rollout_trace(workload: ObjectName, rollout: Rollout, beginning: tuple[int, int]) -> LifecycleTrace:
    digest = derived_id(24, f"{workload.namespace}/{workload.kind}/{workload.name}/{beginning[0]}/{beginning[1]}")
    # A replica set's report of a pod can come before the Deployment's own first step.
    first = next((each for each in rollout.steps if each.subject == workload), rollout.steps[0])
    attributes = object_attributes(workload, rollout.uid)
    if workload.kind == "Deployment":
        attributes["k8s.replicaset.name"] = rollout.replica_set
    if not rollout.is_complete:
        attributes[UNFINISHED] = True
    root = JoinedSpan(
        digest[8:],
        digest[:8],
        b"",
        f"{ROLLOUT} {workload.kind}",
        rollout.steps[0].time,
        rollout.steps[-1].time,
        _CONTROLLER_MANAGER if rollout.is_audited else first.fact.resource,
        attributes,
        rollout.error,
        events=[(each.time, each.detail) for each in _with_step(rollout.steps, Step.CREATE_FAILED)[:1]],
    )
    if rollout.write and rollout.write.fact.span_id:
        root.links.append((rollout.write.fact.trace_id, rollout.write.fact.span_id))
    if root.links or rollout.is_audited:
        attributes[INFERRED] = True
    spans = [root, *(span for pod in rollout.pods for span in pod.spans(root))]
    if rollout.write:
        _begin_after(rollout.write.time, spans)
    root.start, root.end = min(span.start for span in spans), max(span.end for span in spans)
    return LifecycleTrace(spans, rollout.is_complete)


def _begin_after(write: int, spans: list[JoinedSpan]) -> None:
    """An Event's whole second can lie before the write that caused it, which would make a quick step look slow."""
    for span in spans:
        if span.start == write - write % SECOND:
            span.start, span.end = write, max(span.end, write)
