"""The JSON of a KeyValue up to its value. It is most of the text, and a log has few keys, so the last ones are kept."""

from typing import Final, final

from librt.strings import BytesWriter, read_u64_le
from librt.vecs import vec
from mypy_extensions import i64, u64

from otelconv.core.otlp.json_scalars import put_escaped
from otelconv.core.scan import PAD, padded, same, short_word

OF_TEXT: Final = 0
OF_INTEGER: Final = 1
OF_OTHER: Final = 2

_AFTER_KEY: Final = [b'","value":{"stringValue":"', b'","value":{"intValue":"', b'","value":']
_SLOTS: Final = 1024


@final
class _Opening:
    def __init__(self, key: bytes, mark: i64, text: bytes) -> None:
        self.key: Final = key
        self.mark: Final = mark
        self.text: Final = text


_openings: Final = vec[_Opening]([_Opening(PAD, -1, b"")] * _SLOTS)
# What each slot was last asked for in vain. A key that comes only once is not worth keeping.
_missed: Final = vec[i64]([0] * _SLOTS)


def put_opening(out: BytesWriter, buf: bytes, at: i64, end: i64, kind: i64) -> None:
    size = end - at
    mark = size * 4 + kind
    word = short_word(buf, at, size) ^ read_u64_le(buf, end - 8) >> 3 if size > 8 else short_word(buf, at, size)
    mixed = i64((word + u64(mark)) * 0x2545F4914F6CDD1D >> 32 & 0xFFFFFFFF)
    slot = mixed >> 22
    opening = _openings[slot]
    if opening.mark == mark and same(opening.key, 0, buf, at, size):
        out.write(opening.text)
    elif _missed[slot] != mixed:
        _missed[slot] = mixed
        _spell(out, buf, at, end, kind)
    else:
        text = BytesWriter()
        _spell(text, buf, at, end, kind)
        _openings[slot] = _Opening(padded(buf[at:end]), mark, text.getvalue())
        out.write(text.getvalue())


def _spell(out: BytesWriter, buf: bytes, at: i64, end: i64, kind: i64) -> None:
    out.write(b'{"key":"')
    put_escaped(out, buf, at, end)
    out.write(_AFTER_KEY[kind])
