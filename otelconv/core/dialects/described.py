"""A container's last words in the output of `kubectl describe`, which quotes them without indenting further lines."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import LineKind
from otelconv.core.dialects.klog import KLOG
from otelconv.core.lines import Line
from otelconv.core.record import Record
from otelconv.core.scan import SPACE, find, skip, starts_with

# The kubelet keeps 4096 bytes of a message. The rest is room for the prefixes of the lines that quote it.
MAX_MESSAGE_BYTES: Final = 16384
_LABEL: Final = b"Message: "
_CONTAINER_STATE_INDENT: Final = 6


@final
class _DescribedMessage(LineKind):
    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        label = skip(buf, at, end, SPACE)
        if not starts_with(buf, label, end, _LABEL):
            return False
        text = skip(buf, label + len(_LABEL), end, SPACE)
        # The kubelet may have cut the message's first line, and then only kubectl's indent and padding show what it is.
        if label - at == _CONTAINER_STATE_INDENT and text > label + len(_LABEL):
            return True
        return text < end and buf[text] in KLOG.first_bytes and KLOG.matches(scratch, buf, text, end)


DESCRIBED_MESSAGE: Final[LineKind] = _DescribedMessage("described message", b" M", has_header=False, opens_entry=False)


def ends_message(message: Line, line: Line) -> bool:
    """Tell whether the line is the next field, such as `Exit Code:`, whose label stands below the message's."""
    buf = line.buf
    label = skip(buf, line.start, line.end, SPACE)
    if label - line.start != skip(message.buf, message.start, message.end, SPACE) - message.start:
        return False
    is_label = buf[label] >= ord("A") and buf[label] <= ord("Z") and find(buf, label, line.end, ord(":")) < line.end
    return is_label and not line.kind.has_header


def message_end(message: Line) -> Line:
    """Return the message's last line."""
    last = message
    line = message.next_in_stream
    while line is not None and not ends_message(message, line):
        if line.end > line.start:
            last = line
        line = line.next_in_stream
    return last
