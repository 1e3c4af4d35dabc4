"""API objects as the real kubectl prints them."""

import json
import subprocess
import time

import pytest

from tests.cli.support import started
from tests.peers import control_plane
from tests.peers.credentials import kubeconfig_name
from tests.peers.process import find_binary
from tests.receiver import Receiver
from tests.sources.test_objects import as_json, bodies, convert, event, pod, with_conditions

MESSAGES = ["first: with a colon", "second\n- on two lines " + "and long " * 30 + "too"]


def create_event(plane, name, message):
    item = event(message, f"08:0{len(name)}:00")
    item["metadata"]["name"] = name
    plane.kubectl("create", "-f", "-", stdin=json.dumps(item))


@pytest.fixture(scope="module")
def plane():
    with control_plane(verbosity=0) as running:
        running.kubectl("create", "namespace", "store")
        running.kubectl("create", "serviceaccount", "default", "-n", "store")
        node = with_conditions("Node", "worker-1", Ready="False")
        running.request("POST", "/api/v1/nodes", node)
        crashed = pod(owner=None)
        crashed["spec"]["containers"][0]["image"] = "till"
        running.kubectl("create", "-f", "-", stdin=as_json(crashed).decode())
        status = json.dumps({"status": crashed["status"]})
        running.kubectl(
            "patch", "pod", crashed["metadata"]["name"], "-n", "store", "--subresource=status", "-p", status
        )
        create_event(running, "z", MESSAGES[0])
        create_event(running, "aa", MESSAGES[1])
        yield running


@pytest.mark.parametrize("output", ["json", "yaml"])
@pytest.mark.parametrize("command", ["get pods,nodes,events,events.events.k8s.io", "cluster-info dump"])
def test_kubectl_output_gives_each_record_once(plane, command, output):
    text = plane.kubectl(*command.split(), "--namespace=store", "-o", output)
    records = [record for record in convert("-", input=text.encode()) if "k8s.object.kind" in record.attributes]
    ending = "Container cashier ended with exit code 137: OOMKilled"
    assert bodies(records) == ["Node worker-1: Ready=False (Seen)", *MESSAGES, ending]


@pytest.mark.parametrize("output", ["json", "yaml"])
@pytest.mark.parametrize("wrapped", ["true", "false"])
def test_a_watch_sends_a_new_event_while_it_runs(plane, output, wrapped):
    command = [find_binary("kubectl"), f"--kubeconfig={plane.directory / kubeconfig_name('admin')}", "get", "events"]
    command += ["-n", "store", "--watch", "-o", output, f"--output-watch-events={wrapped}"]
    with (
        Receiver() as receiver,
        subprocess.Popen(command, stdout=subprocess.PIPE, env={"HOME": str(plane.directory)}) as watch,
        started("send", "-", "--endpoint", receiver.url, stdin=watch.stdout),
    ):

        def wait_for(count):
            deadline = time.monotonic() + 60
            while len(receiver.bodies()) < count and time.monotonic() < deadline:
                time.sleep(0.05)

        try:
            wait_for(2)
            create_event(plane, "new", "third")
            wait_for(3)
            assert receiver.bodies() == [*MESSAGES, "third"]
        finally:
            watch.kill()
            plane.kubectl("delete", "event", "new", "-n", "store", "--ignore-not-found")
