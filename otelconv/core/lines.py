"""A line of a program's output, the stream that it belongs to, and the file that it was read from."""

from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from otelconv.core.dialects.kinds import PLAIN
from otelconv.core.pods import NO_PODS, with_manifests
from otelconv.core.resource import (
    Attributes,
    Resource,
    container_identity,
    encode_pair,
    resource_of,
    unit_identity,
    writer_identity,
)
from otelconv.core.scan import PAD, padded, same, text_end
from otelconv.core.time.zones import StreamZone
from otelconv.core.wire import tags
from otelconv.core.wrappers.identities import AWS_STREAM, LOKI_LABELS, VIEWER_LABELS, viewer_identity

# A wrapper moves a line to the stream with some label. The label's first byte says what the rest of it names.
IOSTREAM: Final = b"i"
CONTAINER: Final = b"c"  # The label holds `namespace/pod/container`.
UNIT: Final = b"u"  # The label holds a host and a tag, with a space between them.
STEP: Final = b"s"  # The label holds a CI job and its step, with a tab between them.
DOCKER_ATTRS: Final = b"d"  # The label holds the labels and variables that Docker was told to add, as JSON.
# The label holds the service, node and instance that reported an API object, with unit separators between them.
REPORTER: Final = b"r"
# The label holds a checksum, and then the names and values of resource attributes, with zeros between all.
WRITER: Final = b"w"
ORIGIN: Final = b"o"  # The label holds a GitLab job's stream.

# A stream forgets its idle children each time that it has gained this many.
_MAX_CHILDREN: Final = 4096
_NO_RESOURCE: Final = Resource(b"")


@final
class SourceFile:
    """A path, and the encoded attributes that name it on each record."""

    def __init__(self, path: str) -> None:
        self.path: Final = path
        name = path.replace("\\", "/").rpartition("/")[2]
        self.attributes: Final = _attribute("log.file.name", name) + _attribute("log.file.path", path) if path else b""


@final
class Selection:
    """The mappings whose conditions on the writer hold for a stream in one file. Each is one bit of a number."""

    def __init__(self, file: SourceFile | None) -> None:
        self.file: Final = file
        self.applying: i64 = 0
        self.undecided: i64 = 0  # These apply if a record meets their other conditions.
        self.dropping: i64 = 0  # These drop a record that meets their other conditions.
        self.is_unparsed = False


_NO_SELECTION: Final = Selection(None)


@final
class LogStream:
    """Lines that can continue each other: a whole source, or the share of it that its wrappers' labels set apart."""

    def __init__(self, labels: list[bytes], identity: Attributes, overrides: Attributes, resource: Resource) -> None:
        self.labels: Final = labels  # These labels lead here from the source's root stream.
        self.identity: Final = identity  # These attributes say who wrote the lines.
        self.overrides: Final = overrides  # These are the resource attributes that the user gave.
        self.resource: Final = resource
        self.attributes = b""  # These encoded attributes are added to each record.
        self.mask: Callable[[bytes], bytes] = bytes  # Labels are log text too, so their secrets are masked.
        self.pods = NO_PODS
        self.selection = _NO_SELECTION
        self.is_separate_log = False  # The stream is one of several logs that its file holds.
        self.zone = StreamZone()
        # This is the zone of the stream in which this one's wrapper stands.
        self.wrapper_zone: StreamZone | None = None
        self.children: dict[bytes, LogStream] = {}
        self._recent: LogStream | None = None  # The child that was last asked for is found without a lookup.
        self._recent_label = PAD
        # The multiline aggregator keeps the entry that further lines may still continue here.
        self.first: Line | None = None  # The first line is set only once the entry has a second.
        self.last: Line | None = None
        self.open_since: i64 = 0  # This is the serial of the open entry's first line.
        self.overflowing = False  # The entry's start has gone out as split records, with this severity and time.
        self.split_severity: i64 = 0
        self.split_time: i64 = 0
        # The preprocessor keeps the line whose end has not come here.
        self.begun: Line | None = None  # This is the unfinished line's first piece.
        self.pieces: list[bytes] = []
        self.piece_bytes: i64 = 0
        self.mid_line = False  # The line's start has gone out as split records.
        self.sent_start = b""  # The start of a line that went out before its end came is kept if it may hold a secret.
        self.sent_offset: i64 = 0
        # The redactor keeps the secret that the next line may go on with here, or -1.
        self.open_secret: i64 = -1

    def is_idle(self) -> bool:
        busy = self.last is not None or self.begun is not None or self.overflowing
        return not busy and all(child.is_idle() for child in self.children.values())

    def is_inside_secret(self) -> bool:
        """Tell whether a secret of several lines is open here or in a stream below."""
        return self.open_secret >= 0 or any(child.is_inside_secret() for child in self.children.values())

    def begun_lines(self) -> "list[Line]":
        """Return the unfinished lines of this stream and of those below it."""
        lines = [] if self.begun is None else [self.begun]
        return lines + [line for child in self.children.values() for line in child.begun_lines()]

    def child(self, kind: bytes, buf: bytes, start: i64, end: i64) -> "LogStream":
        """Return the child whose label is `kind` and then `buf[start:end]`."""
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
            identity = with_manifests(identity, self.pods.by_name.get((namespace, pod), []))
        elif kind == REPORTER:
            keys = ["service.name", "k8s.node.name", "service.instance.id"]
            identity = {key: name for key, name in zip(keys, text.split("\x1f"), strict=False) if name}
        elif kind == WRITER:
            pairs = label.decode("utf-8", "replace").split("\0")
            identity = writer_identity(identity, dict(zip(pairs[1::2], pairs[2::2], strict=True)))
        elif kind == UNIT and "k8s.pod.name" not in identity:
            host, _, tag = text.partition(" ")
            identity = {**identity, **unit_identity(host, tag)}
        elif kind in VIEWER_LABELS:
            identity = {**identity, **viewer_identity(kind, text)}
        resource = self.resource if identity is self.identity else resource_of({**identity, **self.overrides})
        child = LogStream([*self.labels, label], identity, self.overrides, resource)
        attributes = self.attributes
        if kind == IOSTREAM and b"log.iostream" not in attributes:
            attributes += _attribute("log.iostream", text)
        elif kind == STEP and b"cicd.pipeline.task.name" not in attributes:
            attributes += _attribute("cicd.pipeline.task.name", text.replace("\t", " / "))
        elif kind == DOCKER_ATTRS:
            attributes += _attribute("docker.attrs", text)
        elif kind == AWS_STREAM:
            attributes += _attribute("aws.log.stream", text)
        elif kind == LOKI_LABELS and text != "{}":
            attributes += _attribute("loki.labels", text)
        child.attributes = attributes
        child.mask = self.mask
        child.pods = self.pods
        child.is_separate_log = self.is_separate_log or kind == CONTAINER or kind == UNIT or kind in VIEWER_LABELS
        child.wrapper_zone = self.zone
        return child


