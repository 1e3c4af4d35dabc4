"""Reads lines that have a fixed order of values, such as an access log's, into fields."""

import re
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, u64

from otelconv.core.record import INTEGER, TEXT, Record
from otelconv.core.scan import find, find_text, number, padded, starts_with


@final
class _Placeholder:
    def __init__(self, name: bytes, is_integer: bool, closing: bytes) -> None:
        self.has_name: Final = bool(name)
        self.name: Final = padded(name)
        self.is_integer: Final = is_integer
        self.closing: Final = closing
        self.closing_size: Final[i64] = len(closing)
        self.closing_byte: Final = u64(closing[0]) if closing else u64(0)


@final
class Template:
    """`{key}` is text up to what follows it, `{key:d}` a whole number, and `{}` is passed over."""

    def __init__(self, template: bytes) -> None:
        parts: list[bytes] = re.split(rb"\{([^}:]*)(:d|)\}", template)
        self._opening: Final = parts[0]
        self._values: Final = vec[_Placeholder](
            [_Placeholder(parts[at], bool(parts[at + 1]), parts[at + 2]) for at in range(1, len(parts), 3)]
        )

    def read(self, record: Record, buf: bytes, at: i64, end: i64) -> bool:
        """Add the values to the record. Return False, and add none, if the text does not fit the template."""
        if not starts_with(buf, at, end, self._opening):
            return False
        count = record.count
        at += len(self._opening)
        for value in self._values:
            size = value.closing_size
            after = find(buf, at, end, value.closing_byte) if size else end
            if size > 1 and not starts_with(buf, after, end, value.closing):
                after = find_text(buf, after, end, value.closing)
            integer = number(buf, at, after) if value.is_integer else i64(0)
            if integer < 0 or (size and after == end):
                record.count = count
                return False
            if value.has_name:
                key = record.keys.intern_padded(value.name)
                record.add(key, INTEGER if value.is_integer else TEXT, buf, at, after).integer = integer
            at = after + size
        return True
