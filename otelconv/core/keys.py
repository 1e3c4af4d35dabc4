"""Interns the keys of fields, so that a field costs no allocation and no lookup in the rules.

A `Key` has three parts: what the mappings say of it, which is immutable and shared; caches that the parsers and the
encoder fill; and scratch state for the entry that is being read. So a `KeyTable` and its keys serve one thread.
"""

import re
from typing import Final, final

from librt.strings import read_u64_le
from librt.vecs import vec
from mypy_extensions import i64, u64

from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.rules import Rules, WordMeaning
from otelconv.core.scan import hash_of, low_bytes, padded, same, short_word, text_end
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import sized

_SLOTS: Final = 4096
# Keys that no mapping names are evicted once they take about this much memory.
_MAX_LEARNED_BYTES: Final = 4 << 20
_BYTES_PER_KEY: Final = 600
_MAX_PREDICTED_BYTES: Final = 24
_MAX_PREDICTIONS: Final = 4
_ALPHANUMERIC: Final = re.compile(rb"[A-Za-z0-9]")
_NO_MEANING: Final = WordMeaning()


@final
class KeyUsage:
    """Where a key stands in the map that was last checked for repeated keys."""

    def __init__(self) -> None:
        self.map_serial: i64 = 0
        self.field_index: i64 = 0
        self.repeats: i64 = 0


@final
class Key:
    """An interned word. Within one entry, equal names are the same object."""

    def __init__(self, name: bytes, meaning: WordMeaning = _NO_MEANING) -> None:
        self.name: Final = name
        self.meaning: Final = meaning
        self.usage: Final = KeyUsage()
        # The rest is computed from the name, or learned from the input, only to save time.
        self.text: Final = padded(name)
        self.size: Final[i64] = len(name)
        self.head: Final = short_word(self.text, 0, self.size)
        self.tail: Final = read_u64_le(self.text, self.size - 8) if self.size > 8 else u64(0)
        self.encoded: Final = sized(tags.KEY, name)
        self.has_alphanumeric: Final = _ALPHANUMERIC.search(name) is not None
        self.next_member: KeyPrediction | None = None  # This predicts what follows the key's value in JSON.
        self.first_member: KeyPrediction | None = None  # This predicts what opens the key's map in JSON.
        self.next_pair: KeyPrediction | None = None  # This predicts what follows the key's value in `key=value` text.
        self.has_recurred = False
        self.key_likeness: i64 = 0  # This rates how much the name looks like an unquoted key (see dialects/pairs.py).
        self.derived_from_logger: list[tuple[Key, bytes]] | None = None
        self.encoded_scope = b""  # This caches the InstrumentationScope of a logger with this name.
        self.encoded_reconcile = b""  # This caches the span name of a controller with this name.
        self.numbered: list[Key] | None = None  # This caches the keys `name_2`, `name_3` and so on.


@final
class KeyPrediction:
    """The bytes between two values, which are separators and a key.

    Writers repeat the order of their keys, so the bytes that followed a key last time mostly follow it again, and
    comparing them is cheaper than scanning them. Without this, klog takes 7% more CPU and zap JSON 12%.
    """

    def __init__(self, key: Key, buf: bytes, at: i64, end: i64, older: "KeyPrediction | None") -> None:
        self.key: Final = key
        self.size: Final = end - at
        self.older = older
        self._masks: Final = (low_bytes(end - at), low_bytes(max(end - at - 8, 0)), low_bytes(max(end - at - 16, 0)))
        self._words: Final = (read_u64_le(buf, at), read_u64_le(buf, at + 8), read_u64_le(buf, at + 16))

    def matches(self, one: u64, two: u64, three: u64) -> bool:
        words = self._words
        masks = self._masks
        return (one ^ words[0]) & masks[0] | (two ^ words[1]) & masks[1] | (three ^ words[2]) & masks[2] == 0


def match_prediction(prediction: KeyPrediction | None, buf: bytes, at: i64, end: i64) -> KeyPrediction | None:
    """Return the one in a chain of predictions whose bytes are at `at`."""
    three = read_u64_le(buf, at + 16)
    two = read_u64_le(buf, at + 8)
    one = read_u64_le(buf, at)
    while prediction is not None and not (prediction.matches(one, two, three) and at + prediction.size < end):
        prediction = prediction.older
    return prediction


