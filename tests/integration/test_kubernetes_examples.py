"""The chart and examples/kubernetes/, against real Helm, a real API server and the real command line."""

import json
import re
from importlib import import_module
from urllib.request import Request

import pytest
import yaml

from tests.chart import CHART, EXAMPLES, HEADER, MODES, example_values, helm, objects, pod_and_container, render
from tests.integration.pod import pod_log, running_pod
from tests.peers import control_plane
from tests.peers.fetch import fetch
from tests.receiver import Receiver
from tests.relay.harness import attributes
from tests.support import EXAMPLE_LOGS, ROOT

POD_SECURITY = {"sidecar": "restricted", "relay": "restricted", "daemonset": "privileged"}
LINE = 'I0304 10:00:03.000000       1 till.go:1] "Sold" who="ann"'
EVERY_VALUE = {
    "imagePullSecrets": [{"name": "pull"}],
    "headersSecret": {"name": "otlp", "key": "all-headers"},
    # The first would lose its number as a key if Helm read it as a map. The second loads later, and so wins.
    "mappings": {
        "10-till": "levels:\n  17: [oops]\nkeys:\n  who: {rename: person}\n",
        "20-users": "keys:\n  who: {rename: user.name}\n",
    },
    "priorityClassName": "system-node-critical",
    "nodeSelector": {"pool": "logs"},
    "podAnnotations": {"example.com/owner": "platform"},
    "podLabels": {"team": "platform"},
    "extraArgs": ["--resource=k8s.cluster.name=prod: #1"],
    "extraEnv": [{"name": "OTEL_RESOURCE_ATTRIBUTES", "value": "zone=a"}],
    "extraVolumes": [{"name": "ca", "secret": {"secretName": "ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/etc/ca", "readOnly": True}],
    "daemonset": {
        "nodes": "all",
        "namespaces": ["*"],
        "auditLog": "/var/log/kube-apiserver-audit.log",
        "hostLogs": ["/var/log/kubelet.log", "/var/lib/rancher/logs/containerd.log"],
    },
    "relay": {"tolerations": [{"operator": "Exists"}], "networkPolicy": {"namespaces": ["123", "no"], "senders": []}},
}
SECRETS = {"otlp": {"all-headers": "authorization=Bearer%20dummy"}}

each_example = pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.yaml")))
each_mode = pytest.mark.parametrize("mode", MODES)


@pytest.fixture(scope="module")
def plane():
    with control_plane(verbosity=0) as running:
        for level in set(POD_SECURITY.values()):
            metadata = {"name": level, "labels": {"pod-security.kubernetes.io/warn": level}}
            running.request("POST", "/api/v1/namespaces", {"metadata": metadata})
        yield running


def example(name):
    return (EXAMPLES / f"{name}.yaml").read_text()


def expect_dry_run_to_pass(plane, name, manifest):
    flags = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", f"--namespace={POD_SECURITY[name]}"]
    output = plane.kubectl("apply", *flags, "--filename=-", stdin=manifest)
    assert output.count("created (server dry run)") == len(list(yaml.safe_load_all(manifest)))


@each_mode
def test_the_example_is_what_the_chart_renders(mode):
    assert example(mode) == HEADER + render(mode), "run `make manifests`"


@each_mode
def test_the_chart_passes_helm_lint(mode):
    assert " 0 chart(s) failed" in helm("lint", "--strict", CHART, example_values(mode), values=EVERY_VALUE)


@each_example
def test_the_example_passes_a_server_side_dry_run(plane, name):
    expect_dry_run_to_pass(plane, name, example(name))


@each_mode
def test_every_value_passes_a_server_side_dry_run(plane, mode):
    manifest = render(mode, EVERY_VALUE)
    expect_dry_run_to_pass(plane, mode, manifest)
    pod, _ = pod_and_container(manifest)
    assert pod["priorityClassName"] == "system-node-critical"
    assert "affinity" not in pod


@each_mode
def test_keys_without_a_value_and_an_awkward_release_name_pass_a_server_side_dry_run(plane, mode):
    defaults = yaml.safe_load((CHART / "values.yaml").read_text())
    values = {key: None for key, value in defaults.items() if not value and key not in ("image", "endpoint")}
    values |= {"headersSecret": None, "daemonset": {"hostLogs": None, "tolerations": None}}
    expect_dry_run_to_pass(plane, mode, render(mode, values, release="v1.2-" + "x" * 48))


def test_no_folder_is_mounted_twice():
    values = {"daemonset": {"hostLogs": ["/var/log/pods/a.log", "/var/log/a.log", "/var/log/b.log"]}}
    paths = [mount["mountPath"] for mount in pod_and_container(render("daemonset", values))[1]["volumeMounts"]]
    assert len(paths) == len(set(paths))


@each_example
def test_its_command_line_parses_and_serves_its_probes(name):
    _, container = pod_and_container(example(name))
    command_name, *args = container["args"]
    command = getattr(import_module(f"otelconv.cli.{command_name}"), command_name)
    health = command.make_context(command_name, args).params["health"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    probed = {ports[probe["httpGet"]["port"]] for key, probe in container.items() if key.endswith("Probe")}
    assert {f"0.0.0.0:{port}" for port in probed} == {health}


@each_example
def test_it_has_least_privilege_and_limits(name):
    pod, container = pod_and_container(example(name))
    assert pod["automountServiceAccountToken"] is False
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert container["resources"]["limits"].keys() == {"cpu", "memory"}
    writable = {mount["mountPath"] for mount in container.get("volumeMounts", []) if not mount.get("readOnly")}
    assert writable == (set() if name == "relay" else {"/var/lib/otelconv", "/tmp"})


def test_only_the_sidecars_operator_gets_what_kubernetes_would_mount_for_the_api(plane):
    plane.request("POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}})
    ordinary = {"metadata": {"name": "ordinary"}, "spec": {"containers": [{"name": "main", "image": "main"}]}}
    ordinary = json.loads(plane.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", ordinary))["spec"]
    admitted = plane.kubectl("create", "--dry-run=server", "--output=yaml", "--filename=-", stdin=example("sidecar"))
    pod, sidecar = pod_and_container(admitted.replace("\napiVersion:", "\n---\napiVersion:").replace("---\n---", "---"))

    def projected(pod, container):
        sources = {volume["name"]: volume["projected"]["sources"] for volume in pod["volumes"] if "projected" in volume}
        return {
            each["mountPath"]: sources[each["name"]] for each in container["volumeMounts"] if each["name"] in sources
        }

    assert projected(pod, pod["containers"][0]) == projected(ordinary, ordinary["containers"][0])
    assert not projected(pod, sidecar)
    assert pod["serviceAccountName"] == objects(example("sidecar"))["ServiceAccount"]["metadata"]["name"]


@pytest.mark.parametrize(
    ("mode", "release", "name"),
    [
        ("daemonset", "otelconv", "otelconv"),
        ("daemonset", "etcd", "otelconv-etcd"),
        ("relay", "otelconv", "otelconv-relay"),
        ("relay", "otelconv-relay", "otelconv-relay"),
    ],
)
def test_names_selectors_and_the_state_folder_never_change(mode, release, name):
    manifest = render(mode, release=release)
    workload = objects(manifest)["DaemonSet" if mode == "daemonset" else "Deployment"]
    assert workload["metadata"]["name"] == name
    assert workload["spec"]["selector"] == {"matchLabels": {"app.kubernetes.io/name": name}}
    if mode == "daemonset":
        volumes = {each["name"]: each for each in pod_and_container(manifest)[0]["volumes"]}
        assert volumes["state"]["hostPath"]["path"] == f"/var/lib/{name}"


def test_the_network_policy_admits_collectors_of_two_namespaces():
    (rule,) = objects(example("relay"))["NetworkPolicy"]["spec"]["ingress"]
    label = {"key": "app.kubernetes.io/name", "operator": "In", "values": ["opentelemetry-collector"]}
    collectors = {"podSelector": {"matchExpressions": [label]}}
    namespace = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "observability"}}}
    assert rule["from"] == [collectors, collectors | namespace]


def test_a_changed_mapping_replaces_the_pods():
    first, second = (objects(render("relay", {"mappings": {"till": text}})) for text in ("keys: {}", "levels: {}"))
    assert first["Deployment"]["spec"]["template"] != second["Deployment"]["spec"]["template"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"endpoint": ""}, "set endpoint"),
        ({"image": ""}, "set image"),
        ({"endpiont": "localhost:4318"}, "endpiont"),
        ({"mode": "sidecar"}, "/mode"),
        ({"mappings": {"till": {"keys": {}}}}, "/mappings/till"),
        ({"daemonset": {"auditLog": "/audit.log"}}, "/daemonset/auditLog"),
        ({"daemonset": {"auditLog": "", "namespaces": []}}, "nothing to follow"),
    ],
)
def test_a_wrong_value_is_named(values, message):
    with pytest.raises(ValueError, match=message):
        render("daemonset", values)


