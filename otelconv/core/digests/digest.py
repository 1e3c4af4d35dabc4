"""Reduces one request to a digest: the counts, examples and slow traces that `inspect` shows.

Digests are small, so workers hand them over instead of requests. `otelconv.inspection` merges those of a run.
"""

from collections import Counter
from heapq import heappush, heapreplace
from typing import Final, NamedTuple, final
from zlib import crc32

from librt.strings import read_i64_le, read_u64_be
from mypy_extensions import i64

from otelconv.core.dialects.levels import ERROR
from otelconv.core.digests.fingerprint import hash_wording
from otelconv.core.digests.ranking import Occurrences, Ranking
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.scan import NEWLINE, find, truncated_end
from otelconv.core.time.timestamps import SECOND
from otelconv.core.traces.ids import reconcile_span
from otelconv.core.traces.names import is_pod_start_or_rollout
from otelconv.core.wire import tags
from otelconv.core.wire.reader import NAMESPACE_KEY, RequestReader
from otelconv.core.wire.to_python import span_error

SEVERITY_NAMES: Final = ("unset", "trace", "debug", "info", "warn", "error", "fatal")
SEVERITY_SLOTS: Final = 8
MAX_TEXT_BYTES: Final = 1024
MAX_SAMPLES: Final = 3
MAX_TRACES: Final = 10
MAX_TRACE_SPANS: Final = 200
_OPENING_BYTES: Final = 24  # Unparsed lines are grouped by the wording of this much of their start.
_MAX_SEVERITY: Final = 24  # OpenTelemetry has four severity numbers for each name.


class TraceSpan(NamedTuple):
    """One span of a trace that `inspect` may show. `subject` is the Kubernetes object that it is about."""

    span_id: str
    parent_id: str
    name: str
    start: int
    end: int
    error: str | None
    service: str
    subject: str


class LogDigest(NamedTuple):
    """The summary of a request of records. The fields of type bytes are packed `Ranking`s."""

    timeline: dict[int, int]  # Records are counted under second * SEVERITY_SLOTS + the index in SEVERITY_NAMES.
    errors: bytes  # A key is a hash of service and wording; an example is service, message, error and path.
    controllers: bytes
    namespaces: bytes
    unknown: bytes  # A key is a service and a hash of an unparsed line's start; an example is service, line and path.
    unparsed: dict[str, list[str]]  # Each file's path maps to a few of its lines that no dialect could parse.


class SpanDigest(NamedTuple):
    """The summary of a request of spans."""

    reconciles: int
    failures: int
    failed: bytes  # This packed `Ranking` is keyed by controller and object; an example is service and error.
    traces: dict[str, list[TraceSpan]]  # These are the slowest, and those whose root may be in another request.


def digest_logs(request: bytes) -> LogDigest:
    reader = RequestReader(request)
    digester = _LogDigester(reader)
    cells: list[int] = []
    while reader.next_resource():
        service = _service(reader)
        while reader.next_in_resource():
            cells.append(digester.add_record(reader.start, reader.end, service))
    errors, controllers = digester.errors.packed(), digester.controllers.packed()
    namespaces, unknown = digester.namespaces.packed(), digester.unknown.packed()
    return LogDigest(Counter(cells), errors, controllers, namespaces, unknown, digester.unparsed)


