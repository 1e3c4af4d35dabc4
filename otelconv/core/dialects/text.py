"""Text with a header of loose parts: Go's `log`, Envoy, CoreDNS, old etcd, Calico, logrus and zerolog on a terminal.

They differ in order and brackets but share the parts, so one reader takes whichever come, until the message.
"""

from typing import Final

from mypy_extensions import i64

from otelconv.core.dialects.callers import add_caller, caller_colon
from otelconv.core.dialects.kinds import COMPLETE, FREE_TEXT, NO_MATCH
from otelconv.core.dialects.levels import read_level
from otelconv.core.dialects.pairs import next_key, read_pairs
from otelconv.core.dialects.templates import Template
from otelconv.core.dialects.values import read_members
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.record import Dialect, Record
from otelconv.core.scan import (
    QUOTE,
    SPACE,
    TAB,
    ends_with,
    find,
    find_either,
    find_text,
    is_blank,
    is_digit,
    number,
    skip_blanks,
    skip_digits,
    skip_letters,
    starts_with,
    trim_blanks,
)
from otelconv.core.time.timestamps import ABSENT

LOOSE_TEXT: Final = Dialect("text", is_loose=True)

_OPEN_VSWITCH: Final = Template(b"|{sequence}|{logger}|{level}|{msg}")
_ENVOY_ACCESS: Final = Template(b'"{http.request.method} {URI} {protocol}" {resp:d} {response_flags} {}')
_COREDNS_QUERY: Final = Template(
    b'{srcIP} - {id:d} "{type} {class} {dns.question.name} {proto} {size:d} {do} {bufsize:d}" '
    b"{rcode} {rflags} {rsize:d} {latency}"
)
_MAX_PARTS: Final = 6
_NO_LOGGER_NOTICE: Final = b"[controller-runtime] log.SetLogger("
_MAX_PREFIX_BYTES: Final = 40


