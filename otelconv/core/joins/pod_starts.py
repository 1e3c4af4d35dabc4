"""Builds the spans of one pod's start, from its creation until it runs or until the last that is known."""

import re
from collections import defaultdict
from typing import Any, Final, final

from mypy_extensions import i64

from otelconv.core.joins.model import INFERRED, JoinedSpan, derived_id
from otelconv.core.joins.observations import Observation, Step, earliest, object_attributes
from otelconv.core.joins.pods import GENERATED_NAME, PodHistory
from otelconv.core.time.timestamps import SECOND
from otelconv.core.traces.names import CREATE_SANDBOX, POD_START, PULL_IMAGE, SCHEDULE, START_CONTAINER

# A span has this attribute if the input does not show its end, so that it ends at the last that is known.
UNFINISHED: Final = "otelconv.unfinished"

# The kubelet starts a pod's containers one right after another, so what follows such a pause is no part of the start.
_PAUSE: Final = 60 * SECOND
_MIRROR_DELAY: Final = 10 * SECOND
_MAX_SPAN_EVENTS: Final = 10
_MAX_MESSAGE_CHARACTERS: Final = 1000
_FAILURES: Final = (Step.SCHEDULING_FAILED, Step.POD_FAILED, Step.PULL_FAILED, Step.CONTAINER_FAILED)
_PROGRESS: Final = (
    Step.SANDBOX_CREATED,
    Step.PULLED,
    Step.IMAGE_PRESENT,
    Step.CONTAINER_CREATED,
    Step.CONTAINER_STARTED,
)
_FIRST_START_ONLY: Final = (Step.CREATED, Step.SCHEDULING, Step.SCHEDULING_FAILED, Step.SCHEDULED, Step.RUNNING)
_SCHEDULER_STEPS: Final = (Step.SCHEDULING, Step.SCHEDULING_FAILED, Step.SCHEDULED)
# The runtime only acts when the kubelet asks it to, and the kubelet's summary reports a creation that is not its own.
_NEVER_LEADING: Final = (Step.CREATED, Step.SANDBOX_CREATING, Step.SANDBOX_CREATED, Step.CONTAINER_CREATED)
# These messages follow the one that gives a failure's cause, and give none.
_REPEATS_FAILURE: Final = re.compile(
    r"Back-off|Error: \w+$|.*(?:ImagePull|CrashLoop)BackOff|skip schedule deleting pod|unmounted volumes"
)
_CRASHED: Final = "Back-off restarting"
_IMAGE: Final = re.compile(r'image "([^"]+)"')


