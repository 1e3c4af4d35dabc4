"""The fields of opentelemetry-proto that the core reads or writes by hand, each named by its protobuf tag.

A tag is the byte that precedes a field on the wire: the field's number times eight, plus its wire type. Comparing
`Cursor.tag` with one therefore checks both. Write `tags.NAME`, which mypyc compiles to a constant.
"""

from typing import Final

VARINT: Final = 0
FIXED64: Final = 1
SIZED: Final = 2
FIXED32: Final = 5

# Logs and traces nest alike. A request holds resource groups (ResourceLogs or ResourceSpans), which hold scope groups
# (ScopeLogs or ScopeSpans), which hold items (log records or spans). Both kinds of group have a schema URL.
RESOURCE_GROUPS: Final = 1 << 3 | SIZED
RESOURCE: Final = 1 << 3 | SIZED
RESOURCE_ATTRIBUTES: Final = 1 << 3 | SIZED
SCOPE_GROUPS: Final = 2 << 3 | SIZED
SCOPE: Final = 1 << 3 | SIZED
SCOPE_NAME: Final = 1 << 3 | SIZED
ITEMS: Final = 2 << 3 | SIZED
SCHEMA_URL: Final = 3 << 3 | SIZED

# A KeyValue has a key and an AnyValue, which has one of the typed fields. An array or a map lists its VALUES.
KEY: Final = 1 << 3 | SIZED
VALUE: Final = 2 << 3 | SIZED
STRING_VALUE: Final = 1 << 3 | SIZED
BOOL_VALUE: Final = 2 << 3 | VARINT
INT_VALUE: Final = 3 << 3 | VARINT
DOUBLE_VALUE: Final = 4 << 3 | FIXED64
ARRAY_VALUE: Final = 5 << 3 | SIZED
KVLIST_VALUE: Final = 6 << 3 | SIZED
BYTES_VALUE: Final = 7 << 3 | SIZED
VALUES: Final = 1 << 3 | SIZED

LOG_TIME: Final = 1 << 3 | FIXED64
LOG_SEVERITY_NUMBER: Final = 2 << 3 | VARINT
LOG_SEVERITY_TEXT: Final = 3 << 3 | SIZED
LOG_BODY: Final = 5 << 3 | SIZED
LOG_ATTRIBUTES: Final = 6 << 3 | SIZED
LOG_TRACE_ID: Final = 9 << 3 | SIZED
LOG_SPAN_ID: Final = 10 << 3 | SIZED
LOG_OBSERVED_TIME: Final = 11 << 3 | FIXED64

SPAN_TRACE_ID: Final = 1 << 3 | SIZED
SPAN_ID: Final = 2 << 3 | SIZED
SPAN_PARENT_ID: Final = 4 << 3 | SIZED
SPAN_NAME: Final = 5 << 3 | SIZED
SPAN_KIND: Final = 6 << 3 | VARINT
SPAN_START_TIME: Final = 7 << 3 | FIXED64
SPAN_END_TIME: Final = 8 << 3 | FIXED64
SPAN_ATTRIBUTES: Final = 9 << 3 | SIZED
SPAN_EVENTS: Final = 11 << 3 | SIZED
EVENT_TIME: Final = 1 << 3 | FIXED64
EVENT_NAME: Final = 2 << 3 | SIZED
SPAN_LINKS: Final = 13 << 3 | SIZED
LINK_TRACE_ID: Final = 1 << 3 | SIZED
LINK_SPAN_ID: Final = 2 << 3 | SIZED
LINK_ATTRIBUTES: Final = 4 << 3 | SIZED
SPAN_STATUS: Final = 15 << 3 | SIZED
STATUS_MESSAGE: Final = 2 << 3 | SIZED
STATUS_CODE: Final = 3 << 3 | VARINT
STATUS_CODE_ERROR: Final = 2  # This is a value of STATUS_CODE, not a tag.
