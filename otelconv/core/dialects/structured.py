"""Lines that are fields and nothing else: JSON and logfmt. The mappings say which are time, level and message."""

from typing import Final, final

from mypy_extensions import i64, u64

from otelconv.core.dialects.kinds import BROKEN, COMPLETE, CUT_SHORT, NO_MATCH, RAN_OUT, TEXT_BYTES, LineKind
from otelconv.core.dialects.pairs import read_pairs
from otelconv.core.dialects.tracing import open_tracing_json
from otelconv.core.dialects.values import read_members
from otelconv.core.keys import KeyTable
from otelconv.core.record import DAMAGED, MAP, Dialect, Record
from otelconv.core.rules import CALLER, HEADER_ROLES
from otelconv.core.scan import QUOTE, SPACE, find, is_word, skip, skip_blanks, skip_word, starts_with

JSON_DIALECT: Final = Dialect("json", is_json=True)
_LOGFMT: Final = Dialect("logfmt")


class _Json(LineKind):
    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        record.dialect = JSON_DIALECT
        at = read_members(record, buf, start, end, 0)
        if at >= 0:
            at = skip_blanks(buf, at, end)
            if at == end:
                if record.count > 1 and (
                    record.fields[0].key is record.names.timestamp or record.fields[1].kind == MAP
                ):
                    open_tracing_json(record)
                return COMPLETE
            record.glued_at = at
        record.flag = DAMAGED
        return CUT_SHORT if at == RAN_OUT else BROKEN if record.count else NO_MATCH


@final
class _JsonEntry(_Json):
    """An object whose keys show that a logger wrote it."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        quote = skip(buf, at + 1, end, SPACE)
        if quote == end or buf[quote] != QUOTE:
            return False
        if scratch.keys.known(buf, quote + 1, find(buf, quote + 1, end, QUOTE)).meaning.role & HEADER_ROLES:
            return True
        is_audit_event = starts_with(buf, at, end, b'{"kind":"Event","apiVersion":"audit')
        return is_audit_event or _has_header_keys(scratch.keys, buf, quote, end, ord(":"), 1)


@final
class _JsonData(_Json):
    """Any other object. It may be data that the message before it goes on with."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return starts_with(buf, skip(buf, at + 1, end, SPACE), end, b'"')


@final
class _IndentedJson(_Json):
    """A brace on a line of its own, which may open an entry that is printed over several lines."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        return skip(buf, at + 1, end, SPACE) == end


@final
class _Logfmt(LineKind):
    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        quotes: i64 = 1 if buf[at] == QUOTE else 0
        after = skip_word(buf, at + quotes, end)
        if after == at + quotes or after + quotes >= end or buf[after + quotes] != ord("="):
            return False
        if scratch.keys.known(buf, at + quotes, after).meaning.role & (HEADER_ROLES | CALLER):
            return True
        return _has_header_keys(scratch.keys, buf, at, end, ord("="), quotes)

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        record.dialect = _LOGFMT
        outcome = read_pairs(record, buf, start, end, False)
        if outcome != COMPLETE:
            record.flag = DAMAGED
        return outcome


JSON: Final[LineKind] = _JsonEntry("json", b"{", proves_prefix=True)
JSON_DATA: Final[LineKind] = _JsonData("json data", b"{", has_header=False, opens_entry=False)
INDENTED_JSON: Final[LineKind] = _IndentedJson("indented json", b"{", has_header=False, opens_entry=False)
LOGFMT: Final[LineKind] = _Logfmt("logfmt", TEXT_BYTES, proves_prefix=True)


def _has_header_keys(keys: KeyTable, buf: bytes, at: i64, end: i64, separator: i64, quotes: i64) -> bool:
    """Tell whether two of time, level and message are named anywhere. `quotes` is 1 where keys are quoted, else 0."""
    floor = at
    found: i64 = 0
    while True:
        at = find(buf, at + 1, end, u64(separator))
        if at == end:
            return False
        start = at - quotes
        while start > floor and (is_word(buf[start - 1]) or buf[start - 1] == ord("@")):
            start -= 1
        role = keys.known(buf, start, at - quotes).meaning.role & HEADER_ROLES if start < at - quotes else i64(0)
        if role and found and role != found:
            return True
        found = role or found
