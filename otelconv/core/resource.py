"""Who wrote a line."""

import re
from typing import Final, final
from zlib import crc32

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.otlp.wire import put_varint, sized

Attributes = dict[str, str | int]

# Container names that say nothing about the program.
_GENERIC_CONTAINERS: Final = frozenset(
    {"agent", "app", "container", "controller", "main", "manager", "operator", "server", "user-container", "webhook"}
)
RANDOM_CHARACTER: Final = "[bcdfghjklmnpqrstvwxz2456789]"  # of the suffixes that Kubernetes generates
# What a Deployment, DaemonSet, Job or StatefulSet appends to its pods' names.
_POD_SUFFIX: Final = re.compile(rf"(?:-{RANDOM_CHARACTER}{{6,10}}|-\d+)?-{RANDOM_CHARACTER}{{5}}$|-\d+$")


def container_identity(namespace: str, pod: str, container: str) -> Attributes:
    """The resource of a container's log. The namespace or the container may be unknown."""
    workload = _POD_SUFFIX.sub("", pod) or pod
    identity: Attributes = {
        "service.name": workload if not container or container in _GENERIC_CONTAINERS else container,
        "k8s.pod.name": pod,
    }
    if container:
        identity["k8s.container.name"] = container
    if namespace:
        identity["k8s.namespace.name"] = identity["service.namespace"] = namespace
    if namespace and container:
        identity["service.instance.id"] = f"{namespace}.{pod}.{container}"
    return identity


def unit_identity(host: str, tag: str) -> Attributes:
    """The resource of a unit's lines in a journal or in syslog. Either name may be empty, or `-` for unknown."""
    named = {"host.name": host, "service.name": tag}
    return {key: value for key, value in named.items() if value and value != "-"}


def encode_pair(tag: int, key: str, value: str | int) -> bytes:
    if isinstance(value, str):
        # A file name may hold bytes that are not UTF-8.
        encoded = sized(0x0A, value.encode("utf-8", "replace"))
    else:
        out = BytesWriter()
        out.append(0x18)
        put_varint(out, value)
        encoded = out.getvalue()
    return sized(tag, sized(0x0A, key.encode("utf-8", "replace")) + sized(0x12, encoded))


@final
class Resource:
    def __init__(self, encoded: bytes) -> None:
        """`encoded` is a ResourceLogs or ResourceSpans without its scopes."""
        self.encoded: Final = encoded
        self.checksum: Final[i64] = crc32(encoded)


def resource_of(attributes: Attributes) -> Resource:
    return Resource(sized(0x0A, b"".join([encode_pair(0x0A, key, value) for key, value in attributes.items()])))
