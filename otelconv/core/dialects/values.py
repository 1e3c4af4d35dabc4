"""JSON values and unquoted scalars, read into a record's fields."""

from math import isinf
from typing import Final

from mypy_extensions import i64

from otelconv.core.dialects.outcome import MALFORMED, RAN_OUT
from otelconv.core.dialects.quoting import closing_quote, quoted_key, read_quoted
from otelconv.core.keys import Key
from otelconv.core.limits import MAX_DEPTH
from otelconv.core.record import BOOLEAN, FLOAT, INTEGER, LIST, MAP, NULL, TEXT, Field, Record
from otelconv.core.scan import BACKSLASH, QUOTE, equals, find_either, is_digit, is_word, skip_blanks, skip_digits

# Beyond this many characters a decimal has digits that a double would lose.
_MAX_FLOAT_BYTES: Final = 24


def read_members(record: Record, buf: bytes, at: i64, end: i64, depth: i64) -> i64:
    """Add the members of the object that opens at `at`. After a fault, those before it remain."""
    keys = record.keys
    at = skip_blanks(buf, at + 1, end)
    if at < end and buf[at] == ord("}"):
        return at + 1
    while at < end:
        if buf[at] != QUOTE:
            return MALFORMED
        start = at + 1
        at = find_either(buf, start, end, QUOTE, BACKSLASH)
        if at < end and buf[at] == QUOTE:
            key = keys.intern(buf, start, at)
        else:
            at = closing_quote(buf, at, end)
            key = quoted_key(keys, buf, start, at)
        at = skip_blanks(buf, at + 1, end)
        if at >= end:
            break
        if buf[at] != ord(":"):
            return MALFORMED
        at = read_value(record, key, buf, skip_blanks(buf, at + 1, end), end, depth)
        if at < 0:
            return at
        at = skip_blanks(buf, at, end)
        if at == end:
            break
        if buf[at] != ord(","):
            return at + 1 if buf[at] == ord("}") else MALFORMED
        at = skip_blanks(buf, at + 1, end)
    return RAN_OUT


def read_value(record: Record, key: Key, buf: bytes, at: i64, end: i64, depth: i64) -> i64:
    """Add one JSON value. After a fault nothing is added, except the start of a string that was cut short."""
    if at >= end:
        return RAN_OUT
    first: i64 = buf[at]
    index = record.count
    field = record.add(key, TEXT, buf, at, at)
    if first == QUOTE:
        return read_quoted(field, buf, at, end)
    if first == ord("{") or first == ord("["):
        after = _read_container(record, field, buf, at, end, depth)
    else:
        after = at
        while after < end and (is_word(buf[after]) or buf[after] == ord("+")):
            after += 1
        field.end = after
        if not _classify(field, buf, at, after) and not _is_decimal(buf, at, after):
            after = RAN_OUT if after == end else MALFORMED
    if after < 0:
        record.count = index
    return after


def _read_container(record: Record, field: Field, buf: bytes, at: i64, end: i64, depth: i64) -> i64:
    first_member = record.count
    if depth >= MAX_DEPTH:
        at = skip_brackets(buf, at, end)
    elif buf[at] == ord("{"):
        field.kind = MAP
        record.has_maps = True
        at = read_members(record, buf, at, end, depth + 1)
        if at >= 0:
            record.make_unique(first_member)
    else:
        field.kind = LIST
        at = _read_items(record, buf, at, end, depth + 1)
    field.end = at
    field.after = record.count
    return at


def _read_items(record: Record, buf: bytes, at: i64, end: i64, depth: i64) -> i64:
    at = skip_blanks(buf, at + 1, end)
    if at < end and buf[at] == ord("]"):
        return at + 1
    while True:
        at = read_value(record, record.keys.unnamed, buf, at, end, depth)
        if at < 0:
            return at
        at = skip_blanks(buf, at, end)
        if at == end:
            return RAN_OUT
        if buf[at] != ord(","):
            return at + 1 if buf[at] == ord("]") else MALFORMED
        at = skip_blanks(buf, at + 1, end)


def skip_brackets(buf: bytes, at: i64, end: i64) -> i64:
    """The position after the bracket that closes the one at `at`, counting rather than recursing."""
    depth: i64 = 0
    while at < end:
        byte: i64 = buf[at]
        at += 1
        if byte == QUOTE:
            at = closing_quote(buf, at, end) + 1
        elif byte == ord("{") or byte == ord("["):
            depth += 1
        elif byte == ord("}") or byte == ord("]"):
            depth -= 1
            if depth == 0:
                return at
    return RAN_OUT


def add_bare(record: Record, key: Key, buf: bytes, start: i64, end: i64) -> Field:
    """Add an unquoted value. It is a number only if Go would print one that way: `1.10` and `12e4` are text."""
    field = record.add(key, TEXT, buf, start, end)
    if _classify(field, buf, start, end) and field.kind == FLOAT:
        exponent = find_either(buf, start, end, ord("e"), ord("E"))
        if buf[exponent - 1] == ord("0") or (exponent < end and is_digit(buf[exponent + 1])):
            field.kind = TEXT
    elif equals(buf, start, end, b"<nil>"):
        field.kind = NULL
    return field


def _classify(field: Field, buf: bytes, start: i64, end: i64) -> bool:
    """Give the field the kind that its spelling shows, if that holds the value exactly."""
    at = start + 1 if buf[start] == ord("-") else start
    if at >= end:
        return False
    if not is_digit(buf[at]):
        if equals(buf, start, end, b"null"):
            field.kind = NULL
        elif equals(buf, start, end, b"true") or equals(buf, start, end, b"false"):
            field.kind = BOOLEAN
            field.integer = 1 if buf[start] == ord("t") else 0
        return field.kind != TEXT
    digits_start = at
    value: i64 = 0
    while at < end and at - digits_start < 18 and is_digit(buf[at]):
        value = value * 10 + i64(buf[at]) - ord("0")
        at += 1
    if buf[digits_start] == ord("0") and at > digits_start + 1:
        return False
    if at == end:
        field.kind = INTEGER
        field.integer = value if digits_start == start else -value
    elif skip_digits(buf, at, end) == end:
        if end - digits_start == 19 and int(buf[start:end]) in range(-(1 << 63), 1 << 63):
            field.kind = INTEGER
            field.integer = int(buf[start:end])
    elif end - start <= _MAX_FLOAT_BYTES and _is_decimal(buf, start, end):
        # Only an exponent can take a decimal this short out of a double's range.
        if end - find_either(buf, start, end, ord("e"), ord("E")) < 4 or not isinf(float(buf[start:end])):
            field.kind = FLOAT
    return field.kind != TEXT


def _is_decimal(buf: bytes, at: i64, end: i64) -> bool:
    if at < end and buf[at] == ord("-"):
        at += 1
    after = skip_digits(buf, at, end)
    if after > at and after < end and buf[after] == ord("."):
        at = after + 1
        after = skip_digits(buf, at, end)
    if after > at and after < end and i64(buf[after]) | 32 == ord("e"):
        at = after + 2 if buf[after + 1] == ord("+") or buf[after + 1] == ord("-") else after + 1
        after = skip_digits(buf, at, end)
    return after > at and after == end
