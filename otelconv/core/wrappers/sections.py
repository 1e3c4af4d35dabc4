"""Files that hold several containers' logs one after another: `kubectl cluster-info dump` and `minikube logs`.

Between its logs a dump prints lists of API objects, as indented JSON or as YAML. They are left out, because they can
hold secrets. Any other text there is a log's, as when a CI job has printed the dump amid its own output. Outside the
containers' logs, a line is in one of three states:

    TEXT       A line that can open a list (`{`, or `apiVersion: v1`) is held back, and leads to OPENING.
    OPENING    A second line of a list leads to OBJECT. Any other releases the held line, and leads back to TEXT.
    OBJECT     Indented lines and the list's own keys are left out. `}` or any other line leads back to TEXT.
"""

import re
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.lines import CONTAINER, UNIT, LogStream
from otelconv.core.scan import ends_with, starts_with
from otelconv.core.time.zones import StreamZone

_MARKER: Final = re.compile(
    rb"==== (START|END) logs for container ([^/\s]{1,253}) of pod ([^/\s]{1,63})/([^/\s]{1,253}) ====$"
)
_MINIKUBE_TITLE: Final = re.compile(rb'==> (\S{1,63}) \["?[0-9a-f]{12,64}"?\] <==$|==> .* <==$')
_DUMP: Final = re.compile(rb'(?m)^(?:==== START logs for container | *"kind": "NodeList"|kind: NodeList\r?$)')
_MAX_MARKER_BYTES: Final = 640

_MAY_OPEN_LIST: Final = re.compile(rb"(?:\{|---|apiVersion: [\w./]+)\s*$")
_OPENS_LIST: Final = re.compile(rb"items:(?: \[\]| null)?\s*$")
_SECOND_LINE_OF_LIST: Final = re.compile(rb' +"(?:kind|apiVersion|items|metadata)": |(?:apiVersion|items):')
_LINE_OF_LIST: Final = re.compile(rb" |- |\}\s*$|$|(?:apiVersion|items|kind|metadata):")


def is_dump(head: bytes) -> bool:
    # YAML states a list's kind after its items, which in a large cluster lie beyond the head.
    if head.startswith(b"apiVersion: v1\nitems:\n") and b"\n    nodeInfo:\n" in head:
        return True
    return (b"==== START" in head or b"NodeList" in head) and _DUMP.search(head) is not None


@final
class Sections:
    def __init__(self, root: LogStream, between_logs: bool) -> None:
        self._root: Final = root
        self.stream = root
        self.between_logs = between_logs
        self.in_object = False
        self.opening = b""  # the line that is held back in the state OPENING

    def concerns(self, buf: bytes, start: i64, end: i64) -> bool:
        return self.between_logs or (end > start and buf[end - 1] == ord("="))

    def take_opening(self, buf: bytes, start: i64, end: i64) -> bytes:
        """Return the held line if this line, the next, shows that it was log text."""
        opening = self.opening
        self.opening = b""
        if opening and _SECOND_LINE_OF_LIST.match(buf, start, end):
            self.in_object = True
            return b""
        return opening

    def log_text_end(self, buf: bytes, start: i64, end: i64) -> i64:
        """Follow the line's marker, if it has one. Return where the line's log text ends, or -1 if it has none."""
        if ends_with(buf, start, end, b" ===="):
            marker = _MARKER.search(buf, max(start, end - _MAX_MARKER_BYTES), end)
            if marker:
                self.between_logs = marker[1] == b"END"
                # A log without a final newline has the END marker glued to its last line.
                has_text = marker.start() > start and not self.in_object
                if not has_text and self.stream is not self._root:
                    self.stream.zone = StreamZone()
                self.in_object = False
                label = CONTAINER + b"/".join([marker[3], marker[4], marker[2]])
                self.stream = self._root if self.between_logs else self._root.labelled(label)
                return marker.start() if has_text else -1
        if starts_with(buf, start, end, b"==> ") and end - start < _MAX_MARKER_BYTES:
            title = _MINIKUBE_TITLE.match(buf, start, end)
            if title:
                self.stream = self._root.labelled(UNIT + b" " + title[1]) if title[1] else self._root
        return i64(-1) if self.between_logs and self._is_part_of_list(buf, start, end) else end

    def _is_part_of_list(self, buf: bytes, start: i64, end: i64) -> bool:
        if self.in_object and _LINE_OF_LIST.match(buf, start, end):
            self.in_object = buf[start] != ord("}")
            return True
        self.in_object = _OPENS_LIST.match(buf, start, end) is not None
        if _MAY_OPEN_LIST.match(buf, start, end):
            self.opening = buf[start:end]
            return True
        return self.in_object
