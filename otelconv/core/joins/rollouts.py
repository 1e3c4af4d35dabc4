"""Divides a workload's changes into rollouts, and gives each the pod starts that it caused."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Final

from otelconv.core.joins.observations import TOLERANCE, Observation, Step
from otelconv.core.joins.pod_starts import PodStart
from otelconv.core.time.timestamps import SECOND

# A controller acts on a write, or on its own last step, within this time.
REACTION: Final = 5 * SECOND
# A controller waits for a pod to be ready or gone before its next step, and no Event shows when that is.
WAIT: Final = 60 * SECOND
# Controllers retry a failed creation after at most 1,000 seconds. This also covers a slow termination.
RETRY: Final = 1000 * SECOND + REACTION
# Kubernetes combines an object's Events of one reason from the tenth on, so only then can a step lack its own.
_MAX_SEPARATE_EVENTS: Final = 9
_MAX_OPEN_SCALE_UPS: Final = 32
_time = attrgetter("time")


@dataclass(eq=False, slots=True)
class Rollout:
    """One change of a workload. Its `steps` are the controller's, in order of time."""

    steps: list[Observation]
    uid: str
    replica_set: str = ""  # A Deployment's new pods belong to this one.
    pods: list[PodStart] = field(default_factory=list)
    write: Observation | None = None
    missing_pods: int = 0  # The controller has asked for this many pods that the input does not show.
    old_replica_sets: set[str] = field(default_factory=set)  # These still have pods.
    is_audited: bool = False  # It is known from the audit log alone, which does not say how many pods are due.

    @property
    def error(self) -> str | None:
        if self.missing_pods > 0 and self.steps[-1].step is Step.CREATE_FAILED:
            return self.steps[-1].detail
        failed = [pod for pod in self.pods if pod.error]
        return f"{len(failed)} of {len(self.pods)} pods failed to start: {failed[0].error}" if failed else None

    @property
    def is_complete(self) -> bool:
        has_more = self.is_audited or self.missing_pods > 0 or bool(self.old_replica_sets)
        return not has_more and all(pod.is_running for pod in self.pods)


def between(observations: Sequence[Observation], start: int, end: int) -> Sequence[Observation]:
    return observations[bisect_left(observations, start, key=_time) : bisect_right(observations, end, key=_time)]


def link_writes(rollouts: list[Rollout], writes: list[Observation]) -> None:
    """Give each rollout the write that began it, if exactly one write shortly before it can have."""
    floor = 0
    for rollout in rollouts:
        first = rollout.steps[0]
        candidates = between(writes, max(floor, first.time - REACTION), first.latest_time)
        rollout.write = candidates[0] if len(candidates) == 1 else None
        floor = max(first.time, rollout.write.time + 1 if rollout.write else 0)


@dataclass(slots=True)
class _ScaleUp:
    """A step of a Deployment's rollout that asks a replica set for more pods."""

    step: Observation
    rollout: Rollout
    missing_pods: int
    deadline: int  # A later pod replaces another.
    last_scaling: int = 0  # This is the time of the rollout's last one.


def deployment_rollouts(
    steps: list[Observation], pods: dict[str, list[PodStart]], failures: dict[str, list[Observation]]
) -> list[Rollout]:
    """`pods` and `failures`, which are the failures to create a pod, are listed by the name of their replica set."""
    writes = [each for each in steps if each.step is Step.WRITTEN]
    scalings = _distinct_scalings(steps)
    downs = [each for each in scalings if each.step is Step.SCALED_DOWN]
    rollouts: list[Rollout] = []
    ups: defaultdict[str, list[_ScaleUp]] = defaultdict(list)
    sizes: dict[str, int] = {}
    last_up: Observation | None = None
    for each in scalings:
        before, after = each.replicas
        if each.step is Step.SCALED_UP:
            if not (last_up and _continues_update(rollouts[-1], last_up, each, downs, writes)):
                room = list(_making_room(last_up, each, downs, writes))
                old = {step.detail for step in [*room, last_up or each] if step.detail != each.detail}
                rollouts.append(
                    Rollout(room, each.uid, each.detail, old_replica_sets={name for name in old if sizes[name]})
                )
            before = before if before >= 0 else sizes.get(each.detail, 0)
            rollouts[-1].steps.append(each)
            ups[each.detail].append(_ScaleUp(each, rollouts[-1], max(after - before, 1), each.time + WAIT))
            last_up = each
        elif last_up and each.detail != last_up.detail:
            following = between(scalings, each.time, each.time + REACTION)
            if all(other.detail == last_up.detail for other in following if other.step is Step.SCALED_UP):
                rollouts[-1].steps.append(each)
                rollouts[-1].old_replica_sets.add(each.detail)
                rollouts[-1].old_replica_sets -= set() if after else {each.detail}
        sizes[each.detail] = after
    for scale_ups in ups.values():
        for scale_up in scale_ups:
            scale_up.last_scaling = scale_up.rollout.steps[-1].time
    for name, scale_ups in ups.items():
        _share_out(scale_ups, pods.get(name, []), failures.get(name, []))
    for rollout in rollouts:
        rollout.steps.sort()
    return rollouts


