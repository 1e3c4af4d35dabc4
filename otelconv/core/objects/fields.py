"""Names every field that is read out of an API object, and makes records and the catalogue's pods from them.

Objects come from files, so any field may be missing or of the wrong type. Such a field counts as empty.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, Final, final

from otelconv.core.pods import ContainerRun, Pod

# Every key that the functions below look up has to be listed here, because the others are skipped in YAML.
KEYS: Final = """
    annotations apiVersion component conditions containers containerStatuses controller count creationTimestamp
    deprecatedCount deprecatedFirstTimestamp deprecatedLastTimestamp deprecatedSource ephemeralContainerStatuses
    eventTime exitCode fieldPath finishedAt firstTimestamp host initContainerStatuses involvedObject kind
    kubernetes.io/config.mirror labels lastObservedTime lastState lastTimestamp lastTransitionTime message metadata name
    namespace nodeInfo nodeName note ownerReferences pod-template-hash reason regarding relatedObjects
    reportingComponent reportingController reportingInstance restartCount running series source spec startedAt state
    status terminated type uid versions
""".split()
_API_VERSIONS: Final = {
    "Event": ["v1", "events.k8s.io/v1", "events.k8s.io/v1beta1"],
    "Pod": ["v1"],
    "Node": ["v1"],
    "ClusterOperator": ["config.openshift.io/v1"],
}
_UNKNOWN_WRITER: Final = "kubernetes"
_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND: Final = timedelta(microseconds=1)
_LAST_YEAR: Final = 2200
# A node's other conditions all name a problem. An operator's others, such as Progressing, are no sign of health.
_HEALTHY_WHEN_TRUE: Final = re.compile(r"Ready|Available|EtcdIsVoter|.*(?<!Not)(?:Ready|Healthy)")
_OPERATOR_PROBLEMS: Final = ("Degraded", "Failing")

_Attributes = dict[str, str | int | None]


@final
class ObjectRecord:
    """A record, before it is written as a line for the converter."""

    def __init__(
        self, key: object, time: int, level: str, body: str, service: str, node: str, attributes: _Attributes
    ) -> None:
        self.key: Final = key  # Two copies of an object give records with equal keys.
        self.time: Final = time  # This is in nanoseconds since the epoch, or 0 if the object states none.
        self.level: Final = level
        self.body: Final = body
        self.service: Final = service
        self.node: Final = node
        self.attributes: Final = attributes  # Those that are None or empty are left out.


def kind_of(item: Any) -> str:
    """Return the kind if it is one that is read. The items of a typed list state none, so their fields tell it."""
    if kind := _text(item, "kind"):
        version = _text(item, "apiVersion")
        return kind if kind in _API_VERSIONS and (not version or version in _API_VERSIONS[kind]) else ""
    if _get(item, "involvedObject") or _get(item, "regarding"):
        return "Event"
    if _items(item, "spec", "containers") or _items(item, "status", "containerStatuses"):
        return "Pod"
    if _get(item, "status", "nodeInfo"):
        return "Node"
    return "ClusterOperator" if _items(item, "status", "relatedObjects") and _items(item, "status", "versions") else ""


def records_of(item: Any, kind: str) -> list[ObjectRecord]:
    if kind == "Event":
        return _event(item)
    return list(_terminations(item) if kind == "Pod" else _conditions(item, kind))


def pod_of(item: Any) -> Pod:
    runs = {}
    for status in _container_statuses(item):
        restarts = _number(status, "restartCount")
        if restarts is not None:
            name, last = _text(status, "name"), _get(status, "lastState", "terminated")
            current = _get(status, "state", "running") or _get(status, "state", "terminated")
            # While a container waits to be restarted, its last run is both the current and the previous one.
            runs[name, False] = _run(restarts, current or last)
            if last and (restarts or not current):
                runs[name, True] = _run(restarts - 1 if current else restarts, last)
    owners = _items(item, "metadata", "ownerReferences")
    owner = next((owner for owner in owners if _get(owner, "controller") is True), owners[0] if owners else None)
    return Pod(
        _text(item, "metadata", "namespace"),
        _text(item, "metadata", "name"),
        _text(item, "metadata", "uid"),
        _text(item, "metadata", "annotations", "kubernetes.io/config.mirror"),
        _text(item, "spec", "nodeName"),
        _text(owner, "kind"),
        _text(owner, "name"),
        _text(item, "metadata", "labels", "pod-template-hash") if _get(item, "metadata", "labels") else None,
        _time(item, "metadata", "creationTimestamp"),
        runs,
    )


def _format_time(time: int) -> str:
    return (_EPOCH + timedelta(microseconds=time // 1000)).isoformat().replace("+00:00", "Z") if time else ""


def _event(event: Any) -> list[ObjectRecord]:
    about = _get(event, "involvedObject") or _get(event, "regarding")
    reason = _text(event, "reason")
    body = _text(event, "message") or _text(event, "note") or reason
    if not body:
        return []
    first = _time(event, "firstTimestamp") or _time(event, "deprecatedFirstTimestamp") or _time(event, "eventTime")
    last = max(
        _time(event, "series", "lastObservedTime"),
        _time(event, "lastTimestamp"),
        _time(event, "deprecatedLastTimestamp"),
        _time(event, "eventTime"),
    )
    time = last or first or _time(event, "metadata", "creationTimestamp")
    count = _number(event, "series", "count") or _number(event, "count") or _number(event, "deprecatedCount") or 1
    source = _get(event, "source") or _get(event, "deprecatedSource")
    service = _text(event, "reportingComponent") or _text(event, "reportingController") or _text(source, "component")
    node = _text(source, "host") or (_text(event, "reportingInstance") if service == "kubelet" else "")
    attributes = _reference(_text(about, "kind"), about)
    attributes["k8s.object.fieldpath"] = _text(about, "fieldPath")
    attributes["k8s.event.reason"] = reason
    attributes["k8s.event.count"] = count
    attributes["k8s.event.start_time"] = rfc3339(first)
    key = _text(event, "metadata", "namespace"), _text(event, "metadata", "name"), _text(about, "name"), count, body
    level = "WARN" if _text(event, "type") == "Warning" else "INFO"
    return [ObjectRecord((key, time), time, level, body, service or _UNKNOWN_WRITER, node, attributes)]


def _terminations(pod: Any) -> Iterator[ObjectRecord]:
    """Yield the runs that ended badly, and those that ended well but were restarted."""
    reference = _reference("Pod", _get(pod, "metadata"))
    init_containers = _items(pod, "status", "initContainerStatuses")
    for status in _container_statuses(pod):
        for state in ("lastState", "state"):
            ended = _get(status, state, "terminated")
            name, code, reason = _text(status, "name"), _number(ended, "exitCode"), _text(ended, "reason")
            is_bad = bool(code) or reason == "OOMKilled"
            # An init container is meant to end, and runs again whenever its pod does. A sidecar is one that runs on.
            should_run = status not in init_containers or _get(status, "state", "running") is not None
            if not is_bad and not (code == 0 and state == "lastState" and should_run):
                continue
            finished = _time(ended, "finishedAt")
            # The kubelet states no time for a container that it has lost, but the pod's conditions change then.
            changes = (_time(condition, "lastTransitionTime") for condition in _items(pod, "status", "conditions"))
            yield ObjectRecord(
                (*reference.values(), name, finished, code),
                finished or max(changes, default=0),
                "ERROR" if is_bad else "WARN",
                f"Container {name} ended with exit code {code or 0}" + (f": {reason}" if reason else ""),
                "kubelet",
                _text(pod, "spec", "nodeName"),
                reference
                | {
                    "k8s.container.name": name,
                    "process.exit.code": code,
                    "k8s.container.status.last_terminated_reason": reason,
                    "k8s.container.restart_count": _number(status, "restartCount"),
                },
            )


def _conditions(item: Any, kind: str) -> Iterator[ObjectRecord]:
    reference = _reference(kind, _get(item, "metadata"))
    name = _text(item, "metadata", "name")
    for condition in _items(item, "status", "conditions"):
        type, status, reason, message = (_text(condition, key) for key in ("type", "status", "reason", "message"))
        time = _time(condition, "lastTransitionTime")
        if not (type and status and time):
            continue
        if _HEALTHY_WHEN_TRUE.fullmatch(type):
            is_unhealthy = status != "True"
        else:
            is_unhealthy = status != "False" and (kind == "Node" or type in _OPERATOR_PROBLEMS)
        # The node controller and add-ons set a node's conditions too.
        node_writer = "kubelet" if reason.startswith("Kubelet") else _UNKNOWN_WRITER
        yield ObjectRecord(
            (*reference.values(), type, status, time),
            time,
            "WARN" if is_unhealthy else "INFO",
            f"{kind} {name}: {type}={status}" + (f" ({reason})" if reason else "") + (message and f": {message}"),
            node_writer if kind == "Node" else name.removesuffix("-operator") + "-operator",
            name if kind == "Node" else "",
            reference | {"k8s.condition.type": type, "k8s.condition.status": status, "k8s.condition.reason": reason},
        )


def _reference(kind: str, names: Any) -> _Attributes:
    return {
        "k8s.namespace.name": _text(names, "namespace"),
        "k8s.object.kind": kind,
        "k8s.object.name": _text(names, "name"),
        "k8s.object.uid": _text(names, "uid"),
    }


def _container_statuses(pod: Any) -> list[Any]:
    lists = ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")
    return [status for name in lists for status in _items(pod, "status", name)]


def _run(restarts: int, state: Any) -> ContainerRun:
    return ContainerRun(restarts, _time(state, "startedAt"), _time(state, "finishedAt"))


# These take a path of up to three keys as parameters of their own, because the compiler is slow at variable arguments.
def _get(value: Any, key: str, second: str = "", third: str = "") -> Any:
    value = value.get(key) if isinstance(value, dict) else None
    return _get(value, second, third) if second else value


def _text(value: Any, key: str, second: str = "", third: str = "") -> str:
    value = _get(value, key, second, third)
    return value if isinstance(value, str) else ""


def _number(value: Any, key: str, second: str = "") -> int | None:
    value = _get(value, key, second)
    return value if type(value) is int and value.bit_length() < 64 else None


def _items(value: Any, key: str, second: str = "") -> list[Any]:
    value = _get(value, key, second)
    return value if isinstance(value, list) else []


def _time(value: Any, key: str, second: str = "") -> int:
    text = _text(value, key, second)
    return _parsed_time(text) if text else 0


def _parse_time(text: str) -> int:
    """Return 0 also for Go's zero time and for the epoch, which both stand for an unknown time."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return 0
    if time.tzinfo is None or not _EPOCH.year < time.year < _LAST_YEAR:
        return 0
    return (time - _EPOCH) // _MICROSECOND * 1000


# Most times are whole seconds, which the objects of a file share.
_parsed_time: Final = lru_cache(1024)(_parse_time)
rfc3339: Final = lru_cache(1024)(_format_time)
