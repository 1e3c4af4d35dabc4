"""Keeps records within the limits of VictoriaLogs, which drops a record that exceeds one and still reports success.

It makes a field of each member of a map, named by its dotted path, but stores an array as one field of JSON.
"""

from typing import Final

from mypy_extensions import i64

from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.reader import RequestReader
from otelconv.core.wire.split import map_items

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
    reader.read_key(at, end)
    name_bytes = prefix_bytes + reader.key_end - reader.key_start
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
