"""A line of a program's output, the stream that it belongs to, and the file that it was read from."""

from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from otelconv.core.resource import Attributes, Resource, container_identity, encode_pair, resource_of, unit_identity
from otelconv.core.scan import PAD, padded, same, text_end
from otelconv.core.time.zones import StreamZone

# What a wrapper's label names: its first byte.
IOSTREAM: Final = b"i"
CONTAINER: Final = b"c"  # namespace/pod/container
UNIT: Final = b"u"  # host and tag, with a space between
STEP: Final = b"s"  # a CI job and its step, with a tab between
DOCKER_ATTRS: Final = b"d"  # the labels and variables that Docker was told to add, as JSON
ORIGIN: Final = b"o"  # stdout or stderr, as a relayed record states it

_MAX_CHILDREN: Final = 4096


@final
class SourceFile:
    def __init__(self, path: str) -> None:
        self.path: Final = path
        name = path.replace("\\", "/").rpartition("/")[2]
        pairs = encode_pair(0x32, "log.file.name", name) + encode_pair(0x32, "log.file.path", path)
        self.attributes: Final = pairs if path else b""


@final
class LogStream:
    """Lines that continue each other: a whole source, or the share of it that a wrapper's labels set apart."""

    def __init__(self, labels: list[bytes], identity: Attributes, overrides: Attributes, resource: Resource) -> None:
        self.labels: Final = labels
        self.identity: Final = identity
        self.overrides: Final = overrides
        self.resource: Final = resource
        self.attributes = b""
        self.mask: Callable[[bytes], bytes] = bytes  # for the labels, which are log text too
        self.children: dict[bytes, LogStream] = {}
        self._recent: LogStream | None = None
        self._recent_label = PAD
        self.last: Line | None = None  # while another line may still continue it
        self.open_since: i64 = 0  # the serial of the first line that leads to `last`
        self.begun: Line | None = None  # the first piece of a line whose end has not come
        self.pieces: list[bytes] = []
        self.piece_bytes: i64 = 0
        self.mid_line = False  # the start of that line has gone out as split records
        self.overflowing = False  # so has the start of the current entry
        self.split_severity: i64 = 0
        self.split_time: i64 = 0
        self.first: Line | None = None  # the line that opened the entry which `last` belongs to
        self.is_separate_log = False  # it is one of several logs that the file holds one after another
        self.zone = StreamZone()
        self.wrapper_zone: StreamZone | None = None  # that of the stream in which its wrapper stands
        self.sent_start = b""  # the start of a line that had to go out before its end came, if it may hold a secret
        self.sent_offset: i64 = 0  # of that line in its file
        self.open_secret: i64 = -1

    def is_idle(self) -> bool:
        busy = self.last is not None or self.begun is not None or self.overflowing
        return not busy and all(child.is_idle() for child in self.children.values())

    def is_inside_secret(self) -> bool:
        """Tell whether a secret of several lines is open here or in a stream below."""
        return self.open_secret >= 0 or any(child.is_inside_secret() for child in self.children.values())

    def begun_lines(self) -> "list[Line]":
        """Here and in the streams below."""
        lines = [] if self.begun is None else [self.begun]
        return lines + [line for child in self.children.values() for line in child.begun_lines()]

    def child(self, kind: bytes, buf: bytes, start: i64, end: i64) -> "LogStream":
        recent = self._recent
        label = self._recent_label
        size = end - start
        if recent is None or text_end(label) != size + 1 or label[0] != kind[0] or not same(label, 1, buf, start, size):
            name = kind + buf[start:end]
            recent = self._recent = self.labelled(name)
            self._recent_label = padded(name)
        return recent

    def labelled(self, label: bytes) -> "LogStream":
        child = self.children.get(label)
        if child is None:
            if len(self.children) % _MAX_CHILDREN == _MAX_CHILDREN - 1:
                self.children = {name: other for name, other in self.children.items() if not other.is_idle()}
                self._recent = None
            child = self.children[label] = self._make_child(label)
        return child

    def _make_child(self, label: bytes) -> "LogStream":
        kind = label[:1]
        parts = label[1:].split(b"/") if kind == CONTAINER else [label[1:]]
        names = [self.mask(part).decode("utf-8", "replace") for part in parts]
        text = names[0]
        identity = self.identity
        if kind == CONTAINER:
            namespace, pod, container = names
            identity = {**identity, **container_identity(namespace, pod, container)}
        elif kind == UNIT and "k8s.pod.name" not in identity:
            host, _, tag = text.partition(" ")
            identity = {**identity, **unit_identity(host, tag)}
        resource = self.resource if identity is self.identity else resource_of({**identity, **self.overrides})
        child = LogStream([*self.labels, label], identity, self.overrides, resource)
        attributes = self.attributes
        if kind == IOSTREAM and b"log.iostream" not in attributes:
            attributes += encode_pair(0x32, "log.iostream", text)
        elif kind == STEP and b"cicd.pipeline.task.name" not in attributes:
            attributes += encode_pair(0x32, "cicd.pipeline.task.name", text.replace("\t", " / "))
        elif kind == DOCKER_ATTRS:
            attributes += encode_pair(0x32, "docker.attrs", text)
        child.attributes = attributes
        child.mask = self.mask
        child.is_separate_log = self.is_separate_log or kind == CONTAINER or kind == UNIT
        child.wrapper_zone = self.zone
        return child


@final
@mypyc_attr(free_list_len=1)
class Line:
    def __init__(self, buf: bytes, start: i64, end: i64, stream: LogStream, file: SourceFile, offset: i64) -> None:
        self.buf = buf
        self.start = start
        self.end = end
        self.stream = stream
        self.file = file
        self.offset = offset  # of its first byte in `file`
        self.position: i64 = 0  # just past its last byte, in the file that is being read now
        self.time: i64 = 0  # the wrapper's
        self.time_shows_zone = False  # that time was taken as the line was written, in a known zone
        self.severity: i64 = 0  # the wrapper's
        self.year_assumed = False  # in that time
        self.partial = False  # the stream's next line goes on with this one
        self.continues = False  # the rest of a physical line that was cut
        self.is_clean = False  # known to be UTF-8 and to hold no secret's clue
        self.shape: i64 = 0
        self.indent: i64 = 0  # spaces before the header, as test runners add
        self.opens = False  # it cannot continue the entry before it
        self.serial: i64 = 0
        self.used = False  # it went out with an earlier line's entry
        self.next_in_stream: Line | None = None  # the stream's next line, unless that opens an entry
        self.next_in_input: Line | None = None  # the next line of any stream

    def text(self) -> bytes:
        return self.buf[self.start : self.end]

    def replace(self, text: bytes) -> None:
        self.buf = padded(text)
        self.is_clean = False
        self.start = 0
        self.end = len(text)

    def part(self, start: i64, end: i64) -> "Line":
        """Another line from the same place."""
        line = Line(self.buf, start, end, self.stream, self.file, self.offset + start - self.start)
        line.position = self.position
        line.time = self.time
        line.time_shows_zone = self.time_shows_zone
        line.year_assumed = self.year_assumed
        line.severity = self.severity
        return line


def joined(first: Line, last: Line) -> bytes:
    """The text from `first` to its follower `last`."""
    texts = [first.text()]
    line = first
    while line is not last:
        next_in_stream = line.next_in_stream
        assert next_in_stream is not None
        line = next_in_stream
        texts.append(line.text())
    return b"\n".join(texts)
