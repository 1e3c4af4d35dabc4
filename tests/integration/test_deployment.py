"""The chart's DaemonSet follows a real control plane, through the shipped Collector, into the real backends.

The control plane logs at default verbosity, and writes an audit log at level Metadata.
"""

import json
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from types import SimpleNamespace
from urllib.error import HTTPError

import pytest

import otelconv
from tests.chart import render
from tests.integration.pod import NODE_NAME, pod_log, running_pod
from tests.peers import collector, control_plane, free_addresses, jaeger, prometheus, victorialogs, wait_until
from tests.peers.controller_runtime import operator
from tests.record_rollout import DEPLOYMENT, add_node
from tests.support import ROOT

CONFIGS = ROOT / "collector-config"
NAMESPACES = ("before", "after")
PATIENCE = 120
START_SECONDS = 3
# The operator names a ConfigMap after each object, and that name is then too long.
UNRECONCILABLE = "x" * 250


def documented(language):
    """Return the queries in docs/dashboards.md by the comment above each."""
    (block,) = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/dashboards.md").read_text(), re.DOTALL)
    return {query.partition("\n")[0].removeprefix("# "): query for query in block.split("\n\n")}


def expect_status(status, plane, *request):
    with pytest.raises(HTTPError) as raised:
        plane.request(*request)
    with raised.value as response:
        assert response.code == status


def log_as_kubelet(node, severity, text):
    with (node / "var/log/kubelet.log").open("a") as log:
        log.write(f"{severity}{datetime.now(UTC):%m%d %H:%M:%S.%f}     700 kubelet.go:1] {text}\n")


def roll_out(plane, node, namespace):
    """Create a Deployment of two pods, and report for each that it runs START_SECONDS after its creation."""
    add_node(plane, namespace)
    deployment = DEPLOYMENT | {"spec": DEPLOYMENT["spec"] | {"replicas": 2}}
    plane.request("POST", f"/apis/apps/v1/namespaces/{namespace}/deployments", deployment)

    def scheduled_pods():
        path = f"/api/v1/namespaces/{namespace}/pods?fieldSelector=spec.nodeName!="
        pods = json.loads(plane.request("GET", path))["items"]
        return len(pods) == 2 and pods

    for pod in wait_until(scheduled_pods, "the pods to be scheduled", PATIENCE):
        running = (datetime.now(UTC) + timedelta(seconds=START_SECONDS)).isoformat()
        fields = (
            f'pod="{namespace}/{pod["metadata"]["name"]}" podCreationTimestamp="{pod["metadata"]["creationTimestamp"]}"'
            f' observedRunningTime="{running}" watchObservedRunningTime="{running}"'
        )
        log_as_kubelet(node, "I", f'"Observed pod startup duration" {fields}')


def cause_trouble(plane, node, namespace):
    """Give each alert a reason to fire."""
    cache = {"apiVersion": "example.com/v1", "kind": "Cache", "metadata": {"name": UNRECONCILABLE}}
    plane.request("POST", f"/apis/example.com/v1/namespaces/{namespace}/caches", cache)
    failure = re.compile(f'Reconciler error.*"namespace": "{namespace}"')
    wait_until(lambda: len(failure.findall((plane.directory / "operator.log").read_text())) >= 3, "errors", PATIENCE)
    for number in range(10):
        expect_status(403, replace(plane, token=""), "GET", f"/api/v1/namespaces/{namespace}/widgets{number}")
    patch = {"metadata": {"labels": {"touched": "yes"}}}
    path = f"/api/v1/namespaces/{namespace}?timeout=1100ms"
    with plane.etcd_paused(), ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: expect_status(504, plane, "PATCH", path, patch), range(3)))
    log_as_kubelet(node, "F", "Out of patience")


def link_logs(plane, node):
    """Give the control plane's logs the names that they have on a node."""
    for name in "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler":
        os.link(plane.directory / f"{name}.log", pod_log(node, "kube-system", f"{name}-{NODE_NAME}", name))
    os.link(plane.directory / "operator.log", pod_log(node, "kube-system", "operator-6d4cf56db6-x7k2p", "manager"))
    audit_log = node / "var/log/kubernetes/audit/audit.log"
    audit_log.parent.mkdir(parents=True)
    os.link(plane.directory / "audit.log", audit_log)
    return audit_log


