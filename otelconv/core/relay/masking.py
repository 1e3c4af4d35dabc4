"""Masks secrets in the values of a received LogRecord, Resource or InstrumentationScope."""

from typing import Final

from mypy_extensions import i64, u8

from otelconv.core.counts import Counts
from otelconv.core.otlp.wire import SIZED, Cursor, sized
from otelconv.core.secrets import MASK, Screen

_MAX_DEPTH: Final = 100

RECORD: Final = 0
RESOURCE: Final = 1
SCOPE: Final = 2
_PAIR: Final = 3
_VALUE: Final = 4
_VALUES: Final = 5
_PAIRS: Final = 6
_STRING: Final = 7
_BYTES: Final = 8
# What the sized fields hold that can lead to a secret, by message and field number.
_CONTENTS: Final = {
    (RECORD, 5): _VALUE,
    (RECORD, 6): _PAIR,
    (RESOURCE, 1): _PAIR,
    (SCOPE, 3): _PAIR,
    (_PAIR, 2): _VALUE,
    (_VALUE, 1): _STRING,
    (_VALUE, 5): _VALUES,
    (_VALUE, 6): _PAIRS,
    (_VALUE, 7): _BYTES,
    (_VALUES, 1): _VALUE,
    (_PAIRS, 1): _PAIR,
}


def masked_message(
    screen: Screen, counts: Counts, message: int, cursor: Cursor, start: i64, end: i64, body: i64
) -> bytes:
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
            if content < _STRING:
                pieces.append(sized(tag, masked(cursor.start, at, content, depth + 1)))
            else:
                text = cursor.buf[cursor.start : at]
                cleaned = screen.cleaned(text)
                secrets = cleaned.count(MASK) - text.count(MASK)
                counts.masked += secrets
                # Cleaning also repairs UTF-8, which bytes need not be.
                pieces.append(sized(tag, cleaned if secrets or content == _STRING else text))
        return b"".join(pieces)

    return masked(start, end, message, 0)
