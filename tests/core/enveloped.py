"""Puts a program's lines into each envelope, as its writer would. Each function returns one document."""

import json

STAMP = "2031-03-09T07:41:02.5Z"
MILLIS = 1930808462500
EKS_STREAM = "kube-scheduler-" + "5e" * 16
AKS_CLUSTER = "/SUBSCRIPTIONS/0/RESOURCEGROUPS/G/PROVIDERS/MICROSOFT.CONTAINERSERVICE/MANAGEDCLUSTERS/SHOP"


def cloudwatch(text, pod="cart-0"):
    event = {"logStreamName": pod, "timestamp": MILLIS, "message": text, "ingestionTime": MILLIS + 9, "eventId": "1"}
    return {"events": [event], "searchedLogStreams": []}


def firehose(text, pod="cart-0"):
    events = [{"id": "1", "timestamp": MILLIS, "message": text}]
    header = {"messageType": "DATA_MESSAGE", "owner": "1", "logGroup": "/aws/eks/shop/cluster", "logStream": pod}
    return header | {"subscriptionFilters": ["all"], "logEvents": events}


def azure(text, pod="cart-0"):
    properties = {"log": text + "\n", "stream": "stderr", "pod": pod}
    return {"category": "kube-scheduler", "properties": properties, "resourceId": AKS_CLUSTER, "time": STAMP}


def google(text, pod="cart-0"):
    labels = {"cluster_name": "shop", "namespace_name": "shop", "pod_name": pod, "container_name": "web"}
    resource = {"labels": labels, "type": "k8s_container"}
    return {"insertId": "a", "logName": "p/stderr", "resource": resource, "textPayload": text, "timestamp": STAMP}


def logcli(text, pod="cart-0"):
    return {"labels": {"namespace": "shop", "pod": pod, "app": "cart"}, "line": text, "timestamp": STAMP}


def loki(text, pod="cart-0"):
    result = [{"stream": {"namespace": "shop", "pod": pod}, "values": [[f"{MILLIS}000000", text]]}]
    return {"status": "success", "data": {"resultType": "streams", "result": result, "stats": {}}}


def fluent(text, pod="cart-0"):
    kubernetes = {"pod_name": pod, "namespace_name": "shop", "container_name": "web", "host": "n1"}
    return {"date": MILLIS / 1000, "time": STAMP, "stream": "stderr", "_p": "F", "log": text, "kubernetes": kubernetes}


def elasticsearch(text, pod="cart-0"):
    hit = {"_index": "logs", "_id": "a", "_score": None, "_source": {"@timestamp": STAMP} | fluent(text, pod)}
    return {"took": 2, "hits": {"total": {"value": 1}, "hits": [hit]}}


def stern(text, pod="cart-0"):
    names = {"nodeName": "n1", "namespace": "shop", "podName": pod, "containerName": "web"}
    return {"message": text, "timestamp": STAMP} | names


def go_test(text, pod="cart-0"):
    return {"Time": STAMP, "Action": "output", "Package": "shop", "Test": pod, "Output": text + "\n"}


def talos(text, pod="cart-0"):
    return {"msg": text, "talos-level": "info", "talos-service": pod, "talos-time": STAMP}


def k0s(text, pod="cart-0"):
    return f'time="2031-03-09 07:41:02" level=info msg={json.dumps(text)} component={pod} stream=stderr'


def cloudnative_pg(text, pod="cart-0"):
    record = {"log_time": "2031-03-09 07:41:02.500 UTC", "error_severity": "LOG", "message": text}
    return {"level": "info", "ts": STAMP, "logger": "postgres", "msg": "record", "logging_pod": pod, "record": record}


# These hold any line of a program's.
AROUND_LINES = [cloudwatch, firehose, azure, google, logcli, loki, fluent, elasticsearch, stern, go_test, talos, k0s]
ENVELOPES = [*AROUND_LINES, cloudnative_pg]


def as_line(document):
    return document if isinstance(document, str) else json.dumps(document, separators=(",", ":"))
