"""Reads what each Event, log line or audit event says about a pod's start or a workload's change."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, auto
from operator import attrgetter
from typing import Any, NamedTuple

from otelconv.core.time.timestamps import SECOND
from otelconv.correlation.model import Fact

# Most Events have whole seconds, and components report the same step a little apart.
TOLERANCE = 2 * SECOND


class Step(IntEnum):
    """What was observed. Steps within the same second are taken to have happened in this order."""

    WRITTEN = auto()
    SCALED_DOWN = auto()
    SCALED_UP = auto()
    POD_DELETED = auto()
    CREATE_FAILED = auto()
    CREATED = auto()
    SCHEDULING = auto()
    SCHEDULING_FAILED = auto()
    SCHEDULED = auto()
    ADDED = auto()  # The kubelet has learned of the pod, which it also does when the kubelet itself restarts.
    RESTARTED = auto()  # The pod has had a sandbox or a container before.
    SANDBOX_MISSING = auto()
    SANDBOX_CREATING = auto()
    POD_FAILED = auto()
    SANDBOX_CREATED = auto()
    PULLING = auto()
    PULL_FAILED = auto()
    PULLED = auto()
    IMAGE_PRESENT = auto()
    CONTAINER_CREATED = auto()
    CONTAINER_FAILED = auto()
    CONTAINER_STARTED = auto()
    RUNNING = auto()


class ObjectName(NamedTuple):
    """An object's namespace, kind and name. Objects of different UIDs can have it, one after another."""

    namespace: str
    kind: str
    name: str

    def attributes(self, uid: str) -> dict[str, str]:
        named = {"k8s.namespace.name": self.namespace, "k8s.object.kind": self.kind, "k8s.object.name": self.name}
        return named | ({"k8s.object.uid": uid} if uid else {})


@dataclass(order=True, unsafe_hash=True, slots=True)
class Observation:
    """One step of one object. Its `detail` is a message, an image, or the name of another object."""

    time: int
    step: Step
    subject: ObjectName
    uid: str
    fact: Fact = field(compare=False)
    detail: str = ""
    container: str = ""
    is_main_container: bool = False  # It is known not to be an init container.
    owner: tuple[str, str, str] = ("", "", "")  # These are the kind, name and UID of the workload that created the pod.
    replicas: tuple[int, int] = (-1, -1)  # These are the counts before and after scaling, or -1 if unknown.

    @property
    def is_precise(self) -> bool:
        return self.time % SECOND != 0


_VALUES = attrgetter(*Observation.__dataclass_fields__)


def replace(original: Observation, **changes: Any) -> Observation:
    """Return a changed copy. `dataclasses.replace` on a frozen class was the largest cost of reading observations."""
    changed = Observation(*_VALUES(original))
    for name, value in changes.items():
        setattr(changed, name, value)
    return changed


def observations_of(facts: Iterable[Fact]) -> list[Observation]:
    """Return the observations in order of time, each once, whatever the order of the facts."""
    found = [each for fact in facts for each in _read(fact)]
    # The time comes first only because two numbers compare far more quickly than two observations.
    found.sort(key=lambda each: (each.time, each, repr(each.fact.resource), each.fact.span_id))
    return list(dict.fromkeys(found))


def earliest(observations: Sequence[Observation], *steps: Step) -> Observation | None:
    """Return the first observation of these steps. If it has whole seconds, a precise one of that second is better."""
    fitting = [each for each in observations if each.step in steps]
    precise = (each for each in fitting if each.is_precise and each.time < fitting[0].time + SECOND)
    return next(precise, fitting[0]) if fitting else None


def _text(fact: Fact, key: str, member: str = "") -> str:
    value = fact.attributes.get(key)
    if member:
        value = value.get(member) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def _read(fact: Fact) -> Iterator[Observation]:
    subject = ObjectName(*[_text(fact, key) for key in ("k8s.namespace.name", "k8s.object.kind", "k8s.object.name")])
    base = Observation(fact.time, Step.WRITTEN, subject, _text(fact, "k8s.object.uid") or _text(fact, "podUID"), fact)
    if not subject.namespace or not fact.time:
        return
    if "k8s.event.reason" in fact.attributes:
        yield from _read_event(base)
    elif "auditID" in fact.attributes:
        yield from _read_request(base)
    elif fact.body.startswith("Observed pod startup duration"):
        yield from _read_startup_summary(base)
    elif subject.kind == "Pod" and (observation := _read_line(base)):
        yield observation


