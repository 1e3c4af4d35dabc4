"""The messages of opentelemetry-proto's logs and traces: each field's number, JSON name and kind."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.otlp.wire import FIXED32, FIXED64, SIZED, VARINT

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
class Member:
    """A field of a message in opentelemetry-proto."""

    def __init__(self, name: str, kind: i64, members: "dict[int, Member] | None" = None) -> None:
        self.kind: Final = kind
        self.repeated: Final = kind == MESSAGES or kind == TEXTS
        self.opening: Final = f'"{name}":{"[" if self.repeated else ""}'.encode()
        self.wire_type: Final[i64] = (
            SIZED if kind <= BYTES else VARINT if kind <= BOOL else FIXED32 if kind == FLAGS else FIXED64
        )
        self.members = table(members)
        self.is_pair = False


def table(members: dict[int, Member] | None) -> list[Member | None]:
    return [members.get(number) for number in range(17)] if members else []


def _any_value(name: str, kind: i64) -> Member:
    member = Member(name, kind)
    member.members = ANY_VALUE
    return member


def _pairs(name: str) -> Member:
    member = Member(name, MESSAGES, {1: Member("key", TEXT), 2: _any_value("value", MESSAGE)})
    member.is_pair = True
    return member


ANY_VALUE: Final[list[Member | None]] = []
ANY_VALUE.extend(
    table(
        {
            1: Member("stringValue", TEXT),
            2: Member("boolValue", BOOL),
            3: Member("intValue", INT64),
            4: Member("doubleValue", DOUBLE),
            5: Member("arrayValue", MESSAGE, {1: _any_value("values", MESSAGES)}),
            6: Member("kvlistValue", MESSAGE, {1: _pairs("values")}),
            7: Member("bytesValue", BYTES),
        }
    )
)
_ATTRIBUTES: Final = _pairs("attributes")
_DROPPED: Final = Member("droppedAttributesCount", NUMBER)
_TRACE_ID: Final = Member("traceId", ID)
_SPAN_ID: Final = Member("spanId", ID)
_TRACE_STATE: Final = Member("traceState", TEXT)
_TRACE_FLAGS: Final = Member("flags", FLAGS)
_NAME: Final = Member("name", TEXT)
_TIME_NANOS: Final = Member("timeUnixNano", TIME)
_SCHEMA_URL: Final = Member("schemaUrl", TEXT)
_ENTITY: Final = {
    1: _SCHEMA_URL,
    2: Member("type", TEXT),
    3: Member("idKeys", TEXTS),
    4: Member("descriptionKeys", TEXTS),
}
_RESOURCE: Final = Member(
    "resource", MESSAGE, {1: _ATTRIBUTES, 2: _DROPPED, 3: Member("entityRefs", MESSAGES, _ENTITY)}
)
_SCOPE: Final = Member("scope", MESSAGE, {1: _NAME, 2: Member("version", TEXT), 3: _ATTRIBUTES, 4: _DROPPED})
LOG_RECORD: Final = {
    1: _TIME_NANOS,
    2: Member("severityNumber", NUMBER),
    3: Member("severityText", TEXT),
    5: _any_value("body", MESSAGE),
    6: _ATTRIBUTES,
    7: _DROPPED,
    8: _TRACE_FLAGS,
    9: _TRACE_ID,
    10: _SPAN_ID,
    11: Member("observedTimeUnixNano", TIME),
    12: Member("eventName", TEXT),
}
_LINK: Final = {1: _TRACE_ID, 2: _SPAN_ID, 3: _TRACE_STATE, 4: _ATTRIBUTES, 5: _DROPPED, 6: _TRACE_FLAGS}
_SPAN: Final = {
    1: _TRACE_ID,
    2: _SPAN_ID,
    3: _TRACE_STATE,
    4: Member("parentSpanId", ID),
    5: _NAME,
    6: Member("kind", NUMBER),
    7: Member("startTimeUnixNano", TIME),
    8: Member("endTimeUnixNano", TIME),
    9: _ATTRIBUTES,
    10: _DROPPED,
    11: Member("events", MESSAGES, {1: _TIME_NANOS, 2: _NAME, 3: _ATTRIBUTES, 4: _DROPPED}),
    12: Member("droppedEventsCount", NUMBER),
    13: Member("links", MESSAGES, _LINK),
    14: Member("droppedLinksCount", NUMBER),
    15: Member("status", MESSAGE, {2: Member("message", TEXT), 3: Member("code", NUMBER)}),
    16: _TRACE_FLAGS,
}


def _request(signal: str, items: Member) -> list[Member | None]:
    scopes = Member(f"scope{signal}", MESSAGES, {1: _SCOPE, 2: items, 3: _SCHEMA_URL})
    return table({1: Member(f"resource{signal}", MESSAGES, {1: _RESOURCE, 2: scopes, 3: _SCHEMA_URL})})


LOGS_REQUEST: Final = _request("Logs", Member("logRecords", MESSAGES, LOG_RECORD))
TRACES_REQUEST: Final = _request("Spans", Member("spans", MESSAGES, _SPAN))
