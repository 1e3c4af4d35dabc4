"""Reduces one request to a digest: the counts, examples and slow traces that `inspect` shows.

Digests are small, so workers hand them over instead of requests. `otelconv.inspection` merges those of a run.
"""

from heapq import heappush, heappushpop
from typing import Final, NamedTuple, final
from zlib import crc32

from librt.strings import read_i64_le, read_u64_be
from mypy_extensions import i64

from otelconv.core.dialects.levels import ERROR
from otelconv.core.digests.fingerprint import hash_wording
from otelconv.core.digests.ranking import Occurrences, Ranking
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.scan import NEWLINE, find, starts_with, truncated_end
from otelconv.core.time.timestamps import SECOND
from otelconv.core.traces.ids import reconcile_span
from otelconv.core.wire import tags
from otelconv.core.wire.reader import NAMESPACE_KEY, RequestReader
from otelconv.core.wire.to_python import span_error

SEVERITY_NAMES: Final = ("unset", "trace", "debug", "info", "warn", "error", "fatal")
SEVERITY_SLOTS: Final = 8
MAX_TEXT_BYTES: Final = 1024
MAX_SAMPLES: Final = 3
MAX_TRACES: Final = 10
MAX_TRACE_SPANS: Final = 200
_MAX_SEVERITY: Final = 24  # OpenTelemetry has four severity numbers for each name.


class Step(NamedTuple):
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
    unparsed: dict[str, list[str]]  # Each file's path maps to a few of its lines that no dialect could parse.


class SpanDigest(NamedTuple):
    """The summary of a request of spans."""

    reconciles: int
    failures: int
    failed: bytes  # This packed `Ranking` is keyed by controller and object; an example is service and error.
    traces: dict[str, list[Step]]  # These are the slowest, and the first, whose root may be in the request before.


def digest_logs(request: bytes) -> LogDigest:
    return _LogDigester(request).digest()


def digest_spans(request: bytes) -> SpanDigest:
    return _SpanDigester(request).digest()


@final
class _LogDigester:
    def __init__(self, request: bytes) -> None:
        self._reader: Final = RequestReader(request)
        self._timeline: Final[dict[int, int]] = {}
        self._errors: Final = Ranking()
        self._controllers: Final = Ranking()
        self._namespaces: Final = Ranking()
        self._unparsed: Final[dict[str, list[str]]] = {}
        self._service = ""
        self._service_hash: i64 = 0
        # Consecutive records mostly fall into one cell of the timeline, so they are counted before it is updated.
        self._cell: i64 = 0
        self._run: i64 = 0

    def digest(self) -> LogDigest:
        reader = self._reader
        while reader.next_resource():
            self._service = _service(reader)
            self._service_hash = crc32(self._service.encode())
            while reader.next_in_resource():
                self._add_record(reader.start, reader.end)
        self._end_run()
        errors, controllers, namespaces = self._errors.packed(), self._controllers.packed(), self._namespaces.packed()
        return LogDigest(self._timeline, errors, controllers, namespaces, self._unparsed)

    def _add_record(self, start: i64, end: i64) -> None:
        reader = self._reader
        cursor = reader.cursor
        time: i64 = 0
        severity: i64 = 0
        error_start = error_end = at = start
        controller: Occurrences | None = None
        namespace: Occurrences | None = None
        has_trace = False
        while at < end:
            at = cursor.read(at, end)
            if cursor.tag == tags.LOG_ATTRIBUTES:
                pair = cursor.start
                reader.read_key(pair, at)
                if reader.key_is(b"controller") and reader.find_string(pair, at):
                    controller = _occurrences_of_name(self._controllers, reader)
                elif reader.key_is(NAMESPACE_KEY) and reader.find_string(pair, at):
                    namespace = _occurrences_of_name(self._namespaces, reader)
                elif reader.key_is(b"exception.message") and reader.find_string(pair, at):
                    error_start, error_end = reader.start, reader.end
                elif (
                    reader.key_is(b"otelconv.flag") and reader.find_string(pair, at) and reader.content_is(b"unparsed")
                ):
                    self._add_sample(start, end)
            elif cursor.tag == tags.LOG_TIME or (cursor.tag == tags.LOG_OBSERVED_TIME and not time):
                time = max(read_i64_le(reader.buf, cursor.start), 0)
            elif cursor.tag == tags.LOG_TRACE_ID and at > cursor.start:
                has_trace = True
            elif cursor.tag == tags.LOG_SEVERITY_NUMBER and cursor.value > 0 and cursor.value <= _MAX_SEVERITY:
                severity = cursor.value

        cell = time // SECOND * SEVERITY_SLOTS + (severity + 3) // 4
        if cell != self._cell:
            self._end_run()
            self._cell = cell
        self._run += 1
        if controller is not None:
            controller.note(time, severity >= ERROR)
        if namespace is not None:
            namespace.note(time, severity >= ERROR)
        if severity >= ERROR:
            self._occurrences_of_error(start, end, error_start, error_end, has_trace).note(time, True)

    def _end_run(self) -> None:
        if self._run:
            self._timeline[self._cell] = self._timeline.get(self._cell, 0) + self._run
        self._run = 0

    def _occurrences_of_error(
        self, start: i64, end: i64, error_start: i64, error_end: i64, has_trace: bool
    ) -> Occurrences:
        reader = self._reader
        wording = self._service_hash
        if self._find_first_line(start, end):
            wording = hash_wording(wording, reader.buf, reader.start, min(reader.end, reader.start + MAX_TEXT_BYTES))
        wording = hash_wording(wording, reader.buf, error_start, min(error_end, error_start + MAX_TEXT_BYTES))
        occurrences = self._errors.of(wording)
        if occurrences.wants_example(has_trace):
            occurrences.trace_id = _id(reader, start, end, tags.LOG_TRACE_ID)
            message = _text(reader) if self._find_first_line(start, end) else ""
            reader.start, reader.end = error_start, error_end
            error = _text(reader)
            path = _attribute(reader, start, end, tags.LOG_ATTRIBUTES, b"log.file.path")
            occurrences.example = (self._service, message, error, path)
        return occurrences

    def _add_sample(self, start: i64, end: i64) -> None:
        reader = self._reader
        if reader.find_attribute(start, end, tags.LOG_ATTRIBUTES, b"log.file.path"):
            samples = self._unparsed.setdefault(reader.content().decode(), [])
            if len(samples) < MAX_SAMPLES and self._find_first_line(start, end):
                samples.append(_text(reader, MAX_NAME_BYTES))

    def _find_first_line(self, start: i64, end: i64) -> bool:
        reader = self._reader
        if not (reader.find(start, end, tags.LOG_BODY) and reader.enter(tags.STRING_VALUE)):
            return False
        reader.end = find(reader.buf, reader.start, reader.end, NEWLINE)
        return True


