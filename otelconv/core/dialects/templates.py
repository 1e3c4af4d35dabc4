"""Lines with a fixed order of values, which become fields. A request line stays whole as the message too."""

import re
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, u64

from otelconv.core.keys import Key, KeyTable
from otelconv.core.record import INTEGER, TEXT, Record
from otelconv.core.scan import find, find_text, number, starts_with


@final
class _Value:
    def __init__(self, key: Key | None, is_integer: bool, closing: bytes) -> None:
        self.key: Final = key
        self.is_integer: Final = is_integer
        self.closing: Final = closing
        self.closing_size: Final[i64] = len(closing)
        self.closing_byte: Final = u64(closing[0]) if closing else u64(0)


@final
class Template:
    """`{key}` is text up to what follows it, `{key:d}` a whole number, and `{}` is passed over."""

    def __init__(self, keys: KeyTable, template: bytes) -> None:
        parts: list[bytes] = re.split(rb"\{([^}:]*)(:d|)\}", template)
        self._opening: Final = parts[0]
        self._values: Final = vec[_Value](
            [
                _Value(keys.declare(parts[at]) if parts[at] else None, bool(parts[at + 1]), parts[at + 2])
                for at in range(1, len(parts), 3)
            ]
        )

    def read(self, record: Record, buf: bytes, at: i64, end: i64) -> bool:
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
            if value.key is not None:
                record.add(value.key, INTEGER if value.is_integer else TEXT, buf, at, after).integer = integer
            at = after + size
        return True


@final
class Templates:
    def __init__(self, keys: KeyTable) -> None:
        self.apiserver_until_1_17: Final = Template(keys, b"{verb} {URI}: ({latency}) {resp:d} [{userAgent}]{}")
        self.apiserver_1_18: Final = Template(
            keys, b'verb="{verb}" URI="{URI}" latency={latency} resp={resp:d} UserAgent="{userAgent}" srcIP="{srcIP}"{}'
        )
        self.coredns_query: Final = Template(
            keys,
            b'{srcIP} - {id:d} "{type} {class} {dns.question.name} {proto} {size:d} {do} {bufsize:d}" '
            b"{rcode} {rflags} {rsize:d} {latency}",
        )
        self.web_access: Final = Template(keys, b'{srcIP} {} [{}] "{http.request.method} {URI} {protocol}" {resp:d} {}')
        self.open_vswitch: Final = Template(keys, b"|{sequence}|{logger}|{level}|{msg}")
        self.envoy_access: Final = Template(
            keys, b'"{http.request.method} {URI} {protocol}" {resp:d} {response_flags} {}'
        )
