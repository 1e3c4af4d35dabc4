"""Tells cheaply which of the declared envelopes a line may be, and opens it with the first that fits.

A line of JSON is scanned once for the ends of its keys, and an envelope is tried only if all keys of its `has` were
seen. A line of logfmt is tried only if its last key is one of those.
"""

from collections.abc import Callable
from typing import Final, final

from librt.strings import read_u32_le
from librt.vecs import vec
from mypy_extensions import i64

from otelconv.core.envelopes.envelope import Envelope
from otelconv.core.envelopes.members import MemberReader
from otelconv.core.envelopes.rules import EACH, EnvelopeRule
from otelconv.core.lines import Line
from otelconv.core.record import Field
from otelconv.core.scan import QUOTE, SPACE, find, find_last, padded, skip_blanks, starts_with
from otelconv.core.wrappers.kinds import WrapperState

# A line that starts with a smaller byte than this is no envelope, which rules out klog and zap's console at once.
LEAST_FIRST_BYTE: Final = 0x61  # This is the letter `a`.

# A key is told by a hash of the four bytes that end with its last.
_KEY_END_BYTES: Final = 4
_SLOTS: Final = 4096
_MASK_BITS: Final = 62
_MAX_LAST_PAIR_BYTES: Final = 64


@final
class Envelopes:
    """Finds and opens the envelope that a line is in. Each thread needs its own."""

    def __init__(self, rules: tuple[EnvelopeRule, ...], scratch: Field, mask: Callable[[bytes], bytes]) -> None:
        self._rules: Final = rules
        self._reader: Final = MemberReader(scratch)
        self._mask: Final = mask
        self._built: Final[dict[int, Envelope]] = {}  # Most runs meet no envelope, so each is built when first tried.
        self._are_built_in: Final = all(rule.is_built_in for rule in rules)
        self._bits: Final = vec[i64]([0] * _SLOTS)
        self._bit_count: i64 = 0
        self._needed: Final = vec[i64]([0 if rule.is_logfmt else self._bits_of(rule) for rule in rules])
        self._json: Final = vec[i64]([index for index, rule in enumerate(rules) if not rule.is_logfmt])
        self._last_keys: Final = [
            (b" " + path[0] + b"=", index) for index, rule in enumerate(rules) if rule.is_logfmt for path in rule.has
        ]

    def open(self, state: WrapperState, line: Line) -> list[Line] | None:
        """Return the lines inside, or None if this is no envelope. Several envelopes may stand on one line."""
        buf = line.buf
        if buf[line.start] != ord("{"):
            return self._open_logfmt(state, line)
        if self._are_built_in and _is_loggers_own(buf, line.start, line.end):
            return None
        seen = self._keys_in(buf, line.start, line.end)
        for index in self._json:
            if self._needed[index] & ~seen == 0:
                return self._open_json(state, line, seen)
        return None

    def _open_json(self, state: WrapperState, line: Line, seen: i64) -> list[Line] | None:
        inner: list[Line] = []
        at = line.start
        while at < line.end:
            end: i64 = -1
            for index in self._json:
                if self._needed[index] & ~seen == 0:
                    end = self._envelope(index).open(state, line, at, inner)
                    if end >= 0:
                        break
            if end < 0:
                return None
            at = skip_blanks(line.buf, end + 1 if line.buf[end] == ord(",") else end, line.end)
        return inner

    def _open_logfmt(self, state: WrapperState, line: Line) -> list[Line] | None:
        space = find_last(line.buf, max(line.start, line.end - _MAX_LAST_PAIR_BYTES), line.end, SPACE)
        for key, index in self._last_keys:
            if space >= 0 and starts_with(line.buf, space, line.end, key):
                inner: list[Line] = []
                if self._envelope(index).open(state, line, line.start, inner) >= 0:
                    return inner
        return None

    def _envelope(self, index: int) -> Envelope:
        envelope = self._built.get(index)
        if envelope is None:
            envelope = self._built[index] = Envelope(self._rules[index], self._reader, self._mask)
        return envelope

    def _bits_of(self, rule: EnvelopeRule) -> i64:
        bits: i64 = 0
        for key in [key for path in rule.has for key in path if key != EACH and not key.isdigit()]:
            if len(key) + 1 >= _KEY_END_BYTES:
                slot = _slot(padded(b'"' + key), len(key) + 1)
                if not self._bits[slot]:
                    self._bits[slot] = i64(1) << self._bit_count % _MASK_BITS
                    self._bit_count += 1
                bits |= self._bits[slot]
        return bits

    def _keys_in(self, buf: bytes, start: i64, end: i64) -> i64:
        bits = self._bits
        seen: i64 = 0
        at = start + _KEY_END_BYTES
        while True:
            at = find(buf, at + 1, end, ord(":"))
            if at >= end:
                return seen
            quote = at - 2 if buf[at - 1] == SPACE else at - 1
            if buf[quote] == QUOTE and quote >= _KEY_END_BYTES:
                seen |= bits[_slot(buf, quote)]


def _slot(buf: bytes, key_end: i64) -> i64:
    # This is Fibonacci hashing: the factor comes from the golden ratio, and spreads similar keys over the slots.
    return (i64(read_u32_le(buf, key_end - _KEY_END_BYTES)) * 0x61C88647 >> 20) & (_SLOTS - 1)


def _is_loggers_own(buf: bytes, start: i64, end: i64) -> bool:
    """Spare the lines of zap, Kubernetes and the audit log the scan, unless an object has been added at their end."""
    if starts_with(buf, start, end, b'{"level":"'):
        return buf[end - 2] != ord("}") and buf[start + len(b'{"level":"')] >= ord("a")
    if starts_with(buf, start, end, b'{"ts":'):
        return buf[end - 2] != ord("}")
    return starts_with(buf, start, end, b'{"kind":"Event","apiVersion":"audit')
