"""Masks secrets in OTLP messages that another program, or an earlier run, has written.

A message with no keyword in it is passed on as it is. Any other is walked field by field, and only the fields that
change are encoded again, so that unknown fields survive.
"""

from typing import Final, final

from mypy_extensions import i64, u8

from otelconv.core.counts import Counts
from otelconv.core.redaction.blocks import may_be_inside_a_block, may_lead_into_a_block
from otelconv.core.redaction.redactor import Redactor, lone_stream
from otelconv.core.redaction.rules import LazyPattern
from otelconv.core.redaction.text import MASK
from otelconv.core.scan import padded, repaired_utf8
from otelconv.core.wire.protobuf import Cursor, sized
from otelconv.core.wire.tags import SIZED

_MAX_DEPTH: Final = 100
_FULL_LINE: Final = LazyPattern(rb"[A-Za-z0-9+/]{40}")
# This matches the protobuf of an attribute, or of a map's member, that shows a record to be about a Secret.
_NAMES_A_SECRET: Final = LazyPattern(rb"(?s)[Kk]ind\x12.\x0a.Secret|resource\x12\x09\x0a\x07secrets|\x0astringData\x12")
_DATA_PATH: Final = LazyPattern(rb"/(?:data|stringData)\b")
# These stand in for an attribute's key where the place of a value says more than its key does.
_DATA_MAP: Final = b"\xffdata"
_DATA_VALUE: Final = b"\xffvalue"
_INT_VALUE_FIELD: Final = 3
_STRING_VALUE_TAG: Final = 0x0A

ORIGINAL: Final = b"log.record.original"

# These are the kinds of content that a field can have.
LOGS_REQUEST: Final = 0
TRACES_REQUEST: Final = 1
RESOURCE: Final = 2
SCOPE: Final = 3
RECORD: Final = 4
_RESOURCE_LOGS: Final = 5
_SCOPE_LOGS: Final = 6
_RESOURCE_SPANS: Final = 7
_SCOPE_SPANS: Final = 8
_SPAN: Final = 9
_EVENT: Final = 10
_LINK: Final = 11
_STATUS: Final = 12
_PAIR: Final = 13
_BODY: Final = 14
_VALUE: Final = 15
_VALUES: Final = 16
_PAIRS: Final = 17
# The kinds from here on are texts, not messages.
_LINE: Final = 18
_STRING: Final = 19
_BYTES: Final = 20

_IN_A_VALUE: Final = {1: _STRING, 5: _VALUES, 6: _PAIRS, 7: _BYTES}
# For each message, this gives the kind of content of the fields that can lead to a secret, by field number.
_CONTENTS: Final = {
    LOGS_REQUEST: {1: _RESOURCE_LOGS},
    _RESOURCE_LOGS: {1: RESOURCE, 2: _SCOPE_LOGS},
    _SCOPE_LOGS: {1: SCOPE, 2: RECORD},
    RECORD: {5: _BODY, 6: _PAIR},
    TRACES_REQUEST: {1: _RESOURCE_SPANS},
    _RESOURCE_SPANS: {1: RESOURCE, 2: _SCOPE_SPANS},
    _SCOPE_SPANS: {1: SCOPE, 2: _SPAN},
    _SPAN: {5: _STRING, 9: _PAIR, 11: _EVENT, 13: _LINK, 15: _STATUS},
    _EVENT: {2: _STRING, 3: _PAIR},
    _LINK: {4: _PAIR},
    _STATUS: {2: _STRING},
    RESOURCE: {1: _PAIR},
    SCOPE: {3: _PAIR},
    _PAIR: {2: _VALUE},
    _BODY: {**_IN_A_VALUE, 1: _LINE},
    _VALUE: _IN_A_VALUE,
    _VALUES: {1: _VALUE},
    _PAIRS: {1: _PAIR},
}


