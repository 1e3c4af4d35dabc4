"""One object per distinct key, holding what is known about it, so that a field costs no lookup by name."""

import re
from re import Pattern
from typing import Final, final

from librt.strings import read_u64_le
from librt.vecs import vec
from mypy_extensions import i64, u64

from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.scan import hash_of, low_bytes, padded, same, short_word
from otelconv.core.wire.protobuf import sized

_SLOTS: Final = 4096
# Keys that no mapping names are forgotten once they take about this much memory.
_MAX_LEARNED_BYTES: Final = 4 << 20
_BYTES_PER_KEY: Final = 600
_MAX_LEAD_BYTES: Final = 24
_MAX_LEADS: Final = 4
_ALPHANUMERIC: Final = re.compile(rb"[A-Za-z0-9]")


@final
class Derivation:
    """Makes the attribute `target` from a member of a map, or from what a pattern's group matches."""

    def __init__(self, target: "Key", member: "Key | None", pattern: Pattern[str] | None) -> None:
        self.target: Final = target
        self.member: Final = member
        self.pattern: Final = pattern


@final
class Rule:
    """What a mapping says of one key."""

    def __init__(self, rank: i64, needs: i64, otherwise: "Rule | None") -> None:
        self.rank: Final = rank  # among keys with one role, the lowest rank gets it
        self.needs: Final = needs  # the conditions that the entry must meet, a bit each
        self.otherwise: Final = otherwise
        self.role: i64 = 0
        self.rename: Key | None = None
        self.drop = False
        self.kind = b""  # padded; of the object that the key names
        self.bare = False  # that object's name may come without a namespace
        self.takes_numbers = False  # a number fits the role as text does
        self.unit = b""  # of a duration that is a bare number
        self.shows_kubernetes = False  # an entry with this key is about Kubernetes
        self.derivations: list[Derivation] = []
        self.changes = False  # it renames, drops or derives


@final
class Key:
    def __init__(self, name: bytes) -> None:
        self.name: Final = name
        self.text: Final = padded(name)
        self.size: Final[i64] = len(name)
        self.head: Final = short_word(self.text, 0, self.size)
        self.tail: Final = read_u64_le(self.text, self.size - 8) if self.size > 8 else u64(0)
        self.encoded: Final = sized(0x0A, name)  # KeyValue.key
        self.has_alphanumeric: Final = _ALPHANUMERIC.search(name) is not None
        # What came after this key's value last time, and after its opening brace.
        self.next_member: KeyPrediction | None = None
        self.first_member: KeyPrediction | None = None
        self.next_pair: KeyPrediction | None = None
        self.has_recurred = False
        self.rule: Rule | None = None
        self.provides: i64 = 0  # the conditions that this key's presence meets
        self.wording: i64 = 0  # how much it looks like an unquoted key, once that was asked
        self.severity: i64 = 0  # when the word is a level's name
        self.kind = b""  # padded; when it is an API resource
        self.writer = ""  # when it is a source file or folder that only one program logs from
        self.is_only_sign = False  # that program has no other
        self.from_logger: list[tuple[Key, bytes]] | None = None  # when it is a logger's name
        self.scope = b""  # likewise: the encoded InstrumentationScope, once needed
        # Its use in the map that was last checked for repeats.
        self.map_serial: i64 = 0
        self.field_index: i64 = 0
        self.repeats: i64 = 0
        self.numbered: list[Key] | None = None


@final
class KeyPrediction:
    """The bytes between two values: separators and a key. Writers repeat their keys' order, so the bytes that came
    after a key last time mostly come again, and comparing them is several times cheaper than scanning them."""

    def __init__(self, key: Key, buf: bytes, at: i64, end: i64, other: "KeyPrediction | None") -> None:
        self.key: Final = key
        self.size: Final = end - at
        self.other = other  # the lead that this one has displaced
        self._masks: Final = (low_bytes(end - at), low_bytes(max(end - at - 8, 0)), low_bytes(max(end - at - 16, 0)))
        self._words: Final = (read_u64_le(buf, at), read_u64_le(buf, at + 8), read_u64_le(buf, at + 16))

    def matches(self, one: u64, two: u64, three: u64) -> bool:
        words = self._words
        masks = self._masks
        return (one ^ words[0]) & masks[0] | (two ^ words[1]) & masks[1] | (three ^ words[2]) & masks[2] == 0


