"""Masks secrets and repairs UTF-8. Each line passes here once, before anything reads or stores it."""

import re
from re import Pattern
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.clues import Clue
from otelconv.core.lines import File, Line, Stream
from otelconv.core.resource import Resource
from otelconv.core.scan import NEWLINE, character_start, find, is_utf8, padded, repaired_utf8, searchable, word_start

MASK: Final = b"[REDACTED]"

# The longest secret that a cut in an over-long line is kept clear of.
_MAX_SECRET_BYTES: Final = 1 << 14
# A secret can start this far before its clue.
_CLUE_LEAD_BYTES: Final = 64

_BLOCK_TEXT: Final = re.compile(
    rb"(?:[A-Za-z0-9+/=\s]|\[REDACTED\]|\\+(?:[nrt/]|u00[0-9a-fA-F]{2})|(?<=[a-zK])-(?=[A-Z])|[:,-](?!--))*"
)
_BASE64_RUN: Final = re.compile(rb"[A-Za-z0-9+/]{20}")
_BASE64_LINE: Final = re.compile(rb'[A-Za-z0-9+/]{40,}={0,2}|(?<=[ "])[A-Za-z0-9+/]{2,39}={1,2}(?=$|")')
# Bare, or behind a header: padded, or as wide as PEM, OpenSSH or MIME make it. A SHA-256 has PEM's width too.
_LINE_OF_A_BLOCK: Final = re.compile(
    rb"^\s*(?![0-9a-f]+$)[A-Za-z0-9+/]{20,76}={0,2}\s*$|(?<=[ \t])[A-Za-z0-9+/]{20,75}={1,2}$"
    rb'|(?<![^ \t"])(?![0-9a-f]{64})(?:[A-Za-z0-9+/]{6}){0,2}[A-Za-z0-9+/]{64}(?=$|")'
)
# The headers of an encrypted key, and an empty line, bare or as klog prints it.
_LEAD_IN: Final = re.compile(rb"(?:Proc-Type|DEK-Info): |(?:^|\.go:\d+\])\s*$")
_TOKEN_TAIL: Final = re.compile(rb"[\w.~+/=-]*")


@final
class Secret:
    """`pattern` is tried on lines that hold `clue`. With `until`, it opens a block of base64 that may span lines."""

    def __init__(self, clue: bytes, pattern: Pattern[bytes], until: Pattern[bytes] | None) -> None:
        self.clue: Final = Clue(clue)
        self.pattern: Final = pattern
        self.until: Final = until


def lone_stream() -> Stream:
    return Stream([], {}, {}, Resource(b""))


