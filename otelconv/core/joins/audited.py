"""Finds rollouts in an audit log at level Metadata, for runs that have no Events.

Such a log shows when a workload or a replica set was written, but not what changed, and the request that creates a pod
with a generated name does not name it. So a pod goes to the write that it closely follows, unless it can have another
cause.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Final, final

from otelconv.core.joins.observations import ObjectName, Observation, Step
from otelconv.core.joins.owners import Owners
from otelconv.core.joins.pod_starts import PodStart
from otelconv.core.joins.rollouts import REACTION, RETRY, WAIT, Rollout, between, direct_rollouts
from otelconv.core.time.timestamps import SECOND

# A pod with the first step that shows it. That step's `owner` is the one that the pod's name fits.
_Pod = tuple[Observation, PodStart]


def audited_rollouts(
    requests: list[Observation], writes: dict[ObjectName, list[Observation]], starts: list[PodStart]
) -> Iterator[tuple[ObjectName, list[Rollout]]]:
    """`requests` are the steps before WRITTEN, and `writes` the users' writes to each workload. Both are in order."""
    by_subject: defaultdict[ObjectName, list[Observation]] = defaultdict(list)
    workloads = {name: name for name in writes if writes[name] and name.kind != "Deployment"}
    for each in requests:
        by_subject[each.subject].append(each)
        if each.subject.kind == "Deployment":
            workloads[ObjectName(each.subject.namespace, "ReplicaSet", each.detail)] = each.subject
    if not workloads:
        return
    owners = Owners(list(workloads))
    deletions: defaultdict[ObjectName, list[Observation]] = defaultdict(list)
    losses: defaultdict[ObjectName, list[Observation]] = defaultdict(list)
    for each in requests:
        if each.step in (Step.DELETED_BY_OWNER, Step.DELETED_BY_OTHER) and (owner := owners.of(each.subject)):
            deletion = each.copy_at(each.time, Step.POD_DELETED)
            deletion.detail = each.subject.name
            (deletions if each.step is Step.DELETED_BY_OWNER else losses)[owner].append(deletion)
    pods: defaultdict[ObjectName, list[_Pod]] = defaultdict(list)
    for start in starts:
        owner = owners.of(start.name)
        if owner and (step := _creation(start, owner, by_subject.get(start.name, []))):
            # A replica set replaces a lost pod at once, whereas the others wait until it has stopped.
            since = step.time - (REACTION if owner.kind == "ReplicaSet" else WAIT)
            if owner.kind == "Job" or not between(losses[owner], since, step.time):
                pods[workloads[owner]].append((step, start))
    for workload, own_pods in sorted(pods.items(), key=lambda each: each[0]):
        own_pods.sort(key=lambda each: each[0])
        own_writes = writes.get(workload, [])
        if workload.kind == "Deployment":
            rollouts = _deployment_rollouts(_changes(by_subject[workload], own_writes, own_pods))
        elif workload.kind == "Job":
            rollouts = _job_rollouts(own_writes, own_pods)
        else:
            # Without a write, the controller may only be replacing a pod that failed.
            found = direct_rollouts(workload.kind, sorted(own_writes + deletions[workload]), own_pods)
            rollouts = [
                each for each in found if between(own_writes, each.steps[0].time - REACTION, each.steps[0].time)
            ]
        for rollout in rollouts:
            rollout.is_audited = True
        yield workload, rollouts


def _creation(start: PodStart, owner: ObjectName, requests: list[Observation]) -> Observation | None:
    """Return the step nearest to the pod's creation, or None if something shows that it is not this owner's."""
    if start.creation and start.creation.owner[:2] != (owner.kind, owner.name):
        return None
    time = start.existed_by()
    if owner.kind == "StatefulSet":
        before = [each for each in between(requests, 0, time) if each.step is not Step.SEEN_BY_SCHEDULER]
        if not before or before[-1].step is not Step.CREATED_BY_OWNER:
            return None
        time = before[-1].time
    else:
        # The scheduler reports a pod at once even if it finds no node for it.
        time = min([time, *(each.time for each in requests if each.step is Step.SEEN_BY_SCHEDULER)])
    step = start.first.copy_at(time, Step.CREATED)
    step.owner = owner.kind, owner.name, ""
    return step


