"""The messages of opentelemetry-proto's logs and traces: each field's number, JSON name and kind."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.wire.tags import FIXED32, FIXED64, SIZED, VARINT

TEXT: Final = 0
MESSAGE: Final = 1
MESSAGES: Final = 2
TEXTS: Final = 3
ID: Final = 4
BYTES: Final = 5
NUMBER: Final = 6
INT64: Final = 7
BOOL: Final = 8
TIME: Final = 9
DOUBLE: Final = 10
FLAGS: Final = 11


@final
class FieldSchema:
    """A field of a message in opentelemetry-proto."""

    def __init__(self, name: str, kind: i64, members: "dict[int, FieldSchema] | None" = None) -> None:
        self.kind: Final = kind
        self.repeated: Final = kind == MESSAGES or kind == TEXTS
        self.opening: Final = f'"{name}":{"[" if self.repeated else ""}'.encode()
        self.wire_type: Final[i64] = (
            SIZED if kind <= BYTES else VARINT if kind <= BOOL else FIXED32 if kind == FLAGS else FIXED64
        )
        self.members = table(members)
        self.is_pair = False


def table(members: dict[int, FieldSchema] | None) -> list[FieldSchema | None]:
    return [members.get(number) for number in range(17)] if members else []


def _any_value(name: str, kind: i64) -> FieldSchema:
    member = FieldSchema(name, kind)
    member.members = ANY_VALUE
    return member


def _pairs(name: str) -> FieldSchema:
    member = FieldSchema(name, MESSAGES, {1: FieldSchema("key", TEXT), 2: _any_value("value", MESSAGE)})
    member.is_pair = True
    return member


ANY_VALUE: Final[list[FieldSchema | None]] = []
ANY_VALUE.extend(
    table(
        {
            1: FieldSchema("stringValue", TEXT),
            2: FieldSchema("boolValue", BOOL),
            3: FieldSchema("intValue", INT64),
            4: FieldSchema("doubleValue", DOUBLE),
            5: FieldSchema("arrayValue", MESSAGE, {1: _any_value("values", MESSAGES)}),
            6: FieldSchema("kvlistValue", MESSAGE, {1: _pairs("values")}),
            7: FieldSchema("bytesValue", BYTES),
        }
    )
)
_ATTRIBUTES: Final = _pairs("attributes")
_DROPPED: Final = FieldSchema("droppedAttributesCount", NUMBER)
_TRACE_ID: Final = FieldSchema("traceId", ID)
_SPAN_ID: Final = FieldSchema("spanId", ID)
_TRACE_STATE: Final = FieldSchema("traceState", TEXT)
_TRACE_FLAGS: Final = FieldSchema("flags", FLAGS)
_NAME: Final = FieldSchema("name", TEXT)
_TIME_NANOS: Final = FieldSchema("timeUnixNano", TIME)
_SCHEMA_URL: Final = FieldSchema("schemaUrl", TEXT)
_ENTITY: Final = {
    1: _SCHEMA_URL,
    2: FieldSchema("type", TEXT),
    3: FieldSchema("idKeys", TEXTS),
    4: FieldSchema("descriptionKeys", TEXTS),
}
_RESOURCE: Final = FieldSchema(
    "resource", MESSAGE, {1: _ATTRIBUTES, 2: _DROPPED, 3: FieldSchema("entityRefs", MESSAGES, _ENTITY)}
)
_SCOPE: Final = FieldSchema("scope", MESSAGE, {1: _NAME, 2: FieldSchema("version", TEXT), 3: _ATTRIBUTES, 4: _DROPPED})
LOG_RECORD: Final = {
    1: _TIME_NANOS,
    2: FieldSchema("severityNumber", NUMBER),
    3: FieldSchema("severityText", TEXT),
    5: _any_value("body", MESSAGE),
    6: _ATTRIBUTES,
    7: _DROPPED,
    8: _TRACE_FLAGS,
    9: _TRACE_ID,
    10: _SPAN_ID,
    11: FieldSchema("observedTimeUnixNano", TIME),
    12: FieldSchema("eventName", TEXT),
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
    11: FieldSchema("events", MESSAGES, {1: _TIME_NANOS, 2: _NAME, 3: _ATTRIBUTES, 4: _DROPPED}),
    12: FieldSchema("droppedEventsCount", NUMBER),
    13: FieldSchema("links", MESSAGES, _LINK),
    14: FieldSchema("droppedLinksCount", NUMBER),
    15: FieldSchema("status", MESSAGE, {2: FieldSchema("message", TEXT), 3: FieldSchema("code", NUMBER)}),
    16: _TRACE_FLAGS,
}


def _request(signal: str, items: FieldSchema) -> list[FieldSchema | None]:
    scopes = FieldSchema(f"scope{signal}", MESSAGES, {1: _SCOPE, 2: items, 3: _SCHEMA_URL})
    return table({1: FieldSchema(f"resource{signal}", MESSAGES, {1: _RESOURCE, 2: scopes, 3: _SCHEMA_URL})})


LOGS_REQUEST: Final = _request("Logs", FieldSchema("logRecords", MESSAGES, LOG_RECORD))
TRACES_REQUEST: Final = _request("Spans", FieldSchema("spans", MESSAGES, _SPAN))
