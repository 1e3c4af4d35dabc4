"""Lines with a fixed order of values, which become fields. A request line stays whole as the message too."""

import re
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.values import add_bare
from otelconv.core.record import INTEGER, TEXT, Record
from otelconv.core.scan import find_text, padded, starts_with


@final
class _Value:
    def __init__(self, name: bytes, is_integer: bool, closing: bytes) -> None:
        self.name: Final = padded(name)
        self.size: Final[i64] = len(name)
        self.is_integer: Final = is_integer
        self.closing: Final = closing


@final
class Template:
    """`{key}` is text up to what follows it, `{key:d}` an integer, and `{}` is passed over."""

    def __init__(self, template: bytes) -> None:
        parts: list[bytes] = re.split(rb"\{([^}:]*)(:d|)\}", template)
        self._opening: Final = parts[0]
        self._values: Final = [_Value(parts[at], bool(parts[at + 1]), parts[at + 2]) for at in range(1, len(parts), 3)]

    def read(self, record: Record, buf: bytes, at: i64, end: i64) -> bool:
        if not starts_with(buf, at, end, self._opening):
            return False
        count = record.count
        at += len(self._opening)
        for value in self._values:
            closing_size = i64(len(value.closing))
            after = find_text(buf, at, end, value.closing) if closing_size else end
            fits = after < end or not closing_size
            if fits and value.size:
                key = record.keys.intern(value.name, 0, value.size)
                if value.is_integer:
                    fits = add_bare(record, key, buf, at, after).kind == INTEGER
                else:
                    record.add(key, TEXT, buf, at, after)
            if not fits:
                record.count = count
                return False
            at = after + closing_size
        return True


APISERVER_UNTIL_1_17: Final = Template(b"{verb} {URI}: ({latency}) {resp:d} [{userAgent}]{}")
APISERVER_1_18: Final = Template(
    b'verb="{verb}" URI="{URI}" latency={latency} resp={resp:d} UserAgent="{userAgent}" srcIP="{srcIP}"{}'
)
COREDNS_QUERY: Final = Template(
    b'{srcIP} - {id:d} "{type} {class} {dns.question.name} {proto} {size:d} {do} {bufsize:d}" '
    b"{rcode} {rflags} {rsize:d} {latency}"
)
WEB_ACCESS: Final = Template(b'{srcIP} {} [{}] "{http.request.method} {URI} {protocol}" {resp:d} {}')
OPEN_VSWITCH: Final = Template(b"|{sequence}|{logger}|{level}|{msg}")
ENVOY_ACCESS: Final = Template(b'"{http.request.method} {URI} {protocol}" {resp:d} {response_flags} {}')
