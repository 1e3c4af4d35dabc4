"""klog, whose header is followed by free text, by `"message" key=value`, or by klogr's `name "msg"="message"`."""

from typing import Final, final

from librt.strings import read_u64_le
from mypy_extensions import i64

from otelconv.core.dialects.kinds import BROKEN, COMPLETE, CUT_SHORT, DIGITS, FREE_TEXT, NO_MATCH, LineKind
from otelconv.core.dialects.klog_header import (
    MAX_CALLER_BYTES,
    TIME_BYTES,
    find_header,
    is_severity,
    opens_klog,
    read_klog_time,
)
from otelconv.core.dialects.pairs import read_pairs
from otelconv.core.dialects.quoting import read_quoted
from otelconv.core.dialects.templates import Template
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.record import DAMAGED, TEXT, Dialect, Record
from otelconv.core.scan import (
    HIGHS,
    QUOTE,
    SPACE,
    ends_with,
    find,
    find_either,
    find_last,
    first_lane,
    lanes_between,
    number,
    same,
    skip,
    skip_digits,
    skip_one_space,
    starts_with,
    trim_blanks,
)
from otelconv.core.time.timestamps import YEARLESS

_KLOG: Final = Dialect("klog", is_kubernetes=True)
_KLOGR: Final = Dialect("klogr", is_kubernetes=True)

_DATE_AND_HOUR_BYTES: Final = len(b"0309 07")
_MAX_ID_DIGITS: Final = 18
# The apiserver printed its requests in these forms before Kubernetes 1.19.
_REQUEST_UNTIL_1_17: Final = Template(b"{verb} {URI}: ({latency}) {resp:d} [{userAgent}]{}")
_REQUEST_IN_1_18: Final = Template(
    b'verb="{verb}" URI="{URI}" latency={latency} resp={resp:d} UserAgent="{userAgent}" srcIP="{srcIP}"{}'
)


@final
class _Klog(LineKind):
    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return opens_klog(buf, at, end)

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        return _parse_klog(record, buf, start, end)


KLOG: Final[LineKind] = _Klog("klog", b"IWEF" + DIGITS, proves_prefix=True)


def _parse_klog(record: Record, buf: bytes, start: i64, end: i64) -> i64:
    at = read_klog_time(record.timestamp, buf, start, end)
    if at < 0:
        return NO_MATCH
    record.dialect = _KLOG
    if is_severity(buf[start]):
        record.set_level(buf, start, start + 1)
    if at < end and buf[at] == ord("]"):
        return _parse_body(record, buf, start, at, skip_one_space(buf, at + 1, end), end)

    id_start = _after_padding(buf, at, end)
    id_end = skip_digits(buf, id_start, min(end, id_start + _MAX_ID_DIGITS))
    at = skip(buf, id_end, end, SPACE)
    bracket = find_either(buf, at, min(end, at + MAX_CALLER_BYTES), ord("]"), SPACE)
    colon = find_last(buf, at, bracket, ord(":"))
    if id_end > id_start:
        # klog prints a process id here, and glog, whose date has a year, a thread id.
        key = record.names.pid if record.timestamp.kind == YEARLESS else record.names.thread
        record.add_integer(key, number(buf, id_start, id_end))
    line_number = number(buf, colon + 1, bracket) if colon >= 0 else i64(-1)
    if bracket == end or buf[bracket] != ord("]") or line_number < 0:
        record.set_body(buf, at, end)
        record.flag = DAMAGED
        return BROKEN
    record.add(record.names.file_path, TEXT, buf, at, colon)
    record.add_integer(record.names.line_number, line_number)
    outcome = _parse_body(record, buf, start, id_end, skip_one_space(buf, bracket + 1, end), end)
    if outcome == FREE_TEXT and (ends_with(buf, at, colon, b"httplog.go") or ends_with(buf, at, colon, b"wrap.go")):
        _read_old_request_line(record, buf, record.body.start, end)
    return outcome


def _after_padding(buf: bytes, at: i64, end: i64) -> i64:
    """Skip the spaces before the process id, of which there are mostly seven."""
    others = ~lanes_between(read_u64_le(buf, at), SPACE, SPACE) & HIGHS
    return min(at + first_lane(others), end) if others else skip(buf, at, end, SPACE)


def _parse_body(record: Record, buf: bytes, start: i64, id_end: i64, body: i64, end: i64) -> i64:
    """The header runs from `start` to `body`, and its process id ends at `id_end`."""
    header_fields = record.count
    # The name of a klogr logger has no colon, so the search for the first key can stop at one.
    quote = find_either(buf, body, min(end, body + MAX_NAME_BYTES), QUOTE, ord(":"))
    if starts_with(buf, quote, end, b'"msg"=') or starts_with(buf, quote, end, b'"level"='):
        name_end = trim_blanks(buf, body, quote)
        if quote == body or name_end < quote:
            pairs = read_pairs(record, buf, quote, end, False)
            if pairs == COMPLETE or find(buf, body, name_end, SPACE) == name_end:
                record.dialect = _KLOGR
                record.set_logger(buf, body, name_end)
                return _flagged(record, pairs)
            record.count = header_fields
            record.glued_at = 0

    outcome: i64 = FREE_TEXT
    if buf[body] == QUOTE and body < end:
        at = read_quoted(record.body, buf, body, end)
        outcome = CUT_SHORT if at < 0 else BROKEN
        if at == end or (at >= 0 and buf[at] == SPACE):
            outcome = read_pairs(record, buf, at, end, True)
        if outcome == COMPLETE or record.count > header_fields:
            record.set_body(record.body.buf, record.body.start, record.body.end)
            return _flagged(record, outcome)
        if outcome == BROKEN:
            outcome = FREE_TEXT

    record.set_body(buf, body, end)
    # A header in free text can only start a second entry if this process wrote it in this hour. quotations.py decides.
    glued = find_header(buf, body, end)
    if glued and same(buf, start + 1, buf, glued + 1, _DATE_AND_HOUR_BYTES) and glued + id_end - start < end:
        if same(buf, start + TIME_BYTES, buf, glued + TIME_BYTES, max(id_end + 1 - start - TIME_BYTES, 0)):
            record.glued_at = glued
    return outcome


def _flagged(record: Record, outcome: i64) -> i64:
    if outcome != COMPLETE:
        record.flag = DAMAGED
    return outcome


def _read_old_request_line(record: Record, buf: bytes, at: i64, end: i64) -> None:
    if _REQUEST_IN_1_18.read(record, buf, at, end):
        return
    if _REQUEST_UNTIL_1_17.read(record, buf, at, end):
        # The client's address is the last word in the brackets.
        agent = record.fields[record.count - 1]
        agent.end = _after_inner_brackets(buf, agent.start, agent.end, end)
        space = find_last(buf, agent.start, agent.end, SPACE)
        if space >= 0:
            record.add_bytes(record.keys.named(b"srcIP"), buf[space + 1 : agent.end])
            agent.end = space
            if buf[agent.start] == ord("[") and buf[space - 1] == ord("]"):
                agent.start += 1
                agent.end -= 1


def _after_inner_brackets(buf: bytes, at: i64, closing: i64, end: i64) -> i64:
    """Find the real closing bracket. An IPv6 address has brackets of its own, as do the oldest releases' agents."""
    while closing < end and (at := find(buf, at, closing, ord("[")) + 1) <= closing:
        closing = find(buf, closing + 1, end, ord("]"))
    return closing
