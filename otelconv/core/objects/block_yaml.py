"""Reads the wanted keys of an object in the block style of YAML that kubectl prints, and skips the rest by indentation.

Most of an object's text is never used, so this takes a tenth of the time of a whole parser. It declines whatever it is
not sure of, such as comments, anchors, flow collections and rare escapes, and the caller then uses a whole parser.
"""

import json
import re
from typing import Any, Final, final

from mypy_extensions import i64

from otelconv.core.limits import MAX_DEPTH
from otelconv.core.scan import NEWLINE, SPACE, find, is_digit, is_letter, number, skip, starts_with

# A map whose keys were all skipped gets this one, so that it does not look empty.
SKIPPED: Final = ""

_CONSTANTS: Final = {"null": None, "true": True, "false": False}
_NUMBER: Final = re.compile(r"[\d.]+(?:[eE][-+]?\d+)?")
_decode_string: Final[Any] = json.JSONDecoder(strict=False).decode


class _Declined(Exception):
    """The text needs a whole parser."""


def read_map(buf: bytes, start: i64, end: i64, wanted: dict[bytes, str]) -> dict[str, Any] | None:
    """Return the map in `buf[start:end]`, or None to decline. It may follow the dash of a list's item.

    `wanted` has the keys that are read, at any depth, in both of their spellings.
    """
    if start == end or buf[end - 1] != NEWLINE:
        return None
    reader = _Reader(buf, start, end, wanted)
    try:
        return reader.read()
    except _Declined:
        return None


@final
class _Reader:
    """Each step ends at the start of a line that is not blank, or at the end of the text."""

    def __init__(self, buf: bytes, start: i64, end: i64, wanted: dict[bytes, str]) -> None:
        self._buf: Final = buf
        self._at = start
        self._end: Final = end
        self._wanted: Final = wanted

    def read(self) -> dict[str, Any]:
        self._at = skip(self._buf, self._at, self._end, NEWLINE)
        value = self._map(self._item_indent(0) if self._is_item(0) else self._indent(), 0)
        if self._at < self._end:
            raise _Declined
        return value

    def _map(self, indent: i64, depth: i64) -> dict[str, Any]:
        if depth > MAX_DEPTH:
            raise _Declined
        buf = self._buf
        members: dict[str, Any] = {}
        while True:
            key = self._at + indent
            line_end = find(buf, key, self._end, NEWLINE)
            colon = find(buf, key, line_end, ord(":"))
            if colon == line_end or not is_letter(buf[key]) or buf[colon - 1] <= SPACE:
                raise _Declined
            is_nested = colon + 1 == line_end
            if not is_nested and buf[colon + 1] != SPACE:
                raise _Declined
            self._at = line_end + 1
            name = self._wanted.get(buf[key:colon])
            if name is None:
                self._skip_deeper(indent)
                while is_nested and self._indent() == indent and self._is_item(indent):
                    self._at = find(buf, self._at, self._end, NEWLINE) + 1
                    self._skip_deeper(indent)
            elif is_nested:
                members[name] = self._collection(indent, depth + 1)
            else:
                self._skip_deeper(indent)
                members[name] = _scalar(buf, colon + 2, self._at - 1, indent)
            if self._indent() != indent:
                return members or {SKIPPED: None}

    def _collection(self, outer: i64, depth: i64) -> Any:
        indent = self._indent()
        if indent < outer or not self._is_item(indent):
            return self._map(indent, depth) if indent > outer else None
        items = []
        while self._indent() == indent and self._is_item(indent):
            items.append(self._map(self._item_indent(indent), depth))
        return items

    def _indent(self) -> i64:
        return skip(self._buf, self._at, self._end, SPACE) - self._at if self._at < self._end else i64(-1)

    def _is_item(self, indent: i64) -> bool:
        return starts_with(self._buf, self._at + indent, self._end, b"- ")

    def _item_indent(self, indent: i64) -> i64:
        return skip(self._buf, self._at + indent + 1, self._end, SPACE) - self._at

    def _skip_deeper(self, indent: i64) -> None:
        """Skip the lines that are blank or indented further."""
        buf, at, end = self._buf, self._at, self._end
        while at < end:
            text = skip(buf, at, at + indent + 1, SPACE)
            if text <= at + indent and buf[text] != NEWLINE:
                break
            at = find(buf, text, end, NEWLINE) + 1
        self._at = at


def _scalar(buf: bytes, start: i64, end: i64, indent: i64) -> Any:
    first: i64 = buf[start]
    if is_letter(first) and end - start > len("false") and _is_one_word(buf, start, end):
        return buf[start:end].decode("utf-8", "replace")
    text = buf[start:end].decode("utf-8", "replace")
    if text.find("\r") >= 0:
        raise _Declined
    if first == ord("|"):
        return _literal(text, indent)
    if first == ord('"') or first == ord("'"):
        return _quoted(text)
    if is_digit(first) and _NUMBER.fullmatch(text.rstrip()):
        value = number(buf, start, end)
        if value < 0 or (first == ord("0") and end > start + 1):
            raise _Declined
        return value
    if text == "{}" or text == "[]":
        return {} if first == ord("{") else []
    text = _folded(text)
    has_indicator = text.find(": ") >= 0 or text.find(":\n") >= 0 or text.find(" #") >= 0 or text.find("\n#") >= 0
    if has_indicator or not (is_letter(first) or is_digit(first) or first == ord("/")):
        raise _Declined
    if text.endswith((":", " ", "\n")) or text.find("\t") >= 0:
        raise _Declined
    return _CONSTANTS.get(text, text) if len(text) <= len("false") else text


def _is_one_word(buf: bytes, at: i64, end: i64) -> bool:
    while at < end and buf[at] > SPACE:
        at += 1
    return at == end and buf[end - 1] != ord(":")


def _quoted(text: str) -> str:
    if len(text) < 2 or not text.endswith(text[0]):
        raise _Declined
    if text.startswith("'"):
        inner = _folded(text)[1:-1]
        if inner.replace("''", "").find("'") >= 0:
            raise _Declined
        return inner.replace("''", "'")
    if text.find("\\") < 0 and text.find('"', 1) == len(text) - 1:
        return _folded(text)[1:-1]
    # JSON has the same common escapes. It lacks those for white space at a line's end, and pairs up surrogates.
    if text.find("\\\n") >= 0 or text.find("\\ ") >= 0 or text.find("\\\t") >= 0 or text.find("\\u") >= 0:
        raise _Declined
    try:
        return str(_decode_string(_folded(text)))
    except ValueError:
        raise _Declined from None


def _folded(text: str) -> str:
    """Join the lines of a scalar with a space, or with a newline for each blank line between them."""
    if text.find("\n") < 0:
        return text
    pieces: list[str] = []
    needs_space = False
    for spaced in text.split("\n"):
        line = spaced.strip(" \t")
        pieces.append("\n" if not line else " " + line if needs_space else line)
        needs_space = bool(line)
    return "".join(pieces)


def _literal(text: str, outer: i64) -> str:
    header, _, body = text.partition("\n")
    margin = len(body) - len(body.lstrip(" "))
    if header not in ("|", "|-", "|+") or margin <= outer or body[margin : margin + 1] in ("", "\n", "\t"):
        raise _Declined
    lines = body.split("\n")
    for line in lines:
        if line and (line[:margin].strip(" ") or not line.strip(" \t")):
            raise _Declined
    value = "".join([line[margin:] + "\n" for line in lines])
    return value if header == "|+" else value.rstrip("\n") + ("\n" if header == "|" else "")
