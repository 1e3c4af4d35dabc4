"""The Common Log Format of web servers, as ingress-nginx prints it among klog lines."""

from typing import Final

from mypy_extensions import i64

from otelconv.core.dialects.outcome import COMPLETE, TEXT_LOG
from otelconv.core.record import Record
from otelconv.core.rules import KnownKeys
from otelconv.core.scan import SPACE, find, starts_with
from otelconv.core.time.timestamps import ParsedTimestamp

# An address, an identity and a user come before the time.
_MAX_PREFIX_BYTES: Final = 160


def opens_access(timestamp: ParsedTimestamp, buf: bytes, at: i64, end: i64) -> bool:
    """Leaves the time in `stamp`."""
    limit = min(end, at + _MAX_PREFIX_BYTES)
    if not starts_with(buf, find(buf, at, limit, SPACE), limit, b" - "):
        return False
    bracket = find(buf, at, limit, ord("["))
    return bracket < limit and timestamp.read_day_first(buf, bracket + 1, end) >= 0


def parse_access(record: Record, names: KnownKeys, buf: bytes, start: i64, end: i64) -> i64:
    record.dialect = TEXT_LOG
    opens_access(record.timestamp, buf, start, end)
    record.set_body(buf, start, end)
    names.templates.web_access.read(record, buf, start, end)
    return COMPLETE
