"""Rust's `tracing`, as text and as JSON. Its text is `[TIME ]LEVEL [SPANS: ]TARGET: [FILE:LINE: ]MESSAGE [FIELDS]`."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.callers import add_caller, caller_colon
from otelconv.core.dialects.kinds import COMPLETE, FREE_TEXT, NO_MATCH, LineKind
from otelconv.core.dialects.pairs import next_key, read_pairs
from otelconv.core.record import MAP, TEXT, Dialect, Record
from otelconv.core.scan import (
    SPACE,
    ends_with,
    find,
    find_text,
    is_digit,
    is_word,
    number,
    skip,
    starts_with,
    trim_blanks,
)

_TRACING: Final = Dialect("tracing", is_loose=True)
_TIME_BYTES: Final = len(b"2031-03-09T07:41:02.250417Z")
# The level is right-aligned in this many places.
_LEVEL_BYTES: Final = 5


def parse_tracing(record: Record, buf: bytes, start: i64, at: i64, end: i64) -> i64:
    """Parse a line whose time runs from `start` to `at`, and may be empty. NO_MATCH leaves the record cleared."""
    # A target without `::` could be the message's first word, unless the time has the form that is `tracing`'s own.
    is_own_time = at - start == _TIME_BYTES and buf[at - 1] == ord("Z")
    if _read_text(record, buf, at + 1 if at > start else at, end, is_own_time) == NO_MATCH:
        record.clear()
        return NO_MATCH
    return FREE_TEXT


def _read_text(record: Record, buf: bytes, at: i64, end: i64, allows_crate: bool) -> i64:
    level_end = at + _LEVEL_BYTES
    if level_end >= end or buf[level_end] != SPACE or buf[level_end - 1] > ord("Z"):
        return NO_MATCH
    if not record.set_level(buf, skip(buf, at, level_end, SPACE), level_end):
        return NO_MATCH
    at = _read_thread(record, buf, level_end + 1, end)
    colon = _prefix_end(buf, at, end)
    if colon < 0:
        return NO_MATCH
    if not _is_module(buf, at, colon, True):
        second = _prefix_end(buf, colon + 2, end)
        is_crate = _is_module(buf, at, colon, False)
        # A span without fields looks like a crate, so it is known only by the module after it.
        if second >= 0 and _is_module(buf, colon + 2, second, is_crate):
            if not is_crate and find(buf, at, colon, ord("{")) == colon and find(buf, at, colon, ord(":")) == colon:
                return NO_MATCH
            record.add(record.keys.named(b"spans"), TEXT, buf, at, colon)
            at = colon + 2
            colon = second
        elif not (is_crate and allows_crate):
            return NO_MATCH
    record.dialect = _TRACING
    record.set_logger(buf, at, colon)
    at = _read_caller(record, buf, min(colon + 2, end), end)
    count = record.count
    fields = next_key(buf, at, end)
    if fields < end and read_pairs(record, buf, fields, end, False) != COMPLETE:
        record.count = count
        fields = end
    record.glued_at = 0
    record.set_body(buf, at, trim_blanks(buf, at, fields))
    return FREE_TEXT


def open_tracing_json(record: Record) -> None:
    """If `tracing` wrote this object, move the members of `fields` to the top, and take `target` for the logger.

    Other programs use both keys in other senses, so the object must start as `tracing`'s do.
    """
    time = record.fields[0]
    index: i64 = 2 if time.key is record.names.timestamp else 1
    level = record.fields[index - 1]
    if record.count <= index or level.key.name != b"level" or level.kind != TEXT or level.buf[level.start] > ord("Z"):
        return
    fields = record.fields[index]
    if fields.kind == MAP and fields.key.name == b"fields":
        fields.dropped = True
        fields.after = index + 1
    elif time.end - time.start != _TIME_BYTES or fields.key.name != b"message":
        return
    found: i64 = 0
    # The event's own fields come first, and one of them may be called `target` too.
    while index < record.count:
        if record.fields[index].key.name == b"target":
            found = index
        index = record.fields[index].after
    target = record.fields[found]
    if found and target.kind == TEXT and _is_module(target.buf, target.start, target.end, False):
        target.dropped = record.set_logger(target.buf, target.start, target.end)


@final
class _TimelessTracing(LineKind):
    """A line without a time. A time with nine decimals is taken for kubectl's prefix, and leaves such a line too."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        scratch.clear()
        return self.parse(scratch, buf, at, end) != NO_MATCH

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        return parse_tracing(record, buf, start, start, end)


TIMELESS_TRACING: Final[LineKind] = _TimelessTracing("timeless tracing", b" DET")


def _read_thread(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """Read `[NAME ]ThreadId(NN) `. A name without the id cannot be told from a span's."""
    name = skip(buf, at, end, SPACE)
    word = name if starts_with(buf, name, end, b"ThreadId(") else find(buf, name, end, SPACE) + 1
    if not starts_with(buf, word, end, b"ThreadId("):
        return at
    close = find(buf, word, end, ord(")"))
    thread = number(buf, word + len(b"ThreadId("), close)
    if thread < 0 or not starts_with(buf, close, end, b") "):
        return at
    if word > name:
        record.add(record.keys.named(b"thread.name"), TEXT, buf, name, word - 1)
    record.add_integer(record.names.thread, thread)
    return close + 2


def _read_caller(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    space = find(buf, at, end, SPACE)
    colon = caller_colon(buf, at, space - 1) if ends_with(buf, at, space, b":") else i64(-1)
    if colon < 0 or not ends_with(buf, at, colon, b".rs"):
        return at
    add_caller(record, buf, at, colon, space - 1)
    return min(space + 1, end)


def _prefix_end(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position of the `: ` that ends a target or spans such as `sync{id=4}:pay`, or -1."""
    while at < end:
        byte: i64 = buf[at]
        if byte == ord("{"):
            at = find_text(buf, at, end, b"}:")
        elif byte == ord(":"):
            if at + 1 == end or buf[at + 1] == SPACE:
                return at
        elif byte != SPACE and not is_word(byte):
            break
        at += 1
    return -1


def _is_module(buf: bytes, at: i64, end: i64, needs_path: bool) -> bool:
    """Tell whether the text is like `shop::cart`, or like `shop` unless it `needs_path`."""
    start = at
    while at < end:
        byte: i64 = buf[at]
        if starts_with(buf, at, end, b"::"):
            needs_path = False
            at += 1
        elif (byte < ord("a") or byte > ord("z")) and byte != ord("_") and not is_digit(byte):
            return False
        at += 1
    return end > start and not needs_path
