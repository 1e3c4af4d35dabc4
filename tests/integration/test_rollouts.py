"""Rollouts and pod starts from a real control plane at default verbosity, against the pods that each change made."""

import json
import time

import pytest

import otelconv
from tests.peers import control_plane, wait_until

ROOM = {"cpu": "64", "memory": "64Gi", "pods": "200"}
READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


def workload(kind, name, **spec):
    labels = {"app": f"{kind}-{name}".lower()}
    pod = {"containers": [{"name": "pump", "image": "example.test/pump:1"}], "terminationGracePeriodSeconds": 0}
    if kind == "Job":
        pod["restartPolicy"] = "Never"
    else:
        spec["selector"] = {"matchLabels": labels}
    spec["template"] = {"metadata": {"labels": labels}, "spec": pod}
    version = "batch/v1" if kind == "Job" else "apps/v1"
    return json.dumps({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})


class Cluster:
    """Makes one change at a time, and notes the pods that follow. It reports them ready, in place of a kubelet."""

    def __init__(self, plane):
        self.plane = plane
        self.changes = []
        self._seen = set()

    def change(self, namespace, kind, name, count, *command, stdin=""):
        # Events have whole seconds, so two changes within one second could not be told apart.
        time.sleep(1)
        self.plane.kubectl("--namespace", namespace, *command, stdin=stdin)
        uids = []

        def has_all_pods():
            for pod in json.loads(self.plane.request("GET", f"/api/v1/namespaces/{namespace}/pods"))["items"]:
                metadata = pod["metadata"]
                if pod["spec"].get("nodeName") and metadata["uid"] not in self._seen:
                    self._seen.add(metadata["uid"])
                    uids.append(metadata["uid"])
                    self.plane.request("PATCH", f"/api/v1/namespaces/{namespace}/pods/{metadata['name']}/status", READY)
            return len(uids) == count

        wait_until(has_all_pods, f"the pods of {name}")
        self.changes.append((namespace, kind, name, sorted(uids)))

    def create(self, namespace, kind, name, count, **spec):
        self.change(namespace, kind, name, count, "create", "-f", "-", stdin=workload(kind, name, **spec))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rollouts")
    with control_plane(folder, controller_manager=True, scheduler=True, verbosity=0) as plane:
        status = {"capacity": ROOM, "allocatable": ROOM, "conditions": [{"type": "Ready", "status": "True"}]}
        plane.request("POST", "/api/v1/nodes", {"metadata": {"name": "n1"}, "status": status})
        cluster = Cluster(plane)
        for namespace in "garden", "park":
            plane.kubectl("create", "namespace", namespace)
            cluster.create(namespace, "Deployment", "rose", 2, replicas=2)
        cluster.create("garden", "Deployment", "rose-bed", 30, replicas=30)
        cluster.create("garden", "StatefulSet", "rose", 2, replicas=2)
        cluster.create("garden", "DaemonSet", "rose-hose", 1)
        cluster.create("garden", "Job", "rose-cut", 2, parallelism=2, completions=2, completionMode="Indexed")
        cluster.change("garden", "Deployment", "rose", 1, "scale", "deployment/rose", "--replicas=3")
        cluster.change("garden", "StatefulSet", "rose", 1, "scale", "statefulset/rose", "--replicas=3")
        for kind in "StatefulSet", "Deployment":
            cluster.change(
                "garden", kind, "rose", 3, "set", "image", f"{kind.lower()}/rose", "pump=example.test/pump:2"
            )
        plane.kubectl("--namespace=garden", "rollout", "status", "deployment/rose")
        (folder / "events.json").write_text(plane.kubectl("get", "events", "--all-namespaces", "-o", "json"))
    return cluster


@pytest.fixture(scope="module", params=["", "audit.log"], ids=["with Events", "audit log alone"])
def spans(cluster, request):
    return list(otelconv.spans(cluster.plane.directory / request.param))


def test_every_pod_starts_once_under_the_change_that_made_it(cluster, spans):
    starts = [span for span in spans if span.name == "Start pod"]
    rollouts = [
        (
            *(span.attributes[key] for key in ("k8s.namespace.name", "k8s.object.kind", "k8s.object.name")),
            sorted(start.attributes["k8s.object.uid"] for start in starts if start.parent_id == span.span_id),
        )
        for span in spans
        if span.name.startswith("Roll out")
    ]
    assert sorted(rollouts) == sorted(cluster.changes)
    assert len(starts) == sum(len(uids) for *_, uids in cluster.changes)


def test_each_start_has_the_schedulers_span(spans):
    schedules = {span.parent_id: span.resource["service.name"] for span in spans if span.name == "Schedule"}
    assert schedules.keys() == {span.span_id for span in spans if span.name == "Start pod"}
    assert all(service.endswith("-scheduler") for service in schedules.values())
