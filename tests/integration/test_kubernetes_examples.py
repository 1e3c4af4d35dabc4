"""examples/kubernetes/, against a real API server and the real command line."""

from importlib import import_module
from pathlib import Path

import pytest
import yaml

from tests.peers import control_plane

FOLDER = Path(__file__).parents[2] / "examples/kubernetes"
POD_SECURITY = {"sidecar.yaml": "restricted", "relay.yaml": "restricted", "daemonset.yaml": "privileged"}

pytestmark = pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.yaml")))


@pytest.fixture(scope="module")
def plane():
    with control_plane(verbosity=0) as running:
        yield running


def pod_and_container(name):
    pod = next(yaml.safe_load_all((FOLDER / name).read_text()))["spec"]["template"]["spec"]
    (container,) = [each for each in pod.get("initContainers", []) + pod["containers"] if each["name"] == "otelconv"]
    return pod, container


def test_it_passes_a_server_side_dry_run(plane, name):
    namespace = name.removesuffix(".yaml")
    plane.kubectl("create", "namespace", namespace)
    plane.kubectl("label", "namespace", namespace, f"pod-security.kubernetes.io/warn={POD_SECURITY[name]}")
    flags = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", f"--namespace={namespace}"]
    output = plane.kubectl("apply", *flags, f"--filename={FOLDER / name}")
    assert output.count("created (server dry run)") == len(list(yaml.safe_load_all((FOLDER / name).read_text())))


def test_its_command_line_parses_and_serves_its_probes(name):
    _, container = pod_and_container(name)
    command_name, *args = container["args"]
    command = getattr(import_module(f"otelconv.cli.{command_name}"), command_name)
    health = command.make_context(command_name, args).params["health"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    probed = {ports[probe["httpGet"]["port"]] for key, probe in container.items() if key.endswith("Probe")}
    assert {f"0.0.0.0:{port}" for port in probed} == {health}


def test_it_has_least_privilege_and_limits(name):
    pod, container = pod_and_container(name)
    assert pod["automountServiceAccountToken"] is False
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert container["resources"]["limits"].keys() == {"cpu", "memory"}
    assert all(mount.get("readOnly") or mount["name"] == "state" for mount in container.get("volumeMounts", []))
