"""Rewrites requests so that VictoriaLogs, which stores each record as flat fields, loses nothing of them.

It makes a field of each member of a map, named by its dotted path, but stores an array as one field of JSON. It drops
a record that exceeds a limit, and still reports success. It has one value per key, so a resource's namespace, in which
a controller runs, would hide a record's, in which the object is. Both are called `k8s.namespace.name`.
"""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import put_sized, sized
from otelconv.core.wire.reader import NAMESPACE_KEY, RequestReader
from otelconv.core.wire.split import map_items

WRITER_NAMESPACE_KEY: Final = b"resource.k8s.namespace.name"
OVERFLOW_KEY: Final = b"otelconv.overflow"
_MAX_NAME_BYTES: Final = 128
# The limit is 1,000, which includes the fields of the resource and the scope, the body, the severity and the ids.
_MAX_FIELDS: Final = 900
# A field with a name and a value takes at least nine bytes of protobuf, so a smaller record cannot have too many.
_FEW_FIELDS_BYTES: Final = 9 * _MAX_FIELDS


def within_flat_limits(request: bytes) -> bytes:
    """Move each attribute that would exceed a limit into one array, `otelconv.overflow`."""
    reader = RequestReader(request)
    while reader.next_resource():
        while reader.next_in_resource():
            if _may_overflow(reader, reader.start, reader.end):
                return map_items(request, _fitted)
    return request


def _may_overflow(reader: RequestReader, at: i64, end: i64) -> bool:
    if end - at > _FEW_FIELDS_BYTES:
        return True
    while reader.find(at, end, tags.LOG_ATTRIBUTES):
        at = reader.end
        if at - reader.start > _MAX_NAME_BYTES and _count_fields(reader, reader.start, at, 0) > _MAX_FIELDS:
            return True
    return False


def _fitted(reader: RequestReader) -> bytes:
    start, end = reader.start, reader.end
    if not _may_overflow(reader, start, end):
        return reader.buf[start:end]
    kept = [reader.without(start, end, tags.LOG_ATTRIBUTES)]
    moved: list[bytes] = []
    total: i64 = 0
    at = start
    while reader.find(at, end, tags.LOG_ATTRIBUTES):
        at = reader.end
        pair = reader.content()
        count = _count_fields(reader, reader.start, at, 0)
        if total + count <= _MAX_FIELDS:
            total += count
            kept.append(sized(tags.LOG_ATTRIBUTES, pair))
        else:
            moved.append(sized(tags.VALUES, pair))
    if not moved:
        return reader.buf[start:end]
    array = sized(tags.ARRAY_VALUE, sized(tags.VALUES, sized(tags.KVLIST_VALUE, b"".join(moved))))
    return b"".join(kept) + sized(tags.LOG_ATTRIBUTES, sized(tags.KEY, OVERFLOW_KEY) + sized(tags.VALUE, array))


def _count_fields(reader: RequestReader, at: i64, end: i64, prefix_bytes: i64) -> i64:
    """Count the fields that a KeyValue becomes. Return more than any record may have if a name is too long."""
    name_bytes = prefix_bytes + i64(len(reader.field(at, end, tags.KEY)))
    # Each level adds a dot to the name, so this also bounds the recursion.
    if name_bytes > _MAX_NAME_BYTES:
        return _MAX_FIELDS + 1
    if not reader.find(at, end, tags.VALUE) or not reader.enter(tags.KVLIST_VALUE):
        return 1
    count: i64 = 0
    at, end = reader.start, reader.end
    while reader.find(at, end, tags.VALUES):
        at = reader.end
        count += _count_fields(reader, reader.start, at, name_bytes + 1)
    return count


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
        key = reader.field(start, at, tags.KEY)
        key = WRITER_NAMESPACE_KEY if key == NAMESPACE_KEY else key
        fields.append(sized(tags.RESOURCE_ATTRIBUTES, sized(tags.KEY, key) + reader.without(start, at, tags.KEY)))
    return b"".join(fields)
