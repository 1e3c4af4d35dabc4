"""Quick passes over the manifests and other documents of a bundle, which can be as large as its logs."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.redaction.keywords import KEYWORD_BITS, KEYWORD_MASK, KeywordSearch
from otelconv.core.scan import NEWLINE, SPACE, TAB, find, padded, starts_with


@final
class WordSearch:
    """Finds out in one pass which of some words a text has. Each word has at least four bytes."""

    def __init__(self, words: list[bytes]) -> None:
        self._words: Final = words
        self._search: KeywordSearch | None = None

    def found_in(self, text: bytes) -> set[bytes]:
        if self._search is None:
            self._search = KeywordSearch(tuple(self._words))
        buf, found = padded(text), set()
        for match in self._search.matches(buf, "", len(text)):
            word = self._words[match & KEYWORD_MASK]
            if starts_with(buf, match >> KEYWORD_BITS, len(text), word):  # The search itself may ignore case.
                found.add(word)
        return found


def next_margin(buf: bytes, at: i64, end: i64) -> i64:
    """Return the start of the next line after `at` that opens with no white space, or `end`."""
    while True:
        at = find(buf, at, end, NEWLINE) + 1
        if at >= end:
            return end
        byte: i64 = buf[at]
        if byte != SPACE and (byte < TAB or byte > ord("\r")):
            return at


def unindented_lines(text: bytes) -> bytes:
    """Return the lines that are neither empty nor indented, with newlines between them."""
    buf, lines = padded(text), []
    at: i64 = 0
    end: i64 = len(text)
    while at < end:
        line_end = find(buf, at, end, NEWLINE)
        byte: i64 = buf[at]
        if byte != SPACE and byte != TAB and byte != NEWLINE:
            lines.append(buf[at:line_end])
        at = line_end + 1
    return b"\n".join(lines)
