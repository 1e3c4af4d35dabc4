"""Tells apart the pods that have had the same name, as a StatefulSet's pods and static pods do."""

import re
from bisect import bisect_right
from typing import Final, final

from otelconv.core.joins.observations import TOLERANCE, Observation, Step
from otelconv.core.time.timestamps import SECOND

# The apiserver completes a `generateName` with five of these characters.
GENERATED_NAME: Final = re.compile(r"(.+-|.{58})[bcdfghjklmnpqrstvwxz2456789]{5}")
_HEX: Final = re.compile("[0-9a-f]+")
# A static pod waits for its predecessor to stop, and until then no line shows its UID.
_MAX_WAIT_FOR_UID: Final = 600 * SECOND
_ONCE_PER_POD: Final = (Step.CREATED, Step.SCHEDULED, Step.RUNNING)


@final
class PodHistory:
    """The observations of one pod, in order of time."""

    def __init__(self, uid: str, observations: list[Observation]) -> None:
        self.uid = uid
        self.observations = observations

    @property
    def is_static(self) -> bool:
        return len(self.uid) == 32 and _HEX.fullmatch(self.uid) is not None


def pods_of(observations: list[Observation]) -> list[PodHistory]:
    """Divide the observations of one name. Those with a UID go by it, and the others by their time."""
    pods = _distinct_pods(observations)
    if len(pods) <= 1:
        return [PodHistory(pods[0].uid if pods else "", observations)]
    added = [each for each in observations if each.step is Step.ADDED]
    boundaries = [_boundary(pods[index - 1], pods[index], added) for index in range(1, len(pods))]
    divided = [PodHistory(pod.uid, []) for pod in pods]
    by_uid = {pod.uid: pod for pod in divided if pod.uid}
    for each in observations:
        (by_uid.get(each.uid) or divided[bisect_right(boundaries, each.time)]).observations.append(each)
    return [pod for pod in divided if pod.observations]


def _distinct_pods(observations: list[Observation]) -> list[PodHistory]:
    """Return the pods in order, each with only the observations that can show it to be a new one."""
    can_return = len(observations) > 1 and not GENERATED_NAME.fullmatch(observations[0].subject.name)
    pods: list[PodHistory] = []
    by_uid: dict[str, PodHistory] = {}
    for each in observations:
        if each.uid in by_uid:
            by_uid[each.uid].observations.append(each)
        elif each.uid or each.step in _ONCE_PER_POD:
            if not pods or (each.uid and pods[-1].uid) or (can_return and _is_past(pods[-1], each)):
                pods.append(PodHistory("", []))
            pods[-1].observations.append(each)
            if each.uid:
                pods[-1].uid = each.uid
                by_uid[each.uid] = pods[-1]
    return pods


def _is_past(pod: PodHistory, observation: Observation) -> bool:
    """Tell whether the pod had passed this step before. A static pod's mirror is created again and again."""
    if pod.is_static or observation.step not in _ONCE_PER_POD:
        return False
    return any(each.step >= observation.step and each.time < observation.time - TOLERANCE for each in pod.observations)


def _boundary(earlier: PodHistory, later: PodHistory, added: list[Observation]) -> int:
    """Return the time from which an observation without a UID is the later pod's."""
    previous, first = earlier.observations[0].time, later.observations[0].time
    if later.observations[0].step > Step.ADDED:
        floor = max(previous, first - _MAX_WAIT_FOR_UID)
        source = "file" if later.is_static else "api"
        first = max((each.time for each in added if floor < each.time < first and each.detail == source), default=first)
    return max(first - TOLERANCE, (previous + first + 1) // 2)
