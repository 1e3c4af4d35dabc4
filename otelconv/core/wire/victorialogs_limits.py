"""Keeps records within the limits of VictoriaLogs, which drops a record that exceeds one and still reports success.

It makes a field of each member of a map, named by its dotted path, but stores an array as one field of JSON.
"""

from typing import Final

from mypy_extensions import i64

from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.reader import RequestReader

OVERFLOW_KEY: Final = b"otelconv.overflow"
_MAX_NAME_BYTES: Final = 128
# The limit is 1,000, which includes the fields of the resource and the scope, the body, the severity and the ids.
_MAX_FIELDS: Final = 900
# A field with a name and a value takes at least nine bytes of protobuf, so a smaller record cannot have too many.
_FEW_FIELDS_BYTES: Final = 9 * _MAX_FIELDS
_ATTRIBUTES: Final = 6


def within_flat_limits(request: bytes) -> bytes:
    """Move each attribute that would exceed a limit into one array, `otelconv.overflow`."""
    if not _any_may_overflow(RequestReader(request)):
        return request
    walk = RequestReader(request)
    groups: list[bytes] = []
    while walk.next_resource():
        scopes = [walk.without(walk.start, walk.end, 2)]
        while walk.next_scope():
            records = [walk.without(walk.start, walk.end, 2)]
            while walk.next_in_scope():
                records.append(sized(0x12, _fitted(walk, walk.start, walk.end)))
            scopes.append(sized(0x12, b"".join(records)))
        groups.append(sized(0x0A, b"".join(scopes)))
    return b"".join(groups)


def _any_may_overflow(walk: RequestReader) -> bool:
    while walk.next_resource():
        while walk.next_in_resource():
            if _may_overflow(walk, walk.start, walk.end):
                return True
    return False


def _may_overflow(walk: RequestReader, at: i64, end: i64) -> bool:
    if end - at > _FEW_FIELDS_BYTES:
        return True
    while walk.find(at, end, _ATTRIBUTES):
        at = walk.end
        if at - walk.start > _MAX_NAME_BYTES and _count_fields(walk, walk.start, at, 0) > _MAX_FIELDS:
            return True
    return False


def _fitted(walk: RequestReader, start: i64, end: i64) -> bytes:
    if not _may_overflow(walk, start, end):
        return walk.buf[start:end]
    kept = [walk.without(start, end, _ATTRIBUTES)]
    moved: list[bytes] = []
    total: i64 = 0
    at = start
    while walk.find(at, end, _ATTRIBUTES):
        at = walk.end
        pair = walk.content()
        count = _count_fields(walk, walk.start, at, 0)
        if total + count <= _MAX_FIELDS:
            total += count
            kept.append(sized(0x32, pair))
        else:
            moved.append(sized(0x0A, pair))
    if not moved:
        return walk.buf[start:end]
    array = sized(0x2A, sized(0x0A, sized(0x32, b"".join(moved))))
    return b"".join(kept) + sized(0x32, sized(0x0A, OVERFLOW_KEY) + sized(0x12, array))


def _count_fields(walk: RequestReader, at: i64, end: i64, prefix_bytes: i64) -> i64:
    """The number of fields that a KeyValue becomes, or more than any record may have if a name is too long."""
    walk.read_key(at, end)
    name_bytes = prefix_bytes + walk.key_end - walk.key_start
    # Each level adds a dot to the name, so this also bounds the recursion.
    if name_bytes > _MAX_NAME_BYTES:
        return _MAX_FIELDS + 1
    if not walk.find(at, end, 2) or not walk.find(walk.start, walk.end, 6):
        return 1
    count: i64 = 0
    at = walk.start
    end = walk.end
    while walk.find(at, end, 1):
        at = walk.end
        count += _count_fields(walk, walk.start, at, name_bytes + 1)
    return count