_REPORT_PREFIX = re.compile(r"^Event\(v1\.ObjectReference\{.*?\): type: '\w*' reason: '[^']*' ")
_COMBINED = "(combined from similar events): "
_CONTAINER_PATH = re.compile(r"spec\.(containers|initContainers)\{(.+)\}")
_SCALED = re.compile(r"Scaled (up|down) replica set (\S+)(?: from (\d{1,9}))? to (\d{1,9})(?: from (\d{1,9}))?")
_POD_CHANGE = re.compile(r"(?:Created|Deleted) pod: (\S+)|(?:[Cc]reate|[Dd]elete) Pod (\S+) in StatefulSet")
_ABOUT_PULL = re.compile(r"(?:Failed to pull|Back-off pulling) image|Error: (?:ErrImage|ImagePull|InvalidImageName)")
_POD_STEPS = {
    "Scheduled": Step.SCHEDULED,
    "FailedScheduling": Step.SCHEDULING_FAILED,
    "SandboxChanged": Step.RESTARTED,
    "Killing": Step.RESTARTED,
    **dict.fromkeys(
        "Failed FailedMount FailedAttachVolume FailedMapVolume FailedCreatePodSandBox NetworkNotReady".split(),
        Step.POD_FAILED,
    ),
}
_CONTAINER_STEPS = {
    "Pulling": Step.PULLING,
    "Pulled": Step.PULLED,
    "InspectFailed": Step.PULL_FAILED,
    "ErrImageNeverPull": Step.PULL_FAILED,
    "Created": Step.CONTAINER_CREATED,
    "Started": Step.CONTAINER_STARTED,
    "Failed": Step.CONTAINER_FAILED,
    "BackOff": Step.CONTAINER_FAILED,
    "Killing": Step.RESTARTED,
}


def _read_event(base: Observation) -> Iterator[Observation]:
    """A repeated Event shows two of its occurrences: the first and the last."""
    fact = base.fact
    message = _text(fact, "message") or _text(fact, "note") or _REPORT_PREFIX.sub("", fact.body)
    read = _read_pod_event if base.subject.kind == "Pod" else _read_workload_event
    last = read(replace(base, detail=message.removeprefix(_COMBINED)), _text(fact, "k8s.event.reason"))
    if last is None:
        return
    yield last
    # The earlier occurrences of a combined Event had other messages.
    if fact.attributes.get("k8s.event.count", 1) != 1 and not message.startswith(_COMBINED):
        if first := _nanos(_text(fact, "k8s.event.start_time")):
            yield replace(last, time=first)
        elif last.step == Step.CONTAINER_STARTED:
            yield replace(last, step=Step.RESTARTED)


def _read_pod_event(base: Observation, reason: str) -> Observation | None:
    path = _text(base.fact, "k8s.object.fieldpath")
    if not path:
        return replace(base, step=_POD_STEPS[reason]) if reason in _POD_STEPS else None
    container = _CONTAINER_PATH.fullmatch(path)
    step = _CONTAINER_STEPS.get(reason)
    if container is None or step is None:
        return None
    if step == Step.CONTAINER_FAILED and _ABOUT_PULL.match(base.detail):
        step = Step.PULL_FAILED
    elif step == Step.PULLED and "already present" in base.detail:
        step = Step.IMAGE_PRESENT
    return replace(base, step=step, container=container[2], is_main_container=container[1] == "containers")


def _read_workload_event(base: Observation, reason: str) -> Observation | None:
    workload = base.subject
    if workload.kind == "Deployment" and (scaled := _SCALED.match(base.detail)):
        step = Step.SCALED_UP if scaled[1] == "up" else Step.SCALED_DOWN
        return replace(base, step=step, detail=scaled[2], replicas=(int(scaled[3] or scaled[5] or -1), int(scaled[4])))
    if workload.kind not in ("ReplicaSet", "StatefulSet", "DaemonSet", "Job"):
        return None
    if reason == "FailedCreate":
        return replace(base, step=Step.CREATE_FAILED)
    change = _POD_CHANGE.match(base.detail)
    if change is None or reason not in ("SuccessfulCreate", "SuccessfulDelete"):
        return None
    name = change[1] or change[2]
    if reason == "SuccessfulDelete":
        return replace(base, step=Step.POD_DELETED, detail=name)
    pod = ObjectName(workload.namespace, "Pod", name)
    return replace(base, step=Step.CREATED, subject=pod, uid="", owner=(workload.kind, workload.name, base.uid))


