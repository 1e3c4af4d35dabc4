"""The record that every dialect fills and the encoder reads. One object is reused from entry to entry.

Its fields are a flat list of positions in the input, so parsing copies no text. A map or a list is followed by its
members, and each field knows the index just past its last member. Keys within one map are unique: a repeated key with
an equal value is dropped, and one with another value is renamed to `key_2`, `key_3` and so on.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u64

from otelconv.core.keys import Key, KeyTable, KnownKeys
from otelconv.core.limits import MAX_FIELDS, MAX_NAME_BYTES
from otelconv.core.scan import PAD, padded, same, text_end, trim_line_ends
from otelconv.core.time.timestamps import ABSENT, ParsedTimestamp

# The kinds of value.
TEXT: Final = 0
INTEGER: Final = 1
FLOAT: Final = 2
BOOLEAN: Final = 3
NULL: Final = 4
MAP: Final = 5
LIST: Final = 6
MILLISECONDS: Final = 7  # Such a value is encoded as a float, but held as whole nanoseconds.

# The values of `otelconv.flag`.
UNFLAGGED: Final = 0
UNPARSED: Final = 1
DAMAGED: Final = 2
SPLIT: Final = 3

# A repeated key's value is compared with this many earlier ones, which keeps the work linear.
_MAX_COMPARED: Final = 16


@final
class Dialect:
    """The format that an entry has turned out to be in, with the properties that bear on what its fields mean."""

    def __init__(self, name: str, is_json: bool = False, is_kubernetes: bool = False, is_loose: bool = False) -> None:
        self.name: Final = name  # `inspect` shows this name.
        self.is_json: Final = is_json
        self.is_kubernetes: Final = is_kubernetes  # Only Kubernetes software prints it.
        self.is_loose: Final = is_loose  # Proxies and web servers print it, so a URL in it may be any application's.


NO_DIALECT: Final = Dialect("plain")


@final
class Field:
    """A key and its value. `buf[start:end]` is the text, or how a value of any other kind was spelled."""

    def __init__(self, key: Key) -> None:
        self.key = key
        self.kind: i64 = NULL
        self.buf = PAD
        self.start: i64 = 0
        self.end: i64 = 0
        self.integer: i64 = 0
        self.after: i64 = 0
        self.dropped = False

    def text(self) -> bytes:
        return self.buf[self.start : self.end]

    def has_text(self) -> bool:
        return self.kind == TEXT and self.end > self.start

    def is_printed_number(self) -> bool:
        return (self.kind == INTEGER or self.kind == FLOAT) and self.end > self.start

    def set_text(self, buf: bytes, start: i64, end: i64) -> None:
        self.kind = TEXT
        self.buf = buf
        self.start = start
        self.end = end

    def equals(self, other: "Field") -> bool:
        if self.kind != other.kind:
            return False
        if self.kind == INTEGER or self.kind == MILLISECONDS:
            return self.integer == other.integer
        size = self.end - self.start
        return size == other.end - other.start and same(self.buf, self.start, other.buf, other.start, size)


@final
class Record:
    """A parsed entry. `fields[:count]` are in use, and the rest are kept for later entries."""

    def __init__(self, keys: KeyTable, names: KnownKeys) -> None:
        self.keys: Final = keys
        self.names: Final = names
        self.fields = vec[Field]()
        self.count: i64 = 0
        self.overflowed = False  # The entry has more than MAX_FIELDS values, so the list is of no use.
        self.serial: i64 = 0  # Each key that the top level holds has this as its `usage.map_serial`.
        self.conditions: i64 = 0  # The top level's keys meet these conditions of the mappings.
        self.has_maps = False
        self.dialect = NO_DIALECT
        self.timestamp: Final = ParsedTimestamp()
        self.time: i64 = 0
        self.severity: i64 = 0
        self.level: Key = keys.unnamed  # The level is the severity as the log spelled it.
        self.logger: Key = keys.unnamed
        self.body: Final = Field(keys.unnamed)  # Its kind is NULL until a message is found.
        self.flag: i64 = UNFLAGGED
        self.glued_at: i64 = 0  # A second entry seems to start at this position of the same line.
        # This text replaces the entry's lines where a secret lies across two of them.
        self.masked_text: bytes | None = None
        self.masked: i64 = 0  # This counts the secrets that lie across lines.
        self.trace_high: u64 = 0
        self.trace_low: u64 = 0
        self.span: u64 = 0

    def sibling(self) -> "Record":
        """Return another record with the same keys, to parse into without disturbing this one."""
        return Record(self.keys, self.names)

    def clear(self) -> None:
        self.count = 0
        self.overflowed = False
        self.has_maps = False
        self.timestamp.kind = ABSENT
        self.severity = 0
        self.logger = self.keys.unnamed
        self.body.kind = NULL
        self.flag = UNFLAGGED
        self.glued_at = 0
        self.masked_text = None
        self.trace_high = 0
        self.trace_low = 0
        self.span = 0

    def set_body(self, buf: bytes, start: i64, end: i64) -> None:
        self.body.set_text(buf, start, trim_line_ends(buf, start, end))

    def is_level(self, buf: bytes, start: i64, end: i64) -> bool:
        return self.keys.known(buf, start, end).meaning.severity != 0

    def set_level(self, buf: bytes, start: i64, end: i64) -> bool:
        """Take the severity from a printed word. Return False, and change nothing, if it is not a level's name."""
        word = self.keys.known(buf, start, end)
        if word.meaning.severity:
            self.level = word
            self.severity = word.meaning.severity
        return word.meaning.severity != 0

    def set_severity(self, severity: i64) -> None:
        """Set a severity that the entry does not spell out."""
        self.severity = severity
        self.level = self.keys.unnamed

    def set_logger(self, buf: bytes, start: i64, end: i64) -> bool:
        if end == start or end - start > MAX_NAME_BYTES:
            return False
        self.logger = self.keys.intern(buf, start, end)
        return True

    def add(self, key: Key, kind: i64, buf: bytes, start: i64, end: i64) -> Field:
        index = self.count
        if index == len(self.fields):
            index = self._grow()
        field = self.fields[index]
        self.count = index + 1
        field.key = key
        field.kind = kind
        if field.buf is not buf:  # Skipping the assignment spares counting references.
            field.buf = buf
        field.start = start
        field.end = end
        field.after = index + 1
        field.dropped = False
        return field

    def add_bytes(self, key: Key, text: bytes) -> None:
        self.add(key, TEXT, padded(text), 0, len(text))

    def add_padded(self, key: Key, buf: bytes) -> None:
        self.add(key, TEXT, buf, 0, text_end(buf))

    def add_integer(self, key: Key, value: i64) -> None:
        self.add(key, INTEGER, PAD, 0, 0).integer = value

    def add_copy(self, key: Key, other: Field) -> None:
        """Copy a value that is no map or list."""
        self.add(key, other.kind, other.buf, other.start, other.end).integer = other.integer

    def member(self, index: i64, key: Key) -> Field | None:
        """Return the member `key` of the map at `index`."""
        index = self.member_index(index, key)
        return self.fields[index] if index >= 0 else None

    def member_index(self, index: i64, key: Key) -> i64:
        """Return the index of that member, or -1 if there is none or `index` is -1 itself."""
        end = self.fields[index].after if index >= 0 and self.fields[index].kind == MAP else i64(0)
        index += 1
        while index < end:
            if self.fields[index].key is key:
                return index
            index = self.fields[index].after
        return -1

    def holds(self, key: Key) -> bool:
        """Tell whether the top level has this key. The answer is valid once `make_top_level_unique` has run."""
        if key.usage.map_serial != self.serial:
            return False
        field = self.fields[key.usage.field_index]
        return field.key is key and not field.dropped

    def field_of(self, key: Key) -> Field | None:
        """Return the top-level field with this key, on the same terms as `holds`."""
        return self.fields[key.usage.field_index] if self.holds(key) else None

    def move(self, index: i64, key: Key) -> bool:
        """Give a top-level field another name, unless that name is taken."""
        field = self.fields[index]
        if field.key is not key:
            if self.holds(key):
                return False
            field.key = key
            key.usage.map_serial = self.serial
            key.usage.field_index = index
            key.usage.repeats = 0
        return True

    def move_text(self, index: i64, key: Key) -> bool:
        """Move a field to a name whose value is always a string, so that a number becomes its printed text."""
        moved = self.move(index, key)
        if moved:
            self.fields[index].kind = TEXT
        return moved

    def drop_with_repeats(self, index: i64) -> None:
        key = self.fields[index].key
        self.fields[index].dropped = True
        for repeat in range(key.usage.repeats):
            numbered = self._numbered(key, repeat)
            if self.holds(numbered):
                self.fields[numbered.usage.field_index].dropped = True

    def rename_with_suffix(self, index: i64) -> None:
        """Give a top-level field the first numbered name that is free."""
        key = self.fields[index].key
        repeat = key.usage.repeats
        while not self.move(index, self._numbered(key, repeat)):
            repeat += 1

    def make_top_level_unique(self, first: i64) -> None:
        self.conditions = 0
        self.serial = self.make_unique(first)

    def dedupe_keys(self, first: i64, end: i64) -> None:
        """Check more top-level fields against those that are unique already."""
        self._check(first, end, self.serial)

    def make_unique(self, first: i64) -> i64:
        """Among the siblings from `first` on, drop equal repeats and number the others."""
        self.keys.map_serial += 1
        self._check(first, self.count, self.keys.map_serial)
        return self.keys.map_serial

    def _check(self, index: i64, end: i64, serial: i64) -> None:
        """Mark each sibling's key with the map's serial. A key that has that mark already is a repeat."""
        if self.overflowed:
            return
        while index < end:
            field = self.fields[index]
            if field.key.usage.map_serial == serial and not field.dropped:
                self._settle_repeat(field, serial)
            if not field.dropped:
                field.key.usage.map_serial = serial
                field.key.usage.field_index = index
                field.key.usage.repeats = 0
                self.conditions |= field.key.meaning.provides
            index = field.after

    def _settle_repeat(self, field: Field, serial: i64) -> None:
        first = key = field.key
        repeat: i64 = i64(0) if first.usage.repeats < _MAX_COMPARED else first.usage.repeats
        while key.usage.map_serial == serial:
            earlier = self.fields[key.usage.field_index]
            if earlier.dropped or earlier.key is not key:
                break
            if field.equals(earlier):
                field.dropped = True
                return
            key = self._numbered(first, repeat)
            repeat += 1
        first.usage.repeats = repeat
        field.key = key

    def _numbered(self, key: Key, repeat: i64) -> Key:
        names = key.numbered
        if names is None:
            names = key.numbered = []
        while len(names) <= repeat:
            names.append(self.keys.named(b"%s_%d" % (key.name, len(names) + 2)))
        return names[repeat]

    def _grow(self) -> i64:
        if self.count == MAX_FIELDS:
            self.overflowed = True
            return self.count - 1
        self.fields = append(self.fields, Field(self.keys.unnamed))
        return self.count
