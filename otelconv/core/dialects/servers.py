"""The text logs of servers that often run in a cluster: hclog (Vault, Consul), PostgreSQL, nginx, Ceph and Redis."""

import json
import re
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.callers import add_caller, caller_colon
from otelconv.core.dialects.kinds import COMPLETE, DIGITS, FREE_TEXT, IN_BLOCK, NO_MATCH, LineKind
from otelconv.core.dialects.levels import DEBUG, ERROR, INFO
from otelconv.core.dialects.pairs import next_key, read_pairs
from otelconv.core.dialects.templates import Template
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.record import TEXT, Dialect, Record
from otelconv.core.scan import (
    NEWLINE,
    QUOTE,
    SPACE,
    ends_with,
    find,
    find_text,
    hex_number,
    is_digit,
    number,
    padded,
    skip,
    skip_digits,
    skip_letters,
    skip_one_space,
    skip_word,
    starts_with,
    text_end,
    word_start,
)
from otelconv.core.time.timestamps import EXACT, looks_dated, month_named, two_digits

_HCLOG: Final = Dialect("hclog")
_POSTGRESQL: Final = Dialect("postgresql")
_NGINX: Final = Dialect("nginx", is_loose=True)
_CEPH: Final = Dialect("ceph")
_REDIS: Final = Dialect("redis")

_NOTICE: Final = 10
_WARN: Final = 13
_HCLOG_LEVEL_BYTES: Final = len(b"[ERROR] ")
_HCLOG_BLOCK: Final = re.compile(rb"\s*\n  ([^\s=]+)=((?:\n  \|.*)+)(?:\n +)?(?!\S+=\n)")
_POSTGRESQL_LEVELS: Final = {b"LOG": INFO} | {b"DEBUG%d" % level: DEBUG for level in range(1, 6)}
# These lines add to the entry before them, and have no severity of their own.
_POSTGRESQL_DETAILS: Final = frozenset(b"DETAIL HINT STATEMENT CONTEXT QUERY LOCATION BACKTRACE".split())
_NGINX_REQUEST: Final = Template(b"{http.request.method} {URI} {protocol}")
_CEPH_CHANNELS: Final = [b"debug ", b"cluster ", b"audit ", b"cephadm "]
_CEPH_CLUSTER_LOG: Final = Template(b"{entity} ({rank}) {sequence:d} : {channel} [{level}] {msg}")
_CEPH_DEBUG_LEVEL: Final = 5
_REDIS_LEVELS: Final = {ord("."): DEBUG, ord("-"): INFO, ord("*"): _NOTICE, ord("#"): _WARN}
_REDIS_ROLES: Final = {ord("M"): b"master", ord("S"): b"replica", ord("C"): b"child", ord("X"): b"sentinel"}


def parse_server_line(record: Record, buf: bytes, after_time: i64, end: i64) -> i64:
    """Parse a line whose leading time the record has. Return NO_MATCH if it is none of these servers'."""
    at = after_time + 1
    if buf[after_time] != SPACE:
        return _parse_postgresql(record, buf, at, end) if buf[after_time] == ord(":") else i64(NO_MATCH)
    if buf[at] != ord("["):
        return _parse_ceph(record, buf, at, end)
    if is_digit(buf[at + 1]):
        return _parse_postgresql(record, buf, at, end)
    close = skip_letters(buf, at + 1, end)
    if not starts_with(buf, close, end, b"] ") or not record.set_level(buf, at + 1, close):
        return NO_MATCH
    if buf[at + 1] >= ord("a"):
        return _parse_nginx(record, buf, close + 2, end)
    text = at + _HCLOG_LEVEL_BYTES
    is_hclog = record.timestamp.kind == EXACT and record.timestamp.fraction_digits == 3
    return _parse_hclog(record, buf, text, end) if is_hclog and skip(buf, close + 1, end, SPACE) == text else NO_MATCH