@final
class _Lines:
    """Masks the texts of consecutive records as lines of one stream, because a private key may span them.

    A parsed body has lost its header, so a one-word message looks like a key's short last line. It is taken for one
    only right after a full line.
    """

    def __init__(self, redactor: Redactor) -> None:
        self._redactor: Final = redactor
        self._stream: Final = lone_stream()
        self._after_full_line = False

    def is_in_block(self) -> bool:
        return self._stream.open_secret >= 0

    def enter(self, block: i64) -> None:
        self._stream.open_secret = block
        self._after_full_line = True

    def cleaned(self, text: bytes) -> bytes:
        is_full = _FULL_LINE.get().search(text) is not None
        if self._redactor.is_in_block(self._stream) and not is_full and not self._after_full_line:
            if may_lead_into_a_block(text) and not self._redactor.suspects(text):
                return text
            self._stream.open_secret = -1
        cleaned = self._redactor.cleaned_in(self._stream, text)
        self._after_full_line = is_full and _hides_more(cleaned, text)
        return cleaned


@final
class _ResourceLines:
    """The bodies and the originals of one resource's records, which are masked as two separate streams."""

    def __init__(self, redactor: Redactor) -> None:
        self.bodies: Final = _Lines(redactor)
        self.originals: Final = _Lines(redactor)

    def is_in_block(self) -> bool:
        return self.bodies.is_in_block() or self.originals.is_in_block()


