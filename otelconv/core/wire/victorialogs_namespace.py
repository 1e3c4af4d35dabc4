"""For a backend that keeps one value per key: lets a record's namespace win over its writer's."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.wire.protobuf import put_sized, sized
from otelconv.core.wire.reader import NAMESPACE_KEY, RequestReader

WRITER_NAMESPACE_KEY: Final = b"resource.k8s.namespace.name"


def without_shadowed_namespace(request: bytes) -> bytes:
    """Move the records about another namespace under a copy of their resource, which has its own under another key."""
    walk = RequestReader(request)
    groups: list[bytes] = []
    while walk.next_resource():
        start, end = walk.start, walk.end
        if not walk.find_resource_attribute(NAMESPACE_KEY):
            groups.append(sized(0x0A, walk.buf[start:end]))
            continue
        own, other = _divided_scopes(walk, walk.content())
        if own:
            groups.append(sized(0x0A, walk.without(start, end, 2) + own))
        if other:
            schema = sized(0x1A, walk.content()) if walk.find(start, end, 3) else b""
            walk.find(start, end, 1)
            groups.append(sized(0x0A, sized(0x0A, _renamed(walk, walk.start, walk.end)) + schema + other))
    return b"".join(groups)


def _divided_scopes(walk: RequestReader, namespace: bytes) -> tuple[bytes, bytes]:
    own: list[bytes] = []
    other: list[bytes] = []
    while walk.next_scope():
        scope = walk.without(walk.start, walk.end, 2)
        own_records = BytesWriter()
        other_records = BytesWriter()
        while walk.next_in_scope():
            start, end = walk.start, walk.end
            differs = walk.find_attribute(start, end, 6, NAMESPACE_KEY) and not walk.content_is(namespace)
            put_sized(other_records if differs else own_records, 0x12, walk.buf, start, end)
        if len(own_records):
            own.append(sized(0x12, scope + own_records.getvalue()))
        if len(other_records):
            other.append(sized(0x12, scope + other_records.getvalue()))
    return b"".join(own), b"".join(other)


def _renamed(walk: RequestReader, at: i64, end: i64) -> bytes:
    """A Resource."""
    fields = [walk.without(at, end, 1)]
    while walk.find(at, end, 1):
        start, at = walk.start, walk.end
        walk.read_key(start, at)
        if walk.key_is(NAMESPACE_KEY):
            fields.append(sized(0x0A, sized(0x0A, WRITER_NAMESPACE_KEY) + walk.without(start, at, 1)))
        else:
            fields.append(sized(0x0A, walk.buf[start:at]))
    return b"".join(fields)
