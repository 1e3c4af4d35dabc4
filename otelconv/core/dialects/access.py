"""The Common Log Format of web servers, as ingress-nginx prints it among its klog lines."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import COMPLETE, TEXT_BYTES, LineKind
from otelconv.core.dialects.templates import Template
from otelconv.core.dialects.text import LOOSE_TEXT
from otelconv.core.record import Record
from otelconv.core.scan import SPACE, find, starts_with

# An address, an identity and a user come before the time.
_MAX_PREFIX_BYTES: Final = 160
_REQUEST: Final = Template(b'{srcIP} {} [{}] "{http.request.method} {URI} {protocol}" {resp:d} {}')


@final
class _Access(LineKind):
    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        limit = min(end, at + _MAX_PREFIX_BYTES)
        if not starts_with(buf, find(buf, at, limit, SPACE), limit, b" - "):
            return False
        bracket = find(buf, at, limit, ord("["))
        return bracket < limit and scratch.timestamp.read_day_first(buf, bracket + 1, end) >= 0

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        record.dialect = LOOSE_TEXT
        record.timestamp.read_day_first(buf, find(buf, start, end, ord("[")) + 1, end)
        record.set_body(buf, start, end)
        _REQUEST.read(record, buf, start, end)
        return COMPLETE


ACCESS: Final[LineKind] = _Access("access", TEXT_BYTES)
