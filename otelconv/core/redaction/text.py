"""Collects and masks the secrets of one text, and scans values that may be escaped any number of times."""

import json
import re
from bisect import bisect_right
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.redaction.rules import LazyPattern
from otelconv.core.scan import APOSTROPHE, BACKSLASH, NEWLINE, QUOTE, find_either, padded, skip

MASK: Final = b"[REDACTED]"

# The rest of a wrapped token has eight bytes or more, and mixes letters and digits as no word, time or name does.
TOKEN_REST: Final = LazyPattern(
    rb"(?![IWEF]\d{4}\b|\d{4}-\d\d-|/|\w{1,24}+(?:\.\w++)*+\.go\b)"
    rb"(?=[\w.~+/-]{0,64}?(?:[a-z][A-Z][A-Z0-9]|\d[A-Za-z]++\d++[A-Za-z]|\d[A-Z][a-z]|[a-z]\d[A-Z]))"
    rb"""[\w.~+/-]{8,}+=*+(?![^\s"',;)\]}&\\])"""
)
# .NET's JSON, nginx, HTML and URLs write a quote as a code.
# Each alternative starts with a character and not with an assertion, which lets a search skip quickly to it.
_CODED_QUOTE: Final = LazyPattern(rb"\\(?<!\\\\)\\*+(?:u002|x2)[27]|&quot;|&#3[49];|%22")
_JSON_STRING: Final = LazyPattern(rb'"((?:[^"\\]++|\\.)*+)"')
_JSON_NUMBERS: Final = LazyPattern(rb"-?\d[\d.eE+-]*+(?:, ?\d++)*+")


@final
class Text:
    """A text and the ranges of it that are to be masked. Masking waits until the end, so that offsets stay valid.

    The scanners read `buf`, which differs from `printed` only in how quotes are spelled, and has the same offsets.
    """

    def __init__(self, text: bytes) -> None:
        self.printed: Final = padded(text)
        self.buf: Final = _with_plain_quotes(self.printed)
        self.end: Final[i64] = len(text)
        self.count: i64 = 0
        self.ends_in_secret = False
        self._rest_end: i64 = -1
        # Each has its start, its negated end and its quote. The negation sorts the longest of one start first.
        self._ranges: Final[list[tuple[int, int, bytes]]] = []

    def hide(self, start: i64, end: i64, quote: bytes = b"") -> None:
        """Mark a range as secret. `quote` goes around the mask, so that JSON stays valid where a number was."""
        if end > start and self.buf[start:end] != MASK:
            # A quote that was respelled must not reach the output.
            self._ranges.append((int(start), -int(end), quote if self.buf is self.printed else b""))
            if self.buf[end] == NEWLINE:
                self.hide_rest(end + 1)

    def hide_rest(self, at: i64) -> None:
        """Hide what the lines from `at` on hold of a token that ended the line before."""
        while at > self._rest_end and (end := TOKEN_REST.end_of(self.buf, at, self.end)) > at:
            self._ranges.append((int(at), -end, b""))
            self._rest_end = end
            at = end + 1 if self.buf[end] == NEWLINE else 0

    def masked(self) -> bytes:
        """Return the text with its secrets masked. Overlapping secrets get one mask."""
        pieces: list[bytes] = []
        at = 0
        for start, negated_end, quote in sorted(self.ranges()):
            if start >= at:
                pieces += [self.printed[at:start], quote, MASK, quote]
                self.count += 1
            at = max(at, -negated_end)
        self.ends_in_secret = at > 0 and at == self.end
        return b"".join(pieces) + self.printed[at : self.end]

    def ranges(self) -> list[tuple[int, int, bytes]]:
        """Return the ranges, kept inside one string or number each if the text ends in JSON, which must stay valid.

        The scanners do not know whether a name stands inside a string, so they can take its closing quote for an
        opening one.
        """
        buf = self.printed
        if not self._ranges or buf[self.end - 1] != ord("}"):
            return self._ranges
        first = 0 if buf[0] == ord("{") else buf.find(b"\t{") + 1
        try:
            json.loads(buf[first : self.end], strict=False)
        except (ValueError, RecursionError):
            return self._ranges
        strings = [string.span(1) for string in _JSON_STRING.get().finditer(buf, first)]
        starts = [start for start, _ in strings]
        ranges: list[tuple[int, int, bytes]] = []
        for start, negated_end, quote in self._ranges:
            index = bisect_right(starts, start) - 1
            if start < first:
                ranges.append((start, max(negated_end, 1 - first), quote))
            elif index >= 0 and start < strings[index][1]:
                end = _escape_start(buf, min(-negated_end, strings[index][1]))
                ranges.append((_escape_start(buf, start), -end, quote if b"\\" in quote else b""))
            elif _JSON_NUMBERS.get().fullmatch(buf, start, -negated_end):
                ranges.append((start, negated_end, b'"'))
        return ranges


