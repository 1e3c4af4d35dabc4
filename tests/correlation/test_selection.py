"""The core must pass on every kind of line that a pod's start is built from."""

import json

import pytest

import otelconv

UID = "0f0e0d0c-0b0a-4908-8706-050403020100"
SANDBOX = f"RunPodSandbox for &PodSandboxMetadata{{Name:rose,Uid:{UID},Namespace:garden,Attempt:0,}}"


def klog(message, more=""):
    return f'I0309 07:41:02.000100       7 a.go:1] "{message}" pod="garden/rose" {more}'


def runtime(message, more=""):
    return f'time="2021-03-09T07:41:02.5Z" level=info msg={json.dumps(message)} {more}'


@pytest.mark.parametrize(
    ("lines", "child", "error"),
    [
        ([klog("Attempting to schedule pod")], "Schedule", None),
        ([klog("Successfully bound pod to node")], "Schedule", None),
        ([klog("Unable to schedule pod; no fit; waiting", 'err="No room"')], "Schedule", "No room"),
        ([klog("Observed pod startup duration")], None, None),
        (
            [
                klog("SyncLoop ADD"),
                klog("No sandbox for pod can be found"),
                klog("Error syncing pod, skipping", 'err="failed to CreatePodSandbox"'),
            ],
            None,
            "failed to CreatePodSandbox",
        ),
        ([runtime(SANDBOX), runtime(f'{SANDBOX} returns sandbox id "5e"')], "Create sandbox", None),
        (
            [
                runtime("Running pod sandbox: garden/rose/POD"),
                runtime("Started container", "description=garden/rose/pump sandboxID=5e"),
            ],
            "Start container",
            None,
        ),
    ],
)
def test_lines_reach_the_correlator(tmp_path, lines, child, error):
    log = tmp_path / "node.log"
    log.write_text("\n".join(lines) + "\n")
    spans = {span.name: span for span in otelconv.spans(log)}
    assert spans.keys() == {"Start pod", child or "Start pod"}
    assert spans["Start pod"].error == error
