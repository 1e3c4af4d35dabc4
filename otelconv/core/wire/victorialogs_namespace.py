"""Keeps a record's own namespace from being hidden by its resource's in VictoriaLogs, which has one value per key.

A controller runs in one namespace and logs about objects in others. Both are called `k8s.namespace.name`.
"""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import put_sized, sized
from otelconv.core.wire.reader import NAMESPACE_KEY, RequestReader

WRITER_NAMESPACE_KEY: Final = b"resource.k8s.namespace.name"


def without_shadowed_namespace(request: bytes) -> bytes:
    """Move the records about another namespace under a copy of their resource, which has its own under another key."""
    reader = RequestReader(request)
    groups: list[bytes] = []
    while reader.next_resource():
        start, end = reader.start, reader.end
        if not reader.find_resource_attribute(NAMESPACE_KEY):
            groups.append(sized(tags.RESOURCE_GROUPS, reader.buf[start:end]))
            continue
        own, other = _divided_scopes(reader, reader.content())
        if own:
            groups.append(sized(tags.RESOURCE_GROUPS, reader.without(start, end, tags.SCOPE_GROUPS) + own))
        if other:
            schema = sized(tags.SCHEMA_URL, reader.content()) if reader.find(start, end, tags.SCHEMA_URL) else b""
            reader.find(start, end, tags.RESOURCE)
            resource = sized(tags.RESOURCE, _renamed(reader, reader.start, reader.end))
            groups.append(sized(tags.RESOURCE_GROUPS, resource + schema + other))
    return b"".join(groups)


def _divided_scopes(reader: RequestReader, namespace: bytes) -> tuple[bytes, bytes]:
    """Return the scope groups twice: with the records about `namespace` or none, and with the others."""
    own: list[bytes] = []
    other: list[bytes] = []
    while reader.next_scope():
        scope = reader.without(reader.start, reader.end, tags.ITEMS)
        own_records = BytesWriter()
        other_records = BytesWriter()
        while reader.next_in_scope():
            start, end = reader.start, reader.end
            has_namespace = reader.find_attribute(start, end, tags.LOG_ATTRIBUTES, NAMESPACE_KEY)
            differs = has_namespace and not reader.content_is(namespace)
            put_sized(other_records if differs else own_records, tags.ITEMS, reader.buf, start, end)
        if len(own_records):
            own.append(sized(tags.SCOPE_GROUPS, scope + own_records.getvalue()))
        if len(other_records):
            other.append(sized(tags.SCOPE_GROUPS, scope + other_records.getvalue()))
    return b"".join(own), b"".join(other)


def _renamed(reader: RequestReader, at: i64, end: i64) -> bytes:
    """Return the Resource at `at:end` with its namespace under WRITER_NAMESPACE_KEY."""
    fields = [reader.without(at, end, tags.RESOURCE_ATTRIBUTES)]
    while reader.find(at, end, tags.RESOURCE_ATTRIBUTES):
        start, at = reader.start, reader.end
        reader.read_key(start, at)
        key = WRITER_NAMESPACE_KEY if reader.key_is(NAMESPACE_KEY) else reader.buf[reader.key_start : reader.key_end]
        fields.append(sized(tags.RESOURCE_ATTRIBUTES, sized(tags.KEY, key) + reader.without(start, at, tags.KEY)))
    return b"".join(fields)
