"""Masks secrets in the strings of a received LogRecord."""

from typing import Final

from mypy_extensions import i64, u8

from otelconv.core.counts import Counts
from otelconv.core.otlp.wire import SIZED, Cursor, sized
from otelconv.core.secrets import MASK, Screen

_MAX_DEPTH: Final = 100

# The messages in which strings are masked, and what their sized fields hold; 0 is a string.
_RECORD: Final = 1
_PAIR: Final = 2
_VALUE: Final = 3
_VALUES: Final = 4
_PAIRS: Final = 5
_CONTENTS: Final = {
    (_RECORD, 5): _VALUE,
    (_RECORD, 6): _PAIR,
    (_PAIR, 2): _VALUE,
    (_VALUE, 1): 0,
    (_VALUE, 5): _VALUES,
    (_VALUE, 6): _PAIRS,
    (_VALUES, 1): _VALUE,
    (_PAIRS, 1): _PAIR,
}


def masked_record(screen: Screen, counts: Counts, cursor: Cursor, start: i64, end: i64, body: i64) -> bytes:
    """The string that starts at `body` is left alone: it goes the way of any line."""

    def masked(at: i64, stop: i64, kind: int, depth: i64) -> bytes:
        if depth > _MAX_DEPTH:
            raise ValueError("values are nested too deeply")
        pieces: list[bytes] = []
        while at < stop:
            field = at
            at = cursor.read(at, stop)
            content = _CONTENTS.get((kind, int(cursor.number))) if cursor.wire_type == SIZED else None
            if content is None or cursor.start == body:
                pieces.append(cursor.buf[field:at])
                continue
            tag = u8(cursor.number << 3 | SIZED)
            if content:
                pieces.append(sized(tag, masked(cursor.start, at, content, depth + 1)))
            else:
                text = cursor.buf[cursor.start : at]
                cleaned = screen.cleaned(text)
                counts.masked += cleaned.count(MASK) - text.count(MASK)
                pieces.append(sized(tag, cleaned))
        return b"".join(pieces)

    return masked(start, end, _RECORD, 0)