def expect_the_values_to_apply(backend, count):
    backend.wait_until(lambda: len(backend.records()) == count, timeout=60)
    assert {attributes(record)["user.name"] for record in backend.records()} == {"ann"}
    for request in backend.accepted():
        assert request.headers["authorization"] == "Bearer dummy"
        resource = attributes(request.message.resource_logs[0].resource)
        assert resource.items() >= {"k8s.cluster.name": "prod: #1", "zone": "a"}.items()


def test_the_daemonset_runs_with_every_value(tmp_path):
    files = [EVERY_VALUE["daemonset"]["auditLog"], *EVERY_VALUE["daemonset"]["hostLogs"]]
    logs = [pod_log(tmp_path, "shop", "till", "till"), *(tmp_path / name.lstrip("/") for name in files)]
    with Receiver() as backend:
        with running_pod(render("daemonset", EVERY_VALUE | {"endpoint": backend.url}), tmp_path, SECRETS):
            for log in logs:
                log.write_text(f"{LINE} log={log.name}\n")
            expect_the_values_to_apply(backend, len(logs))
        # Other paths lead to the same pod's log, which is not sent again.
        with running_pod(
            render("daemonset", {"endpoint": backend.url, "daemonset": {"namespaces": ["shop"]}}), tmp_path
        ):
            pass
        assert len(backend.records()) == len(logs)


def test_the_documented_values_drop_only_the_events_that_start_a_request(tmp_path):
    (values,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/kubernetes.md").read_text(), re.DOTALL)
    event = json.loads((EXAMPLE_LOGS / "audit.log").read_text().partition("\n")[0])
    lines = [json.dumps(event | {"stage": stage}) + "\n" for stage in ("RequestReceived", "ResponseComplete")]
    with Receiver() as backend:
        with running_pod(render("daemonset", yaml.safe_load(values) | {"endpoint": backend.url}), tmp_path):
            (tmp_path / "var/log/kubernetes/audit/audit.log").write_text("".join(lines))
            backend.wait_until(backend.spans, timeout=60)
        assert [attributes(record)["stage"] for record in backend.records()] == ["ResponseComplete"]


def test_the_relay_runs_with_every_value(tmp_path):
    body = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": LINE}}]}]}]}
    with (
        Receiver() as backend,
        running_pod(render("relay", EVERY_VALUE | {"endpoint": backend.url}), tmp_path, SECRETS) as pod,
    ):
        url = f"http://{pod.addresses['otlp-http']}/v1/logs"
        fetch(Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"}))
        expect_the_values_to_apply(backend, 1)
