"""Builds the resource, which says who wrote a line, from the names of its pod or its unit."""

import re
from typing import Final, final
from zlib import crc32

from librt.strings import BytesWriter, write_f64_le
from mypy_extensions import i64

from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import put_varint, sized

Attributes = dict[str, str | int]

# The unit whose journal a file holds. Besides the unit's program, systemd and any helper write there.
UNIT_ATTRIBUTE: Final = "systemd.unit.name"

# Container names that say nothing about the program.
_GENERIC_CONTAINERS: Final = frozenset(
    {"agent", "app", "container", "controller", "main", "manager", "operator", "server", "user-container", "webhook"}
)
RANDOM_CHARACTER: Final = "[bcdfghjklmnpqrstvwxz2456789]"  # Kubernetes generates the suffixes of names from these.
_HASH_CHARACTER: Final = "[4-9bcdf]"  # A pod template's hash is a decimal number, respelled digit by digit.
# A group is named after the kind of workload where only that kind gives its pods such names. DaemonSets and Jobs share
# their suffix, and a StatefulSet's ordinal also ends the names of many nodes, and so of their static pods.
_WORKLOAD_POD: Final = re.compile(
    rf"(?P<deployment>.+)-{_HASH_CHARACTER}{{6,10}}-{RANDOM_CHARACTER}{{5}}"
    rf"|(?P<cronjob>.+)-(?:[23]\d{{7}}|1\d{{9}})-{RANDOM_CHARACTER}{{5}}"
    # Kubernetes cuts a name to 58 characters before it adds the random five, which can take the end of the hash.
    rf"|(?=.{{63}}$)(.+)-{_HASH_CHARACTER}{{1,10}}{RANDOM_CHARACTER}{{5}}"
    rf"|(.+?)(?:-{RANDOM_CHARACTER}{{6,10}}|-\d+)?-{RANDOM_CHARACTER}{{5}}"
    r"|(.+)-(?:0|[1-9]\d{0,3})"
)
# Static pods, and OpenShift's pods that manage them, are named after a component and then a node.
_NODE_POD: Final = re.compile(
    r"(?:openshift-)?(kube-(?:apiserver|controller-manager|scheduler|proxy|addon-manager|vip|rbac-proxy-crio)|etcd"
    r"|cloud-controller-manager|konnectivity-server|apiserver-watcher|haproxy|nginx-proxy|keepalived|coredns"
    r"|(?:installer|revision-pruner)(?=-\d))-"
)
_KUBELET: Final = re.compile(
    r"(?:kubenswrapper|hyperkube|(?:origin|atomic-openshift)-node|(?:snap\.)?microk8s\.daemon-kubelet"
    r"|(?:snap\.)?kubelet(?:-wrapper|-eks)?)(?:\.(?:service|daemon|sh|exe))*"
)
WRITER_PREFIXES: Final = tuple(
    "service. container. k8s.pod. k8s.container. k8s.namespace. k8s.deployment. k8s.replicaset. k8s.statefulset. "
    "k8s.daemonset. k8s.cronjob. k8s.job.".split()
)
_NODE_SERVICES: Final = frozenset({"kubelet", "kube-proxy", "crio"})
# An EC2 host's short name lacks the domain that its node's name has.
_NOT_A_NODE_NAME: Final = re.compile(r"localhost(?:\..*)?|ip(?:-\d+){4}|[\d.]+")
# The resource attributes that Loki, by default, tells its streams apart by.
_STREAM_LABELS: Final = (
    "service.name service.namespace service.instance.id deployment.environment deployment.environment.name "
    "cloud.region cloud.availability_zone container.name k8s.cluster.name k8s.namespace.name k8s.pod.name "
    "k8s.container.name k8s.replicaset.name k8s.deployment.name k8s.statefulset.name k8s.daemonset.name "
    "k8s.cronjob.name k8s.job.name"
).split()