@final
class _LogDigester:
    def __init__(self, reader: RequestReader) -> None:
        self._reader: Final = reader
        self.errors: Final = Ranking()
        self.controllers: Final = Ranking()
        self.namespaces: Final = Ranking()
        self.unknown: Final = Ranking()
        self.unparsed: Final[dict[str, list[str]]] = {}

    def add_record(self, start: i64, end: i64, service: str) -> i64:
        """Count a record in the rankings, and return its cell of the timeline."""
        reader = self._reader
        cursor = reader.cursor
        time: i64 = 0
        severity: i64 = 0
        error_start = error_end = at = start
        controller: Occurrences | None = None
        namespace: Occurrences | None = None
        while at < end:
            at = cursor.read(at, end)
            if cursor.tag == tags.LOG_ATTRIBUTES:
                pair = cursor.start
                reader.read_key(pair, at)
                if reader.key_is(b"controller") and reader.find_string(pair, at):
                    controller = _occurrences_of_name(self.controllers, reader)
                elif reader.key_is(NAMESPACE_KEY) and reader.find_string(pair, at):
                    namespace = _occurrences_of_name(self.namespaces, reader)
                elif reader.key_is(b"exception.message") and reader.find_string(pair, at):
                    error_start, error_end = reader.start, reader.end
                elif reader.key_is(b"otelconv.flag") and reader.find_string(pair, at):
                    self._add_unparsed(start, end, service)
            elif cursor.tag == tags.LOG_TIME or (cursor.tag == tags.LOG_OBSERVED_TIME and not time):
                time = max(read_i64_le(reader.buf, cursor.start), 0)
            elif cursor.tag == tags.LOG_SEVERITY_NUMBER and cursor.value > 0 and cursor.value <= _MAX_SEVERITY:
                severity = cursor.value

        if controller is not None:
            controller.note(time, severity >= ERROR)
        if namespace is not None:
            namespace.note(time, severity >= ERROR)
        if severity >= ERROR:
            self._add_error(start, end, service, time, error_start, error_end)
        return time // SECOND * SEVERITY_SLOTS + (severity + 3) // 4

    def _add_error(self, start: i64, end: i64, service: str, time: i64, error_start: i64, error_end: i64) -> None:
        reader = self._reader
        wording: i64 = crc32(service.encode())
        if self._find_first_line(start, end):
            wording = hash_wording(wording, reader.buf, reader.start, min(reader.end, reader.start + MAX_TEXT_BYTES))
        wording = hash_wording(wording, reader.buf, error_start, min(error_end, error_start + MAX_TEXT_BYTES))
        occurrences = self.errors.of(wording)
        if occurrences.wants_example(reader.find(start, end, tags.LOG_TRACE_ID) and reader.end > reader.start):
            occurrences.trace_id = _id(reader, start, end, tags.LOG_TRACE_ID)
            message = _text(reader) if self._find_first_line(start, end) else ""
            error = reader.buf[error_start : truncated_end(reader.buf, error_start, error_end, MAX_TEXT_BYTES)].decode()
            path = _attribute(reader, start, end, tags.LOG_ATTRIBUTES, b"log.file.path")
            occurrences.example = (service, message, error, path)
        occurrences.note(time, True)

    def _add_unparsed(self, start: i64, end: i64, service: str) -> None:
        """Count the record and keep its first line if its flag, which the reader has just found, says `unparsed`."""
        reader = self._reader
        if not reader.content_is(b"unparsed"):
            return
        path = _attribute(reader, start, end, tags.LOG_ATTRIBUTES, b"log.file.path")
        if not self._find_first_line(start, end):
            return
        samples = self.unparsed.setdefault(path, [])
        if len(samples) < MAX_SAMPLES:
            samples.append(_text(reader, MAX_NAME_BYTES))
        opening = hash_wording(0, reader.buf, reader.start, min(reader.end, reader.start + _OPENING_BYTES))
        occurrences = self.unknown.of((service, opening))
        if occurrences.wants_example(False):
            occurrences.example = (service, _text(reader, MAX_NAME_BYTES), path)
        occurrences.note(0, False)

    def _find_first_line(self, start: i64, end: i64) -> bool:
        reader = self._reader
        if not (reader.find(start, end, tags.LOG_BODY) and reader.enter(tags.STRING_VALUE)):
            return False
        reader.end = find(reader.buf, reader.start, reader.end, NEWLINE)
        return True


def digest_spans(request: bytes) -> SpanDigest:
    reader = RequestReader(request)
    spans: list[tuple[int, int, str]] = []  # Each has its place in the request, and its service.
    slowest: list[tuple[int, bytes]] = []  # This is a heap of the duration and trace id of roots.
    joined: list[bytes] = []
    reconciles = failures = 0
    failed = Ranking()
    while reader.next_resource():
        service = _service(reader)
        while reader.next_in_resource():
            start, end = reader.start, reader.end
            spans.append((int(start), int(end), service))
            if reader.field(start, end, tags.SPAN_PARENT_ID):
                if _is_joined(reader, start, end):
                    joined.append(reader.field(start, end, tags.SPAN_TRACE_ID))
                continue
            first, last = _times(reader, start, end)
            name = reader.field(start, end, tags.SPAN_NAME).decode("utf-8", "replace")
            if is_pod_start_or_rollout(name):
                continue  # These take minutes, and would hide every request. They have lists of their own.
            if len(slowest) < MAX_TRACES:
                heappush(slowest, (last - first, reader.field(start, end, tags.SPAN_TRACE_ID)))
            elif last - first > slowest[0][0]:
                heapreplace(slowest, (last - first, reader.field(start, end, tags.SPAN_TRACE_ID)))
            is_reconcile = name.startswith("Reconcile")
            if is_reconcile and reader.find_attribute(start, end, tags.SPAN_ATTRIBUTES, b"reconcileID"):
                reconciles += _is_first_span(reader, start, end)
                if (error := span_error(reader, start, end)) is not None:
                    failures += 1
                    controller = _attribute(reader, start, end, tags.SPAN_ATTRIBUTES, b"controller")
                    occurrences = failed.of((controller, _subject(reader, start, end)))
                    if occurrences.wants_example(False):
                        occurrences.trace_id = _id(reader, start, end, tags.SPAN_TRACE_ID)
                        occurrences.example = (service, error[:MAX_TEXT_BYTES])
                    occurrences.note(last, True)
    steps = _steps(reader, spans, [trace for _, trace in slowest] + joined)
    return SpanDigest(reconciles, failures, failed.packed(), steps)


