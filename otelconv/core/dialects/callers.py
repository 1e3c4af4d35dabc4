"""Reads a caller: the place in a program that logged an entry, such as `dir/file.go:31`."""

from mypy_extensions import i64

from otelconv.core.record import TEXT, Record
from otelconv.core.scan import SPACE, find, is_digit, is_letter, number


def caller_colon(buf: bytes, start: i64, end: i64) -> i64:
    """Return the position of the colon if the text is a file name and a line number, else -1."""
    colon = end - 1
    while colon > start and is_digit(buf[colon]):
        colon -= 1
    if colon == end - 1 or end - colon > 8 or buf[colon] != ord(":"):
        return -1
    dot = colon - 1
    while dot > start and is_letter(buf[dot]):
        dot -= 1
    # A short suffix tells a file from most host names with a port.
    if dot <= start or buf[dot] != ord(".") or colon - dot < 2 or colon - dot > 3:
        return -1
    return colon if find(buf, start, colon, SPACE) == colon else i64(-1)


def add_caller(record: Record, buf: bytes, start: i64, colon: i64, end: i64) -> None:
    record.add(record.names.file_path, TEXT, buf, start, colon)
    record.add_integer(record.names.line_number, number(buf, colon + 1, end))
