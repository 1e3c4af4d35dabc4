"""What a node's own software logs: the kernel, Open vSwitch and NetworkManager. linkerd's proxy imitates the kernel."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import COMPLETE, FREE_TEXT, NO_MATCH, LineKind
from otelconv.core.dialects.servers import read_trailing_pairs
from otelconv.core.dialects.templates import Template
from otelconv.core.record import FLOAT, TEXT, Dialect, Record
from otelconv.core.scan import (
    SPACE,
    find,
    find_text,
    is_digit,
    is_letter,
    number,
    skip,
    skip_digits,
    skip_letters,
    skip_one_space,
    starts_with,
)
from otelconv.core.time.timestamps import month_named

# The OpenTelemetry data model gives these numbers to syslog's eight severities, from emergency to debug.
SYSLOG_SEVERITIES: Final = bytes([21, 19, 18, 17, 13, 10, 9, 5])

_KERNEL: Final = Dialect("kernel")
_LINKERD: Final = Dialect("linkerd", is_loose=True)
_OPEN_VSWITCH: Final = Dialect("ovs")
_NETWORK_MANAGER: Final = Dialect("networkmanager")

_MICROSECOND_DIGITS: Final = 6
_OVS_HEADER: Final = Template(b"ovs|{sequence}|{logger}|{level}|{msg}")
_FACILITIES: Final = [b"kern", b"user", b"daemon", b"syslog", b"auth"]
_CALENDAR_TIME_BYTES: Final = len(b"[Sun Mar  9 07:41:02 2031]")


def _uptime_end(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position after the digits of `[   12.004100`, or -1."""
    digits = skip(buf, at + 1, end, SPACE)
    point = skip_digits(buf, digits, min(end, digits + 10))
    after = skip_digits(buf, point + 1, end)
    has_fraction = buf[point] == ord(".") and after - point - 1 == _MICROSECOND_DIGITS
    return after if buf[at] == ord("[") and point > digits and has_fraction and after < end else i64(-1)


def _add_uptime(record: Record, buf: bytes, at: i64, after: i64) -> None:
    record.add(record.keys.named(b"uptime_seconds"), FLOAT, buf, skip(buf, at + 1, after, SPACE), after)


@final
class _Linkerd(LineKind):
    """`[UPTIMEs] LEVEL ThreadId(N) [SPANS: ]TARGET: TEXT`, and then the event's fields."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        after = _uptime_end(buf, at, end)
        if after < 0 or not starts_with(buf, after, end, b"s] "):
            return False
        level = skip(buf, after + 2, end, SPACE)
        return scratch.is_level(buf, level, skip_letters(buf, level, end))

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        after = _uptime_end(buf, start, end)
        if after < 0:
            return NO_MATCH
        record.dialect = _LINKERD
        _add_uptime(record, buf, start, after)
        level = skip(buf, after + 2, end, SPACE)
        at = skip_letters(buf, level, end)
        record.set_level(buf, level, at)
        at = skip(buf, at, end, SPACE)
        if starts_with(buf, at, end, b"ThreadId("):
            digits = at + len(b"ThreadId(")
            close = skip_digits(buf, digits, end)
            if number(buf, digits, close) >= 0 and starts_with(buf, close, end, b") "):
                record.add_integer(record.names.thread, number(buf, digits, close))
                at = close + 2
        colon = _names_end(buf, at, end)
        second = _names_end(buf, colon + 2, end) if colon >= 0 else i64(-1)
        # A target is a path of Rust modules, which a message's first word is not.
        if (
            second >= 0
            and _is_target(buf, colon + 2, second)
            and (not _is_target(buf, at, colon) or _has_spans(buf, at, colon))
        ):
            record.add(record.keys.named(b"spans"), TEXT, buf, at, colon)
            at = colon + 2
            colon = second
        if colon >= 0 and record.set_logger(buf, at, colon):
            at = colon + 2
        return read_trailing_pairs(record, buf, at, end, True)


def _names_end(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position of the `: ` after a target, or after spans such as `a:b{k=v w=x}`, or -1."""
    while True:
        space = find(buf, at, end, SPACE)
        brace = find(buf, at, space, ord("{"))
        if brace == space:
            return space - 1 if space < end and space > at and buf[space - 1] == ord(":") else i64(-1)
        at = find_text(buf, brace, end, b"}:")


