"""The JSON of a KeyValue up to its value. It is most of the text, and a log has few keys, so the last ones are kept."""

from typing import Final, final

from librt.strings import BytesWriter, read_u64_le
from librt.vecs import vec
from mypy_extensions import i64, u64

from otelconv.core.scan import PAD, hash_of, padded, same, short_word
from otelconv.core.wire.json_scalars import put_escaped

OF_TEXT: Final = 0
OF_INTEGER: Final = 1
OF_OTHER: Final = 2

_AFTER_KEY: Final = [b'","value":{"stringValue":"', b'","value":{"intValue":"', b'","value":']
_SLOTS: Final = 1024


@final
class _Opening:
    def __init__(self, key: bytes, mark: i64, head: u64, tail: u64, text: bytes) -> None:
        self.key: Final = key
        self.mark: Final = mark  # the key's size, and the value's kind
        self.head: Final = head
        self.tail: Final = tail
        self.text: Final = text


_openings: Final = vec[_Opening]([_Opening(PAD, -1, 0, 0, b"")] * _SLOTS)
# What each slot was last asked for in vain. A key that comes only once is not worth keeping.
_missed: Final = vec[i64]([0] * _SLOTS)


def put_opening(out: BytesWriter, buf: bytes, at: i64, end: i64, kind: i64) -> None:
    size = end - at
    mark = size * 4 + kind
    head = short_word(buf, at, size)
    tail = read_u64_le(buf, end - 8) if size > 8 else u64(0)
    mixed = hash_of(head, tail, mark)
    slot = mixed & (_SLOTS - 1)
    opening = _openings[slot]
    if opening.head == head and opening.tail == tail and opening.mark == mark:
        if size <= 16 or same(opening.key, 8, buf, at + 8, size - 16):
            out.write(opening.text)
            return
    if _missed[slot] == mixed:
        text = BytesWriter()
        _spell(text, buf, at, end, kind)
        _openings[slot] = _Opening(padded(buf[at:end]), mark, head, tail, text.getvalue())
    _missed[slot] = mixed
    _spell(out, buf, at, end, kind)


def _spell(out: BytesWriter, buf: bytes, at: i64, end: i64, kind: i64) -> None:
    out.write(b'{"key":"')
    put_escaped(out, buf, at, end)
    out.write(_AFTER_KEY[kind])