def add_prediction(chain: KeyPrediction | None, key: Key, buf: bytes, at: i64, end: i64) -> KeyPrediction | None:
    """Return the chain with the bytes at `at:end` in front. A key that comes only once is not worth predicting."""
    if end - at > _MAX_PREDICTED_BYTES or not key.has_recurred:
        key.has_recurred = True
        return chain
    last = chain
    kept: i64 = 2
    while last is not None and kept < _MAX_PREDICTIONS:
        last = last.older
        kept += 1
    if last is not None:
        last.older = None
    return KeyPrediction(key, buf, at, end, chain)


@final
class KeyTable:
    """Finds the key for some bytes: first in a direct-mapped cache, and then by name."""

    def __init__(self, rules: Rules) -> None:
        self.unnamed: Final = Key(b"_")  # This key replaces the empty key, which OTLP forbids.
        self.map_serial: i64 = 0  # This counts the maps that have been checked for repeated keys.
        self._words: Final = dict(rules.words)
        self._declared: Final[dict[bytes, Key]] = {b"": self.unnamed, b"_": self.unnamed}
        self._learned: Final[dict[bytes, Key]] = {}
        self._learned_bytes: i64 = 0
        self._slots = vec[Key]([self.unnamed] * _SLOTS)

    def declare(self, name: bytes) -> Key:
        """Return a key that is never evicted. Call this before the first line is read."""
        key = self._declared.get(name)
        if key is None:
            key = self._declared[name] = Key(name, self._words.get(name, _NO_MEANING))
        return key

    def known(self, buf: bytes, start: i64, end: i64) -> Key:
        """Return the key of that name if there is one, else `unnamed`."""
        return self.unnamed if end - start > MAX_NAME_BYTES else self._look_up(buf, start, end, False)

    def intern(self, buf: bytes, start: i64, end: i64) -> Key:
        return self._look_up(buf, start, end, True)

    def intern_padded(self, name: bytes) -> Key:
        return self._look_up(name, 0, text_end(name), True)

    def named(self, name: bytes) -> Key:
        return self.intern_padded(padded(name))

    def evict_if_full(self) -> None:
        """Call this only between entries, because within one, equal names must be the same object."""
        if self._learned_bytes > _MAX_LEARNED_BYTES:
            for key in [*self._declared.values(), *self._learned.values()]:
                key.numbered = key.derived_from_logger = key.next_member = key.first_member = key.next_pair = None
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
        key = self._declared.get(name) or self._learned.get(name)
        if key is None and name in self._words:
            key = self.declare(name)
        if key is None:
            if not learn:
                return self.unnamed
            key = self._learned[name] = Key(name)
            self._learned_bytes += _BYTES_PER_KEY + 3 * key.size
        self._slots[slot] = key
        return key


@final
class KnownKeys:
    """The keys that the core itself reads or writes."""

    def __init__(self, keys: KeyTable) -> None:
        self.file_path: Final = keys.declare(b"code.file.path")
        self.line_number: Final = keys.declare(b"code.line.number")
        self.function: Final = keys.declare(b"code.function.name")
        self.pid: Final = keys.declare(b"process.pid")
        self.thread: Final = keys.declare(b"thread.id")
        self.error: Final = keys.declare(b"exception.message")
        self.error_type: Final = keys.declare(b"exception.type")
        self.timestamp: Final = keys.declare(b"timestamp")
        self.serilog_time: Final = keys.declare(b"@t")
        self.event: Final = keys.declare(b"event")
        self.hostname: Final = keys.declare(b"hostname")
        self.stack: Final = keys.declare(b"exception.stacktrace")
        self.namespace: Final = keys.declare(b"k8s.namespace.name")
        self.object_name: Final = keys.declare(b"k8s.object.name")
        self.object_kind: Final = keys.declare(b"k8s.object.kind")
        self.controller: Final = keys.declare(b"controller")
        self.reconcile_id: Final = keys.declare(b"reconcileID")
        self.url_path: Final = keys.declare(b"url.path")
        self.url_query: Final = keys.declare(b"url.query")
        self.client_address: Final = keys.declare(b"client.address")
        self.client_port: Final = keys.declare(b"client.port")
        self.duration: Final = keys.declare(b"duration_ms")
        self.stage: Final = keys.declare(b"stage")
        self.status_code: Final = keys.declare(b"http.response.status_code")
        self.etcd_logger: Final = keys.declare(b"etcdserver")
        self.name_member: Final = keys.declare(b"name")
        self.namespace_member: Final = keys.declare(b"namespace")
        self.kind_member: Final = keys.declare(b"kind")
        self.resource_member: Final = keys.declare(b"resource")
        self.record_offset: Final = keys.declare(b"log.file.record_offset")
        self.flag: Final = keys.declare(b"otelconv.flag")
        self.original: Final = keys.declare(b"log.record.original")
