"""Runs a manifest's otelconv container as a local process, in place of a kubelet."""

import re
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.chart import objects, pod_and_container
from tests.peers import free_addresses
from tests.peers.fetch import responds
from tests.peers.process import Process
from tests.support import COMMAND, clean_environment

NODE_NAME = "cp-1"


@dataclass(frozen=True)
class Pod:
    process: Process
    addresses: dict[str, str]  # Each named port of the container has this loopback address.


@contextmanager
def running_pod(manifest, node, secrets=None):
    """The folder `node` stands for the node's root. `secrets` maps a Secret's name to its data.

    The arguments are the manifest's, except that paths lead to the volumes' folders and listeners are on loopback.
    """
    pod, container = pod_and_container(manifest)
    env = {each["name"]: _value_of(each, secrets) for each in container.get("env", [])}
    ports = {port["containerPort"]: port["name"] for port in container["ports"]}
    addresses = dict(zip(ports.values(), free_addresses(len(ports)), strict=True))
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        volumes = {each["name"]: _folder_of(each, manifest, node, scratch) for each in pod.get("volumes", [])}
        mounts = {each["mountPath"]: volumes[each["name"]] for each in container.get("volumeMounts", [])}

        def mounted(match):
            path = Path(match[0])
            mount = max(filter(path.is_relative_to, mounts), key=len)
            return str(mounts[mount] / path.relative_to(mount))

        def local(arg):
            arg = re.sub(r"\$\((\w+)\)", lambda match: env[match[1]], arg)
            arg = re.sub(r"0\.0\.0\.0:(\d+)", lambda match: addresses[ports[int(match[1])]], arg)
            return re.sub(r"(?:^|(?<==))/.*", mounted, arg)

        command = [*COMMAND, *map(local, container["args"])]
        log_path = scratch / "otelconv.log"
        with log_path.open("wb") as log:
            process = Process(subprocess.Popen(command, env=clean_environment(env), stderr=log), log_path)
        try:
            probe = container["readinessProbe"]["httpGet"]
            process.wait_until_ready(lambda: responds(f"http://{addresses[probe['port']]}{probe['path']}"))
            yield Pod(process, addresses)
        finally:
            process.stop()
        assert process.popen.returncode == 0, process.log()


def _value_of(variable, secrets):
    match variable:
        case {"valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}:
            return NODE_NAME
        case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
            return secrets[name][key]
    return variable["value"]


def _folder_of(volume, manifest, node, scratch):
    folder = node / volume["hostPath"]["path"].lstrip("/") if "hostPath" in volume else scratch / volume["name"]
    folder.mkdir(parents=True, exist_ok=True)
    if "configMap" in volume:
        config_map = objects(manifest)["ConfigMap"]
        assert config_map["metadata"]["name"] == volume["configMap"]["name"]
        # The kubelet keeps the files in a hidden folder, and links to them.
        (folder / "..2031_03_09").mkdir()
        (folder / "..data").symlink_to("..2031_03_09")
        for name, text in config_map["data"].items():
            (folder / "..data" / name).write_text(text)
            (folder / name).symlink_to(f"..data/{name}")
    return folder


def pod_log(node, namespace, pod, container):
    """Return the path at which the kubelet would keep a container's log, and create its folder."""
    folder = node / f"var/log/pods/{namespace}_{pod}_0f8fad5b-d9cb-469f-a165-70867728950e" / container
    folder.mkdir(parents=True)
    return folder / "0.log"
