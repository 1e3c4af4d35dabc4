"""Reads `key=value` pairs, as klog, klogr and the logfmt writers print them.

klog quotes neither keys that have spaces nor all values that have them. So text that does not look like a key is taken
for the rest of the unquoted value before it.
"""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.dialects.kinds import BROKEN, COMPLETE, CUT_SHORT, IN_BLOCK, MALFORMED, RAN_OUT
from otelconv.core.dialects.klog_header import find_header
from otelconv.core.dialects.quoting import add_quoted, closing_quote, quoted_key
from otelconv.core.dialects.values import add_bare, read_value, skip_brackets
from otelconv.core.keys import Key, add_prediction, match_prediction
from otelconv.core.record import TEXT, Field, Record
from otelconv.core.scan import (
    NEWLINE,
    PAD,
    QUOTE,
    SPACE,
    TAB,
    find,
    find_either,
    is_blank,
    is_letter,
    skip,
    skip_blanks,
    skip_one_space,
    trim_blanks,
    word_start,
)
from otelconv.core.wire.protobuf import put

_MAX_KEY_BYTES: Final = 200

# These rate the text before an `=`, which may be a key with spaces or the middle of a sentence.
_ONE_WORD: Final = 1
_FEW_WORDS: Final = 2
_PROSE: Final = 3
_NO_KEY: Final = 4
_PROSE_WORDS: Final = frozenset(
    b"a an and are as at because but by failed for from has have in is not of on the to was were will with".split()
)


def read_pairs(record: Record, buf: bytes, at: i64, end: i64, from_klog: bool) -> i64:
    """Add the pairs, and say how the text ended. Only klog has unquoted values with spaces, and `key=<` blocks."""
    keys = record.keys
    first = record.count
    unquoted: Field | None = None  # It is the last value if that had no quotes, and so may go on.
    brackets_balance = True  # After one bracket has stayed open, searching for more would take quadratic time.
    previous = keys.unnamed
    while at < end:
        predicted = match_prediction(previous.next_pair, buf, at, end)
        if predicted is not None:
            key = predicted.key
            at += predicted.size
        else:
            start = skip_blanks(buf, at, end)
            if start >= end:
                return COMPLETE
            if buf[start] == QUOTE:
                equals_at = closing_quote(buf, start + 1, end) + 1
                key = quoted_key(keys, buf, start + 1, equals_at - 1)
                is_sure = is_key = equals_at < end and buf[equals_at] == ord("=")
            else:
                equals_at = find(buf, start, min(end, start + _MAX_KEY_BYTES), ord("="))
                key = keys.intern(buf, start, equals_at)
                likeness = key.key_likeness or _rate_as_key(key)
                is_key = equals_at > start and equals_at < end and buf[equals_at] == ord("=") and likeness != _NO_KEY
                is_sure = likeness == _ONE_WORD or key.meaning.rule is not None
                if not is_sure:
                    after_text = from_klog and unquoted is not None and unquoted.kind == TEXT
                    is_key = is_key and not after_text and (likeness == _FEW_WORDS or record.count > first)
            if not is_key:
                if unquoted is None or (buf[start] == QUOTE and equals_at >= end):
                    return CUT_SHORT if equals_at >= end else BROKEN
                at = next_key(buf, start, end)
                unquoted.set_text(buf, unquoted.start, trim_blanks(buf, unquoted.start, at))
                record.glued_at = find_header(buf, unquoted.start, at)
                if record.glued_at:
                    return BROKEN
                unquoted = None
                continue
            if is_sure:
                previous.next_pair = add_prediction(previous.next_pair, key, buf, at, equals_at + 1)
            at = equals_at + 1

        previous = key
        unquoted = None
        opening = i64(buf[at]) if at < end else i64(SPACE)
        if opening == QUOTE:
            at = add_quoted(record, key, buf, at, end)
        elif opening == ord("<") and from_klog and _ends_line(buf, at + 1, end):
            at = _read_block(record.add(key, TEXT, buf, at, at), buf, find(buf, at, end, NEWLINE) + 1, end)
            if at < 0:
                return IN_BLOCK
        else:
            may_be_json = opening == ord("{") or opening == ord("[")
            after = _read_json(record, key, buf, at, end) if may_be_json else i64(MALFORMED)
            if after == MALFORMED:
                after = find_either(buf, at, end, SPACE, TAB)
                bracket = find_either(buf, at, after, ord("{"), ord("["))
                # Outside klog a bare value has no spaces, unless it is a Go literal as Calico prints them.
                if bracket < after and brackets_balance and (from_klog or (bracket > at and buf[bracket] == ord("{"))):
                    closed = skip_brackets(buf, bracket, end)
                    brackets_balance = closed >= 0
                    after = find_either(buf, max(after, closed), end, SPACE, TAB)
                unquoted = add_bare(record, key, buf, at, after)
            at = after
        if at == RAN_OUT:
            return CUT_SHORT
        if at < end and not is_blank(buf[at]):
            record.glued_at = at
            return BROKEN
    return COMPLETE


def _ends_line(buf: bytes, at: i64, end: i64) -> bool:
    at = skip(buf, at, end, SPACE)
    return at == end or buf[at] == NEWLINE


def _rate_as_key(key: Key) -> i64:
    if find(key.text, 0, key.size, SPACE) == key.size:
        key.key_likeness = _ONE_WORD if find_either(key.text, 0, key.size, QUOTE, NEWLINE) == key.size else _NO_KEY
        return key.key_likeness
    words = key.name.split(b" ")
    if len(words) > 6 or not all(word and word.translate(None, b"-_./()'").isalnum() for word in words):
        key.key_likeness = _NO_KEY
    else:
        key.key_likeness = _PROSE if len(words) > 4 or not _PROSE_WORDS.isdisjoint(words) else _FEW_WORDS
    return key.key_likeness


def next_key(buf: bytes, at: i64, end: i64) -> i64:
    """Return where the next ` key=` starts after unquoted text, or `end`."""
    floor = at
    while True:
        at = find(buf, at, end, ord("="))
        if at == end:
            return end
        start = word_start(buf, floor, at)
        if start > floor and is_blank(buf[start - 1]) and is_letter(buf[start]):
            return start
        at += 1


def _read_json(record: Record, key: Key, buf: bytes, at: i64, end: i64) -> i64:
    count = record.count
    after = read_value(record, key, buf, at, end, 0)
    if after == RAN_OUT and find(buf, at, end, QUOTE) < end:
        record.add(key, TEXT, buf, at, end)
        return RAN_OUT
    if after < 0 or (after < end and not is_blank(buf[after])):
        record.count = count
        return MALFORMED
    return after


def _read_block(field: Field, buf: bytes, at: i64, end: i64) -> i64:
    """Read the lines of a `key=<` value. Each starts with a tab, which the journal turns into spaces."""
    out = BytesWriter()
    indent = min(skip(buf, at, end, SPACE) - at, 8)
    first = at
    after: i64 = RAN_OUT
    while at < end:
        after = block_end(buf, at, end)
        if after >= 0:
            break
        line_end = find(buf, at, end, NEWLINE)
        if at > first:
            out.append(NEWLINE)
        put(out, buf, at + 1 if buf[at] == TAB else skip(buf, at, min(line_end, at + indent), SPACE), line_end)
        at = line_end + 1
    size = i64(len(out))
    out.write(PAD)
    field.set_text(out.getvalue(), 0, size)
    return after


def block_end(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position after ` >` if the line at `at` closes a block, else RAN_OUT."""
    at = skip_one_space(buf, at, end)
    return at + 1 if at < end and buf[at] == ord(">") else i64(RAN_OUT)
