"""The message of an entry whose time and level an envelope holds. It may be klog's `"message" key=value`."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import COMPLETE, FREE_TEXT, LineKind
from otelconv.core.dialects.pairs import read_pairs
from otelconv.core.dialects.quoting import read_quoted
from otelconv.core.record import Dialect, Record
from otelconv.core.scan import QUOTE, SPACE

_MESSAGE: Final = Dialect("envelope")
_KLOG_MESSAGE: Final = Dialect("envelope", is_kubernetes=True)


@final
class _Message(LineKind):
    """No line shows this kind by itself. Only an envelope gives it."""

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        if start < end and buf[start] == QUOTE:
            at = read_quoted(record.body, buf, start, end)
            if at == end or (at >= 0 and buf[at] == SPACE and read_pairs(record, buf, at, end, True) == COMPLETE):
                record.dialect = _KLOG_MESSAGE
                return COMPLETE
            record.clear()
        record.dialect = _MESSAGE
        record.set_body(buf, start, end)
        return FREE_TEXT


MESSAGE: Final[LineKind] = _Message("message")