def expected(lead: KeyPrediction | None, buf: bytes, at: i64, end: i64) -> KeyPrediction | None:
    """The one of the remembered leads that is at `at`."""
    three = read_u64_le(buf, at + 16)
    two = read_u64_le(buf, at + 8)
    one = read_u64_le(buf, at)
    while lead is not None and not (lead.matches(one, two, three) and at + lead.size < end):
        lead = lead.other
    return lead


def remembered(leads: KeyPrediction | None, key: Key, buf: bytes, at: i64, end: i64) -> KeyPrediction | None:
    """`leads` with the one at `at:end` in front."""
    if end - at > _MAX_LEAD_BYTES or not key.has_recurred:
        key.has_recurred = True
        return leads
    last = leads
    kept: i64 = 2
    while last is not None and kept < _MAX_LEADS:
        last = last.other
        kept += 1
    if last is not None:
        last.other = None
    return KeyPrediction(key, buf, at, end, leads)


@final
class KeyTable:
    def __init__(self) -> None:
        self.unnamed: Final = Key(b"_")  # stands for the empty key, which OTLP forbids
        self.serial: i64 = 0
        self._declared: Final[dict[bytes, Key]] = {b"": self.unnamed, b"_": self.unnamed}
        self._learned: Final[dict[bytes, Key]] = {}
        self._learned_bytes: i64 = 0
        self._slots = vec[Key]([self.unnamed] * _SLOTS)

    def declare(self, name: bytes) -> Key:
        """A key that is kept for good. All are declared before the first line is read."""
        key = self._declared.get(name)
        if key is None:
            key = self._declared[name] = Key(name)
        return key

    def known(self, buf: bytes, start: i64, end: i64) -> Key:
        """The key of that name if there is one, else `unnamed`."""
        if end - start > MAX_NAME_BYTES:
            return self.unnamed
        return self._look_up(buf, start, end, False)

    def intern(self, buf: bytes, start: i64, end: i64) -> Key:
        return self._look_up(buf, start, end, True)

    def named(self, name: bytes) -> Key:
        return self.intern(padded(name), 0, len(name))

    def evict_if_full(self) -> None:
        """Call between entries: within one, equal names must be the same object."""
        if self._learned_bytes > _MAX_LEARNED_BYTES:
            for keys in self._declared, self._learned:
                for key in keys.values():
                    key.numbered = key.next_member = key.first_member = key.next_pair = None
            self._learned.clear()
            self._learned_bytes = 0
            self._slots = vec[Key]([self.unnamed] * _SLOTS)

    def _look_up(self, buf: bytes, start: i64, end: i64, learn: bool) -> Key:
        size = end - start
        head = short_word(buf, start, size)
        tail: u64 = read_u64_le(buf, end - 8) if size > 8 else u64(0)
        slot = hash_of(head, tail, size) & (_SLOTS - 1)
        key = self._slots[slot]
        if key.head == head and key.tail == tail and key.size == size:
            if size <= 16 or same(key.text, 8, buf, start + 8, size - 16):
                return key
        return self._fill(slot, buf[start:end], learn)

    def _fill(self, slot: i64, name: bytes, learn: bool) -> Key:
        key = self._declared.get(name)
        if key is None:
            key = self._learned.get(name)
        if key is None:
            if not learn:
                return self.unnamed
            key = self._learned[name] = Key(name)
            self._learned_bytes += _BYTES_PER_KEY + 3 * key.size
        self._slots[slot] = key
        return key