def read_name(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """Take a leading `name: ` as the logger, unless nothing but pairs follows it. Return where the rest starts."""
    colon = skip_word(buf, at, end)
    while buf[colon] == ord("/") and colon < end:
        colon = skip_word(buf, colon + 1, end)
    if not starts_with(buf, colon, end, b": ") or buf[skip_word(buf, colon + 2, end)] == ord("="):
        return at
    return colon + 2 if record.set_logger(buf, at, colon) else at


def read_trailing_pairs(record: Record, buf: bytes, at: i64, end: i64, from_klog: bool) -> i64:
    """Make the text the body, without the `key=value` pairs at its end."""
    count = record.count
    pairs = next_key(buf, at, end)
    outcome = read_pairs(record, buf, pairs, end, from_klog) if pairs < end else i64(FREE_TEXT)
    if outcome != COMPLETE and outcome != IN_BLOCK:
        return _as_free_text(record, count, buf, at, end)
    record.set_body(buf, at, pairs - 1)
    return outcome


def _as_free_text(record: Record, count: i64, buf: bytes, at: i64, end: i64) -> i64:
    record.count = count
    record.glued_at = 0
    record.set_body(buf, at, end)
    return FREE_TEXT


def _parse_hclog(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    record.dialect = _HCLOG
    space = find(buf, at, min(end, at + MAX_NAME_BYTES), SPACE)
    colon = caller_colon(buf, at, space - 1) if ends_with(buf, at + 1, space, b":") else i64(-1)
    if colon >= 0:
        add_caller(record, buf, at, colon, space - 1)
        at = skip_one_space(buf, space, end)
    if find(buf, at, end, NEWLINE) < end:
        buf = padded(_HCLOG_BLOCK.sub(_as_pair, buf[at:end]))
        at = 0
        end = text_end(buf)
    at = read_name(record, buf, at, end)
    count = record.count
    pairs = next_key(buf, at, end)
    while pairs < end and not ends_with(buf, at, pairs, b": "):
        pairs = next_key(buf, pairs, end)
    if pairs < end and read_pairs(record, buf, pairs, end, False) == COMPLETE:
        record.set_body(buf, at, pairs - 2)
        return IN_BLOCK  # A value of several lines may still follow.
    _as_free_text(record, count, buf, at, end)
    return IN_BLOCK if buf[end - 1] == ord(":") else FREE_TEXT


def _as_pair(block: re.Match[bytes]) -> bytes:
    """Respell a value that stands on lines of its own as a quoted one."""
    value = b"\n".join([line.removeprefix(b" ") for line in block[2].split(b"\n  |")[1:]])
    return b" " + block[1] + b"=" + json.dumps(value.decode("utf-8", "replace"), ensure_ascii=False).encode() + b" "


def _parse_postgresql(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """The prefix is configurable, but has the process id in brackets. The level ends in a colon and two spaces."""
    colon = find_text(buf, at, min(end, at + MAX_NAME_BYTES), b":  ")
    level = word_start(buf, at, colon)
    pid = find(buf, at, level, ord("[")) + 1
    pid_end = skip_digits(buf, pid, level)
    if not starts_with(buf, colon, end, b":  ") or number(buf, pid, pid_end) < 0 or buf[level] > ord("Z"):
        return NO_MATCH
    word = buf[level:colon]
    text = colon + len(b":  ")
    if word in _POSTGRESQL_DETAILS:
        text = level
    elif word in _POSTGRESQL_LEVELS:
        record.severity = _POSTGRESQL_LEVELS[word]
        record.level = record.keys.intern(buf, level, colon)
    elif not record.set_level(buf, level, colon):
        return NO_MATCH
    record.dialect = _POSTGRESQL
    record.add_integer(record.names.pid, number(buf, pid, pid_end))
    if pid > at + 1 or level > pid_end + 2:
        record.add_bytes(record.keys.named(b"log_line_prefix"), buf[at:level].rstrip(b" :"))
    record.set_body(buf, text, end)
    return FREE_TEXT


def _parse_nginx(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """Read `PID#THREAD: [*CONNECTION ]TEXT`, and the `, name: value` parts that describe a request."""
    mark = skip_digits(buf, at, end)
    colon = skip_digits(buf, mark + 1, end)
    pid = number(buf, at, mark)
    thread = number(buf, mark + 1, colon)
    if pid < 0 or thread < 0 or buf[mark] != ord("#") or not starts_with(buf, colon, end, b": "):
        return NO_MATCH
    record.dialect = _NGINX
    record.add_integer(record.names.pid, pid)
    record.add_integer(record.names.thread, thread)
    at = colon + 2
    space = skip_digits(buf, at + 1, end)
    if buf[at] == ord("*") and buf[space] == SPACE and number(buf, at + 1, space) >= 0:
        record.add_integer(record.keys.named(b"connection"), number(buf, at + 1, space))
        at = min(space + 1, end)
    count = record.count
    part = find_text(buf, at, end, b", client: ")
    record.set_body(buf, at, part)
    while part < end:
        colon = skip_word(buf, part + 2, end)
        if not starts_with(buf, part, end, b", ") or not starts_with(buf, colon, end, b": "):
            return _as_free_text(record, count, buf, at, end)
        name = buf[part + 2 : colon]
        quotes: i64 = 1 if buf[colon + 2] == QUOTE else 0
        value = colon + 2 + quotes
        stop = find(buf, value, end, QUOTE) if quotes else find(buf, value, end, ord(","))
        if name != b"request" or not _NGINX_REQUEST.read(record, buf, value, stop):
            record.add(record.keys.named(b"srcIP" if name == b"client" else name), TEXT, buf, value, stop)
        part = stop + quotes
    return COMPLETE if record.count > count else FREE_TEXT


def _parse_ceph(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """Read a daemon's `THREAD LEVEL TEXT`, whose level is a verbosity or -1, or a line of the cluster's log."""
    space = skip_word(buf, at, end)
    if space - at < 10 or space - at > 16 or hex_number(buf, at, 8) < 0 or hex_number(buf, space - 8, 8) < 0:
        if buf[space + 1] != ord("(") or not _is_cluster_log(buf, space, end):
            return NO_MATCH
        record.dialect = _CEPH
        return FREE_TEXT if _read_cluster_log(record, buf, at, end) else NO_MATCH
    # The level is padded to two places.
    level = number(buf, skip(buf, space + 1, space + 2, SPACE), space + 3)
    is_error = starts_with(buf, space, end, b" -1")
    if (
        (level < 0 and not is_error)
        or buf[space] != SPACE
        or space + 3 > end
        or (space + 3 < end and buf[space + 3] != SPACE)
    ):
        return NO_MATCH
    record.dialect = _CEPH
    record.add(record.keys.named(b"thread"), TEXT, buf, at, space)
    record.add_integer(record.keys.named(b"verbosity"), level)
    record.set_severity(ERROR if is_error else INFO if level < _CEPH_DEBUG_LEVEL else DEBUG)
    record.set_body(buf, min(space + 4, end), end)
    return FREE_TEXT


def _is_cluster_log(buf: bytes, at: i64, end: i64) -> bool:
    return starts_with(buf, skip_digits(buf, find(buf, at, end, ord(")")) + 2, end), end, b" : ")


def _read_cluster_log(record: Record, buf: bytes, at: i64, end: i64) -> bool:
    if not _CEPH_CLUSTER_LOG.read(record, buf, at, end):
        return False
    record.count -= 1
    record.set_body(buf, record.fields[record.count].start, end)
    return True


@final
class _Ceph(LineKind):
    """In a container, Ceph starts each line with the name of its channel, so this `debug` is no level."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        for channel in _CEPH_CHANNELS:
            if starts_with(buf, at, end, channel) and looks_dated(buf, at + len(channel), end):
                scratch.clear()
                return self.parse(scratch, buf, at, end) != NO_MATCH
        return False

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        after = record.timestamp.read_dated(buf, find(buf, start, end, SPACE) + 1, end)
        return _parse_ceph(record, buf, after + 1, end) if after >= 0 and after < end else i64(NO_MATCH)


@final
class _Redis(LineKind):
    """`PID:ROLE 09 Mar 2031 07:41:02.250 MARK TEXT`. Before version 5 it has no year."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return _redis_mark(scratch, buf, at, end) >= 0

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        mark = _redis_mark(record, buf, start, end)
        if mark < 0:
            return NO_MATCH
        colon = skip_digits(buf, start, end)
        record.dialect = _REDIS
        record.set_severity(_REDIS_LEVELS[buf[mark]])
        record.add_integer(record.names.pid, number(buf, start, colon))
        record.add_bytes(record.keys.named(b"role"), _REDIS_ROLES[buf[colon + 1]])
        record.set_body(buf, skip_one_space(buf, mark + 1, end), end)
        return FREE_TEXT


def _redis_mark(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """Read the time. Return the position of the mark that stands for the level, or -1."""
    colon = skip_digits(buf, at, min(end, at + 10))
    day = colon + len(b":M ")
    if buf[colon] != ord(":") or day + len(b"09 Mar 07:41:02") > end or buf[colon + 1] not in _REDIS_ROLES:
        return -1
    clock = day + len(b"09 Mar ")
    year = max(number(buf, clock, clock + 4), 0)
    month = month_named(buf, day + 3)
    after = record.timestamp.read_on(year, month, two_digits(buf, day), buf, clock + 5 if year else clock, end)
    return after + 1 if after >= 0 and after + 1 < end and buf[after + 1] in _REDIS_LEVELS else i64(-1)


CEPH: Final[LineKind] = _Ceph("ceph", b"dca", proves_prefix=True)
REDIS: Final[LineKind] = _Redis("redis", DIGITS, proves_prefix=True)
