"""Describes the messages of opentelemetry-proto's logs and traces for `to_json`: each field's JSON name and type.

The tables are keyed by field number, in the order of the .proto files.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.wire.tags import FIXED32, FIXED64, SIZED, VARINT

# The types are ordered by wire type: sized up to BYTES, then varints up to BOOL, then those of fixed width.
STRING: Final = 0
MESSAGE: Final = 1
MESSAGES: Final = 2
STRINGS: Final = 3
ID: Final = 4
BYTES: Final = 5
NUMBER: Final = 6
INT64: Final = 7
BOOL: Final = 8
TIME: Final = 9
DOUBLE: Final = 10
FLAGS: Final = 11
_MAX_FIELD_NUMBER: Final = 16


@final
class FieldSchema:
    """A field of a message in opentelemetry-proto."""

    def __init__(self, name: str, kind: i64, members: "list[FieldSchema | None] | None" = None) -> None:
        self.kind: Final = kind
        self.repeated: Final = kind == MESSAGES or kind == STRINGS
        self.opening: Final = f'"{name}":{"[" if self.repeated else ""}'.encode()
        self.wire_type: Final[i64] = (
            SIZED if kind <= BYTES else VARINT if kind <= BOOL else FIXED32 if kind == FLAGS else FIXED64
        )
        self.members: Final = [] if members is None else members
        self.is_pair: Final = members is _KEY_VALUE


def table(members: dict[int, FieldSchema]) -> list[FieldSchema | None]:
    """Return a list that a field number indexes, which is quicker than a dict."""
    return [members.get(number) for number in range(_MAX_FIELD_NUMBER + 1)]


# An AnyValue can contain itself, so these two tables are filled after they are created.
ANY_VALUE: Final[list[FieldSchema | None]] = []
_KEY_VALUE: Final[list[FieldSchema | None]] = []
_KEY_VALUE.extend(table({1: FieldSchema("key", STRING), 2: FieldSchema("value", MESSAGE, ANY_VALUE)}))
_TYPED_VALUES: Final = {
    1: FieldSchema("stringValue", STRING),
    2: FieldSchema("boolValue", BOOL),
    3: FieldSchema("intValue", INT64),
    4: FieldSchema("doubleValue", DOUBLE),
    5: FieldSchema("arrayValue", MESSAGE, table({1: FieldSchema("values", MESSAGES, ANY_VALUE)})),
    6: FieldSchema("kvlistValue", MESSAGE, table({1: FieldSchema("values", MESSAGES, _KEY_VALUE)})),
    7: FieldSchema("bytesValue", BYTES),
}
ANY_VALUE.extend(table(_TYPED_VALUES))
_ATTRIBUTES: Final = FieldSchema("attributes", MESSAGES, _KEY_VALUE)
_DROPPED: Final = FieldSchema("droppedAttributesCount", NUMBER)
_TRACE_ID: Final = FieldSchema("traceId", ID)
_SPAN_ID: Final = FieldSchema("spanId", ID)
_TRACE_STATE: Final = FieldSchema("traceState", STRING)
_TRACE_FLAGS: Final = FieldSchema("flags", FLAGS)
_NAME: Final = FieldSchema("name", STRING)
_TIME_NANOS: Final = FieldSchema("timeUnixNano", TIME)
_SCHEMA_URL: Final = FieldSchema("schemaUrl", STRING)
_ENTITY: Final = {
    1: _SCHEMA_URL,
    2: FieldSchema("type", STRING),
    3: FieldSchema("idKeys", STRINGS),
    4: FieldSchema("descriptionKeys", STRINGS),
}
_RESOURCE: Final = table({1: _ATTRIBUTES, 2: _DROPPED, 3: FieldSchema("entityRefs", MESSAGES, table(_ENTITY))})
_SCOPE: Final = table({1: _NAME, 2: FieldSchema("version", STRING), 3: _ATTRIBUTES, 4: _DROPPED})
LOG_RECORD: Final = {
    1: _TIME_NANOS,
    2: FieldSchema("severityNumber", NUMBER),
    3: FieldSchema("severityText", STRING),
    5: FieldSchema("body", MESSAGE, ANY_VALUE),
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
    11: FieldSchema("events", MESSAGES, table({1: _TIME_NANOS, 2: _NAME, 3: _ATTRIBUTES, 4: _DROPPED})),
    12: FieldSchema("droppedEventsCount", NUMBER),
    13: FieldSchema("links", MESSAGES, table(_LINK)),
    14: FieldSchema("droppedLinksCount", NUMBER),
    15: FieldSchema("status", MESSAGE, table({2: FieldSchema("message", STRING), 3: FieldSchema("code", NUMBER)})),
    16: _TRACE_FLAGS,
}


def _request(signal: str, items: FieldSchema) -> list[FieldSchema | None]:
    scope_group = table({1: FieldSchema("scope", MESSAGE, _SCOPE), 2: items, 3: _SCHEMA_URL})
    scopes = FieldSchema(f"scope{signal}", MESSAGES, scope_group)
    resource_group = table({1: FieldSchema("resource", MESSAGE, _RESOURCE), 2: scopes, 3: _SCHEMA_URL})
    return table({1: FieldSchema(f"resource{signal}", MESSAGES, resource_group)})


LOGS_REQUEST: Final = _request("Logs", FieldSchema("logRecords", MESSAGES, table(LOG_RECORD)))
TRACES_REQUEST: Final = _request("Spans", FieldSchema("spans", MESSAGES, table(_SPAN)))
