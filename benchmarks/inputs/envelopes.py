"""What clouds and log shippers put around a log. Each function takes entries and yields text likewise."""

import json

from benchmarks.inputs.control_plane import compact
from benchmarks.inputs.wrappers import each_line

_POD = "kube-apiserver-6d9f8c7b5-x2x9z"
_STREAM = "kube-apiserver-" + "7c" * 16


def _event(scene, line):
    return {"id": str(scene.micros * 10**22), "timestamp": scene.micros // 1000, "message": line}


def _batches(entries):
    while True:
        yield "\n".join([next(entries) for _ in range(20)]).split("\n")


def cloudwatch(scene, entries):
    """One page of `aws logs filter-log-events` after another."""
    for lines in _batches(entries):
        more = {"logStreamName": _STREAM, "ingestionTime": scene.micros // 1000}
        yield json.dumps({"events": [_event(scene, line) | more for line in lines], "searchedLogStreams": []}, indent=4)


def firehose(scene, entries):
    header = {"messageType": "DATA_MESSAGE", "owner": "1" * 12, "logGroup": "/aws/eks/a/cluster", "logStream": _STREAM}
    for lines in _batches(entries):
        yield compact(header | {"subscriptionFilters": ["all"], "logEvents": [_event(scene, line) for line in lines]})


def loki(scene, entries):
    for lines in _batches(entries):
        values = [[str(scene.micros * 1000), line] for line in lines]
        result = [{"stream": {"namespace": "kube-system", "pod": _POD}, "values": values}]
        yield compact({"status": "success", "data": {"resultType": "streams", "result": result}})


@each_line
def azure(scene, line):
    cluster = "/SUBSCRIPTIONS/0/RESOURCEGROUPS/SHOP/PROVIDERS/MICROSOFT.CONTAINERSERVICE/MANAGEDCLUSTERS/SHOP"
    header = {"category": "kube-apiserver", "operationName": "Microsoft.ContainerService/managedClusters/Read"}
    properties = {"log": line + "\n", "stream": "stderr", "pod": _POD}
    return compact(header | {"properties": properties, "resourceId": cluster, "time": scene.iso(7)})


def _google(scene, line):
    labels = {"cluster_name": "shop", "container_name": "api", "location": "europe-west1", "pod_name": _POD}
    resource = {"labels": labels | {"namespace_name": "kube-system", "project_id": "shop"}, "type": "k8s_container"}
    header = {"insertId": f"{scene.micros:x}", "logName": "projects/shop/logs/stderr", "receiveTimestamp": scene.iso(9)}
    return header | {"resource": resource, "severity": "INFO", "textPayload": line, "timestamp": scene.iso(9)}


@each_line
def google(scene, line):
    return compact(_google(scene, line))


def gcloud(scene, entries):
    """One array of `gcloud logging read --format=json` after another."""
    for lines in _batches(entries):
        yield json.dumps([_google(scene, line) for line in lines], indent=2)


@each_line
def logcli(scene, line):
    return compact({"labels": {"namespace": "kube-system", "pod": _POD}, "line": line, "timestamp": scene.iso(9)})


def _fluent(scene, line):
    names = {"pod_name": _POD, "namespace_name": "kube-system", "container_name": "api", "host": "worker-1"}
    return {
        "time": scene.iso(9),
        "stream": "stderr",
        "_p": "F",
        "log": line,
        "kubernetes": names | {"labels": {"a": "b"}},
    }


@each_line
def fluent(scene, line):
    return compact(_fluent(scene, line))


@each_line
def elasticsearch(scene, line):
    return compact({"_index": "logs", "_id": f"{scene.micros:x}", "_source": _fluent(scene, line)})


@each_line
def stern(scene, line):
    return compact({"message": line, "nodeName": "worker-1", "namespace": "a", "podName": _POD, "containerName": "api"})


@each_line
def go_test(scene, line):
    return compact({"Time": scene.iso(9), "Action": "output", "Package": "a/b", "Test": "TestC", "Output": line + "\n"})


@each_line
def talos(scene, line):
    return compact({"msg": line, "talos-level": "info", "talos-service": "kubelet", "talos-time": scene.iso(9)})


@each_line
def k0s(scene, line):
    time = scene.clock("%Y-%m-%d %H:%M:%S", 0)
    return f'time="{time}" level=info msg={json.dumps(line)} component=kube-apiserver stream=stderr'


@each_line
def cloudnative_pg(scene, line):
    record = {"log_time": scene.clock("%Y-%m-%d %H:%M:%S", 3) + " UTC", "process_id": "88", "error_severity": "LOG"}
    header = {"level": "info", "ts": scene.iso(9), "logger": "postgres", "msg": "record"}
    return compact(header | {"record": record | {"message": line.partition("] ")[2].strip('"') or line}})


ALL = [cloudwatch, firehose, azure, google, gcloud, loki, logcli, fluent, elasticsearch, stern, go_test, talos, k0s]
ALL += [cloudnative_pg]
