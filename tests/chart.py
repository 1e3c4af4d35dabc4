"""Runs Helm on charts/otelconv. As a program, it renders the chart into examples/kubernetes."""

import json
import subprocess
import tempfile

import yaml

from tests.peers import find_binary
from tests.support import ROOT

CHART = ROOT / "charts/otelconv"
EXAMPLES = ROOT / "examples/kubernetes"
MODES = ("daemonset", "relay")
HEADER = "# `make manifests` renders this file from charts/otelconv. Set the image and the endpoint in your copy.\n"


def helm(*args, values=None):
    """Return Helm's output. It gets an empty home, so that it knows of no cluster unless `args` name one."""
    with tempfile.TemporaryDirectory() as home:
        command = [find_binary("helm"), *args, "--values=-"]
        done = subprocess.run(
            command, input=json.dumps(values or {}), env={"HOME": home}, capture_output=True, text=True
        )
    if done.returncode != 0:
        raise ValueError(done.stdout + done.stderr)
    return done.stdout


def example_values(mode):
    return f"--values={CHART}/ci/{mode}-values.yaml"


def render(mode, values=None, release="otelconv"):
    """Return the manifest of a mode's example, with `values` on top."""
    return helm("template", release, CHART, example_values(mode), values=values)


def objects(manifest):
    return {each["kind"]: each for each in yaml.safe_load_all(manifest)}


def pod_and_container(manifest):
    """Return the spec of the manifest's one pod template, and otelconv's container in it."""
    (pod,) = [
        each["spec"]["template"]["spec"] for each in objects(manifest).values() if "template" in each.get("spec", {})
    ]
    (container,) = [each for each in pod.get("initContainers", []) + pod["containers"] if each["name"] == "otelconv"]
    return pod, container


if __name__ == "__main__":
    for mode in MODES:
        (EXAMPLES / f"{mode}.yaml").write_text(HEADER + render(mode))