def _is_target(buf: bytes, start: i64, end: i64) -> bool:
    return find(buf, start, end, ord("_")) < end or find_text(buf, start, end, b"::") < end


def _has_spans(buf: bytes, start: i64, end: i64) -> bool:
    return find(buf, start, end, ord("{")) < end or find_text(buf, start, end, b"::") == end


@final
class _Kernel(LineKind):
    """`[UPTIME] TEXT`, with the level that `dmesg -r`, `dmesg -x` or Talos puts first, or a date for the uptime."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return _read_kernel_header(scratch, buf, at, end) >= 0

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        at = _read_kernel_header(record, buf, start, end)
        if at < 0:
            return NO_MATCH
        record.dialect = _KERNEL
        record.set_body(buf, skip_one_space(buf, at, end), end)
        return COMPLETE


def _read_kernel_header(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    record.count = 0
    if buf[at] == ord("<"):
        close = skip_digits(buf, at + 1, min(end, at + 4))
        if close == at + 1 or buf[close] != ord(">"):
            return -1
        record.set_severity(SYSLOG_SEVERITIES[number(buf, at + 1, close) & 7])
        at = close + 1
    elif is_letter(buf[at]):
        at = _read_facility_and_level(record, buf, at, end)
    if at < 0 or at >= end or buf[at] != ord("["):
        return -1
    after = _uptime_end(buf, at, end)
    if after >= 0 and buf[after] == ord("]"):
        _add_uptime(record, buf, at, after)
        return after + 1
    if record.severity and is_digit(buf[at + 1]) and buf[at - 1] == SPACE:
        after = record.timestamp.read_dated(buf, at + 1, end)
        return after + 2 if after >= 0 and starts_with(buf, after, end, b"]:") else i64(-1)
    after = at + _CALENDAR_TIME_BYTES
    # Apache prints the same date, but follows it with more brackets.
    if after > end or buf[after - 1] != ord("]") or buf[at + 4] != SPACE or starts_with(buf, after, end, b" ["):
        return -1
    year = number(buf, after - 5, after - 1)
    day = number(buf, skip(buf, at + 9, at + 10, SPACE), at + 11)
    is_time = record.timestamp.read_on(max(year, 1), month_named(buf, at + 5), day, buf, at + 12, end) >= 0
    return after if is_time else i64(-1)


def _read_facility_and_level(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """Read `kern  :warn  : ` or `kern: warning: `. Return the position after it, or -1."""
    for facility in _FACILITIES:
        if starts_with(buf, at, end, facility):
            colon = skip(buf, at + len(facility), end, SPACE)
            level = skip(buf, colon + 1, end, SPACE)
            after = skip_letters(buf, level, end)
            stop = skip(buf, after, end, SPACE)
            if buf[colon] == ord(":") and starts_with(buf, stop, end, b": ") and record.set_level(buf, level, after):
                return stop + 2
    return -1


@final
class _OpenVswitch(LineKind):
    """To syslog, Open vSwitch writes `ovs` where its own files have the time."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return starts_with(buf, at, end, b"ovs|") and is_digit(buf[at + 4])

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        record.dialect = _OPEN_VSWITCH
        return COMPLETE if _OVS_HEADER.read(record, buf, start, end) else NO_MATCH


@final
class _NetworkManager(LineKind):
    """`<warn>  [1930808462.2500] TEXT`."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return self.parse(scratch, buf, at, end) != NO_MATCH

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        close = skip_letters(buf, start + 1, end)
        bracket = skip(buf, close + 1, end, SPACE)
        if buf[close] != ord(">") or bracket >= end or buf[bracket] != ord("["):
            return NO_MATCH
        after = record.timestamp.read_epoch(buf, bracket + 1, end)
        if after < 0 or not starts_with(buf, after, end, b"]") or not record.set_level(buf, start + 1, close):
            return NO_MATCH
        record.dialect = _NETWORK_MANAGER
        record.set_body(buf, skip_one_space(buf, after + 1, end), end)
        return FREE_TEXT


LINKERD: Final[LineKind] = _Linkerd("linkerd", b"[", proves_prefix=True)
KERNEL: Final[LineKind] = _Kernel("kernel", b"[<kudsa", proves_prefix=True)
OPEN_VSWITCH: Final[LineKind] = _OpenVswitch("ovs", b"o")
NETWORK_MANAGER: Final[LineKind] = _NetworkManager("networkmanager", b"<")