def total(metrics, selector):
    return sum(value for _, value in metrics.query(selector))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Roll out and cause trouble twice. In between, the pod is replaced by one with another endpoint."""
    node = tmp_path_factory.mktemp("node")
    (metrics_address,) = free_addresses(1)
    with ExitStack() as backends, ExitStack() as cluster:
        metrics = backends.enter_context(prometheus(metrics_address))
        logs, traces = backends.enter_context(victorialogs()), backends.enter_context(jaeger())
        env = {
            "BACKEND_URL": logs.otlp_url,
            "TRACES_URL": traces.http_url,
            "METRICS_ADDRESS": metrics_address,
            "METRICS_INTERVAL": "1s",
            "STATE_DIRECTORY": "state",
        }
        gateway = backends.enter_context(
            collector(CONFIGS / "from-otelconv.yaml", env, overlays=[CONFIGS / "span-metrics.yaml"])
        )
        alerts_without_logs = {name: logs.query(query) for name, query in documented("logsql").items()}

        def daemonset(endpoint, *args):
            values = {"endpoint": endpoint, "extraArgs": args, "daemonset": {"hostLogs": ["/var/log/kubelet.log"]}}
            return running_pod(render("daemonset", values), node)

        def wait_for_kubelet_log(count):
            wait_until(lambda: len(logs.query('"Out of patience"')) >= count, "the kubelet's log", PATIENCE)

        plane = cluster.enter_context(
            control_plane(tmp_path_factory.mktemp("plane"), controller_manager=True, scheduler=True, verbosity=0)
        )
        cluster.enter_context(operator(plane))
        audit_log = link_logs(plane, node)
        for namespace in NAMESPACES:
            plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})

        with daemonset(gateway.grpc_address, "--protocol=grpc"):
            roll_out(plane, node, "before")
            cause_trouble(plane, node, "before")
            wait_for_kubelet_log(1)
        roll_out(plane, node, "after")
        # A rate needs a sample from before the increase.
        wait_until(lambda: total(metrics, "k8s_pod_start_duration_seconds_count"), "the first scrape", PATIENCE)
        with daemonset(gateway.http_url):
            cause_trouble(plane, node, "after")
            cluster.close()
            events = [json.loads(line) for line in audit_log.read_text().splitlines()]
            wait_until(lambda: len(logs.query("stage:* | fields stage")) >= len(events), "the audit log", PATIENCE)
            wait_for_kubelet_log(2)
        yield SimpleNamespace(
            node=node, events=events, logs=logs, traces=traces, metrics=metrics, alerts_without_logs=alerts_without_logs
        )


def test_each_record_arrives_once_although_the_endpoint_changed(run):
    rows = run.logs.query("*")
    audited = Counter((row["auditID"], row["stage"]) for row in rows if "stage" in row)
    assert audited == Counter((event["auditID"], event["stage"]) for event in run.events)

    def place(fields):
        return fields["log.file.path"], int(fields["log.file.record_offset"])

    stored = Counter(map(place, rows))
    assert stored.keys() >= {place(record.attributes) for record in otelconv.records(run.node / "var/log")}
    assert set(stored.values()) == {1}
    assert {row["k8s.node.name"] for row in rows} == {NODE_NAME}
    writers = {"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "operator"}
    assert {row["service.name"] for row in rows} == writers


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_the_rollout_is_one_trace_that_links_to_its_write(run, namespace):
    def find_rollout():
        for trace in run.traces.search("kube-controller-manager", "Roll out Deployment"):
            (root,) = [span for span in trace["spans"] if span["operationName"] == "Roll out Deployment"]
            if {"key": "k8s.namespace.name", "type": "string", "value": namespace} in root["tags"]:
                return root, trace["spans"]

    root, spans = wait_until(find_rollout, "the rollout", PATIENCE)
    assert Counter(span["operationName"] for span in spans) == {"Roll out Deployment": 1, "Start pod": 2, "Schedule": 2}
    (link,) = root["references"]
    write = wait_until(partial(run.traces.trace, link["traceID"]), "the write", PATIENCE)
    assert [span["operationName"] for span in write["spans"]] == ["Create deployments"]


def test_the_metrics_count_each_audited_request_once(run):
    finished = [
        each for each in run.events if each["stage"] in ("ResponseComplete", "Panic") and each["verb"] != "watch"
    ]
    expected = Counter(str(event["responseStatus"]["code"]) for event in finished)
    for metric in "k8s_request_calls_total", "k8s_request_duration_seconds_count":
        wait_until(lambda metric=metric: total(run.metrics, metric) >= len(finished), metric, PATIENCE)
        assert total(run.metrics, metric) == len(finished)
    by_status = run.metrics.query("sum by (http_response_status_code) (k8s_request_calls_total)")
    assert {labels["http_response_status_code"]: count for labels, count in by_status} == expected


def test_the_metrics_count_failed_reconciles_and_pod_starts(run):
    failures = len(run.logs.query('_msg:="Reconciler error"'))
    failed = 'k8s_reconcile_calls_total{status_code="STATUS_CODE_ERROR", span_name="Reconcile cache"}'
    for selector, count in (failed, failures), ("k8s_pod_start_duration_seconds_count", 4):
        wait_until(lambda each=selector, count=count: total(run.metrics, each) >= count, selector, PATIENCE)
        assert total(run.metrics, selector) == count


def test_each_panel_shows_what_happened(run):
    def panels():
        shown = {name: run.metrics.query(query) for name, query in documented("promql").items()}
        return all(any(value > 0 for _, value in series) for series in shown.values()) and shown

    shown = wait_until(panels, "a value in every panel", PATIENCE)
    by_name = {title: {labels.get("span_name"): value for labels, value in series} for title, series in shown.items()}
    assert by_name.pop("Requests a second")["Create deployments"] >= 0
    assert by_name.pop("Share of requests that fail")[None] < 0.5
    assert by_name.pop("Request latency, 99th percentile").keys() >= {"Patch namespaces", "Create pods"}
    assert by_name.pop("Failed reconciles a second").keys() == {"Reconcile cache"}
    assert by_name.pop("Pod start time, 90th percentile")[None] >= START_SECONDS
    assert not by_name


def test_each_alert_fires_for_its_cause_alone(run):
    patches = {"verb": "patch", "objectRef.resource": "namespaces", "requests": "6"}
    causes = {
        "Requests fail": patches,
        "Requests are slow": patches,
        "A user is denied again and again": {"user.name": "system:anonymous", "requests": "20"},
        "An object keeps failing to reconcile": {"k8s.namespace.name": "after", "k8s.object.name": UNRECONCILABLE},
        "A program logged a panic or a fatal error": {"service.name": "kubelet", "records": "2"},
    }
    firing = {name: rows for name, query in documented("logsql").items() if (rows := run.logs.query(query))}
    assert firing.keys() == causes.keys()
    for name, cause in causes.items():
        assert any(row.items() >= cause.items() for row in firing[name]), (name, firing[name])
    assert [name for name, rows in run.alerts_without_logs.items() if rows] == ["The audit log has stopped arriving"]
