"""Reads a level that may be coloured or carry a number, as zap's `Level(-2)` and slog's `INFO+2` do."""

from typing import Final

from mypy_extensions import i64

from otelconv.core.record import Record
from otelconv.core.scan import ESCAPE, number, padded, skip_letters, starts_with, text_end, without_colours

# These are OpenTelemetry's severity numbers.
DEBUG: Final = 5
INFO: Final = 9
WARN: Final = 13
ERROR: Final = 17
FATAL: Final = 21
_MOST_SEVERE: Final = 24
_MAX_LEVEL_BYTES: Final = 24


def read_level(record: Record, buf: bytes, start: i64, end: i64) -> bool:
    if record.set_level(buf, start, end):
        return True
    if end - start > _MAX_LEVEL_BYTES or end == start:
        return False
    if buf[start] == ESCAPE:
        plain = padded(without_colours(buf[start:end]))
        return plain[0] != ESCAPE and read_level(record, plain, 0, text_end(plain))
    sign = skip_letters(buf, start, end)
    if starts_with(buf, sign, end, b"(-") and buf[start:sign].lower() == b"level":
        verbosity = number(buf, sign + 2, end - 1)
        if verbosity < 1:
            return False
        severity = DEBUG + 1 - verbosity
    else:
        offset = number(buf, sign + 1, end)
        base = record.keys.known(buf, start, sign).meaning.severity
        if offset < 0 or base == 0 or sign - start < 4 or (buf[sign] != ord("+") and buf[sign] != ord("-")):
            return False
        severity = base + offset if buf[sign] == ord("+") else base - offset
    record.severity = min(max(severity, 1), _MOST_SEVERE)
    record.level = record.keys.intern(buf, start, end)
    return True
