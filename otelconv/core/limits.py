"""Every bound that the core keeps. docs/records.md says what happens past each."""

from typing import Final

MAX_REQUEST_BYTES: Final = 1_000_000
# This leaves room in a request for the resource and the scope.
MAX_RECORD_BYTES: Final = 900_000
MAX_RESOURCE_BYTES: Final = 8192
# This much text may wait for the end of its line or entry.
MAX_HELD_BYTES: Final = 1 << 20
# A line of JSON or logfmt is held for longer, because its time may come last, as an audit event's does.
MAX_JSON_LINE_BYTES: Final = 32 << 20
# A split record may hold its text twice, as body and original, and JSON's escapes can make each six times as long.
SPLIT_BYTES: Final = 1 << 16
# This much of other writers' output may lie between two lines of one entry.
MAX_GAP_BYTES: Final = 1 << 16
MAX_WRAPPED_LINES: Final = 256
MAX_NESTED_ENVELOPES: Final = 4
MAX_DEPTH: Final = 16
# More values than this cannot fit a request as JSON.
MAX_FIELDS: Final = 1 << 16
# This bounds the names of loggers, spans, hosts and units.
MAX_NAME_BYTES: Final = 256
MAX_SPAN_ATTRIBUTES: Final = 32
MAX_SPAN_VALUE_BYTES: Final = 2048
MAX_OPEN_RECONCILES: Final = 8192
# At least this many reconciles are remembered, so that one that returns is told from a new one. That takes 16 MiB.
MAX_OLDER_RECONCILES: Final = 1 << 19
# A record that is larger than this without its maps takes no part in joins.
MAX_FACT_BYTES: Final = 64 << 10
