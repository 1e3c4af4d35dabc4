"""Recognises klog's header, `W0309 07:41:02.004417    4182 pool.go:88] `, and glog's, whose date can have a year."""

from typing import Final

from mypy_extensions import i64

from otelconv.core.scan import SPACE, find, is_digit, number, skip_digits
from otelconv.core.time.timestamps import ParsedTimestamp, two_digits

MAX_CALLER_BYTES: Final = 256
# The severity and the time take this many bytes, and the process id follows them.
TIME_BYTES: Final = len(b"I0309 07:41:02.004417")
_MIN_HEADER_BYTES: Final = len(b"I0309 07:41:02.004417 1 a:1]") - 1


def is_severity(byte: i64) -> bool:
    return byte == ord("I") or byte == ord("W") or byte == ord("E") or byte == ord("F")


def opens_klog(buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether a header starts at `at`. Pasted logs can lack the severity letter, so the date and time decide."""
    if end - at < 20:
        return False
    if is_severity(buf[at]):
        at += 1
    # The date has four digits, or eight with a year, and a space parts it from the clock.
    clock = skip_digits(buf, at, at + 8) + 1
    if (clock != at + 5 and clock != at + 9) or buf[clock - 1] != SPACE or clock + 12 > end:
        return False
    return buf[clock + 2] == ord(":") and buf[clock + 5] == ord(":") and buf[clock + 8] == ord(".")


def read_klog_time(timestamp: ParsedTimestamp, buf: bytes, at: i64, end: i64) -> i64:
    if is_severity(buf[at]):
        at += 1
    year: i64 = 0
    if buf[at + 4] != SPACE:
        year = number(buf, at, at + 4)
        at += 4
    return timestamp.read_on(year, two_digits(buf, at), two_digits(buf, at + 2), buf, at + 5, end)


def find_header(buf: bytes, start: i64, end: i64) -> i64:
    """Return the position of the first whole header after `start`, or 0."""
    at = start
    while True:
        at = find(buf, at + 1, end, ord("]"))
        if at == end:
            return 0
        if is_digit(buf[at - 1]) and at - start >= _MIN_HEADER_BYTES:
            header = _header_before(buf, max(start, at - MAX_CALLER_BYTES), at)
            if header >= start and is_severity(buf[header]) and opens_klog(buf, header, end):
                return header


def _header_before(buf: bytes, floor: i64, at: i64) -> i64:
    """Step back from the closing bracket over the line number, the file, the process id and the time."""
    while at > floor and is_digit(buf[at - 1]):
        at -= 1
    if buf[at - 1] != ord(":"):
        return -1
    while at > floor and buf[at - 1] != SPACE:
        at -= 1
    at -= 1
    while at > floor and is_digit(buf[at - 1]):
        at -= 1
    while at > floor and buf[at - 1] == SPACE:
        at -= 1
    return at - TIME_BYTES