def _job_rollouts(writes: list[Observation], pods: list[_Pod]) -> list[Rollout]:
    """A Job has all the pods of its name, until another Job is created with that name."""
    created = [each for each in writes if each.fact.attributes["http.response.status_code"] == 201]
    times = [each.time for each in created]
    rollouts = [Rollout([each], "") for each in created]
    for step, pod in pods:
        if index := bisect_right(times, step.time):
            rollouts[index - 1].steps.append(step)
            rollouts[index - 1].pods.append(pod)
    return [each for each in rollouts if each.pods]


@final
class _Change:
    """The deployment controller's writes to replica sets in answer to one write of a user, and the pods that follow."""

    def __init__(self) -> None:
        self.steps: Final[list[Observation]] = []
        self.pods: Final[list[PodStart]] = []
        self.target = ""  # This replica set gets the new pods.
        self.is_ambiguous = False
        self.last_write = 0
        self.activity: Final[dict[str, int]] = {}  # Each replica set was last written, or got a pod, at this time.

    def is_continued_by(self, step: Observation, writes: list[Observation]) -> bool:
        """The times matter because another apiserver may have logged the user's write."""
        if between(writes, max(self.last_write, step.time - REACTION), step.time):
            return False
        if step.step is Step.REPLICA_SET_CREATED and self.target:
            return False
        pause = step.time - self.last_write
        if step.detail == self.target or list(self.activity) == [step.detail]:
            return pause <= REACTION
        # A rolling update waits until new pods are ready, and `Recreate` until the old ones have stopped.
        return pause <= (RETRY if self.target else 2 * WAIT)

    def add_write(self, step: Observation) -> None:
        self.steps.append(step)
        self.last_write = self.activity[step.detail] = step.time
        if step.step is Step.REPLICA_SET_CREATED:
            self.target = step.detail

    def add_pod(self, step: Observation, pod: PodStart) -> None:
        replica_set = step.owner[1]
        if step.time <= self.activity.get(replica_set, 0) + REACTION:
            self.target = self.target or replica_set
            self.is_ambiguous |= replica_set != self.target
            self.activity[replica_set] = step.time
            self.steps.append(step)
            self.pods.append(pod)


def _changes(steps: list[Observation], writes: list[Observation], pods: list[_Pod]) -> list[_Change]:
    actions: list[tuple[Observation, PodStart | None]] = list(pods)
    actions += [(each, None) for each in steps]
    changes: list[_Change] = []
    for step, pod in sorted(actions, key=lambda each: each[0]):
        if pod is None:
            if not changes or not changes[-1].is_continued_by(step, writes):
                changes.append(_Change())
            changes[-1].add_write(step)
        elif changes:
            changes[-1].add_pod(step, pod)
    return changes


def _deployment_rollouts(changes: list[_Change]) -> list[Rollout]:
    rollouts: list[Rollout] = []
    last: _Change | None = None  # This is the latest part of the last rollout, while that can still go on.
    busy: dict[str, int] = {}  # Until this time, pods that an earlier change asked of a replica set may appear.
    for change in changes:
        start, is_update = change.steps[0].time, len(change.activity) > 1
        if change.is_ambiguous or not change.pods:
            if is_update or change.target:
                last = None
        elif last and is_update and change.target == last.target and start <= last.last_write + RETRY:
            # A write in the midst of an update begins no other one if the same replica set goes on growing.
            rollouts[-1].steps += change.steps
            rollouts[-1].pods += change.pods
            last = change
        elif start < busy.get(change.target, 0):
            last = None
        else:
            rollouts.append(Rollout(change.steps, "", change.target, change.pods))
            last = change
        for replica_set, time in change.activity.items():
            # If a new replica set shows no pods, they may be waiting for a node.
            busy[replica_set] = time + (RETRY if replica_set == change.target and not change.pods else SECOND)
    return rollouts