@final
class _SpanDigester:
    def __init__(self, request: bytes) -> None:
        self._request: Final = request
        self._reconciles = 0
        self._failures = 0
        self._failed: Final = Ranking()
        self._slowest: Final[list[tuple[int, str]]] = []  # This is a heap of the duration and trace id of roots.
        self._to_beat: i64 = -1

    def digest(self) -> SpanDigest:
        reader = RequestReader(self._request)
        traces: dict[bytes, list[Step]] = {}
        while reader.next_resource():
            service = _service(reader)
            while reader.next_in_resource():
                start, end = reader.start, reader.end
                if not traces and reader.find(start, end, tags.SPAN_TRACE_ID):
                    traces[reader.content()] = []
                if not reader.find(start, end, tags.SPAN_PARENT_ID) or reader.start == reader.end:
                    self._add_root(reader, start, end, service)
        for _, trace in self._slowest:
            traces[bytes.fromhex(trace)] = []
        self._collect(traces)
        by_id = {trace.hex(): steps for trace, steps in traces.items()}
        return SpanDigest(self._reconciles, self._failures, self._failed.packed(), by_id)

    def _add_root(self, reader: RequestReader, start: i64, end: i64, service: str) -> None:
        first, last = _times(reader, start, end)
        if last - first > self._to_beat:
            root = (int(last - first), _id(reader, start, end, tags.SPAN_TRACE_ID))
            if len(self._slowest) < MAX_TRACES:
                heappush(self._slowest, root)
            else:
                heappushpop(self._slowest, root)
                self._to_beat = self._slowest[0][0]
        if not reader.find(start, end, tags.SPAN_NAME) or not starts_with(
            reader.buf, reader.start, reader.end, b"Reconcile"
        ):
            return
        if not reader.find_attribute(start, end, tags.SPAN_ATTRIBUTES, b"reconcileID"):
            return
        self._reconciles += _is_first_span(reader, start, end)
        error = _error(reader, start, end)
        if error is not None:
            controller = _attribute(reader, start, end, tags.SPAN_ATTRIBUTES, b"controller")
            occurrences = self._failed.of((controller, _subject(reader, start, end)))
            if occurrences.wants_example(False):
                occurrences.trace_id = _id(reader, start, end, tags.SPAN_TRACE_ID)
                occurrences.example = (service, error)
            self._failures += 1
            occurrences.note(last, True)

    def _collect(self, traces: dict[bytes, list[Step]]) -> None:
        reader = RequestReader(self._request)
        while reader.next_resource():
            service = _service(reader)
            while reader.next_in_resource():
                start, end = reader.start, reader.end
                steps = traces.get(reader.content()) if reader.find(start, end, tags.SPAN_TRACE_ID) else None
                if steps is not None and len(steps) < MAX_TRACE_SPANS:
                    steps.append(_step(reader, start, end, service))


def _step(reader: RequestReader, start: i64, end: i64, service: str) -> Step:
    name = _text(reader, MAX_NAME_BYTES) if reader.find(start, end, tags.SPAN_NAME) else ""
    first, last = _times(reader, start, end)
    span, parent = _id(reader, start, end, tags.SPAN_ID), _id(reader, start, end, tags.SPAN_PARENT_ID)
    return Step(span, parent, name, first, last, _error(reader, start, end), service, _subject(reader, start, end))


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


def _error(reader: RequestReader, start: i64, end: i64) -> str | None:
    error = span_error(reader, reader.start, reader.end) if reader.find(start, end, tags.SPAN_STATUS) else None
    return error[:MAX_TEXT_BYTES] if error else error


def _times(reader: RequestReader, at: i64, end: i64) -> tuple[i64, i64]:
    cursor = reader.cursor
    first: i64 = 0
    last: i64 = 0
    while at < end and not (first and last):
        at = cursor.read(at, end)
        if cursor.tag == tags.SPAN_START_TIME:
            first = max(read_i64_le(reader.buf, cursor.start), 0)
        elif cursor.tag == tags.SPAN_END_TIME:
            last = read_i64_le(reader.buf, cursor.start)
    return first, max(last, first)