def _distinct_scalings(steps: list[Observation]) -> list[Observation]:
    """An Event and the log line that reports it are the same step, and the line has the better time."""
    scalings = [each for each in steps if each.step in (Step.SCALED_UP, Step.SCALED_DOWN)]
    return sorted(
        (
            each
            for each in scalings
            if each.is_precise
            or not any(
                other.is_precise
                and (other.step, other.detail, other.replicas) == (each.step, each.detail, each.replicas)
                for other in between(scalings, each.time, each.time + TOLERANCE)
            )
        ),
        key=lambda each: (each.time, each.step, each.replicas[1] * (1 if each.step is Step.SCALED_UP else -1), each),
    )


def _continues_update(
    rollout: Rollout, last: Observation, up: Observation, downs: list[Observation], writes: list[Observation]
) -> bool:
    """In a rolling update, each further scale-up at once follows a scale-down of an old replica set."""
    if up.detail != last.detail or (up.uid and last.uid and up.uid != last.uid):
        return False
    # Of many similar Events, Kubernetes keeps the first few and the last.
    if rollout.old_replica_sets and up.replicas[0] > last.replicas[1] and up.time <= last.time + RETRY:
        return True
    room = [each for each in between(downs, up.time - REACTION, up.latest_time) if each.detail != up.detail]
    return bool(room) and not between(writes, room[-1].latest_time, up.latest_time)


def _making_room(
    last: Observation | None, up: Observation, downs: list[Observation], writes: list[Observation]
) -> Sequence[Observation]:
    """Return the scale-downs with which a rollout begins. `Recreate` stops all old pods first, and waits for them."""
    if last and last.detail == up.detail:
        return []
    return [
        each
        for each in between(downs, max(up.time - 2 * WAIT, last.time if last else 0), up.time)
        if each.detail != up.detail
        and (
            each.time >= up.time - REACTION or (each.replicas[1] == 0 and (last is None or last.detail == each.detail))
        )
        and not between(writes, each.latest_time, up.latest_time)
    ]


def _share_out(scale_ups: list[_ScaleUp], pods: list[PodStart], failures: list[Observation]) -> None:
    """Give each pod of one replica set to the scale-up that asked for it. A pod that replaces another has none."""
    times = [each.step.time for each in scale_ups]
    outcomes: list[tuple[Observation, PodStart | None]] = [(pod.creation or pod.first, pod) for pod in pods]
    outcomes += [(each, None) for each in failures]
    for outcome, pod in sorted(outcomes, key=lambda each: each[0]):
        # The replica set's controller can report a pod just before the Deployment's reports the scaling.
        end = bisect_right(times, outcome.time + TOLERANCE)
        chosen = _cause_of(outcome, scale_ups[max(end - _MAX_OPEN_SCALE_UPS, 0) : end])
        if chosen:
            chosen.deadline = max(chosen.deadline, outcome.time + (WAIT if pod else RETRY))
            chosen.rollout.steps.append(outcome)
            if pod:
                chosen.missing_pods = max(chosen.missing_pods - 1, 0)
                chosen.rollout.pods.append(pod)
    for each in scale_ups:
        each.rollout.missing_pods += each.missing_pods


def _cause_of(outcome: Observation, scale_ups: list[_ScaleUp]) -> _ScaleUp | None:
    """Return the scale-up that led to a pod or to a failure, or None if none does or several fit equally well."""
    is_failure = outcome.step is Step.CREATE_FAILED
    waiting = [each for each in scale_ups if each.missing_pods and (is_failure or outcome.time <= each.deadline)]
    begun = [each for each in waiting if each.step.time <= outcome.latest_time] or waiting[:1]
    if not begun:
        # The Event of a scale-up in the midst of a rolling update may be lost.
        return next((each for each in scale_ups if each.step.time < outcome.time <= each.last_scaling), None)
    if is_failure:
        return begun[-1]
    # A controller works in order, but a scale-up that has gone unmet for a while gives way to a later one.
    fresh = [each for each in begun if each.step.time >= begun[-1].step.time - REACTION]
    is_tie = any(each.rollout is not fresh[0].rollout and each.step.time == fresh[0].step.time for each in fresh)
    return None if is_tie else fresh[0]