@final
@mypyc_attr(free_list_len=1)
class Line:
    """The text `buf[start:end]`, with where it was read and what its wrappers said of it."""

    def __init__(self, buf: bytes, start: i64, end: i64, stream: LogStream, file: SourceFile, offset: i64) -> None:
        self.buf = buf
        self.start = start
        self.end = end
        self.stream = stream
        self.file = file
        self.offset = offset  # The line's first byte is at this offset in `file`.
        self.position: i64 = 0  # The line ends at this offset, counted in the file that is being read now.
        self.is_clean = False  # The line is known to be UTF-8, and to hold no secret's keyword.
        self.kind = PLAIN
        self.indent: i64 = 0  # Test runners put this many spaces before the line's header.
        # A wrapper sets these.
        self.time: i64 = 0
        self.time_shows_zone = False  # The time was taken as the line was written, and in a known zone.
        self.year_assumed = False  # The time was printed without a year.
        self.severity: i64 = 0
        self.fields: bytes | None = None  # The other members of the line's envelopes are kept as a padded JSON object.
        self.partial = False  # This is only a piece, and the stream's next piece goes on with it.
        self.continues = False  # This is the rest of a physical line that was cut.
        # The multiline aggregator sets these.
        self.opens = False  # The line does not continue the entry before it.
        self.serial: i64 = 0
        self.used = False  # The line has gone out as part of an entry.
        self.next_in_stream: Line | None = None  # This is None if the stream's next line opens an entry.
        self.next_in_input: Line | None = None

    def text(self) -> bytes:
        return self.buf[self.start : self.end]

    def point_at(self, buf: bytes, start: i64, end: i64) -> None:
        self.buf = buf
        self.start = start
        self.end = end

    def replace(self, text: bytes) -> None:
        self.point_at(padded(text), 0, len(text))
        self.is_clean = False

    def add_fields(self, fields: bytes) -> None:
        """Put the members of an inner envelope before those of the outer ones."""
        outer = self.fields
        self.fields = fields if outer is None else fields[: text_end(fields) - 1] + b"," + outer[1:]

    def part(self, start: i64, end: i64) -> "Line":
        """Return a new line for a part of this one's text."""
        line = Line(self.buf, start, end, self.stream, self.file, self.offset + start - self.start)
        line.position = self.position
        line.time = self.time
        line.time_shows_zone = self.time_shows_zone
        line.year_assumed = self.year_assumed
        line.severity = self.severity
        line.fields = self.fields
        return line


def lone_stream() -> LogStream:
    """Return a stream for texts that belong to no source."""
    return LogStream([], {}, {}, _NO_RESOURCE)


def joined(first: Line, last: Line) -> bytes:
    """Return the text of a stream's lines from `first` to `last`."""
    texts = [first.text()]
    line = first
    while line is not last:
        assert line.next_in_stream is not None
        line = line.next_in_stream
        texts.append(line.text())
    return b"\n".join(texts)


def _attribute(key: str, value: str) -> bytes:
    return encode_pair(tags.LOG_ATTRIBUTES, key, value)
