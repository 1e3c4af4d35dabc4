"""The prefix that sources/objects puts before the record of an API object, to say who reported it.

It is the service, the node and the instance, each after a unit separator, and then one more separator and a JSON entry.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.lines import REPORTER, Line
from otelconv.core.scan import find, starts_with
from otelconv.core.wrappers.kinds import NOT_WRAPPED, UNWRAPPED_LAST, Wrapper, WrapperState

_SEPARATOR: Final = 0x1F
_NAMES: Final = 3


def wrapped(service: str, node: str, instance: str, entry: str) -> bytes:
    names = [name.replace("\x1f", " ").replace("\n", " ")[:MAX_NAME_BYTES] for name in [service, node, instance]]
    return "\x1f".join(["", *names, entry + "\n"]).encode("utf-8", "replace")


@final
class _Reporter(Wrapper):
    def unwrap(self, state: WrapperState, line: Line) -> i64:
        end = min(line.end, line.start + 16 * MAX_NAME_BYTES)
        at = line.start
        for _ in range(_NAMES):
            at = find(line.buf, min(at + 1, end), end, _SEPARATOR)
        if at == end or not starts_with(line.buf, at + 1, line.end, b'{"'):
            return NOT_WRAPPED
        line.stream = line.stream.child(REPORTER, line.buf, line.start + 1, at)
        line.start = at + 1
        return UNWRAPPED_LAST


OBJECT_RECORD: Final[Wrapper] = _Reporter(b"\x1f")
