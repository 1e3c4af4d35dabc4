"""Tells whether an entry is about Kubernetes, since applications also speak of services, jobs and namespaces."""

import re
from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from otelconv.core import rules
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.record import TEXT, Field, Record
from otelconv.core.resource import Resource
from otelconv.core.scan import skip_letters
from otelconv.core.semantics.roles import Roles
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.reader import RequestReader

# These are looked for in the names of programs, loggers and namespaces. `prometheus-k8s` merely runs on Kubernetes,
# and `shop.controller.CartController` is a web application's class.
_NAME_WORDS: Final = re.compile(
    rb"(?:^|[./])(?:kube|k8s|openshift|csi-)|argocd|calico|cert-manager|cilium|istiod|karpenter|velero"
    rb"|operator|(?<![a-z_])controller(?!s?\.\w*Controller$)|-system$"
)
_MAX_KNOWN_NAMES: Final = 1024
# Words that show a message to be about Kubernetes. One that ends in a space must be whole.
_MESSAGE_WORDS: Final = (
    b"kube,k8s,openshift,reconcile,reconciling,statefulset,daemonset,configmap,finalizer,pod ,pods ,pvc ,crd "
).split(b",")
_OPENINGS: Final = frozenset(int.from_bytes(word[:3], "little") for word in _MESSAGE_WORDS)


def _speaks_of_kubernetes(buf: bytes, at: i64, end: i64) -> bool:
    """Many lines of an application come here, and a regular expression would triple their cost."""
    while at < end:
        after = skip_letters(buf, at + 2 if buf[at + 1] == ord("8") else at, end)
        opening = i64(read_u32_le(buf, at)) & 0xFFFFFF | 0x202020
        if opening in _OPENINGS and (buf[at:after].lower() + b" ").startswith(tuple(_MESSAGE_WORDS)):
            return True
        at = after + 1
    return False


@final
class K8sEvidence:
    """Weighs the current record's format, keys and words."""

    def __init__(self, record: Record, roles: Roles) -> None:
        self._record: Final = record
        self._roles: Final = roles
        self._writer: Resource | None = None
        self._writer_is_kubernetes = False
        self._known_names: Final[dict[bytes, bool]] = {}

    def in_form(self) -> bool:
        """Whether the entry is in one of Kubernetes' own formats, or has a key that only Kubernetes software uses."""
        record = self._record
        roles = self._roles
        if record.dialect.is_kubernetes or roles.shows_kubernetes:
            return True
        # Only Kubernetes' JSON gets a severity without printing a level.
        if record.dialect.is_json and record.severity and record.level is record.keys.unnamed:
            return True
        return roles.has(rules.CONTROLLER) and roles.has(rules.NAMESPACE)

    def in_words(self, writer: Resource, namespace: Field | None) -> bool:
        """Whether the writer's name, the logger, the supposed namespace or the message's start speaks of Kubernetes."""
        record = self._record
        if writer is not self._writer:
            walk = RequestReader(sized(tags.RESOURCE_GROUPS, writer.encoded))
            name = walk.content() if walk.next_resource() and walk.find_resource_attribute(b"service.name") else b""
            self._writer = writer
            self._writer_is_kubernetes = self._is_kubernetes_name(name)
        if self._writer_is_kubernetes or self._is_kubernetes_name(record.logger.name):
            return True
        if namespace is not None and self._is_kubernetes_name(namespace.text()):
            return True
        body = record.body
        end = min(body.end, body.start + MAX_NAME_BYTES)
        return body.kind == TEXT and _speaks_of_kubernetes(body.buf, body.start, end)

    def spells_kind(self, kind: bytes) -> bool:
        """Whether the message has the kind with its capital, as in "Creating Service". Any first word has one too."""
        body = self._record.body
        end = min(body.end, body.start + MAX_NAME_BYTES)
        return body.kind == TEXT and kind in body.buf[body.start : end].split()[1:]

    def _is_kubernetes_name(self, name: bytes) -> bool:
        known = self._known_names.get(name)
        if known is None:
            known = _NAME_WORDS.search(name) is not None
            if len(self._known_names) < _MAX_KNOWN_NAMES and len(name) <= MAX_NAME_BYTES:
                self._known_names[name] = known
        return known