@final
class Screen:
    def __init__(self, secrets: list[Secret]) -> None:
        # Blocks come last: one without an end would swallow the start of another secret and leave its rest.
        self._secrets: Final = sorted(secrets, key=lambda secret: secret.until is not None)
        self._no_stream: Final = lone_stream()
        self._no_file: Final = File("")

    def clean(self, line: Line) -> i64:
        """Returns the number of secrets masked."""
        if line.is_clean and line.stream.open_secret < 0:
            return 0
        if not is_utf8(line.buf, line.start, line.end):
            line.replace(repaired_utf8(line.text()))
        return self._mask(line) if line.stream.open_secret >= 0 or self.suspects(line.text()) else i64(0)

    def cleaned(self, text: bytes) -> bytes:
        """The same for text that is no line of a stream."""
        self._no_stream.open_secret = -1
        return self.cleaned_in(self._no_stream, text)

    def cleaned_in(self, stream: Stream, text: bytes) -> bytes:
        line = Line(padded(text), 0, len(text), stream, self._no_file, 0)
        self.clean(line)
        return line.text()

    def block_named_in(self, buf: bytes, characters: str, end: i64) -> i64:
        """The number, as in `Stream.open_secret`, of a block whose clue is in the text, or -1."""
        for index, secret in enumerate(self._secrets):
            if secret.until is not None and secret.clue.find(buf, characters, 0, end) < end:
                return index
        return -1

    def suspects(self, text: bytes) -> bool:
        buf = padded(text)
        characters = searchable(buf)
        for secret in self._secrets:
            if secret.clue.find(buf, characters, 0, len(text)) < len(text):
                return True
        return False

    def doubtful_places(self, buf: bytes, characters: str, end: i64) -> list[int]:
        """The positions of the clues in a slice of input, last first, after `end`. Lines without one are clean."""
        places = [int(end)]
        for secret in self._secrets:
            at = secret.clue.find(buf, characters, 0, end)
            while at < end:
                places.append(at)
                at = secret.clue.find(buf, characters, find(buf, at, end, NEWLINE), end)
        places.sort(reverse=True)
        return places

    def safe_cut(self, text: bytes) -> i64:
        """A position near the end of `text` that lies inside no character and no secret."""
        floor = i64(len(text)) - _MAX_SECRET_BYTES
        window = text[floor:].lower()
        cut = i64(len(text)) - 64
        for secret in self._secrets:
            found = window.find(secret.clue.text.lower())
            if found >= 0:
                cut = min(cut, floor + found - _CLUE_LEAD_BYTES)
        return character_start(text, 0, word_start(text, cut - _MAX_SECRET_BYTES, cut))

    def _mask(self, line: Line) -> i64:
        original = text = line.text()
        stream = line.stream
        count: i64 = 0
        if stream.open_secret >= len(self._secrets):
            stream.open_secret = -1
        open_block = stream.open_secret
        for index, secret in enumerate(self._secrets):
            if index == open_block:
                text, still_open = _mask_block_line(text, secret.until)
                if not still_open and stream.open_secret == index:
                    stream.open_secret = -1
            if secret.clue.find(padded(text), searchable(text), 0, len(text)) == len(text):
                continue
            pieces: list[bytes] = []
            at = 0
            for match in secret.pattern.finditer(text):
                start, end = match.span("secret" if "secret" in secret.pattern.groupindex else 0)
                if start < at or start == end:
                    continue
                if secret.until is not None:
                    start = end
                    end = _end_of(_BLOCK_TEXT, text, start)
                    stream.open_secret = -1 if secret.until.match(text, end) else index
                    if stream.open_secret >= 0 and not _BASE64_RUN.search(text, start, end):
                        end = start
                count += 1
                if end > start:
                    pieces += [text[at:start], MASK]
                    at = end
            text = b"".join(pieces) + text[at:]
        if text != original:
            # A mapping's pattern may have ended inside a character.
            line.replace(repaired_utf8(text))
        return count


def may_be_inside_a_block(text: bytes) -> bool:
    return _LINE_OF_A_BLOCK.search(text) is not None


def may_lead_into_a_block(text: bytes) -> bool:
    """Whether the line can stand between a block's opening and its base64."""
    return _LEAD_IN.search(text) is not None


def _end_of(pattern: Pattern[bytes], text: bytes, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _mask_block_line(text: bytes, until: Pattern[bytes] | None) -> tuple[bytes, bool]:
    """Mask a line that follows the opening of a block, whatever header it has; say whether the block goes on."""
    closing = until.search(text) if until else None
    end = closing.start() if closing else len(text)
    inside = text[:end]
    bare = _end_of(_BLOCK_TEXT, inside, 0) == end and b" " not in inside.strip().replace(b": ", b"")
    if bare and inside.strip():
        masked = inside[: len(inside) - len(inside.lstrip())] + MASK
    else:
        masked = _BASE64_LINE.sub(MASK, inside)
    return masked + text[end:], closing is None and (bare or masked != inside or may_lead_into_a_block(inside))


def joined_across_wrap(before: bytes, after: bytes) -> bytes:
    """Join the halves of a wrapped line. If the first ends in a mask, the secret's tail goes too."""
    return before + (after[_end_of(_TOKEN_TAIL, after, 0) :] if before.endswith(MASK) else after)
