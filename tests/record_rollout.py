"""Records examples/rollout from a real control plane at default verbosity.

The logs name the host, so give it a neutral name:

    unshare --map-root-user --uts sh -c 'hostname cp-1 && .venv/bin/python -m tests.record_rollout'
"""

import json
import time
from pathlib import Path

from tests.peers import control_plane, wait_until

FOLDER = Path(__file__).parents[1] / "examples/rollout"
WRITES = {"create", "update", "patch", "delete"}
RESOURCES = {"deployments", "replicasets", "pods"}
CONTAINER = {"name": "cart", "image": "example.test/cart:1", "resources": {"requests": {"cpu": "1"}}}
DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "cart"},
    "spec": {
        "replicas": 3,
        "selector": {"matchLabels": {"app": "cart"}},
        "template": {"metadata": {"labels": {"app": "cart"}}, "spec": {"containers": [CONTAINER]}},
    },
}


def add_node(plane, name):
    room = {"cpu": "2", "memory": "8Gi", "pods": "110"}
    status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    plane.request("POST", "/api/v1/nodes", {"metadata": {"name": name}, "status": status})
    path = f"/api/v1/nodes/{name}"
    wait_until(lambda: not json.loads(plane.request("GET", path))["spec"].get("taints"), f"{name} to take pods")


def wait_for_events(plane, reason, count):
    path = f"/api/v1/namespaces/shop/events?fieldSelector=reason={reason}"
    wait_until(lambda: len(json.loads(plane.request("GET", path))["items"]) >= count, f"{reason} Events")


def is_workload_write(line):
    event = json.loads(line)
    resource = event.get("objectRef", {}).get("resource")
    return event["stage"] == "ResponseComplete" and event["verb"] in WRITES and resource in RESOURCES


def main():
    FOLDER.mkdir(exist_ok=True)
    with control_plane(controller_manager=True, scheduler=True, verbosity=0) as plane:
        plane.kubectl("create", "namespace", "shop")
        manager_log = plane.directory / "kube-controller-manager.log"
        startup_length = len(manager_log.read_text())
        add_node(plane, "node-1")
        plane.kubectl("--namespace=shop", "apply", "-f", "-", stdin=json.dumps(DEPLOYMENT))
        # The first node has room for two pods, so the third waits for another node.
        wait_for_events(plane, "FailedScheduling", 1)
        add_node(plane, "node-2")
        wait_for_events(plane, "Scheduled", 3)
        time.sleep(1)

        (FOLDER / "events.json").write_text(plane.kubectl("--namespace=shop", "get", "events", "-o", "json"))
        audit = (plane.directory / "audit.log").read_text().splitlines(keepends=True)
        (FOLDER / "audit.log").write_text("".join(filter(is_workload_write, audit)))
        (FOLDER / manager_log.name).write_text(manager_log.read_text()[startup_length:])
        (FOLDER / "kube-scheduler.log").write_text((plane.directory / "kube-scheduler.log").read_text())


if __name__ == "__main__":
    main()
