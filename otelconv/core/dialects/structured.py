"""Lines that are fields and nothing else: JSON and logfmt. The mappings say which are time, level and message."""

from mypy_extensions import i64, u64

from otelconv.core.dialects.outcome import BROKEN, COMPLETE, CUT_SHORT, JSON, LOGFMT, NO_MATCH, RAN_OUT
from otelconv.core.dialects.pairs import read_pairs
from otelconv.core.dialects.values import read_members
from otelconv.core.keys import KeyTable
from otelconv.core.record import DAMAGED, Record
from otelconv.core.rules import CALLER, MESSAGE, TIME, role_of
from otelconv.core.scan import QUOTE, find, is_word, skip_blanks, skip_word, starts_with


def opens_json_log(keys: KeyTable, buf: bytes, at: i64, end: i64) -> bool:
    """Whether the object is an entry rather than data that a message goes on with."""
    if starts_with(buf, at, end, b'{"kind":"Event","apiVersion":"audit'):
        return True
    at = find(buf, at, end, QUOTE)
    role = role_of(keys.known(buf, at + 1, find(buf, at + 1, end, QUOTE))) if at < end else i64(0)
    if role >= TIME and role <= MESSAGE:
        return True
    return _has_header_keys(keys, buf, at, end, ord(":"), 1)


def opens_logfmt(keys: KeyTable, buf: bytes, at: i64, end: i64) -> bool:
    quoted: i64 = 1 if buf[at] == QUOTE else 0
    after = skip_word(buf, at + quoted, end)
    if after == at + quoted or after + quoted >= end or buf[after + quoted] != ord("="):
        return False
    role = role_of(keys.known(buf, at + quoted, after))
    return (
        (role >= TIME and role <= MESSAGE) or role == CALLER or _has_header_keys(keys, buf, at, end, ord("="), quoted)
    )


def _has_header_keys(keys: KeyTable, buf: bytes, at: i64, end: i64, separator: i64, quoted: i64) -> bool:
    """Whether two of time, level and message are named anywhere."""
    floor = at
    found: i64 = 0
    while True:
        at = find(buf, at + 1, end, u64(separator))
        if at == end:
            return False
        start = at - quoted
        while start > floor and (is_word(buf[start - 1]) or buf[start - 1] == ord("@")):
            start -= 1
        role = role_of(keys.known(buf, start, at - quoted)) if start < at - quoted else i64(0)
        if role >= TIME and role <= MESSAGE:
            if found and role != found:
                return True
            found = role


def parse_json(record: Record, buf: bytes, start: i64, end: i64) -> i64:
    record.dialect = JSON
    at = read_members(record, buf, start, end, 0)
    if at >= 0:
        at = skip_blanks(buf, at, end)
        if at == end:
            return COMPLETE
        record.glued_at = at
    record.flag = DAMAGED
    return CUT_SHORT if at == RAN_OUT else BROKEN if record.count else NO_MATCH


def parse_logfmt(record: Record, buf: bytes, start: i64, end: i64) -> i64:
    record.dialect = LOGFMT
    outcome = read_pairs(record, buf, start, end, False)
    if outcome != COMPLETE:
        record.flag = DAMAGED
    return outcome