@final
class PodStart:
    """The part of a pod's observations that belongs to its start."""

    def __init__(self, pod: PodHistory, is_first_of_its_name: bool) -> None:
        self._observations, self.is_running = _until_running(pod)
        first = self._observations[0]
        self.name = first.subject
        self.creation = next((each for each in self._observations if each.owner[0]), None)
        self.first = earliest(self._observations, first.step) or first
        self.end = self._observations[-1].time
        self.error = None if self.is_running else _last_error(self._observations)
        self._uid = next((each.uid for each in self._observations if each.uid), "")
        # A generated name is known from the first fact on, whereas the UID may be learned after spans have been sent.
        is_unique = is_first_of_its_name and GENERATED_NAME.fullmatch(self.name.name)
        generation = "" if is_unique else self._uid or str(first.time // SECOND)
        self._identity = f"{self.name.namespace}/{self.name.name}/{generation}"
        self._has_several_facts = any(each.fact is not first.fact for each in self._observations)

    def is_evident(self) -> bool:
        """Tell whether this is a first start, and not the restart of a pod that began before the input does."""
        if any(each.step in _FIRST_START_ONLY for each in self._observations):
            return True
        if earliest(self._observations, Step.ADDED) and earliest(self._observations, Step.SANDBOX_MISSING):
            return True
        for each in self._observations:
            if each.step is Step.RESTARTED or each.detail.startswith(_CRASHED):
                return False
            if each.step is Step.SANDBOX_CREATING:
                return True
            if each.step in (Step.PULLING, Step.CONTAINER_STARTED) and "k8s.event.reason" in each.fact.attributes:
                return True
        return False

    def existed_by(self) -> int:
        """Return the earliest time at which the pod is certain to have existed."""
        return min([each.latest_time for each in self._observations])

    def spans(self, rollout: JoinedSpan | None) -> list[JoinedSpan]:
        """Return `Start pod` and its children."""
        observations = self._observations
        digest = derived_id(24, self._identity)
        root = JoinedSpan(
            rollout.trace_id if rollout else digest[8:],
            digest[:8],
            rollout.span_id if rollout else b"",
            POD_START,
            self.first.time,
            self.end,
            self._leader().fact.resource,
            self._attributes(self.is_running, is_inferred=rollout is not None or self._is_matched(observations)),
            self.error,
            _failure_events(observations),
        )
        children = self._schedule(root)
        if on_node := [each for each in observations if each.step >= Step.ADDED]:
            for each in on_node:
                if node := each.fact.resource.get("k8s.node.name"):
                    root.attributes["k8s.node.name"] = node
                    break
            children += self._sandbox(root) + self._containers(root)
        for span in children:
            root.start, root.end = min(root.start, span.start), max(root.end, span.end)
        return [root, *children]

    def _leader(self) -> Observation:
        """The component that acted first leads the span, so that a dependency graph follows the order of the work."""
        leader: Observation | None = None
        for each in self._observations:
            if each.step not in _NEVER_LEADING and (leader is None or each.step < leader.step):
                leader = each
        return self.creation or leader or self.first

    def _schedule(self, root: JoinedSpan) -> list[JoinedSpan]:
        steps = [each for each in self._observations if each.step in _SCHEDULER_STEPS]
        first = earliest(steps, Step.SCHEDULING, Step.SCHEDULING_FAILED, Step.SCHEDULED)
        if first is None:
            return []
        bound = earliest(steps, Step.SCHEDULED)
        # A pod waits for the scheduler from its creation on, but a whole second may be up to a second too early.
        created = earliest(self._observations, Step.CREATED)
        if created and created.time + (0 if created.is_precise or first is bound else SECOND) <= first.time:
            first = created
        span = self._child(root, SCHEDULE, first, bound or steps[-1], is_finished=bound is not None)
        span.resource = next((each for each in steps if not each.fact.span_id), steps[0]).fact.resource
        if links := [(each.fact.trace_id, each.fact.span_id) for each in steps if each.fact.span_id]:
            span.links = sorted(set(links))
        if bound is None and self._observations[-1].step < Step.SCHEDULED:
            span.error = self.error
        return [span]

    def _sandbox(self, root: JoinedSpan) -> list[JoinedSpan]:
        first = earliest(self._observations, Step.SANDBOX_CREATING)
        created = earliest(self._observations, Step.SANDBOX_CREATED)
        return [self._child(root, CREATE_SANDBOX, first, created)] if first and created else []

    def _containers(self, root: JoinedSpan) -> list[JoinedSpan]:
        by_container: defaultdict[str, list[Observation]] = defaultdict(list)
        for each in self._observations:
            by_container[each.container].append(each)
        unnamed = [each for each in by_container.pop("", []) if each.step in (Step.PULLING, Step.PULLED)]
        pulls = [span for steps in by_container.values() for span in self._pull(root, steps)]
        # The kubelet's summary has one precise span for all pulls. It refines the Events' one pull if they agree.
        summary = self._pull(root, unnamed)
        if len(pulls) == len(summary) == 1 and _agree(pulls[0], summary[0]):
            pulls[0].start, pulls[0].end = summary[0].start, summary[0].end
            pulls[0].attributes[INFERRED] = True
        spans = list(pulls or summary)
        pull_ends = {span.attributes["k8s.container.name"]: span.end for span in pulls}
        for container, steps in by_container.items():
            for span in self._start_container(root, steps):
                # A whole second may lie before the precise end of the pull, which the start cannot.
                span.start = max(span.start, min(i64(pull_ends.get(container, 0)), span.start + SECOND - 1))
                span.end = max(span.start, span.end)
                spans.append(span)
        return spans

    def _pull(self, root: JoinedSpan, steps: list[Observation]) -> list[JoinedSpan]:
        first = earliest(steps, Step.PULLING)
        if first is None:
            return []
        pulled = earliest(steps, Step.PULLED, Step.IMAGE_PRESENT, Step.CONTAINER_CREATED, Step.CONTAINER_STARTED)
        if pulled and pulled.time < first.time - SECOND:
            return []  # The container already had its image, so this pull is for a restart.
        attempts = [each for each in steps if each.step in (Step.PULLING, Step.PULL_FAILED)]
        is_finished = pulled is not None and pulled.step is Step.PULLED
        span = self._child(root, PULL_IMAGE, first, pulled if pulled and is_finished else attempts[-1], is_finished)
        span.error = None if pulled or self.is_running else _last_error(attempts)
        if image := _IMAGE.search(first.detail):
            span.attributes["container.image.name"] = image[1]
        return [span]

    def _start_container(self, root: JoinedSpan, steps: list[Observation]) -> list[JoinedSpan]:
        started = earliest(steps, Step.CONTAINER_STARTED)
        failures = [each for each in steps if each.step is Step.CONTAINER_FAILED]
        first = earliest(steps, Step.PULLED, Step.IMAGE_PRESENT, Step.CONTAINER_CREATED) or started
        if first and started:
            return [self._child(root, START_CONTAINER, first if first.time <= started.time else started, started)]
        if failures and not self.is_running:
            span = self._child(root, START_CONTAINER, first or failures[0], failures[-1], is_finished=False)
            span.error = _last_error(failures)
            return [span]
        return []

    def _child(
        self, root: JoinedSpan, name: str, first: Observation, last: Observation, is_finished: bool = True
    ) -> JoinedSpan:
        attributes = self._attributes(is_finished, self._is_matched([first, last]))
        if last.container:
            attributes["k8s.container.name"] = last.container
        span_id = derived_id(8, f"{self._identity}/{name}/{last.container}")
        end = max(first.time, last.time)
        return JoinedSpan(root.trace_id, span_id, root.span_id, name, first.time, end, last.fact.resource, attributes)

    def _is_matched(self, observations: list[Observation]) -> bool:
        """Tell whether some of them were joined to the pod by name and time, for lack of a UID."""
        return self._has_several_facts and not all(each.uid for each in observations)

    def _attributes(self, is_finished: bool, is_inferred: bool) -> dict[str, Any]:
        attributes = object_attributes(self.name, self._uid)
        if is_inferred:
            attributes[INFERRED] = True
        if not is_finished:
            attributes[UNFINISHED] = True
        return attributes


def _agree(one: JoinedSpan, other: JoinedSpan) -> bool:
    return abs(one.start - other.start) <= SECOND and abs(one.end - other.end) <= SECOND


def _until_running(pod: PodHistory) -> tuple[list[Observation], bool]:
    """Return the observations up to the end of the start, and whether the pod is known to run by then."""
    running = earliest(pod.observations, Step.RUNNING)
    shown, is_running = _until_containers_started([each for each in pod.observations if each.step is not Step.RUNNING])
    # For a static pod, the kubelet's summary is about the mirror pod, which can be created much later.
    has_started = bool(shown) and shown[-1].step is Step.CONTAINER_STARTED
    if running and not (pod.is_static and has_started and running.time > shown[-1].time + _MIRROR_DELAY):
        return [each for each in pod.observations if each.time <= running.time], True
    return shown, is_running


def _until_containers_started(observations: list[Observation]) -> tuple[list[Observation], bool]:
    kept: list[Observation] = []
    seen: set[str] = set()
    started: set[str] = set()
    unnamed_starts: set[str] = set()
    has_main_container = has_init_container = is_running = may_be_running = False
    for each in observations:
        if (is_running or may_be_running) and each.time > kept[-1].time + _PAUSE:
            break
        if is_running and (not each.container or each.container in started):
            continue
        if may_be_running and each.step <= Step.SANDBOX_MISSING:
            continue
        kept.append(each)
        if each.container:
            seen.add(each.container)
            has_init_container |= not each.is_main_container and "k8s.event.reason" in each.fact.attributes
        if each.step is Step.CONTAINER_STARTED:
            (started if each.container else unnamed_starts).add(each.container or each.detail)
            has_main_container |= each.is_main_container
        is_running = has_main_container and seen == started
        # Without Events it is unknown how many containers there are. The first unnamed start is the sandbox's.
        has_container = bool(started) or len(unnamed_starts) > 1
        may_be_running = each.step is Step.CONTAINER_STARTED and has_container and not has_init_container
    return kept, is_running


def _last_error(observations: list[Observation]) -> str | None:
    """Return the message of the last failure that no later progress has overcome."""
    if not any(each.step in _FAILURES for each in observations):
        return None
    open_failures: defaultdict[str, list[Observation]] = defaultdict(list)
    for each in observations:
        if each.step in _FAILURES:
            open_failures[each.container].append(each)
        elif each.step in _PROGRESS:
            open_failures.pop("", None)
            open_failures.pop(each.container, None)
        elif each.step >= Step.SCHEDULED and (failures := open_failures[""]):
            open_failures[""] = [] if failures[-1].step is Step.SCHEDULING_FAILED else failures
    ranked = [
        (not _REPEATS_FAILURE.match(each.detail), each) for failures in open_failures.values() for each in failures
    ]
    return max(ranked)[1].detail[:_MAX_MESSAGE_CHARACTERS] if ranked else None


def _failure_events(observations: list[Observation]) -> list[tuple[int, str]]:
    """List the first failure of each step, reason and container, since they explain a slow start."""
    first: dict[tuple[object, ...], Observation] = {}
    for each in observations:
        if each.step in _FAILURES and (each.detail.startswith(_CRASHED) or not _REPEATS_FAILURE.match(each.detail)):
            first.setdefault((each.step, str(each.fact.attributes.get("k8s.event.reason")), each.container), each)
    return [(each.time, each.detail[:_MAX_MESSAGE_CHARACTERS]) for each in first.values()][:_MAX_SPAN_EVENTS]
