"""Files that hold several containers' logs one after another: `kubectl cluster-info dump` and `minikube logs`."""

import re
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.lines import CONTAINER, UNIT, Stream
from otelconv.core.scan import ends_with, starts_with

_MARKER: Final = re.compile(
    rb"==== (START|END) logs for container ([^/\s]{1,253}) of pod ([^/\s]{1,63})/([^/\s]{1,253}) ====$"
)
_MINIKUBE_TITLE: Final = re.compile(rb'==> (\S{1,63}) \["?[0-9a-f]{12,64}"?\] <==$|==> .* <==$')
# Between the logs a dump has API objects, as indented JSON or YAML. They can hold secrets.
_API_OBJECT_LINE: Final = re.compile(rb"[ {}]|- |---$|(?:apiVersion|items|kind|metadata):")
_DUMP: Final = re.compile(rb'(?m)^(?:==== START logs for container | *"kind": "NodeList"|kind: NodeList\r?$)')
_MAX_MARKER_BYTES: Final = 640


def is_dump(head: bytes) -> bool:
    return (b"==== START" in head or b"NodeList" in head) and _DUMP.search(head) is not None


@final
class Sections:
    def __init__(self, root: Stream, between_logs: bool) -> None:
        self._root: Final = root
        self.stream = root
        self.between_logs = between_logs

    def concerns(self, buf: bytes, start: i64, end: i64) -> bool:
        return self.between_logs or (end > start and buf[end - 1] == ord("="))

    def log_text_end(self, buf: bytes, start: i64, end: i64) -> i64:
        """Follow the line's marker, if it has one. Returns where the line's log text ends; -1 if it has none."""
        if ends_with(buf, start, end, b" ===="):
            marker = _MARKER.search(buf, max(start, end - _MAX_MARKER_BYTES), end)
            if marker:
                self.between_logs = marker[1] == b"END"
                label = CONTAINER + b"/".join([marker[3], marker[4], marker[2]])
                self.stream = self._root if self.between_logs else self._root.labelled(label)
                # A log without a final newline has the END marker glued to its last line.
                return marker.start() if marker.start() > start else -1
        if starts_with(buf, start, end, b"==> ") and end - start < _MAX_MARKER_BYTES:
            title = _MINIKUBE_TITLE.match(buf, start, end)
            if title:
                self.stream = self._root.labelled(UNIT + b" " + title[1]) if title[1] else self._root
        return i64(-1) if self.between_logs and _API_OBJECT_LINE.match(buf, start, end) else end
