"""Masks secrets in OTLP messages that another program, or an earlier run, has written."""

from typing import Final, final

from mypy_extensions import i64, u8

from otelconv.core.counts import Counts
from otelconv.core.otlp.wire import SIZED, Cursor, sized
from otelconv.core.scan import padded
from otelconv.core.secrets import MASK, Screen, lone_stream

_MAX_DEPTH: Final = 100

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
# The rest are no messages.
_LINE: Final = 18
_STRING: Final = 19
_BYTES: Final = 20

_IN_A_VALUE: Final = {1: _STRING, 5: _VALUES, 6: _PAIRS, 7: _BYTES}
# What the sized fields hold that can lead to a secret, by message and field number.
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
class Masker:
    """The text bodies that one masker sees are a stream's lines, so a key may span them."""

    def __init__(self, screen: Screen, counts: Counts, takes_lines: bool) -> None:
        self.counts = counts
        self._screen: Final = screen
        self._takes_lines: Final = takes_lines
        self._bodies: Final = lone_stream()

    def masked(self, message: int, fields: bytes) -> bytes:
        """Raises ValueError if they are malformed."""
        return self._masked(message, Cursor(padded(fields)), 0, len(fields), 0)

    def _masked(self, message: int, cursor: Cursor, at: i64, end: i64, depth: i64) -> bytes:
        buf = cursor.buf
        if self._bodies.open_secret < 0 and not self._screen.suspects(buf, at, end):
            return buf[at:end]
        if depth > _MAX_DEPTH:
            raise ValueError("values are nested too deeply")
        pieces: list[bytes] = []
        while at < end:
            field = at
            at = cursor.read(at, end)
            content = _CONTENTS[message].get(int(cursor.number)) if cursor.wire_type == SIZED else None
            if content is None or (content == _LINE and not self._takes_lines):
                pieces.append(buf[field:at])
                continue
            tag = u8(cursor.number << 3 | SIZED)
            if content < _LINE:
                pieces.append(sized(tag, self._masked(content, cursor, cursor.start, at, depth + 1)))
            else:
                pieces.append(sized(tag, self._masked_text(content, buf[cursor.start : at])))
        return b"".join(pieces)

    def _masked_text(self, content: int, text: bytes) -> bytes:
        cleaned = self._screen.cleaned_in(self._bodies, text) if content == _LINE else self._screen.cleaned(text)
        secrets = cleaned.count(MASK) - text.count(MASK)
        self.counts.masked += max(secrets, 0)
        # Cleaning also repairs UTF-8, which bytes need not be.
        return cleaned if secrets or content != _BYTES else text
