"""Turns JSON that is indented, run together or in an array into one document a line, in bounded memory.

A top-level array gives a line for each item. Any other document gives one line, unless it is larger than
MAX_DOCUMENT_BYTES. Then it is cut between the items of its large array, and each line is the same document with some of
the items: members that stood before the array are on every line, and those after it on the last.

Values are copied as they were spelled. The standard decoder only checks them and finds their ends. Text that is not
JSON is passed on, and if it lay inside a document, the stream ends in a ReadError that says where.
"""

import json
import re
from collections.abc import Collection, Generator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from otelconv.sources.streams import CUT_SHORT, ByteStream, Layer, ReadError

MAX_DOCUMENT_BYTES = 2 << 20
_MAX_SCALAR_BYTES = 32 << 20
_LINE_BYTES = 1 << 15
_READ_BYTES = 1 << 18
_MAX_DEPTH = 16
# An unfinished value is decoded again once its text has doubled, or its source has been silent for this long.
_PAUSE_SECONDS = 0.05
# The decoder reports a word or an escape that is cut off at its start, which is at most this far from the end.
_LONGEST_TOKEN = len("-Infinity")

# The hooks make the decoder drop each object at once, and spare it converting numbers.
_decode = json.JSONDecoder(object_hook=len, parse_float=len, parse_int=len).raw_decode
_NOT_BLANK = re.compile(r"[^ \t\r\n]")
_OPENS_DOCUMENT = re.compile(r"\{|\[\s*(?:[{\]]|\Z)")
_FIRST_KEY = re.compile(r'\{\s*"[^"\n]*"')
_NEXT_DOCUMENT = r'\n(?=[^\s\]}])|(?<=\})(?=\{")'
_NEXT_ITEM = re.compile(r"\s*,\s*(?=[{\[])")

# These generators yield when they need more input.
_Steps = Generator[None, None, None]


class _Fault(Enum):
    LARGE = auto()
    CUT = auto()
    DAMAGED = auto()


class _Unreadable(Exception):
    """The document cannot be read any further."""


@dataclass(slots=True)
class _Container:
    """An object or array that is being taken apart."""

    opening: bytes  # The text with which the container starts again on a new line.
    closing: bytes


