"""Reads what each Event, log line or audit event says about a pod's start or a workload's change."""

import re
from collections.abc import Iterable
from enum import IntEnum, auto
from typing import Any, Final, NamedTuple, final

from mypy_extensions import i64

from otelconv.core.joins.model import Fact
from otelconv.core.objects.fields import records_of
from otelconv.core.scan import padded, text_end
from otelconv.core.time.timestamps import EXACT, SECOND, ParsedTimestamp

# Most Events have whole seconds, and components report the same step a little apart.
TOLERANCE: Final = 2 * SECOND


class Step(IntEnum):
    """What was observed. Steps within the same second are taken to have happened in this order."""

    # The steps before WRITTEN come from the audit log, and serve only to find the rollouts that no Event shows.
    REPLICA_SET_CREATED = auto()
    REPLICA_SET_UPDATED = auto()
    DELETED_BY_OWNER = auto()
    DELETED_BY_OTHER = auto()
    CREATED_BY_OWNER = auto()
    SEEN_BY_SCHEDULER = auto()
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


def object_attributes(name: ObjectName, uid: str) -> dict[str, Any]:
    named = {"k8s.namespace.name": name.namespace, "k8s.object.kind": name.kind, "k8s.object.name": name.name}
    if uid:
        named["k8s.object.uid"] = uid
    return named


@final
class Observation:
    """One step of one object. Its `detail` is a message, an image, or the name of another object."""

    def __init__(self, time: i64, step: Step, subject: ObjectName, uid: str, fact: Fact) -> None:
        self.time: Final = time
        self.step = step
        self.subject = subject
        self.uid = uid
        self.fact: Final = fact
        self.detail = ""
        self.container = ""
        self.is_main_container = False  # It is known not to be an init container.
        self.owner = ("", "", "")  # These are the kind, name and UID of the workload that created the pod.
        self.replicas = (-1, -1)  # These are the counts before and after scaling, or -1 if unknown.

    def __lt__(self, other: "Observation") -> bool:
        """Order by time. The rest only makes the order total, so that it does not depend on that of the input."""
        if self.time != other.time:
            return self.time < other.time
        if self.step != other.step:
            return self.step < other.step
        if not self.repeats(other):
            return self._content() < other._content()
        one, another = self.fact, other.fact
        return (repr(one.resource), one.span_id) < (repr(another.resource), another.span_id)

    @property
    def is_precise(self) -> bool:
        return self.time % SECOND != 0

    @property
    def latest_time(self) -> i64:
        """A time in whole seconds can be up to a second too early."""
        return self.time if self.is_precise else self.time + SECOND - 1

    def repeats(self, other: "Observation") -> bool:
        return self.time == other.time and self.step == other.step and self._content() == other._content()

    def copy_at(self, time: i64, step: Step) -> "Observation":
        copy = Observation(time, step, self.subject, self.uid, self.fact)
        copy.detail, copy.container, copy.is_main_container = self.detail, self.container, self.is_main_container
        copy.owner, copy.replicas = self.owner, self.replicas
        return copy

    def _content(self) -> tuple[Any, ...]:
        return self.subject, self.uid, self.detail, self.container, self.is_main_container, self.owner, self.replicas


def observations_of(facts: Iterable[Fact]) -> list[Observation]:
    """Return the observations in order of time, each once, whatever the order of the facts."""
    found = [each for fact in facts for each in _read(fact)]
    found.sort()
    return [each for index, each in enumerate(found) if not index or not each.repeats(found[index - 1])]


def earliest(observations: list[Observation], *steps: Step) -> Observation | None:
    """Return the first observation of these steps. If it has whole seconds, a precise one of that second is better."""
    first: Observation | None = None
    for each in observations:
        if first is not None and each.time >= first.time + SECOND:
            break
        for step in steps:
            if each.step is step:
                if each.is_precise:
                    return each
                first = first or each
    return first


def _read(fact: Fact) -> list[Observation]:
    """Each reader of a kind of fact starts from `base`, and may change and return that."""
    subject = ObjectName(fact.text("k8s.namespace.name"), fact.text("k8s.object.kind"), fact.text("k8s.object.name"))
    base = Observation(fact.time, Step.WRITTEN, subject, fact.text("k8s.object.uid") or fact.text("podUID"), fact)
    if not subject.namespace or not fact.time:
        return []
    if "k8s.event.reason" in fact.attributes:
        return _read_event(base)
    if "auditID" in fact.attributes:
        return _read_request(base)
    if fact.body.startswith("Observed pod startup duration"):
        return _read_startup_summary(base)
    return [base] if subject.kind == "Pod" and _read_line(base) else []


