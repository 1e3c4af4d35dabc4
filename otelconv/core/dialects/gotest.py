"""What Go's test runners log themselves: Ginkgo's steps and results, and ktesting's lines under `go test`."""

import re
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.callers import add_caller, caller_colon
from otelconv.core.dialects.kinds import COMPLETE, FREE_TEXT, NO_MATCH, TEXT_BYTES, LineKind
from otelconv.core.dialects.klog_header import TIME_BYTES, is_severity, opens_klog, read_klog_time
from otelconv.core.dialects.levels import ERROR, INFO
from otelconv.core.dialects.servers import read_name, read_trailing_pairs
from otelconv.core.dialects.structured import JSON_DATA
from otelconv.core.record import Dialect, Record
from otelconv.core.scan import (
    NEWLINE,
    SPACE,
    ends_with,
    equals,
    find,
    find_last,
    padded,
    skip,
    skip_letters,
    skip_one_space,
    skip_word,
    starts_with,
    text_end,
)
from otelconv.core.time.timestamps import two_digits

_GINKGO: Final = Dialect("ginkgo")
_KTESTING: Final = Dialect("ktesting", is_kubernetes=True)

_STEP: Final = b"STEP: "
_BULLET: Final = b"\xe2\x80\xa2"
_SEPARATOR: Final = b"-" * 30
_NODES: Final = (
    b"It BeforeEach AfterEach JustBeforeEach JustAfterEach BeforeAll AfterAll BeforeSuite AfterSuite "
    b"SynchronizedBeforeSuite SynchronizedAfterSuite ReportBeforeSuite ReportAfterSuite ReportBeforeEach "
    b"ReportAfterEach DeferCleanup SKIPPED PENDING"
).split()
_FAILURES: Final = b"FAILED Fail PANICKED TIMEDOUT INTERRUPTED ABORTED".split()
_TAGS: Final = dict.fromkeys(_NODES, INFO) | dict.fromkeys(_FAILURES, ERROR)
_DATE_BYTES: Final = len(b"03/09/31 ")
_INDENTED_BLOCK_LINE: Final = re.compile(rb"\n {4,}(?=\t| >)")


@final
class _Ginkgo(LineKind):
    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return _ginkgo_severity(buf, at, end) != 0

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        if starts_with(buf, start, end, _BULLET + b"{"):
            return JSON_DATA.parse(record, buf, start + len(_BULLET), end)
        record.dialect = _GINKGO
        record.set_severity(_ginkgo_severity(buf, start, end))
        record.set_body(buf, start, _read_trailing_time(record, buf, start, end))
        return COMPLETE if starts_with(buf, start, end, _STEP) else FREE_TEXT


def _ginkgo_severity(buf: bytes, at: i64, end: i64) -> i64:
    """Return the severity of a line that Ginkgo has printed, and 0 for any other."""
    if buf[at] == ord("["):
        close = skip_letters(buf, at + 1, end)
        return _TAGS.get(buf[at + 1 : close], 0) if buf[close] == ord("]") or buf[close + 1] == ord("(") else 0
    if starts_with(buf, at, end, _BULLET):
        at += len(_BULLET)
        if starts_with(buf, at, end, b" Failure "):
            return ERROR
        if starts_with(buf, at, end, b" ["):
            return max(_ginkgo_severity(buf, at + 1, end), INFO)
        return INFO if at == end or starts_with(buf, at, end, b'{"') else 0
    if starts_with(buf, at, end, b"> Enter [") or starts_with(buf, at, end, b"< Exit ["):
        return INFO
    return INFO if starts_with(buf, at, end, _STEP) or equals(buf, at, end, _SEPARATOR) else 0


def _read_trailing_time(record: Record, buf: bytes, start: i64, end: i64) -> i64:
    """Read ` @ 03/09/31 07:41:02.25`. Return where the text ends: before the time, unless a duration follows."""
    stop = find_last(buf, start, end, SPACE) if ends_with(buf, start, end, b"s)") else end
    clock = find_last(buf, start, stop, SPACE) + 1
    date = clock - _DATE_BYTES
    if date <= start or buf[date - 1] != SPACE or buf[date + 2] != ord("/") or buf[date + 5] != ord("/"):
        return end
    year = two_digits(buf, date + 6)
    month = two_digits(buf, date)
    if year < 0 or record.timestamp.read_on(2000 + year, month, two_digits(buf, date + 3), buf, clock, stop) != end:
        return end
    return date - len(b" @ ") if ends_with(buf, start, date, b" @ ") else date - 1


@final
class _Ktesting(LineKind):
    """`FILE:N: `, klog's header without its process id and caller, and a message without quotes."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return _ktesting_header(buf, at, end) >= 0

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        if find(buf, start, end, NEWLINE) < end:
            buf = padded(_INDENTED_BLOCK_LINE.sub(b"\n", buf[start:end]))
            start = 0
            end = text_end(buf)
        header = _ktesting_header(buf, start, end)
        if header < 0 or read_klog_time(record.timestamp, buf, header, end) < 0:
            return NO_MATCH
        record.dialect = _KTESTING
        record.set_level(buf, header, header + 1)
        file = skip(buf, start, end, SPACE)
        add_caller(record, buf, file, caller_colon(buf, file, header - 2), header - 2)
        at = read_name(record, buf, skip_one_space(buf, header + TIME_BYTES + len(b"]"), end), end)
        return read_trailing_pairs(record, buf, at, end, True)


def _ktesting_header(buf: bytes, at: i64, end: i64) -> i64:
    """Return where klog's header starts, or -1. `go test` indents the line further for each level of subtests."""
    at = skip(buf, at, end, SPACE)
    colon = skip_word(buf, at, end)
    if buf[colon] != ord(":") or not ends_with(buf, at, colon, b".go"):
        return -1
    header = find(buf, colon, end, SPACE) + 1
    if header + TIME_BYTES >= end or buf[header + TIME_BYTES] != ord("]") or buf[header - 2] != ord(":"):
        return -1
    is_header = is_severity(buf[header]) and opens_klog(buf, header, end)
    return header if is_header and caller_colon(buf, at, header - 2) >= 0 else i64(-1)


GINKGO: Final[LineKind] = _Ginkgo("ginkgo", b"S[<>-" + _BULLET[:1])
KTESTING: Final[LineKind] = _Ktesting("ktesting", TEXT_BYTES + b" ")
