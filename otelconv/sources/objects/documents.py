"""Rewrites a text of API objects as JSON alone, and tells the objects from the other text between them.

A YAML document, or an item of a YAML list, becomes one line of JSON. JSON stays as it is. Other text, such as kubectl's
warnings, becomes an object with the one key TEXT_KEY. YAML that the core can read is not rewritten: its objects wait
in a queue, and a line with the one key PARSED_KEY marks their place.

The input is cut before each line that starts at the margin. So only one object is held at a time, however long its
list is, and damage to one object does not affect the others.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any

from otelconv.core.objects.documents import may_be_read, read_items, read_object
from otelconv.core.scan import padded
from otelconv.core.skim import next_margin
from otelconv.sources.layouts import DUMP_MARKER
from otelconv.sources.streams import ByteStream, Layer
from otelconv.sources.triage import CountEntries

MAX_OBJECT_BYTES = 32 << 20
TEXT_KEY = "otelconv.text"
PARSED_KEY = "otelconv.parsed"  # Its value is the number of objects that have been queued so far.

_DUMP_END_MARKER = b"==== END logs for container "
_KEY = re.compile(rb"(?!error:|panic:)([a-z]\w*):\s")
_ITEM = re.compile(rb"- +\w+:\s|-\r?\n")
_SEPARATOR = re.compile(rb"(?:---|\.\.\.)(?:[ \t]*#.*)?\s*$", re.MULTILINE)
_JSON = re.compile(rb'[{}\]]|\[\s*(?:[{\]]|$)|"[^"\n]*"\s*:')
_COMMAND_OUTPUT = re.compile(rb"Warning: |[Ee]rror(?::| from) |panic: |No resources |[$+] ")
_CONTROL = re.compile(rb"[\0-\x1f]")  # rapidyaml leaves most of these unescaped.
_SHORT_LINE_BYTES = 1024  # A line this short is held until it ends, because its start decides where it goes.
_IDLE_SECONDS = 0.1


class _Target(Enum):
    DOCUMENT = auto()
    ITEM = auto()
    JSON = auto()
    TEXT = auto()
    DUMPED_LOG = auto()
    NOWHERE = auto()


class AsJson(Layer):
    """`keep_dumped_logs` says whether the containers' logs in a cluster-info dump are kept as text."""

    def __init__(self, source: ByteStream, count_entries: CountEntries, *, keep_dumped_logs: bool) -> None:
        super().__init__(source)
        self.unreadable = 0  # This counts the objects that were damaged or too large.
        self._count_entries = count_entries
        self._keep_dumped_logs = keep_dumped_logs
        self._output = bytearray()
        self._held = bytearray()
        self._keys: list[bytes] = []  # These are the top-level keys of the held document.
        self._target = _Target.DOCUMENT
        self._in_object = False  # The last unindented line was part of an object that may not have ended.
        self._carry = b""
        self._at_margin = True
        self._may_be_whole = False
        self._parsed: list[dict[str, Any]] = []
        self._taken = 0

    def take_parsed(self, count: int) -> list[dict[str, Any]]:
        """Return the objects that a line with PARSED_KEY stands for."""
        objects = self._parsed[: max(count - self._taken, 0)]
        del self._parsed[: len(objects)]
        self._taken += len(objects)
        return objects

    def _ready(self, timeout: float) -> bool:
        return self._may_be_whole or self._source.wait(timeout)

    def _produce(self, wanted: int) -> bytes | None:
        if self._may_be_whole and not self._source.wait(_IDLE_SECONDS):
            # A watch marks the end of a document only when it prints the next. The document stays held in case more
            # of it comes, and the reader drops the records that are then repeated.
            self._may_be_whole = False
            return self._held_line() or b""
        at_end = not self._source.peek()
        text = self._carry + (b"" if at_end else self._source.read1())
        end = text.rfind(b"\n") + 1
        if at_end or len(text) - end > _SHORT_LINE_BYTES:
            end = len(text)
        self._carry = text[end:]
        if end:
            self._route(text[:end])
        if at_end:
            self._release()
        # kubectl sorts an object's keys, which puts one of these two last.
        self._may_be_whole = self._at_margin and not self._carry and self._keys[-1:] in ([b"type"], [b"status"])
        output, self._output = bytes(self._output), bytearray()
        return output if output or not at_end else self._source.read1() or None

    def _route(self, text: bytes) -> None:
        buf, end = padded(text), 0
        while (start := end) < len(text):
            if start and self._target is _Target.ITEM and text.startswith(b"- ", start):
                self._release()
                start = read_items(buf, start, len(text), self._parsed)
                self._output += self._parsed_line()
            # Only the end of a container's log matters, so its lines are not looked at one by one.
            at = text.find(_DUMP_END_MARKER, start) if self._target is _Target.DUMPED_LOG else start
            end = next_margin(buf, at, len(text)) if at >= 0 else len(text)
            block = text[start:end]
            if (start or self._at_margin) and not block[:1].isspace() and self._target is not _Target.DUMPED_LOG:
                block = self._open(block)
            target = self._target
            if target is _Target.JSON:
                self._output += block
            elif target is _Target.TEXT or (target is _Target.DUMPED_LOG and self._keep_dumped_logs):
                self._output += json.dumps({TEXT_KEY: block.decode("latin-1")}).encode() + b"\n"
            elif target in (_Target.DOCUMENT, _Target.ITEM) and len(self._held) <= MAX_OBJECT_BYTES:
                self._held += block
            if target is _Target.DUMPED_LOG and _DUMP_END_MARKER in block:
                self._target = _Target.DOCUMENT
        self._at_margin = text.endswith(b"\n")

    def _open(self, block: bytes) -> bytes:
        """Choose the target for an unindented line and the indented lines after it, and return what goes there."""
        key, in_text = _KEY.match(block), self._target is _Target.TEXT
        if key and (not in_text or key[1] in (b"apiVersion", b"kind")):
            if self._target is not _Target.DOCUMENT or key[1] in self._keys:
                self._release()
            self._target, self._in_object = _Target.DOCUMENT, True
            self._keys.append(key[1])
            return block
        continues_list = block.startswith((b"- ", b"-\n")) and self._keys[-1:] not in ([], [b"items"])
        if continues_list or (block.startswith(b"#") and not in_text):
            return block
        self._release()
        first_line = block.partition(b"\n")[0].rstrip()
        if _ITEM.match(block):
            self._target, self._in_object = _Target.ITEM, True
            return b" " + block[1:]
        if separator := _SEPARATOR.match(block):
            self._target = _Target.DOCUMENT
            return block[separator.end() :]
        if _JSON.match(block):
            self._target, self._in_object = _Target.JSON, not first_line.endswith((b"}", b"]"))
        elif block.startswith(DUMP_MARKER):
            self._target, self._in_object = _Target.DUMPED_LOG, False
        elif not self._in_object or _COMMAND_OUTPUT.match(block) or self._count_entries(first_line)[0]:
            self._target, self._in_object = _Target.TEXT, False
        else:
            # This may be part of an object, as where a terminal has wrapped a long line.
            self._target = _Target.NOWHERE
            self.unreadable += 1
        return block

    def _release(self) -> None:
        if self._held:
            line = self._held_line()
            self.unreadable += line is None
            self._output += line or b""
            self._held = bytearray()
        self._keys.clear()

    def _held_line(self) -> bytes | None:
        """Return None if the held document cannot be read."""
        document = bytes(self._held)
        if len(document) > MAX_OBJECT_BYTES:
            return None if may_be_read(document) else b""
        is_read = read_object(padded(document), 0, len(document), self._parsed)
        return self._parsed_line() if is_read else _json_line(document)

    def _parsed_line(self) -> bytes:
        return b'{"%b":%d}\n' % (PARSED_KEY.encode(), self._taken + len(self._parsed)) if self._parsed else b""


def _json_line(document: bytes) -> bytes | None:
    import ryml

    try:
        with _without_stderr():
            tree = ryml.parse_in_arena(document)
            # The variant that returns a string would end it at the first NUL character.
            line = bytearray(ryml.compute_json_length(tree))
            ryml.emit_json_in_place(tree, line)
    except ryml.ExceptionBasic:
        return None
    return _CONTROL.sub(lambda match: b"\\u%04x" % ord(match[0]), bytes(line).replace(b"\n", b"")) + b"\n"


@contextmanager
def _without_stderr() -> Iterator[None]:
    """rapidyaml prints each error to the descriptor itself, and may quote the document in it."""
    saved, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(null, 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(null)
