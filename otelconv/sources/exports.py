"""Tells whether a file is an export that the JSON splitter has to turn into lines first.

Manifests, credentials and indented log entries are JSON too, and stay as they are. So one of an array's first items has
to be an envelope or its very first a log entry, and any other export has to start with an envelope.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from otelconv.sources.json_splitter import JsonSplitter
from otelconv.sources.streams import ByteStream
from otelconv.sources.triage import SAMPLE_BYTES, CountEntries, why_not_log

_SHORT_HEAD_BYTES = 1 << 12
_HEAD_BYTES = 1 << 20
_MAX_TRIED_LINES = 8
# A pasted export may start with its command, a comment or Markdown's fence.
_TITLE = re.compile(rb"\A(?:(?:[#$>]|//|```).*\n){1,3}")
_MAY_BE_JSON = re.compile(rb"\s*[\[{]|[#$>/`]")
_OPENS_ARRAY = re.compile(rb"\s*\[\s*(?:\{|\Z)")
_OPENS_OBJECT = re.compile(rb'\s*\{\s*(?:"|\Z)')
_RUN_TOGETHER = re.compile(rb'\} ?\{ ?"')


class _Head(ByteStream):
    def __init__(self, text: bytes) -> None:
        super().__init__("")
        self._text = text

    def _produce(self, wanted: int) -> bytes | None:
        text, self._text = self._text, b""
        return text or None


@dataclass(frozen=True, slots=True)
class ExportTest:
    """Holds the core's two tests of a line."""

    count_entries: CountEntries
    is_envelope: Callable[[bytes], bool]

    def needs_splitting(self, peek: Callable[[int], bytes]) -> bool:
        """`peek` returns up to so many of the text's first bytes."""
        if not _may_need_splitting(peek(_SHORT_HEAD_BYTES)) or not _may_need_splitting(head := peek(SAMPLE_BYTES)):
            return False
        lines = _first_lines(head, is_growing=True)
        if not lines[0]:
            lines = _first_lines(peek(_HEAD_BYTES), is_growing=False)
        if not _OPENS_ARRAY.match(_TITLE.sub(b"", head)):
            return self.is_envelope(lines[0])
        return any(map(self.is_envelope, lines)) or not why_not_log("", lines[0], self.count_entries)

    def split_pipe(self, pipe: ByteStream) -> ByteStream:
        """Return the pipe's text, split if need be. Wait only until its first document or item is whole."""
        head = pipe.at_hand(_HEAD_BYTES)
        while len(head) < _HEAD_BYTES and _may_need_splitting(head) and not _first_lines(head, is_growing=True)[0]:
            if pipe.peek(len(head) + 1) == head:
                break
            head = pipe.at_hand(_HEAD_BYTES)
        return JsonSplitter(pipe) if self.needs_splitting(lambda size: head[:size]) else pipe


def _may_need_splitting(head: bytes) -> bool:
    """Return False for text that is no JSON, or that has a whole object on its first line."""
    if not _MAY_BE_JSON.match(head):
        return False
    head = _TITLE.sub(b"", head)
    if not _OPENS_OBJECT.match(head):
        return _OPENS_ARRAY.match(head) is not None
    first_line, newline, _ = head.lstrip().partition(b"\n")
    return not newline or not first_line.rstrip().endswith(b"}") or _RUN_TOGETHER.search(first_line) is not None


def _first_lines(head: bytes, is_growing: bool) -> list[bytes]:
    text = JsonSplitter(_Head(_TITLE.sub(b"", head)), is_growing=is_growing).at_hand(2 * _HEAD_BYTES)
    return text.split(b"\n", _MAX_TRIED_LINES)[:_MAX_TRIED_LINES]
