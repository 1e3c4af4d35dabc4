"""JSON values and unquoted scalars, read into a record's fields."""

from math import isinf
from typing import Final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import MALFORMED, RAN_OUT
from otelconv.core.dialects.quoting import add_quoted, closing_quote, quoted_key
from otelconv.core.keys import Key, add_prediction, match_prediction
from otelconv.core.limits import MAX_DEPTH
from otelconv.core.record import BOOLEAN, FLOAT, INTEGER, LIST, MAP, NULL, TEXT, Field, Record
from otelconv.core.scan import (
    QUOTE,
    SPACE,
    equals,
    find_either,
    is_digit,
    number,
    skip_blanks,
    skip_digits,
    skip_word,
    starts_with,
)

# No double needs more to be printed exactly, so a decimal that has more would lose some.
_MAX_FLOAT_DIGITS: Final = 17


def read_members(record: Record, buf: bytes, at: i64, end: i64, depth: i64) -> i64:
    """Add the members of the object that opens at `at`, and return its end. After a fault, those before it remain."""
    previous = record.fields[record.count - 1].key if depth else record.keys.unnamed
    is_first = True
    while True:
        predicted = match_prediction(previous.first_member if is_first else previous.next_member, buf, at, end)
        if predicted is not None:
            key = predicted.key
            value = at + predicted.size
        else:
            mark = skip_blanks(buf, at + 1 if is_first else at, end)
            if mark < end and buf[mark] == ord("}"):
                return mark + 1
            if not is_first and mark < end:
                if buf[mark] != ord(","):
                    return MALFORMED
                mark = skip_blanks(buf, mark + 1, end)
            if mark < end and buf[mark] != QUOTE:
                return MALFORMED
            closing = closing_quote(buf, mark + 1, end)
            colon = skip_blanks(buf, closing + 1, end)
            if colon >= end:
                return RAN_OUT
            if buf[colon] != ord(":"):
                return MALFORMED
            key = quoted_key(record.keys, buf, mark + 1, closing)
            value = skip_blanks(buf, colon + 1, end)
            if is_first:
                previous.first_member = add_prediction(previous.first_member, key, buf, at, value)
            else:
                previous.next_member = add_prediction(previous.next_member, key, buf, at, value)
        if buf[value] == QUOTE and value < end:
            at = add_quoted(record, key, buf, value, end)
        else:
            at = read_value(record, key, buf, value, end, depth)
        if at < 0:
            return at
        if buf[at] == ord("}") and at < end:
            return at + 1
        previous = key
        is_first = False


def read_value(record: Record, key: Key, buf: bytes, at: i64, end: i64, depth: i64) -> i64:
    """Add one JSON value. After a fault nothing is added, except the start of a string that was cut short."""
    first: i64 = buf[at]
    if first <= SPACE:
        at = skip_blanks(buf, at, end)
        first = buf[at]
    if at >= end:
        return RAN_OUT
    if first == QUOTE:
        return add_quoted(record, key, buf, at, end)
    index = record.count
    field = record.add(key, TEXT, buf, at, at)
    if first == ord("{") or first == ord("["):
        after = _read_container(record, field, buf, at, end, depth)
    else:
        after = field.end = _read_scalar(field, buf, at, end)
        if after == at:
            after = i64(RAN_OUT) if skip_word(buf, at, end) == end else i64(MALFORMED)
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
            return at + 1 if buf[at] == ord("]") else i64(MALFORMED)
        at = skip_blanks(buf, at + 1, end)


def skip_brackets(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position after the bracket that closes the one at `at`. It counts, so any depth is safe."""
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
    if _read_scalar(field, buf, start, end) != end:
        field.kind = NULL if equals(buf, start, end, b"<nil>") else TEXT
    elif field.kind == FLOAT:
        exponent = find_either(buf, start, end, ord("e"), ord("E"))
        if buf[exponent - 1] == ord("0") or (exponent < end and is_digit(buf[exponent + 1])):
            field.kind = TEXT
    return field


def _read_scalar(field: Field, buf: bytes, start: i64, end: i64) -> i64:
    """Return the end of the number or word at `start`, or `start`. A number that would lose digits stays text."""
    digits = start + 1 if buf[start] == ord("-") else start
    at = skip_digits(buf, digits, end)
    if at == digits:
        return _read_word(field, buf, start, end)
    has_leading_zero = buf[digits] == ord("0") and at > digits + 1
    whole_end = at
    if at + 1 < end and buf[at] == ord(".") and is_digit(buf[at + 1]):
        at = skip_digits(buf, at + 2, end)
    fraction_end = at
    if at + 1 < end and i64(buf[at]) | 32 == ord("e"):
        exponent = at + 2 if buf[at + 1] == ord("+") or buf[at + 1] == ord("-") else at + 1
        if exponent < end and is_digit(buf[exponent]):
            at = skip_digits(buf, exponent, end)
    if has_leading_zero:
        return at
    if at > whole_end:
        if (fraction_end - digits <= _MAX_FLOAT_DIGITS + 1 and at - fraction_end < 4) or _fits_a_double(buf[start:at]):
            field.kind = FLOAT
    elif at - digits <= 18:
        field.kind = INTEGER
        value = number(buf, digits, at)
        field.integer = value if digits == start else -value
    # Nineteen digits may or may not fit an int64, and digits of equal length compare as text.
    elif at - digits == 19 and buf[digits:at].decode() <= (
        "9223372036854775807" if digits == start else "9223372036854775808"
    ):
        field.kind = INTEGER
        value = number(buf, digits, at - 1)
        last = i64(buf[at - 1]) - ord("0")
        field.integer = value * 10 + last if digits == start else -value * 10 - last
    return at


def _read_word(field: Field, buf: bytes, at: i64, end: i64) -> i64:
    if starts_with(buf, at, end, b"null"):
        field.kind = NULL
        return at + 4
    is_true = starts_with(buf, at, end, b"true")
    if not is_true and not starts_with(buf, at, end, b"false"):
        return at
    field.kind = BOOLEAN
    field.integer = 1 if is_true else 0
    return at + 4 if is_true else at + 5


def _fits_a_double(decimal: bytes) -> bool:
    significant = decimal.lower().partition(b"e")[0].replace(b".", b"").strip(b"-0")
    if len(significant) > _MAX_FLOAT_DIGITS:
        return False
    value = float(decimal)
    return not isinf(value) and (value != 0 or not significant)