def direct_rollouts(kind: str, steps: list[Observation], pods: list[tuple[Observation, PodStart]]) -> list[Rollout]:
    """Return the rollouts of a StatefulSet, DaemonSet or Job. Each pod comes with the step that shows its creation."""
    writes = [each for each in steps if each.step is Step.WRITTEN]
    actions: list[tuple[Observation, PodStart | None]] = list(_own_pods(steps, pods) if kind == "StatefulSet" else pods)
    actions += [(each, None) for each in steps if each.step is not Step.WRITTEN]
    deletions = [each for each in steps if each.step is Step.POD_DELETED]
    updates: list[_Update] = []
    existing: set[str] = set()
    for step, pod in sorted(actions, key=lambda each: each[0]):
        uid = step.owner[2] if pod else step.uid
        last = updates[-1] if updates else None
        floor = max(step.time - REACTION, last.rollout.steps[-1].latest_time if last else 0)
        is_written = bool(between(writes, floor, step.latest_time))
        if last and uid and last.rollout.uid and uid != last.rollout.uid:
            existing.clear()
            last = None
        if pod and pod.name.name in existing and not is_written:
            continue  # The pod replaces one that the controller did not delete.
        if last is None or not last.is_continued_by(kind, step, pod, is_written):
            if pod and not step.owner[0]:
                continue  # A pod that only its name ties to the workload shows no change.
            updates.append(_Update(Rollout([], uid), deletions))
        updates[-1].add(step, pod)
        if pod:
            existing.add(pod.name.name)
        else:
            existing.discard(step.detail)
    # Merely removing pods starts none.
    return [each.rollout for each in updates if each.rollout.pods or each.rollout.error]


def _own_pods(steps: list[Observation], pods: list[tuple[Observation, PodStart]]) -> list[tuple[Observation, PodStart]]:
    """Anyone can give a pod a name like a StatefulSet's, so the name counts only where an Event can be missing."""
    created = [pod.name.name for step, pod in pods if step.owner[0]]
    if len(created) >= _MAX_SEPARATE_EVENTS:
        return pods
    reported = {*created, *(each.detail for each in steps if each.step is Step.POD_DELETED)}
    return [(step, pod) for step, pod in pods if pod.name.name in reported]


@dataclass(slots=True)
class _Update:
    """A rollout of a StatefulSet, DaemonSet or Job while its steps are being collected."""

    rollout: Rollout
    deletions: list[Observation]  # These are all of the workload's, in order of time.
    created: set[str] = field(default_factory=set)
    deleted: set[str] = field(default_factory=set)
    settled: int = 0  # The last pod ran, or was last heard of, at this time.

    def is_continued_by(self, kind: str, step: Observation, pod: PodStart | None, is_written: bool) -> bool:
        last = self.rollout.steps[-1]
        if kind == "Job":
            return not is_written or step.time <= last.time + TOLERANCE
        if step.step is Step.POD_DELETED:
            is_soon = step.time <= max(self.settled, last.time) + WAIT
            return step.detail in self.deleted or (is_soon and not is_written and step.detail not in self.created)
        if last.step is Step.CREATE_FAILED:
            return step.time <= last.time + RETRY or pod is None
        if pod and pod.name.name in self.created:
            return False
        is_replacing = pod.name.name in self.deleted if pod and kind == "StatefulSet" else self.rollout.missing_pods > 0
        if is_replacing and step.time <= last.time + RETRY:
            return not is_written or bool(self.created) or step.time <= last.time + TOLERANCE
        if is_written:
            return False
        if kind == "DaemonSet" and len(self.deleted) < _MAX_SEPARATE_EVENTS:
            # An update that deletes first makes one pod for each. One that surges deletes as it makes the next pod.
            if self.rollout.steps[0].step is Step.POD_DELETED:
                return False
            if not between(self.deletions, step.time - TOLERANCE, step.time + TOLERANCE):
                return not self.deleted and step.time <= last.time + REACTION
        return step.time <= self.settled + WAIT

    def add(self, step: Observation, pod: PodStart | None) -> None:
        rollout = self.rollout
        rollout.steps.append(step)
        rollout.uid = rollout.uid or (step.owner[2] if pod else step.uid)
        if pod:
            rollout.pods.append(pod)
            self.created.add(pod.name.name)
            self.settled = max(self.settled, pod.end)
        elif step.step is Step.POD_DELETED:
            self.deleted.add(step.detail)
        rollout.missing_pods = max(len(self.deleted) - len(self.created), step.step is Step.CREATE_FAILED)
