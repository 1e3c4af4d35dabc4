"""The resource and the scope of relayed records: what their sender has stated, and what the relay adds to that."""

from typing import Final, NamedTuple, final

from otelconv.core.keys import Key
from otelconv.core.resource import WRITER_PREFIXES, Attributes, Resource, container_identity, encode_pair, is_static_uid
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.reader import RequestReader
from otelconv.core.wire.to_python import resource_attributes, scope_name

_RESTARTS: Final = "k8s.container.restart_count"
# A Collector names its file reader as the scope. That says nothing of the writer, so the entry's logger replaces it.
_READER_SCOPE: Final = "github.com/open-telemetry/opentelemetry-collector-contrib/receiver/filelog"


class GroupKey(NamedTuple):
    """The fields of a Resource, the field with its schema, and the fields that name a scope."""

    resource: bytes
    schema: bytes
    scope: bytes


@final
class RecordGroup:
    """The records of one resource and scope. `overrides` are the attributes of `--resource`."""

    def __init__(self, key: GroupKey, unnamed: Key, overrides: Attributes) -> None:
        self.key: Final = key
        self.scope = unnamed
        if key.scope and not scope_name(key.scope).startswith(_READER_SCOPE):
            self.scope = Key(b"")
            self.scope.encoded_scope = key.scope
        self._defaults: Final = overrides
        self._stated: Final = resource_attributes(sized(tags.RESOURCE, key.resource))
        self._corrected: Final[list[str]] = []
        restarts = self._stated.get(_RESTARTS)
        if isinstance(restarts, str) and restarts.isdecimal() and len(restarts) < 10:
            # A Collector gives this number as text.
            self._stated[_RESTARTS] = int(restarts)
            self._corrected.append(_RESTARTS)

    def identity(self, from_path: Attributes, from_record: dict[str, str]) -> Attributes:
        """Return who wrote a file's lines. The path is ignored if the sender names another pod."""
        stated: Attributes = {key: value for key, value in self._stated.items() if isinstance(value, str | int)}
        stated = {**from_record, **stated}
        if stated.get("k8s.pod.name") and stated["k8s.pod.name"] != from_path.get("k8s.pod.name"):
            from_path = {}
        known: Attributes = {**from_path, **stated}
        pod, container = str(known.get("k8s.pod.name", "")), str(known.get("k8s.container.name", ""))
        if not pod:
            return {**from_path, "service.name": container, **stated} if container else known
        # A sender that has asked the API states the UID of a static pod's mirror, and the path that of the pod itself.
        is_static = is_static_uid(str(from_path.get("k8s.pod.uid") or known.get("k8s.pod.uid", "")))
        namespace = str(known.get("k8s.namespace.name", ""))
        return {**from_path, **container_identity(namespace, pod, container, is_static), **stated}

    def completed(self, identity: Attributes) -> Resource:
        """Return the sender's resource, with its gaps filled from a stream's identity and from `--resource`."""
        known = {**identity, **self._defaults}
        replaced = self._corrected
        if "k8s.pod.name" in self._stated and identity.get("k8s.pod.name") != self._stated["k8s.pod.name"]:
            # The lines name a pod of their own, so the sender's pod has only passed them on.
            replaced = [key for key in self._stated if key.startswith(WRITER_PREFIXES)]
        gaps = [key for key in known if key not in self._stated or key in replaced]
        added = b"".join([encode_pair(tags.RESOURCE_ATTRIBUTES, key, known[key]) for key in gaps])
        return Resource(sized(tags.RESOURCE, self._without(replaced) + added) + self.key.schema)

    def _without(self, keys: list[str]) -> bytes:
        fields = self.key.resource
        if not keys:
            return fields
        reader = RequestReader(fields)
        kept = [reader.without(0, len(fields), tags.RESOURCE_ATTRIBUTES)]
        at = 0
        while reader.find(at, len(fields), tags.RESOURCE_ATTRIBUTES):
            start, at, pair = reader.start, reader.end, reader.content()
            if reader.field(start, at, tags.KEY).decode("utf-8", "replace") not in keys:
                kept.append(sized(tags.RESOURCE_ATTRIBUTES, pair))
        return b"".join(kept)
