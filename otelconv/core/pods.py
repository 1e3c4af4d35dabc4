"""The pods that a run's manifests describe, and what they add to the resource of a pod's log. It all pickles."""

import re
from typing import Final, NamedTuple

from otelconv.core.catalogue import DateRange
from otelconv.core.resource import Attributes, container_identity
from otelconv.core.time.timestamps import HOUR

_RESTARTS: Final = "k8s.container.restart_count"
_WORKLOAD_KINDS: Final = ["Deployment", "CronJob", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"]
_WORKLOAD_KEYS: Final = {kind: f"k8s.{kind.lower()}.name" for kind in _WORKLOAD_KINDS}
# A manifest states times in whole seconds, and some of them by another machine's clock than the log.
_CLOCK_SLACK: Final = HOUR // 720


class ContainerRun(NamedTuple):
    """One run of a container. A time is 0 where it is unknown, or has not come."""

    restarts: int
    started: int
    finished: int


class Pod(NamedTuple):
    """A field is empty where it is unknown."""

    namespace: str
    name: str
    uid: str
    static_uid: str  # The kubelet knows a static pod by this hash, and not by its UID in the API.
    node: str
    owner_kind: str
    owner_name: str
    template_hash: str | None  # This is None if the manifest has no labels at all.
    created: int
    runs: dict[tuple[str, bool], ContainerRun]  # The key is the container's name, and whether this is its previous run.


class Pods(NamedTuple):
    by_name: dict[tuple[str, str], list[Pod]]  # The key is a pod's namespace and name.
    names_by_uid: dict[str, tuple[str, str]]


NO_PODS: Final = Pods({}, {})


def with_manifests(
    identity: Attributes, manifests: list[Pod], previous: bool | None = False, dates: DateRange | None = None
) -> Attributes:
    """Add to a log's identity what all the manifests that fit it agree on.

    `previous` says which of its container's runs the log is of, and is None if that is unknown.
    """
    uid = identity.get("k8s.pod.uid")
    fitting = [pod for pod in manifests if not uid or not pod.uid or uid == pod.uid or uid == pod.static_uid]
    results = [_with_manifest(identity, pod, previous, dates) for pod in fitting]
    if not results:
        return identity
    agreed = {key: value for key, value in results[0].items() if all(other.get(key) == value for other in results)}
    return agreed if "service.name" in agreed else {**identity, **agreed}


def _with_manifest(identity: Attributes, pod: Pod, previous: bool | None, dates: DateRange | None) -> Attributes:
    container = str(identity.get("k8s.container.name", ""))
    result = {key: value for key, value in identity.items() if key not in _WORKLOAD_KEYS.values()}
    workloads = workloads_of(pod)
    if workloads:
        result["service.name"] = workloads[0][1]
    elif pod.owner_kind == "Node" and container:
        result["service.name"] = container_identity(pod.namespace, pod.name, container, True)["service.name"]
    for kind, name in workloads:
        result[_WORKLOAD_KEYS[kind]] = name
    # A log that ends before the pod was created is of an earlier pod of that name. A static pod, however, runs before
    # the API has it.
    if pod.owner_kind != "Node" and _ends_before(dates, pod.created):
        return result
    if pod.node:
        result["k8s.node.name"] = pod.node
    if pod.uid:
        result.setdefault("k8s.pod.uid", pod.uid)
    run = None if previous is None else pod.runs.get((container, previous))
    # The container may have restarted between the collection of its log and that of its manifest.
    if run is not None and not _ends_before(dates, run.started):
        if dates is None or not run.finished or dates.first <= run.finished + _CLOCK_SLACK:
            result.setdefault(_RESTARTS, run.restarts)
    return result


def _ends_before(dates: DateRange | None, time: int) -> bool:
    return dates is not None and dates.reaches_end and dates.last < time - _CLOCK_SLACK


def workloads_of(pod: Pod) -> list[tuple[str, str]]:
    """Return the kinds and names of the pod's workloads, outermost first."""
    kind, name = pod.owner_kind, pod.owner_name
    if kind not in _WORKLOAD_KEYS or not name:
        return []
    parent, _, suffix = name.rpartition("-")
    if kind == "ReplicaSet" and parent:
        is_hash = re.fullmatch("[4-9bcdf]{6,10}", suffix) if pod.template_hash is None else suffix == pod.template_hash
        if is_hash:
            return [("Deployment", parent), (kind, name)]
    # A CronJob names each Job after the minute, or in older releases the second, for which it was scheduled.
    if kind == "Job" and parent and re.fullmatch(r"[23]\d{7}|1\d{9}", suffix):
        return [("CronJob", parent), (kind, name)]
    return [(kind, name)]