def container_identity(namespace: str, pod: str, container: str, is_static: bool = False) -> Attributes:
    """The resource of a container's log. The namespace or the container may be unknown."""
    match = None if is_static else _WORKLOAD_POD.fullmatch(pod)
    workload, kind = (match[match.lastindex or 0], match.lastgroup) if match else ("", None)
    is_generic = container in _GENERIC_CONTAINERS
    is_system = namespace in ("", "kube-system") or namespace.startswith("openshift-")
    node_pod = _NODE_POD.match(pod) if is_system or is_static else None
    component = node_pod[1] if node_pod else ""
    # A node's name can end like a workload's pod. If it ends like a Deployment's, the container has to agree.
    if component and workload != component and not is_generic and (not kind or container == component):
        workload, kind = "", None
    program = "" if is_generic else container
    identity: Attributes = {"service.name": workload or program or component or pod, "k8s.pod.name": pod}
    if kind:
        identity[f"k8s.{kind}.name"] = workload
    if container:
        identity["k8s.container.name"] = container
    if namespace:
        identity["k8s.namespace.name"] = identity["service.namespace"] = namespace
    if namespace and container:
        identity["service.instance.id"] = f"{namespace}.{pod}.{container}"
    return identity


def is_static_uid(uid: str) -> bool:
    """The kubelet gives a static pod a hash of its manifest in place of a UUID."""
    return re.fullmatch("[0-9a-f]{32}", uid) is not None


def unit_identity(host: str, tag: str) -> Attributes:
    """The resource of a unit's lines in a journal or in syslog. Either name may be empty, or `-` for unknown."""
    identity: Attributes = {}
    service = "kubelet" if _KUBELET.fullmatch(tag) else tag
    if host and host != "-":
        identity["host.name"] = identity["service.instance.id"] = host
        if service in _NODE_SERVICES and not _NOT_A_NODE_NAME.fullmatch(host):
            identity["k8s.node.name"] = host.lower()
    if service and service != "-":
        identity["service.name"] = service
    return identity


def writer_identity(outer: Attributes, stated: dict[str, str]) -> Attributes:
    """The resource of an envelope's lines. A pod that it names replaces the one that only shipped them."""
    pod, service = stated.get("k8s.pod.name"), stated.get("service.name")
    if pod:
        kept = {key: value for key, value in outer.items() if not key.startswith(WRITER_PREFIXES)}
        namespace, container = stated.get("k8s.namespace.name", ""), stated.get("k8s.container.name", "")
        return {**kept, **container_identity(namespace, pod, container), **stated}
    if service and "k8s.pod.name" not in outer:
        host = stated.get("host.name") or str(outer.get("host.name", ""))
        return {**outer, **stated, **unit_identity(host, service)}
    return {**outer, **stated} if stated else outer


def encode_pair(tag: int, key: str, value: object) -> bytes:
    return sized(tag, sized(tags.KEY, key.encode("utf-8", "replace")) + sized(tags.VALUE, _encode_value(value)))


def _encode_value(value: object) -> bytes:
    out = BytesWriter()
    if isinstance(value, str):
        # A file name may hold bytes that are not UTF-8.
        out.write(sized(tags.STRING_VALUE, value.encode("utf-8", "replace")))
    elif isinstance(value, int):
        out.append(tags.BOOL_VALUE if isinstance(value, bool) else tags.INT_VALUE)
        put_varint(out, int(value))
    elif isinstance(value, float):
        out.append(tags.DOUBLE_VALUE)
        write_f64_le(out, value)
    elif isinstance(value, list):
        out.write(sized(tags.ARRAY_VALUE, b"".join([sized(tags.VALUES, _encode_value(item)) for item in value])))
    elif isinstance(value, dict):
        out.write(sized(tags.KVLIST_VALUE, b"".join([encode_pair(tags.VALUES, k, v) for k, v in value.items()])))
    return out.getvalue()


@final
class Resource:
    def __init__(self, encoded: bytes, labels: bytes = b"") -> None:
        """`encoded` is a ResourceLogs or ResourceSpans without its scopes. Equal `labels` mean one stream."""
        self.encoded: Final = encoded
        self.checksum: Final[i64] = crc32(labels or encoded)


def resource_of(attributes: Attributes) -> Resource:
    unit, host = attributes.get(UNIT_ATTRIBUTE), attributes.get("host.name")
    if unit and host and unit != attributes.get("service.name") and attributes.get("service.instance.id") == host:
        # The journals of a host's units cover the same hours, so systemd's lines in each are a stream of their own.
        attributes = {**attributes, "service.instance.id": f"{host}.{unit}"}
    pairs = {key: encode_pair(tags.RESOURCE_ATTRIBUTES, key, value) for key, value in attributes.items()}
    labels = b"".join([pairs[key] for key in _STREAM_LABELS if key in pairs])
    return Resource(sized(tags.RESOURCE, b"".join(pairs.values())), labels)
