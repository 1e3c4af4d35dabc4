"""Tells who wrote a line from the name that a log viewer has printed before it."""

import re
from typing import Final

from otelconv.core.resource import Attributes, container_identity

# These are kinds of a stream's label, as in lines.py.
COMPOSE_CONTAINER: Final = b"C"
AWS_STREAM: Final = b"A"
LOKI_LABELS: Final = b"L"
VIEWER_LABELS: Final = COMPOSE_CONTAINER + AWS_STREAM + LOKI_LABELS

_REPLICA: Final = re.compile(r"[-_]\d+$")
_EKS_STREAM: Final = re.compile(r"(.+?)(?:-audit)?-[0-9a-f]{32}")
# A shipper names the stream after the container's file in /var/log/containers.
_CONTAINER_STREAM: Final = re.compile(r"(?:.*\.containers\.)?([^_]+)_([^_]+)_([^_]+)-[0-9a-f]{64}(?:\.log)?")
_LABEL: Final = re.compile(r'"?(\w+)"? ?[=:] ?"((?:[^"\\]|\\.)*)"')
_COMMON_LABELS: Final = re.compile(rb"(?:.{0,200}\n){0,4}?Common labels: (\{.{0,4096}\})")


def viewer_identity(kind: bytes, name: str) -> Attributes:
    if kind == COMPOSE_CONTAINER:
        return {"service.name": _REPLICA.sub("", name), "service.instance.id": name, "container.name": name}
    if kind == LOKI_LABELS:
        return _loki_identity(name)
    if container := _CONTAINER_STREAM.fullmatch(name):
        return container_identity(container[2], container[1], container[3])
    component = _EKS_STREAM.fullmatch(name)
    return {"service.instance.id": name, "service.name": component[1]} if component else {"service.instance.id": name}


def grafana_identity(head: bytes) -> Attributes:
    """Grafana's download starts with the labels that all of its lines share."""
    labels = _COMMON_LABELS.match(head)
    return _loki_identity(labels[1].decode("utf-8", "replace")) if labels else {}


def _loki_identity(text: str) -> Attributes:
    labels: dict[str, str] = {
        name.removeprefix("k8s_").removesuffix("_name"): value for name, value in _LABEL.findall(text)
    }
    namespace, pod, container = labels.get("namespace", ""), labels.get("pod", ""), labels.get("container", "")
    identity: Attributes = container_identity(namespace, pod, container) if pod else {}
    if not pod and (service := labels.get("service") or labels.get("app") or container):
        identity["service.name"] = service
    for key, value in (
        ("k8s.namespace.name", namespace),
        ("k8s.container.name", container if namespace else ""),
        ("k8s.node.name", labels.get("node", "")),
    ):
        if value:
            identity[key] = value
    return identity