def _with_plain_quotes(text: bytes) -> bytes:
    """Respell the coded quotes that delimit strings as escaped quotes of the same length, which the scanners know."""
    if not (b"u002" in text or b"\\x2" in text or b"&quot;" in text or b"&#3" in text or b"%22" in text):
        return text
    delimiters = {
        found[0]
        for found in _CODED_QUOTE.get().finditer(text)
        if text.endswith((b"=", b"[", b"{", b" "), 0, found.start()) or text.startswith((b":", b"%3A"), found.end())
    }

    def respelled(code: re.Match[bytes]) -> bytes:
        quote = b"'" if code[0].endswith((b"7", b"9;")) else b'"'
        return quote.rjust(len(code[0]), b"\\") if code[0] in delimiters else code[0]

    return _CODED_QUOTE.get().sub(respelled, text).replace(b'"%3A', b'" : ')


def is_coded_quote(buf: bytes, at: i64) -> bool:
    return is_among(buf[at], b"\\&%") and _CODED_QUOTE.get().match(buf, at) is not None


def _escape_start(buf: bytes, at: int) -> int:
    """Return the start of the JSON escape that `at` lies in, or else `at`."""
    backslash = buf.rfind(b"\\", max(at - 5, 0), at)
    if backslash < 0 or (backslash + 1 - skip_back(buf, backslash, b"\\")) % 2 == 0:
        return at
    return backslash if backslash == at - 1 or buf[backslash + 1] == ord("u") else at


def is_among(byte: i64, choices: bytes) -> bool:
    index: i64 = 0
    while index < len(choices):
        if i64(choices[index]) == byte:
            return True
        index += 1
    return False


def skip_among(buf: bytes, at: i64, end: i64, choices: bytes) -> i64:
    while at < end and is_among(buf[at], choices):
        at += 1
    return at


def skip_gap(buf: bytes, at: i64, end: i64) -> i64:
    """Skip spaces and tabs, which may be escaped."""
    while at < end:
        escaped = skip(buf, at, end, BACKSLASH)
        if not (buf[escaped] == ord("t") if escaped > at else is_among(buf[at], b" \t")):
            break
        at = escaped + 1
    return min(at, end)


def skip_back(buf: bytes, at: i64, choices: bytes) -> i64:
    while at > 0 and is_among(buf[at - 1], choices):
        at -= 1
    return at


def after_quote(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position after the quote at `at`, which may be escaped, or `at` if there is no quote."""
    quote = skip(buf, at, end, BACKSLASH)
    return quote + 1 if quote < end and (buf[quote] == QUOTE or buf[quote] == APOSTROPHE) else at


def string_end(buf: bytes, at: i64, end: i64, quote: i64, escapes: i64) -> i64:
    """Return where the content of a string ends whose opening `quote` had that many backslashes before it.

    A string that was cut short ends with its line, or with the string that holds it.
    """
    while at < end:
        if quote == QUOTE:
            at = find_either(buf, at, end, QUOTE, NEWLINE)
        byte: i64 = buf[at]
        if at == end or byte == NEWLINE:
            return at
        if byte == quote or byte == QUOTE:
            run = at - skip_back(buf, at, b"\\")
            if byte != quote:
                # A double quote inside apostrophes is content unless it closes a JSON string around them.
                if run % 2 == 0 and (at + 1 == end or is_among(buf[at + 1], b",} ")):
                    return at
            elif quote == APOSTROPHE and buf[at + 1] == APOSTROPHE:
                at += 1
            elif run % (2 * escapes + 2) != 2 * escapes + 1:
                return at - min(run % (2 * escapes + 2), escapes)
        at += 1
    return end


def bracket_end(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position of the bracket that closes the one before `at`, or of an earlier quote or line end."""
    depth: i64 = 0
    while at < end and buf[at] != NEWLINE and after_quote(buf, at, end) == at:
        byte: i64 = buf[at]
        if byte == ord("[") or byte == ord("{"):
            depth += 1
        elif byte == ord("]") or byte == ord("}"):
            if depth == 0:
                break
            depth -= 1
        at = max(at + 1, skip(buf, at, end, BACKSLASH))
    return at
