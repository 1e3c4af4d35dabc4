"""The controller-runtime operator in the `operator` folder, with its log as a container runtime would write it."""

import json
import subprocess
import sys
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager

from .control_plane import ControlPlane
from .credentials import kubeconfig_name
from .process import Process, find_binary, free_addresses

KINDS = ("Cache", "Queue", "Bucket")

# As on a node, another process reads the pipe and gives each line the time of its arrival.
_RUNTIME = """
import datetime, sys
for line in sys.stdin:
    print(f"{datetime.datetime.now(datetime.UTC):%Y-%m-%dT%H:%M:%S.%f}000Z stderr F {line}", end="", flush=True)
"""


@contextmanager
def operator(plane: ControlPlane) -> Iterator[None]:
    """Write operator.log and writes.txt into the plane's directory. The webhook checks updates of Secrets."""
    binary = find_binary("operator")
    (address,) = free_addresses(1)
    items = [*map(_definition, KINDS), _webhook(address, (plane.directory / "server.crt").read_bytes())]
    plane.kubectl(
        "create", "--validate=false", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    )
    plane.kubectl("wait", "--for=condition=Established", "customresourcedefinitions", "--all")
    log_path = plane.directory / "operator.log"
    command = [binary, f"-credentials={kubeconfig_name('admin')}", f"-webhook-port={address.partition(':')[2]}"]
    with (
        log_path.open("wb") as log,
        subprocess.Popen([sys.executable, "-c", _RUNTIME], stdin=subprocess.PIPE, stdout=log) as runtime,
    ):
        process = Process(subprocess.Popen(command, cwd=plane.directory, env={}, stderr=runtime.stdin), log_path)
        try:
            process.wait_until_ready(lambda: process.log().count("Starting workers") == len(KINDS))
            yield
        finally:
            process.stop()


def _definition(kind: str) -> dict[str, object]:
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    names = {"kind": kind, "plural": plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]},
    }


def _webhook(address: str, certificate: bytes) -> dict[str, object]:
    webhook = {
        "name": "quota.example.com",
        "clientConfig": {"url": f"https://{address}/validate", "caBundle": b64encode(certificate).decode()},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["UPDATE"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "quota"},
        "webhooks": [webhook],
    }
