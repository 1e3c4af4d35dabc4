"""Writes what a cluster's components report about pods and workloads, as facts. Times are seconds after START."""

import json
from datetime import UTC, datetime

from otelconv.core.joins.lifecycle import group_of, traces_of
from otelconv.core.joins.model import Fact, derived_id
from tests.core.rig import SECOND, at, one

START = at("07:00:00")


def nanos(seconds):
    return START + round(seconds * 1_000_000) * 1000


def printed(seconds, form="%Y-%m-%dT%H:%M:%S.%fZ"):
    return datetime.fromtimestamp(START // SECOND + seconds, UTC).strftime(form)


def event(time, target, reason, message, by, *, uid="", path="", first=None, namespace="garden"):
    kind, name = target.split("/")
    attributes = {
        "k8s.namespace.name": namespace,
        "k8s.object.kind": kind,
        "k8s.object.name": name,
        "k8s.event.reason": reason,
        "k8s.event.count": 1 if first is None else 3,
        "k8s.event.start_time": printed(time if first is None else first),
    }
    attributes |= {key: value for key, value in [("k8s.object.uid", uid), ("k8s.object.fieldpath", path)] if value}
    return Fact(nanos(time), 9, message, attributes, {"service.name": by})


def scaled(time, replica_set, before, after, **more):
    message = f"Scaled {'up' if after > before else 'down'} replica set {replica_set} from {before} to {after}"
    target = f"Deployment/{replica_set.rpartition('-')[0]}"
    return event(time, target, "ScalingReplicaSet", message, "deployment-controller", **more)


def created(time, owner, pod, **more):
    kind, name = owner.split("/")
    message = f"create Pod {pod} in StatefulSet {name} successful" if kind == "StatefulSet" else f"Created pod: {pod}"
    return event(time, owner, "SuccessfulCreate", message, f"{kind.lower()}-controller", **more)


def deleted(time, owner, pod, **more):
    kind, name = owner.split("/")
    message = f"delete Pod {pod} in StatefulSet {name} successful" if kind == "StatefulSet" else f"Deleted pod: {pod}"
    return event(time, owner, "SuccessfulDelete", message, f"{kind.lower()}-controller", **more)


def container(time, pod, reason, message="", name="pump", init=False, **more):
    path = f"spec.{'initContainers' if init else 'containers'}{{{name}}}"
    return event(time, f"Pod/{pod}", reason, message or reason, "kubelet", path=path, **more)


def started(time, pod, **more):
    """The pod is scheduled at `time`, and runs four seconds later."""
    return [
        event(time, f"Pod/{pod}", "Scheduled", "Successfully assigned", "default-scheduler", **more),
        container(time + 1, pod, "Pulling", 'Pulling image "example.test/pump:1"', **more),
        container(time + 3, pod, "Pulled", "Successfully pulled image", **more),
        container(time + 3, pod, "Created", **more),
        container(time + 4, pod, "Started", **more),
    ]


def born(time, owner, pod, uid="", **more):
    return [created(time, owner, pod, **more), *started(time, pod, uid=uid or f"uid-{pod}-{time}", **more)]


def _parsed(text, by, trace_id=b"", span_id=b""):
    record = one(text)
    return Fact(
        record.time_ns, record.severity, record.body, record.attributes, {"service.name": by}, trace_id, span_id
    )


def klog(time, text, by="kubelet"):
    return _parsed(f"I{printed(time, '%m%d %H:%M:%S.%f')}       7 a.go:1] {text}", by)


def runtime(time, message, more="", by="containerd"):
    return _parsed(f'time="{printed(time)}" level=info msg={json.dumps(message)} {more}', by)


def summary(pod, creation, running, pull=None, confirmed=None):
    confirmed = confirmed or running
    times = [creation, *(pull or [None, None]), running, confirmed]
    keys = "podCreationTimestamp firstStartedPulling lastFinishedPulling observedRunningTime watchObservedRunningTime"
    texts = ["0001-01-01 00:00:00" if time is None else printed(time, "%Y-%m-%d %H:%M:%S.%f") for time in times]
    pairs = " ".join(f'{key}="{text} +0000 UTC"' for key, text in zip(keys.split(), texts, strict=True))
    return klog(confirmed, f'"Observed pod startup duration" pod="garden/{pod}" {pairs}')


def request(time, verb, path, *, uid="", code=200, agent="kubectl/v1", query=""):
    resource, name, *subresource = path.split("/")
    reference = {"resource": resource, "namespace": "garden", "name": name, "uid": uid}
    entry = {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "auditID": f"request-{time}",
        "stage": "ResponseComplete",
        "requestURI": f"{'/api' if resource == 'pods' else '/apis/apps'}/v1/namespaces/garden/{path}{query}",
        "verb": verb,
        "userAgent": agent,
        "objectRef": reference | ({"subresource": subresource[0]} if subresource else {}),
        "responseStatus": {"code": code},
        "requestReceivedTimestamp": printed(time),
        "stageTimestamp": printed(time + 0.01),
    }
    return _parsed(json.dumps(entry), "kube-apiserver", derived_id(16, str(time)), derived_id(8, str(time)))


def traces(facts):
    groups = {}
    for fact in facts:
        groups.setdefault(group_of(fact.text("k8s.namespace.name"), fact.text("k8s.object.name")), []).append(fact)
    found = [trace for group in groups.values() for trace in traces_of(sorted(group, key=lambda fact: fact.time))]
    return sorted(found, key=lambda trace: (trace.spans[0].start, trace.spans[0].span_id))


def timeline(trace):
    return [(span.name, (span.start - START) / SECOND, (span.end - START) / SECOND) for span in trace.spans]


def pods_in(trace):
    return sorted(span.attributes["k8s.object.name"] for span in trace.spans if span.name == "Start pod")


def outline(facts):
    return [(trace.spans[0].name, pods_in(trace)) for trace in traces(facts)]


def copy_of(fact, **changes):
    names = "time severity body attributes resource trace_id span_id".split()
    return Fact(*[changes.get(name, getattr(fact, name)) for name in names])


def contents(found):
    names = "trace_id span_id parent_id name start end resource attributes error events links".split()
    return [(trace.is_complete, [[getattr(span, name) for name in names] for span in trace.spans]) for trace in found]
