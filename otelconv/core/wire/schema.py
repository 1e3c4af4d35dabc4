"""Describes the messages of opentelemetry-proto's logs and traces, for the modules that walk whole requests.

A message is a table of its fields, keyed by their numbers in the .proto files. A field has its JSON name and its type.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.wire.tags import FIXED32, FIXED64, SIZED, VARINT

# The types are ordered by wire type: sized up to BYTES, then varints up to BOOL, then those of fixed width.
STRING: Final = 0
TEXT: Final = 1  # This is a string that may hold log text, and so a secret.
MESSAGE: Final = 2
MESSAGES: Final = 3
STRINGS: Final = 4
ID: Final = 5
BYTES: Final = 6
NUMBER: Final = 7
INT64: Final = 8
BOOL: Final = 9
TIME: Final = 10
DOUBLE: Final = 11
FLAGS: Final = 12
_MAX_FIELD_NUMBER: Final = 16


@final
class FieldSchema:
    """A field of a message in opentelemetry-proto."""

    def __init__(self, name: str, kind: i64, members: "list[FieldSchema | None] | None" = None) -> None:
        self.kind: Final = kind
        self.repeated: Final = kind == MESSAGES or kind == STRINGS
        self.opening: Final = f'"{name}":{"[" if self.repeated else ""}'.encode()
        fixed = FIXED32 if kind == FLAGS else FIXED64
        self.wire_type: Final[i64] = SIZED if kind <= BYTES else VARINT if kind <= BOOL else fixed
        self.members: Final = [] if members is None else members
        self.is_pair: Final = members is _KEY_VALUE


def _table(members: dict[int, FieldSchema]) -> list[FieldSchema | None]:
    """Return a list that a field number indexes, which is quicker than a dict."""
    return [members.get(number) for number in range(_MAX_FIELD_NUMBER + 1)]


def member_of(members: list[FieldSchema | None], tag: i64) -> FieldSchema | None:
    """Return the field that has this tag, or None if its number or its wire type is unknown."""
    member = members[tag >> 3] if tag >> 3 < len(members) else None
    return member if member is not None and member.wire_type == tag & 7 else None


# An AnyValue can contain itself, so these two tables are filled after they are created.
ANY_VALUE: Final[list[FieldSchema | None]] = []
_KEY_VALUE: Final[list[FieldSchema | None]] = []
_KEY_VALUE.extend(_table({1: FieldSchema("key", STRING), 2: FieldSchema("value", MESSAGE, ANY_VALUE)}))
ARRAY: Final = FieldSchema("arrayValue", MESSAGE, _table({1: FieldSchema("values", MESSAGES, ANY_VALUE)}))
KVLIST: Final = FieldSchema("kvlistValue", MESSAGE, _table({1: FieldSchema("values", MESSAGES, _KEY_VALUE)}))
_TYPED_VALUES: Final = {
    1: FieldSchema("stringValue", TEXT),
    2: FieldSchema("boolValue", BOOL),
    3: FieldSchema("intValue", INT64),
    4: FieldSchema("doubleValue", DOUBLE),
    5: ARRAY,
    6: KVLIST,
    7: FieldSchema("bytesValue", BYTES),
}
ANY_VALUE.extend(_table(_TYPED_VALUES))
_ATTRIBUTES: Final = FieldSchema("attributes", MESSAGES, _KEY_VALUE)
_DROPPED: Final = FieldSchema("droppedAttributesCount", NUMBER)
_TRACE_ID: Final = FieldSchema("traceId", ID)
_SPAN_ID: Final = FieldSchema("spanId", ID)
_TRACE_STATE: Final = FieldSchema("traceState", STRING)
_TRACE_FLAGS: Final = FieldSchema("flags", FLAGS)
_NAME: Final = FieldSchema("name", TEXT)
_TIME_NANOS: Final = FieldSchema("timeUnixNano", TIME)
_SCHEMA_URL: Final = FieldSchema("schemaUrl", STRING)
_ENTITY: Final = {
    1: _SCHEMA_URL,
    2: FieldSchema("type", STRING),
    3: FieldSchema("idKeys", STRINGS),
    4: FieldSchema("descriptionKeys", STRINGS),
}
_ENTITIES: Final = FieldSchema("entityRefs", MESSAGES, _table(_ENTITY))
RESOURCE: Final = FieldSchema("resource", MESSAGE, _table({1: _ATTRIBUTES, 2: _DROPPED, 3: _ENTITIES}))
_SCOPE: Final = {1: FieldSchema("name", STRING), 2: FieldSchema("version", STRING), 3: _ATTRIBUTES, 4: _DROPPED}
SCOPE: Final = FieldSchema("scope", MESSAGE, _table(_SCOPE))
BODY: Final = FieldSchema("body", MESSAGE, ANY_VALUE)
_RECORD: Final = {
    1: _TIME_NANOS,
    2: FieldSchema("severityNumber", NUMBER),
    3: FieldSchema("severityText", STRING),
    5: BODY,
    6: _ATTRIBUTES,
    7: _DROPPED,
    8: _TRACE_FLAGS,
    9: _TRACE_ID,
    10: _SPAN_ID,
    11: FieldSchema("observedTimeUnixNano", TIME),
    12: FieldSchema("eventName", STRING),
}
_LINK: Final = {1: _TRACE_ID, 2: _SPAN_ID, 3: _TRACE_STATE, 4: _ATTRIBUTES, 5: _DROPPED, 6: _TRACE_FLAGS}
_SPAN: Final = {
    1: _TRACE_ID,
    2: _SPAN_ID,
    3: _TRACE_STATE,
    4: FieldSchema("parentSpanId", ID),
    5: _NAME,
    6: FieldSchema("kind", NUMBER),
    7: FieldSchema("startTimeUnixNano", TIME),
    8: FieldSchema("endTimeUnixNano", TIME),
    9: _ATTRIBUTES,
    10: _DROPPED,
    11: FieldSchema("events", MESSAGES, _table({1: _TIME_NANOS, 2: _NAME, 3: _ATTRIBUTES, 4: _DROPPED})),
    12: FieldSchema("droppedEventsCount", NUMBER),
    13: FieldSchema("links", MESSAGES, _table(_LINK)),
    14: FieldSchema("droppedLinksCount", NUMBER),
    15: FieldSchema("status", MESSAGE, _table({2: FieldSchema("message", TEXT), 3: FieldSchema("code", NUMBER)})),
    16: _TRACE_FLAGS,
}


def _resource_groups(signal: str, items: FieldSchema) -> FieldSchema:
    scopes = FieldSchema(f"scope{signal}", MESSAGES, _table({1: SCOPE, 2: items, 3: _SCHEMA_URL}))
    return FieldSchema(f"resource{signal}", MESSAGES, _table({1: RESOURCE, 2: scopes, 3: _SCHEMA_URL}))


RECORD: Final = FieldSchema("logRecords", MESSAGES, _table(_RECORD))
SPAN: Final = FieldSchema("spans", MESSAGES, _table(_SPAN))
RESOURCE_LOGS: Final = _resource_groups("Logs", RECORD)
LOGS_REQUEST: Final = FieldSchema("", MESSAGE, _table({1: RESOURCE_LOGS}))
TRACES_REQUEST: Final = FieldSchema("", MESSAGE, _table({1: _resource_groups("Spans", SPAN)}))