def opens_text(scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
    """Recognise openings such as `[INFO] `, `WARN[0012] `, `INFO<tab>`, `##[error]` and `[app] 2031/03/09 07:41:02`."""
    timestamp = scratch.timestamp
    if starts_with(buf, at, end, b"##["):
        at += 2
    if buf[at] == ord("["):
        close = find(buf, at, min(end, at + _MAX_PREFIX_BYTES), ord("]"))
        if timestamp.read_dated(buf, at + 1, end) >= 0 or (close - at > 3 and scratch.is_level(buf, at + 1, close)):
            return True
        return timestamp.read_dated(buf, close + 2, end) >= 0 or starts_with(buf, at, end, _NO_LOGGER_NOTICE)
    if is_digit(buf[at]):
        return _after_kitchen_time(buf, at, end) > at
    after = skip_letters(buf, at, min(end, at + 8))
    if after == end or after - at < 3 or not scratch.is_level(buf, at, after):
        return False
    if buf[after] == ord("["):
        return is_digit(buf[after + 1]) and buf[after - 1] <= ord("Z")
    return buf[after] == TAB or timestamp.read_dated(buf, skip_blanks(buf, after + 1, end), end) >= 0


def parse_text(record: Record, buf: bytes, start: i64, end: i64) -> i64:
    record.dialect = LOOSE_TEXT
    at = start + 2 if starts_with(buf, start, end, b"##[") else start
    has_pairs = False
    parts: i64 = 0
    while parts < _MAX_PARTS and at < end:
        parts += 1
        had_level = record.severity != 0
        if buf[at] == ord("["):
            attached = at > start and not is_blank(buf[at - 1])
            after = _read_bracketed(record, buf, at, end, at == start or attached)
            # Calico's `[INFO][61]` and logrus's `WARN[0012]` have `key=value` pairs after the message.
            has_pairs = has_pairs or (attached and had_level and is_digit(buf[at + 1]))
        else:
            after = _read_unbracketed(record, buf, at, end)
            # So has zerolog, which is known by its levels of three letters.
            has_pairs = has_pairs or (record.severity != 0 and not had_level and after - at == 3)
        if after < 0:
            break
        at = skip_blanks(buf, after, end)
    if record.timestamp.kind == ABSENT and not record.severity and not starts_with(buf, start, end, _NO_LOGGER_NOTICE):
        return NO_MATCH
    return _read_message(record, buf, at, end, has_pairs)


def _read_bracketed(record: Record, buf: bytes, at: i64, end: i64, may_be_logger: bool) -> i64:
    """Read a time, level, caller, number or logger in brackets. Return the position after it, or -1 if it is none."""
    close = find(buf, at, min(end, at + MAX_NAME_BYTES), ord("]"))
    if close == end or buf[close] != ord("]"):
        return -1
    after_word = at > 0 and may_be_logger and record.severity != 0 and buf[at - 1] != ord("]")
    at += 1
    if record.timestamp.kind == ABSENT:
        after = record.timestamp.read_dated(buf, at, close)
        if after >= 0:
            return _read_after_time(record, buf, skip_blanks(buf, after, close), close)
    if not record.severity and close - at > 2 and _read_padded_level(record, buf, at, close):
        return close + 1
    colon = caller_colon(buf, at, close)
    if colon >= 0:
        add_caller(record, buf, at, colon, close)
    elif not may_be_logger:
        return -1
    elif number(buf, at, close) >= 0:
        key = (
            record.keys.named(b"elapsed_seconds")
            if after_word
            else record.names.pid
            if record.severity
            else record.names.thread
        )
        record.add_integer(key, number(buf, at, close))
    elif record.logger is not record.keys.unnamed or not record.set_logger(buf, at, close):
        return -1
    return close + 1


def _read_padded_level(record: Record, buf: bytes, at: i64, end: i64) -> bool:
    at = skip_blanks(buf, at, end)
    return read_level(record, buf, at, trim_blanks(buf, at, end))


def _read_after_time(record: Record, buf: bytes, at: i64, close: i64) -> i64:
    """Read the rest of `[TIME LEVEL logger]`. If the record has a logger already, the message starts with this one."""
    word_end = find(buf, at, close, SPACE)
    if not record.severity and record.set_level(buf, at, word_end):
        at = skip_blanks(buf, word_end, close)
    if at < close and (record.logger is not record.keys.unnamed or not record.set_logger(buf, at, close)):
        return at
    return close + 1


def _read_unbracketed(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    if record.timestamp.kind == ABSENT:
        after = record.timestamp.read_any(buf, at, end)
        if after >= 0:
            return after + 1 if starts_with(buf, after, end, b": ") else after
        after = _after_kitchen_time(buf, at, end)
        if after > at:
            record.add_bytes(record.keys.named(b"time"), buf[at:after])
            return after
    after = skip_letters(buf, at, end)
    if not record.severity and after > at:
        if after == at + 1 and starts_with(buf, after, end, b" | "):
            return _read_package(record, buf, after + 3, end) if record.set_level(buf, at, after) else i64(-1)
        # A level in lower case could be the message's first word, unless a tab or two spaces set it apart.
        apart = starts_with(buf, after, end, b"  ") or (after < end and buf[after] == TAB)
        ends_word = after == end or is_blank(buf[after]) or buf[after] == ord(":") or buf[after] == ord("[")
        if after - at > 2 and ends_word and (apart or buf[after - 1] <= ord("Z")) and record.set_level(buf, at, after):
            return after + 1 if after < end and buf[after] == ord(":") else after
    if starts_with(buf, at, end, b"plugin/") and record.logger is record.keys.unnamed:
        after = _read_package(record, buf, at, end)
        return after if after > at else i64(-1)
    return _read_caller(record, buf, at, end)


def _read_package(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """Take `name:` as the logger, as old etcd and CoreDNS print it."""
    space = find(buf, at, end, SPACE)
    return space if ends_with(buf, at, space, b":") and record.set_logger(buf, at, space - 1) else at


def _read_caller(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """Read a caller in the form `a.go:9:`, `a.go:9 >` or `a.go 9:`."""
    after = find_either(buf, at, min(end, at + MAX_NAME_BYTES), SPACE, TAB)
    if after - at == MAX_NAME_BYTES:
        return -1
    if ends_with(buf, at, after, b".go"):
        digits_end = skip_digits(buf, after + 1, end)
        if number(buf, after + 1, digits_end) < 0 or not starts_with(buf, digits_end, end, b":"):
            return -1
        add_caller(record, buf, at, after, digits_end)
        return digits_end + 1
    stop = after - 1 if ends_with(buf, at, after, b":") else after
    colon = caller_colon(buf, at, stop) if stop > at else i64(-1)
    if colon < 0 or not ends_with(buf, at, colon, b".go"):
        return -1
    add_caller(record, buf, at, colon, stop)
    return after + 2 if starts_with(buf, after, end, b" > ") else after


def _after_kitchen_time(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position after zerolog's `7:41AM`, or `at`. Such a time has no date, so it stays a field."""
    colon = skip_digits(buf, at, min(end, at + 2))
    if colon == at or colon + 6 > end or buf[colon] != ord(":") or number(buf, colon + 1, colon + 3) < 0:
        return at
    return colon + 5 if starts_with(buf, colon + 3, end, b"AM ") or starts_with(buf, colon + 3, end, b"PM ") else at


def _read_message(record: Record, buf: bytes, at: i64, end: i64, has_pairs: bool) -> i64:
    """Read what follows the header: the message, and any pairs or JSON at its end."""
    if _OPEN_VSWITCH.read(record, buf, at, end):
        return COMPLETE
    count = record.count
    stop = end
    if has_pairs or starts_with(buf, at, end, b"AUDIT: id="):
        stop = next_key(buf, at, end)
        if read_pairs(record, buf, stop, end, False) != COMPLETE:
            stop = end
    elif record.severity and ends_with(buf, at, end, b"}"):
        stop = find_text(buf, at, end, b'{"')
        if stop == at or stop == end or not is_blank(buf[stop - 1]) or read_members(record, buf, stop, end, 0) != end:
            stop = end
    if stop < end:
        record.set_body(buf, at, trim_blanks(buf, at, stop))
        return COMPLETE
    record.count = count
    record.glued_at = 0
    record.set_body(buf, at, end)
    if at < end and buf[at] == QUOTE:
        _ENVOY_ACCESS.read(record, buf, at, end)
    elif at < end and record.severity and (is_digit(buf[at]) or buf[at] == ord("[")):
        _COREDNS_QUERY.read(record, buf, at, end)
    return FREE_TEXT