def _read_request(base: Observation) -> Iterator[Observation]:
    fact = base.fact
    code, duration = fact.attributes.get("http.response.status_code"), fact.attributes.get("duration_ms")
    if code not in (200, 201) or "dryRun=" in _text(fact, "url.query"):
        return
    received = fact.time - round(duration * 1_000_000) if isinstance(duration, float) else fact.time
    if base.subject.kind == "Pod":
        # The apiserver wrote the event, but the caller did the scheduling.
        caller = _text(fact, "user_agent.original").partition("/")[0] or "kube-scheduler"
        by_caller = dataclasses.replace(fact, resource={"service.name": caller})
        binding = replace(base, uid=_text(fact, "objectRef", "uid"), fact=by_caller)
        yield replace(binding, step=Step.SCHEDULING, time=received)
        yield replace(binding, step=Step.SCHEDULED)
    elif "deployment-controller" not in _text(fact, "user_agent.original") + _text(fact, "user.name"):
        yield replace(base, step=Step.WRITTEN, time=received, detail=fact.trace_id.hex())


_LINE_STEPS = [
    (re.compile(pattern), step)
    for pattern, step in [
        ("Add event for unscheduled pod|Attempting to schedule pod", Step.SCHEDULING),
        ("Unable to schedule pod", Step.SCHEDULING_FAILED),
        ("Successfully bound pod to node", Step.SCHEDULED),
        (r"SyncLoop \(?ADD", Step.ADDED),
        ("No sandbox for pod", Step.SANDBOX_MISSING),
        ("No ready sandbox for pod|RunPodSandbox for .*?[Aa]ttempt:[1-9]", Step.RESTARTED),
        ("RunPodSandbox for .* returns sandbox id|Ran pod sandbox", Step.SANDBOX_CREATED),
        ("RunPodSandbox for .* failed", Step.POD_FAILED),
        ("RunPodSandbox for |Running pod sandbox", Step.SANDBOX_CREATING),
        ("Creating container: ", Step.CONTAINER_CREATED),
        (r"Started container|SyncLoop \(PLEG\)", Step.CONTAINER_STARTED),
        ("Error syncing pod", Step.POD_FAILED),
    ]
]
# The kubelet also reports errors in stopping a pod.
_ABOUT_START = re.compile("StartContainer|CreatePodSandbox|unmounted volumes|network is not ready")


def _read_line(base: Observation) -> Observation | None:
    fact = base.fact
    step = next((step for pattern, step in _LINE_STEPS if pattern.match(fact.body)), None)
    if step is None:
        return None
    base = replace(base, step=step)
    if fact.body.startswith("SyncLoop (PLEG)"):
        # This line has only an id, which can also be the sandbox's.
        started = replace(base, uid=_text(fact, "event", "ID") or base.uid, detail=_text(fact, "event", "Data"))
        return started if _text(fact, "event", "Type") == "ContainerStarted" else None
    if step in (Step.CONTAINER_CREATED, Step.CONTAINER_STARTED):
        return replace(base, container=(_text(fact, "description") or fact.body).rpartition("/")[2])
    if step == Step.ADDED:
        return replace(base, detail=_text(fact, "source"))
    detail = _text(fact, "exception.message") or fact.body
    if fact.body.startswith("Error syncing pod") and not _ABOUT_START.search(detail):
        return None
    return replace(base, detail=detail)


def _read_startup_summary(base: Observation) -> Iterator[Observation]:
    """Read the kubelet's line that sums up a start. Its pull covers the images of all containers."""
    fact = base.fact
    created = _nanos(_text(fact, "podCreationTimestamp") or _text(fact, "pod.CreationTimestamp"))
    running, confirmed = _nanos(_text(fact, "observedRunningTime")), _nanos(_text(fact, "watchObservedRunningTime"))
    # Kubernetes measures up to the apiserver's confirmation, but during an outage that comes long after the pod runs.
    if not running or 0 <= confirmed - running <= TOLERANCE:
        running = confirmed or fact.time
    yield replace(base, step=Step.RUNNING, time=running)
    if created:
        yield replace(base, step=Step.CREATED, time=min(created, running))
    pulling, pulled = _nanos(_text(fact, "firstStartedPulling")), _nanos(_text(fact, "lastFinishedPulling"))
    if 0 < pulling <= pulled <= running:
        yield replace(base, step=Step.PULLING, time=pulling)
        yield replace(base, step=Step.PULLED, time=pulled)


_TIME = re.compile(r"(2[01]\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.(\d{1,9}))? ?(Z|[+-]\d\d:?\d\d)")


def _nanos(text: str) -> int:
    """Read RFC 3339 or Go's default format. Return 0 for any other text, and for Go's zero time."""
    match = _TIME.match(text)
    if match is None:
        return 0
    try:
        seconds = int(datetime.fromisoformat(match[1] + match[3]).timestamp())
    except ValueError:
        return 0
    return seconds * SECOND + int((match[2] or "").ljust(9, "0"))