_REPORT_PREFIX: Final = re.compile(r"^Event\(v1\.ObjectReference\{.*?\): type: '\w*' reason: '[^']*' ")
_COMBINED: Final = "(combined from similar events): "
_CONTAINER_PATH: Final = re.compile(r"spec\.(containers|initContainers)\{(.+)\}")
_SCALED: Final = re.compile(r"Scaled (up|down) replica set (\S+)(?: from (\d{1,9}))? to (\d{1,9})(?: from (\d{1,9}))?")
_POD_CHANGE: Final = re.compile(r"(?:Created|Deleted) pod: (\S+)|(?:[Cc]reate|[Dd]elete) Pod (\S+) in StatefulSet")
_ABOUT_PULL: Final = re.compile(
    r"(?:Failed to pull|Back-off pulling) image|Error: (?:ErrImage|ImagePull|InvalidImageName)"
)
_POD_STEPS: Final = {
    "Scheduled": Step.SCHEDULED,
    "FailedScheduling": Step.SCHEDULING_FAILED,
    "SandboxChanged": Step.RESTARTED,
    "Killing": Step.RESTARTED,
    **dict.fromkeys(
        "Failed FailedMount FailedAttachVolume FailedMapVolume FailedCreatePodSandBox NetworkNotReady".split(),
        Step.POD_FAILED,
    ),
}
_CONTAINER_STEPS: Final = {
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


def _read_event(base: Observation) -> list[Observation]:
    """A repeated Event shows two of its occurrences: the first and the last."""
    fact = base.fact
    message = fact.text("message") or fact.text("note") or _REPORT_PREFIX.sub("", fact.body)
    base.detail = message.removeprefix(_COMBINED)
    reason = fact.text("k8s.event.reason")
    if not (_read_pod_event(base, reason) if base.subject.kind == "Pod" else _read_workload_event(base, reason)):
        return []
    # The earlier occurrences of a combined Event had other messages.
    if fact.attributes.get("k8s.event.count", 1) != 1 and not message.startswith(_COMBINED):
        if first := _nanos(fact.text("k8s.event.start_time")):
            return [base, base.copy_at(first, base.step)]
        if base.step is Step.CONTAINER_STARTED:
            return [base, base.copy_at(base.time, Step.RESTARTED)]
    return [base]


def _read_pod_event(event: Observation, reason: str) -> bool:
    path = event.fact.text("k8s.object.fieldpath")
    step = (_CONTAINER_STEPS if path else _POD_STEPS).get(reason)
    if step is None:
        return False
    if path:
        container = _CONTAINER_PATH.fullmatch(path)
        if container is None:
            return False
        event.container, event.is_main_container = container[2], container[1] == "containers"
    if step is Step.CONTAINER_FAILED and _ABOUT_PULL.match(event.detail):
        step = Step.PULL_FAILED
    elif step is Step.PULLED and "already present" in event.detail:
        step = Step.IMAGE_PRESENT
    event.step = step
    return True


def _read_workload_event(event: Observation, reason: str) -> bool:
    workload = event.subject
    if workload.kind == "Deployment" and (scaled := _SCALED.match(event.detail)):
        event.step = Step.SCALED_UP if scaled[1] == "up" else Step.SCALED_DOWN
        event.detail, event.replicas = scaled[2], (int(scaled[3] or scaled[5] or -1), int(scaled[4]))
        return True
    if workload.kind not in ("ReplicaSet", "StatefulSet", "DaemonSet", "Job"):
        return False
    if reason == "FailedCreate":
        event.step = Step.CREATE_FAILED
        return True
    change = _POD_CHANGE.match(event.detail)
    if change is None or reason not in ("SuccessfulCreate", "SuccessfulDelete"):
        return False
    name = change[1] or change[2]
    if reason == "SuccessfulDelete":
        event.step, event.detail = Step.POD_DELETED, name
    else:
        event.owner = workload.kind, workload.name, event.uid
        event.step, event.subject, event.uid = Step.CREATED, ObjectName(workload.namespace, "Pod", name), ""
    return True


def _read_request(base: Observation) -> list[Observation]:
    fact = base.fact
    code, duration = fact.attributes.get("http.response.status_code"), fact.attributes.get("duration_ms")
    if code not in (200, 201) or "dryRun=" in fact.text("url.query"):
        return []
    received = fact.time - i64(round(duration * 1_000_000)) if isinstance(duration, float) else fact.time
    agent = fact.text("user_agent.original")
    namespace, kind, name = base.subject
    if kind == "Event":
        if "requestObject" in fact.attributes:
            return _read_audited_event(fact)
        # An Event's name is its object's name, a dot and a number.
        base.step, base.subject = Step.SEEN_BY_SCHEDULER, ObjectName(namespace, "Pod", name.rpartition(".")[0])
    elif kind == "ReplicaSet":
        base.step = Step.REPLICA_SET_CREATED if code == 201 else Step.REPLICA_SET_UPDATED
        base.subject, base.detail = ObjectName(namespace, "Deployment", name.rpartition("-")[0]), name
    elif kind != "Pod":
        if "deployment-controller" in agent + fact.text("user.name"):
            return []
        base.detail = fact.trace_id.hex()
    elif fact.text("objectRef", "subresource") == "binding":
        # The apiserver wrote the event, but the caller did the scheduling.
        caller = {"service.name": agent.partition("/")[0] or "kube-scheduler"}
        by_caller = Fact(fact.time, fact.severity, fact.body, fact.attributes, caller, fact.trace_id, fact.span_id)
        binding = Observation(fact.time, Step.SCHEDULED, base.subject, fact.text("objectRef", "uid"), by_caller)
        return [binding.copy_at(received, Step.SCHEDULING), binding]
    elif agent.endswith(("statefulset-controller", "daemon-set-controller")):
        base.step = Step.CREATED_BY_OWNER if code == 201 else Step.DELETED_BY_OWNER
    else:
        base.step = Step.DELETED_BY_OTHER
    return [base.copy_at(received, base.step)]


def _read_audited_event(request: Fact) -> list[Observation]:
    """Read only pods' Events. A workload's are soon combined by patches, which name neither object nor reason."""
    found: list[Observation] = []
    for event in records_of(request.attributes["requestObject"], "Event"):
        if event.attributes["k8s.object.kind"] == "Pod" and event.attributes["k8s.event.reason"]:
            resource = {"service.name": event.service} | ({"k8s.node.name": event.node} if event.node else {})
            found += _read(Fact(event.time, request.severity, event.body, event.attributes, resource))
    return found


_LINE_STEPS: Final = {
    "Add event for unscheduled pod|Attempting to schedule pod": Step.SCHEDULING,
    "Unable to schedule pod": Step.SCHEDULING_FAILED,
    "Successfully bound pod to node": Step.SCHEDULED,
    r"SyncLoop \(?ADD": Step.ADDED,
    "No sandbox for pod": Step.SANDBOX_MISSING,
    "No ready sandbox for pod|RunPodSandbox for .*?[Aa]ttempt:[1-9]": Step.RESTARTED,
    "RunPodSandbox for .* returns sandbox id|Ran pod sandbox": Step.SANDBOX_CREATED,
    "RunPodSandbox for .* failed": Step.POD_FAILED,
    "RunPodSandbox for |Running pod sandbox": Step.SANDBOX_CREATING,
    "Creating container: ": Step.CONTAINER_CREATED,
    r"Started container|SyncLoop \(PLEG\)": Step.CONTAINER_STARTED,
    "Error syncing pod": Step.POD_FAILED,
}
_LINE: Final = re.compile("|".join([f"({pattern})" for pattern in _LINE_STEPS]))
_STEP_BY_GROUP: Final = list(_LINE_STEPS.values())
# The kubelet also reports errors in stopping a pod.
_ABOUT_START: Final = re.compile("StartContainer|CreatePodSandbox|unmounted volumes|network is not ready")


def _read_line(line: Observation) -> bool:
    fact = line.fact
    match = _LINE.match(fact.body)
    if match is None:
        return False
    step = line.step = _STEP_BY_GROUP[(match.lastindex or 0) - 1]
    if fact.body.startswith("SyncLoop (PLEG)"):
        # This line has only an id, which can also be the sandbox's.
        line.uid, line.detail = fact.text("event", "ID") or line.uid, fact.text("event", "Data")
        return fact.text("event", "Type") == "ContainerStarted"
    if step is Step.CONTAINER_CREATED or step is Step.CONTAINER_STARTED:
        line.container = (fact.text("description") or fact.body).rpartition("/")[2]
    elif step is Step.ADDED:
        line.detail = fact.text("source")
    else:
        line.detail = fact.text("exception.message") or fact.body
    return not fact.body.startswith("Error syncing pod") or _ABOUT_START.search(line.detail) is not None


def _read_startup_summary(base: Observation) -> list[Observation]:
    """Read the kubelet's line that sums up a start. Its pull covers the images of all containers."""
    fact = base.fact
    created = _nanos(fact.text("podCreationTimestamp") or fact.text("pod.CreationTimestamp"))
    running, confirmed = _nanos(fact.text("observedRunningTime")), _nanos(fact.text("watchObservedRunningTime"))
    # Kubernetes measures up to the apiserver's confirmation, but during an outage that comes long after the pod runs.
    if not running or 0 <= confirmed - running <= TOLERANCE:
        running = confirmed or fact.time
    found = [base.copy_at(running, Step.RUNNING)]
    if created:
        found.append(base.copy_at(min(created, running), Step.CREATED))
    pulling, pulled = _nanos(fact.text("firstStartedPulling")), _nanos(fact.text("lastFinishedPulling"))
    if 0 < pulling <= pulled <= running:
        found += [base.copy_at(pulling, Step.PULLING), base.copy_at(pulled, Step.PULLED)]
    return found


def _nanos(text: str) -> i64:
    """Read RFC 3339 or Go's default format. Return 0 for any other text, and for Go's zero time."""
    timestamp, buf = ParsedTimestamp(), padded(text.encode())
    is_read = timestamp.read_dated(buf, 0, text_end(buf)) >= 0 and timestamp.kind == EXACT
    return max(timestamp.nanos, 0) if is_read else i64(0)