class JsonSplitter(Layer):
    """`arrays` are the key paths of arrays that give a line for each item, however small their document is.

    If the source `is_growing`, an unfinished document at its end is held back, so that a later reading of the longer
    file starts with the same text.
    """

    def __init__(self, source: ByteStream, arrays: Collection[tuple[str, ...]] = (), is_growing: bool = False) -> None:
        super().__init__(source)
        self._arrays = set(arrays)
        self._parents = {path[:length] for path in arrays for length in range(len(path) + 1)}
        self._is_growing = is_growing
        self._data = b""
        self._text = ""  # This is `_data` as Latin-1, so that a position means the same in both.
        self._position = 0
        self._discarded = 0
        self._is_at_end = False
        self._fault: str | None = None
        self._containers: list[_Container] = []
        self._next_document = _NEXT_DOCUMENT
        self._line = bytearray()
        self._items_end = 0  # The line's last whole item ends here, and these brackets would close the line there.
        self._items_closing = b""
        self._output: list[bytes] = []
        self._steps = self._documents()

    def _produce(self, wanted: int) -> bytes | None:
        if self._is_at_end:
            if cause := self._source.failure or self._fault:
                raise ReadError(self.name, cause)
            return None
        data = self._source.read1(_READ_BYTES) if self._source.at_hand(1) else b""
        self._is_at_end = not data
        self._discarded += self._position
        self._data = self._data[self._position :] + data
        self._text, self._position = self._data.decode("latin-1"), 0
        if data or not self._is_growing:
            next(self._steps, None)
        output, self._output = b"".join(self._output), []
        return output

    def _documents(self) -> _Steps:
        while first := (yield from self._skip_blanks()):
            while first == "[" and not self._is_at_end and not _NOT_BLANK.search(self._text, self._position + 1):
                yield
            if not _OPENS_DOCUMENT.match(self._text, self._position):
                yield from self._pass_on("\n")
                continue
            self._next_document = _NEXT_DOCUMENT
            try:
                if first == "[":
                    yield from self._array((), is_top=True)
                else:
                    yield from self._value((), is_item=False)
                    self._end_line()
            except _Unreadable:
                is_cut = (yield from self._value_end(MAX_DOCUMENT_BYTES)) is _Fault.CUT
                self._note_fault(is_cut)
                self._end_unfinished_line()
                self._containers.clear()
                yield from self._pass_on(self._next_document)

    def _value(self, path: tuple[str, ...], is_item: bool) -> _Steps:
        """Add the next value to the line, whole if that is possible."""
        first = yield from self._skip_blanks()
        is_container = first in ("{", "[")
        if is_item or not is_container or path not in self._parents:
            end = yield from self._value_end(MAX_DOCUMENT_BYTES if is_container else _MAX_SCALAR_BYTES)
            if isinstance(end, int):
                self._line += self._take_value(end)
                if self._line.endswith(b"}]"):
                    self._items_end, self._items_closing = len(self._line), self._closing()
                return
            if not is_container or (is_item and end is _Fault.DAMAGED) or len(self._containers) == _MAX_DEPTH:
                raise _Unreadable
        yield from self._object(path) if first == "{" else self._array(path, is_top=False)

    def _object(self, path: tuple[str, ...]) -> _Steps:
        if not self._containers and (first_key := _FIRST_KEY.match(self._text, self._position)):
            self._next_document = f"{_NEXT_DOCUMENT}|(?={re.escape(first_key[0])})"
        container = self._open(b"{", b"}")
        members = bytearray(b"{")
        while (yield from self._skip_blanks()) != "}":
            start = len(self._line)
            end = yield from self._value_end(MAX_DOCUMENT_BYTES)
            if not isinstance(end, int) or self._text[self._position] != '"':
                raise _Unreadable
            self._line += (key := self._take_value(end))
            if (yield from self._skip_blanks()) != ":":
                raise _Unreadable
            self._position += 1
            self._line += b":"
            container.opening = bytes(members) + key + b":"
            line = self._line
            yield from self._value((*path, key[1:-1].decode(errors="replace")), is_item=False)
            if not (yield from self._skip_comma("}")):
                break
            if self._line is line and len(members) + len(line) - start < _LINE_BYTES:
                members += line[start:] + b","
            if len(self._line) > MAX_DOCUMENT_BYTES:
                container.opening = b"{"
                self._break_line()
            else:
                self._line += b","
        self._close()

    def _array(self, path: tuple[str, ...], is_top: bool) -> _Steps:
        self._open(*((b"", b"") if is_top else (b"[", b"]")))
        depth, closing = len(self._containers), self._closing()
        line_bytes = 0 if is_top or path in self._arrays else _LINE_BYTES
        is_first = True
        while (following := (yield from self._skip_blanks())) != "]":
            if not following:
                raise _Unreadable
            if not is_first and not is_top:
                self._separate_items(line_bytes)
            is_first = False
            self._add_items_at_hand(line_bytes, closing)
            try:
                yield from self._value((*path, "[]"), is_item=True)
            except _Unreadable:
                if len(self._containers) > depth or not (yield from self._pass_on_damaged_item(path)):
                    raise
                is_first = True
                continue
            self._items_end, self._items_closing = len(self._line), closing
            if is_top:
                self._end_line()
            if not (yield from self._skip_comma("]")):
                break
        self._close()

    def _add_items_at_hand(self, line_bytes: int, closing: bytes) -> None:
        """Take the items that are whole and followed by another. This loop is twice as fast as the general one."""
        text = self._text
        with suppress(ValueError, RecursionError):
            while (end := _decode(text, self._position)[1]) - self._position <= MAX_DOCUMENT_BYTES:
                if not (comma := _NEXT_ITEM.match(text, end)):
                    return
                if closing:
                    self._line += self._take_value(end)
                    self._items_end, self._items_closing = len(self._line), closing
                    self._separate_items(line_bytes)
                else:
                    self._output += self._take_value(end), b"\n"
                self._position = comma.end()

    def _separate_items(self, line_bytes: int) -> None:
        if len(self._line) > line_bytes:
            self._break_line()
        else:
            self._line += b","

    def _pass_on_damaged_item(self, path: tuple[str, ...]) -> Generator[None, None, bool]:
        """Go on at the next item that starts as this one does, if that is surely an item of the same array."""
        first_key = _FIRST_KEY.match(self._text, self._position)
        if first_key is None:
            return False
        end = yield from self._find(re.escape(first_key[0]))
        damaged = self._text[self._position : end]
        if not self._text.startswith(first_key[0], end):
            return False
        if path and (f'"{path[-1]}"' in damaged or re.search(self._next_document, damaged[1:])):
            return False
        self._note_fault(is_cut=False)
        self._end_unfinished_line()
        self._output += self._take_value(end), b"\n"
        self._line = self._reopened()
        return True

    def _value_end(self, limit: int) -> Generator[None, None, int | _Fault]:
        """The answer depends on the text alone, and not on how much of it has been read."""
        while True:
            size = len(self._text) - self._position
            try:
                end = _decode(self._text, self._position)[1]
                # A number at the end of the text may go on.
                is_open = self._text[end - 1].isdigit() and len(self._text) - end < len("e+1")
                if self._is_at_end or not is_open:
                    return end if end - self._position <= limit else _Fault.LARGE
            except json.JSONDecodeError as error:
                is_near_end = error.pos >= len(self._text) - _LONGEST_TOKEN
                if not is_near_end and not error.msg.startswith("Unterminated"):
                    return _Fault.DAMAGED if error.pos - self._position <= limit else _Fault.LARGE
            except RecursionError:
                return _Fault.DAMAGED
            if size > limit + _LONGEST_TOKEN:
                return _Fault.LARGE
            if self._is_at_end:
                return _Fault.CUT
            yield
            while len(self._text) < min(2 * size, limit) and self._has_more():
                yield

    def _has_more(self) -> bool:
        return not self._is_at_end and self._source.wait(_PAUSE_SECONDS) and bool(self._source.at_hand(1))

    def _skip_blanks(self) -> Generator[None, None, str]:
        """Return the next character that is not blank, or nothing at the end of the text."""
        while not (found := _NOT_BLANK.search(self._text, self._position)):
            self._position = len(self._text)
            if self._is_at_end:
                return ""
            yield
        self._position = found.start()
        return found[0]

    def _skip_comma(self, closing: str) -> Generator[None, None, bool]:
        following = yield from self._skip_blanks()
        if following not in (",", closing):
            raise _Unreadable
        self._position += following == ","
        return following == ","

    def _find(self, pattern: str) -> Generator[None, None, int]:
        """Return where the pattern matches after the next character, else how far it has been looked for."""
        compiled = re.compile(pattern)
        while not (found := compiled.search(self._text, self._position + 1, self._position + MAX_DOCUMENT_BYTES)):
            if self._is_at_end or len(self._text) - self._position >= MAX_DOCUMENT_BYTES:
                return min(len(self._text), self._position + MAX_DOCUMENT_BYTES)
            yield
        return found.start()

    def _pass_on(self, until: str) -> _Steps:
        """Put out text that is not JSON, after what the line holds of its document."""
        end = yield from self._find(until)
        self._line += self._take_value(end)
        if self._line:
            self._end_line()

    def _take_value(self, end: int) -> bytes:
        value, self._position = self._data[self._position : end], end
        return b"".join(map(bytes.strip, value.splitlines())) if b"\n" in value else value

    def _open(self, opening: bytes, closing: bytes) -> _Container:
        self._position += 1
        self._line += opening
        self._containers.append(container := _Container(opening, closing))
        return container

    def _close(self) -> None:
        self._position += 1
        self._line += self._containers.pop().closing
        if self._items_end:
            self._items_end, self._items_closing = len(self._line), self._closing()

    def _end_line(self) -> None:
        self._output += bytes(self._line), b"\n"
        self._line, self._items_end = bytearray(), 0

    def _break_line(self) -> None:
        self._line += self._closing()
        self._end_line()
        self._line = self._reopened()

    def _closing(self) -> bytes:
        return b"".join(container.closing for container in reversed(self._containers))

    def _reopened(self) -> bytearray:
        return bytearray().join(container.opening for container in self._containers)

    def _end_unfinished_line(self) -> None:
        """Put out the whole items that the line holds. What it holds of an unfinished item stays in it."""
        if self._items_end:
            rest = self._line[self._items_end :].lstrip(b",")
            self._line[self._items_end :] = self._items_closing
            self._end_line()
            self._line = rest

    def _note_fault(self, is_cut: bool) -> None:
        place = f"its JSON is damaged near byte {self._discarded + self._position}"
        self._fault = self._fault or f"{CUT_SHORT if is_cut else place}; the text there is kept as it is"
