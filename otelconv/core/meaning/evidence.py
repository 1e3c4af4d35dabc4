"""Whether an entry is about Kubernetes. Applications have services, jobs, nodes and namespaces of their own."""

import re
from typing import Final, final

from otelconv.core import rules
from otelconv.core.dialects.outcome import JSON, KLOG, KLOGR
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.meaning.roles import Roles
from otelconv.core.otlp.walk import Walk
from otelconv.core.otlp.wire import sized
from otelconv.core.record import TEXT, Field, Record
from otelconv.core.resource import Resource

# These are looked for in the names of programs, loggers and namespaces. `prometheus-k8s` merely runs on Kubernetes,
# and `shop.controller.CartController` is a web application's class.
_NAME_WORDS: Final = re.compile(
    rb"(?:^|[./])(?:kube|k8s|openshift|argocd|calico|cert-manager|cilium|csi-|istiod|karpenter|velero)"
    rb"|operator|(?<![a-z_])controller(?!s?\.\w*Controller$)|-system$"
)
_MESSAGE_WORDS: Final = re.compile(
    rb"kube|k8s|openshift|reconcil(?!iation)|\b(?:pod|statefulset|daemonset|configmap|pvc|crd|finalizer)s?\b"
)


@final
class Evidence:
    def __init__(self, record: Record, roles: Roles) -> None:
        self._record: Final = record
        self._roles: Final = roles
        self._writer: Resource | None = None
        self._writer_is_kubernetes = False

    def in_form(self) -> bool:
        """Whether the entry is in one of Kubernetes' own formats, or has a key that only Kubernetes software uses."""
        record = self._record
        roles = self._roles
        if record.dialect == KLOG or record.dialect == KLOGR or roles.shows_kubernetes:
            return True
        # Only Kubernetes' JSON gets a severity without printing a level.
        if record.dialect == JSON and record.severity and record.level is record.keys.unnamed:
            return True
        return roles.has(rules.CONTROLLER) and roles.has(rules.NAMESPACE)

    def in_words(self, writer: Resource, namespace: Field | None) -> bool:
        """Whether the writer's name, the logger, the supposed namespace or the message's start speaks of Kubernetes."""
        record = self._record
        if writer is not self._writer:
            walk = Walk(sized(0x0A, writer.encoded))
            name = walk.content() if walk.next_resource() and walk.find_resource_attribute(b"service.name") else b""
            self._writer = writer
            self._writer_is_kubernetes = _NAME_WORDS.search(name) is not None
        if self._writer_is_kubernetes or _NAME_WORDS.search(record.logger.name):
            return True
        if namespace is not None and _NAME_WORDS.search(namespace.text()):
            return True
        body = record.body
        start = body.buf[body.start : min(body.end, body.start + MAX_NAME_BYTES)] if body.kind == TEXT else b""
        return _MESSAGE_WORDS.search(start.lower()) is not None