def _is_joined(reader: RequestReader, start: i64, end: i64) -> bool:
    """Tell whether the correlator has put a span under a request, whose own span is then sent at another time."""
    if reader.field(start, end, tags.SPAN_NAME).startswith((b"etcd ", b"Admit")):
        return True
    return reader.find_attribute(start, end, tags.SPAN_ATTRIBUTES, b"http.request.method")


def _steps(
    reader: RequestReader, spans: list[tuple[int, int, str]], slowest: list[bytes]
) -> dict[str, list[TraceSpan]]:
    """Return the spans of the request's first trace and of the slowest ones."""
    wanted = [reader.field(start, end, tags.SPAN_TRACE_ID) for start, end, _ in spans[:1]] + slowest
    traces: dict[bytes, list[TraceSpan]] = {trace: [] for trace in wanted}
    for start, end, service in spans:
        steps = traces.get(reader.content()) if reader.find(start, end, tags.SPAN_TRACE_ID) else None
        if steps is not None and len(steps) < MAX_TRACE_SPANS:
            name = _text(reader, MAX_NAME_BYTES) if reader.find(start, end, tags.SPAN_NAME) else ""
            first, last = _times(reader, start, end)
            span, parent = _id(reader, start, end, tags.SPAN_ID), _id(reader, start, end, tags.SPAN_PARENT_ID)
            error, subject = span_error(reader, start, end), _subject(reader, start, end)
            steps.append(TraceSpan(span, parent, name, first, last, error and error[:MAX_TEXT_BYTES], service, subject))
    return {trace.hex(): steps for trace, steps in traces.items()}


def _is_first_span(reader: RequestReader, start: i64, end: i64) -> bool:
    """A reconcile that logs again after its span has gone out gets further spans, with other ids."""
    if not reader.find(start, end, tags.SPAN_TRACE_ID):
        return False
    span = reconcile_span(read_u64_be(reader.buf, reader.start), read_u64_be(reader.buf, reader.start + 8))
    return reader.find(start, end, tags.SPAN_ID) and read_u64_be(reader.buf, reader.start) == span


def _occurrences_of_name(ranking: Ranking, reader: RequestReader) -> Occurrences:
    return ranking.of(reader.buf[reader.start : min(reader.end, reader.start + MAX_NAME_BYTES)])


def _text(reader: RequestReader, limit: i64 = MAX_TEXT_BYTES) -> str:
    return reader.buf[reader.start : truncated_end(reader.buf, reader.start, reader.end, limit)].decode()


def _service(reader: RequestReader) -> str:
    return _text(reader, MAX_NAME_BYTES) if reader.find_resource_attribute(b"service.name") else ""


def _attribute(reader: RequestReader, start: i64, end: i64, tag: i64, key: bytes) -> str:
    return _text(reader) if reader.find_attribute(start, end, tag, key) else ""


def _id(reader: RequestReader, start: i64, end: i64, tag: i64) -> str:
    return reader.buf[reader.start : min(reader.end, reader.start + 16)].hex() if reader.find(start, end, tag) else ""


def _subject(reader: RequestReader, start: i64, end: i64) -> str:
    namespace = _attribute(reader, start, end, tags.SPAN_ATTRIBUTES, NAMESPACE_KEY)
    name = _attribute(reader, start, end, tags.SPAN_ATTRIBUTES, b"k8s.object.name")
    return f"{namespace}/{name}" if namespace and name else name or namespace


def _times(reader: RequestReader, start: i64, end: i64) -> tuple[int, int]:
    """A time too late for an i64 counts as none, and no span ends before it starts."""
    first, last = reader.time(start, end, tags.SPAN_START_TIME), reader.time(start, end, tags.SPAN_END_TIME)
    first = 0 if first >> 63 else first
    return first, first if last >> 63 else max(last, first)