@final
class MessageRedactor:
    """Masks the secrets in encoded OTLP messages.

    With `takes_lines`, text bodies are masked too, and a private key may span a resource's records, also across
    requests. Without it, text bodies are left to the caller.
    """

    def __init__(self, redactor: Redactor, counts: Counts, takes_lines: bool) -> None:
        self.counts = counts
        self.recent_block: i64 = -1  # An original that looks like a line of a key is taken to be in this block.
        self._redactor: Final = redactor
        self._takes_lines: Final = takes_lines
        self._lines = _ResourceLines(redactor)
        self._in_block: Final[dict[bytes, _ResourceLines]] = {}  # The key is the encoded resource.
        self._in_secret = False  # Whether the record or span that is being read is about a Secret.

    def masked(self, message: int, fields: bytes) -> bytes:
        """Return the fields of that kind of message with their secrets masked. Malformed ones raise ValueError."""
        return self._masked(message, Cursor(padded(fields)), 0, len(fields), b"", 0)

    def _masked(self, message: int, cursor: Cursor, at: i64, end: i64, key: bytes, depth: i64) -> bytes:
        """Mask the message at `at:end`. If it is an attribute's value, `key` is that attribute's key."""
        buf = cursor.buf
        is_outer = message == LOGS_REQUEST or message == _RESOURCE_LOGS
        in_block = bool(self._in_block) if is_outer else self._lines.is_in_block()
        is_harmless = not in_block and not key and not self._in_secret and self.recent_block < 0
        if is_harmless and not self._redactor.suspects(buf[at:end]):
            return buf[at:end]
        if depth > _MAX_DEPTH:
            raise ValueError("values are nested too deeply")
        if message == RECORD or message == _SPAN:
            self._in_secret = self._redactor.is_on and _NAMES_A_SECRET.get().search(buf, at, end) is not None
            try:
                return self._masked_fields(message, cursor, at, end, key, depth)
            finally:
                self._in_secret = False
        if message != _RESOURCE_LOGS:
            key = self._key_of(_first_field(cursor, at, end), key) if message == _PAIR else key
            key = self._key_of_members(cursor, at, end, key) if message == _PAIRS else key
            return self._masked_fields(message, cursor, at, end, key, depth)
        resource = _first_field(cursor, at, end)
        self._lines = self._in_block.pop(resource, self._lines)
        fields = self._masked_fields(message, cursor, at, end, b"", depth)
        if self._lines.is_in_block():
            self._in_block[resource] = self._lines
            self._lines = _ResourceLines(self._redactor)
        return fields

    def _key_of(self, name: bytes, inherited: bytes) -> bytes:
        """Return the key by which a pair's value is masked. `inherited` comes from `_key_of_members`."""
        if inherited == _DATA_MAP or (inherited and name.lower() == b"value"):
            return _DATA_VALUE if inherited == _DATA_MAP else inherited
        return _DATA_MAP if self._in_secret and name.lower() in (b"data", b"stringdata") else name

    def _key_of_members(self, cursor: Cursor, at: i64, end: i64, key: bytes) -> bytes:
        """Return _DATA_MAP for a Secret's data, or else the name that a map gives its member `value`, if any."""
        if key == _DATA_MAP or key == _DATA_VALUE:
            return _DATA_MAP
        while at < end:
            at = cursor.read(at, end)
            start = cursor.start
            name = _first_field(cursor, start, at).lower() if cursor.is_sized(1) else b""
            if name == b"name" and self._redactor.is_secret_name(text := _text_of_pair(cursor, start, at)):
                return text
            if name == b"path" and self._in_secret and _DATA_PATH.get().match(_text_of_pair(cursor, start, at)):
                return _DATA_VALUE
        return b""

    def _masked_fields(self, message: int, cursor: Cursor, at: i64, end: i64, key: bytes, depth: i64) -> bytes:
        buf = cursor.buf
        pieces: list[bytes] = []
        flag = b""  # In a list of arguments, this is the previous item if that is a secret flag.
        while at < end:
            field = at
            at = cursor.read(at, end)
            content = _CONTENTS[message].get(int(cursor.number)) if cursor.wire_type == SIZED else None
            if message == _VALUE and cursor.number == _INT_VALUE_FIELD and self._redactor.is_secret_name(key):
                digits = b"%d" % cursor.value
                is_secret = self._masked_text(_STRING, key, digits) != digits
                pieces.append(sized(_STRING_VALUE_TAG, MASK) if is_secret else buf[field:at])
                continue
            if content is None or (content == _LINE and not self._takes_lines):
                pieces.append(buf[field:at])
                continue
            tag = u8(cursor.number << 3 | SIZED)
            start = cursor.start
            if message == _VALUES:
                item = _first_field(cursor, start, at)
                inner = self._masked(content, cursor, start, at, key if item[:1] == b"-" else flag or key, depth + 1)
                flag = item if item[:1] == b"-" and b"=" not in item and self._redactor.is_secret_name(item) else b""
            elif content < _LINE:
                inner = self._masked(content, cursor, start, at, key, depth + 1)
            else:
                inner = self._masked_text(content, key, buf[start:at])
            pieces.append(buf[field:at] if inner == buf[start:at] else sized(tag, inner))
        return b"".join(pieces)

    def _masked_text(self, content: int, key: bytes, text: bytes) -> bytes:
        redactor = self._redactor
        repaired = repaired_utf8(text)
        if content == _LINE:
            cleaned = self._lines.bodies.cleaned(repaired)
        elif key == ORIGINAL:
            if self.recent_block >= 0 and may_be_inside_a_block(repaired):
                self._lines.originals.enter(self.recent_block)
            cleaned = self._lines.originals.cleaned(repaired)
        elif key == _DATA_VALUE:
            cleaned = MASK if text else text
        else:
            cleaned = redactor.cleaned_value(key, repaired)
            if key and key != _DATA_MAP and cleaned == repaired and not redactor.is_secret_name(key):
                # A mapping's pattern may take in the name before a value.
                name = redactor.cleaned(key) + b"="
                cleaned = redactor.cleaned(name + cleaned).removeprefix(name)
        if not _hides_more(cleaned, repaired):
            return text if content == _BYTES else repaired
        self.counts.masked += max(cleaned.count(MASK) - text.count(MASK), 0)
        return cleaned


def _first_field(cursor: Cursor, at: i64, end: i64) -> bytes:
    """Return the content of field 1, which is a pair's key, a value's string or a group's resource."""
    while at < end:
        at = cursor.read(at, end)
        if cursor.is_sized(1):
            return cursor.buf[cursor.start : at]
    return b""


def _text_of_pair(cursor: Cursor, at: i64, end: i64) -> bytes:
    while at < end:
        at = cursor.read(at, end)
        if cursor.is_sized(2):
            return _first_field(cursor, cursor.start, at)
    return b""


def _hides_more(cleaned: bytes, text: bytes) -> bool:
    """Whether more than masks and spaces changed. Masking a key's masked lines again only runs them together."""
    return cleaned != text and _shown(cleaned) != _shown(text)


def _shown(text: bytes) -> bytes:
    return b"".join(text.replace(MASK, b"").split())
