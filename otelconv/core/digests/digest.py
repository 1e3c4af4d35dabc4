"""Boils one request down to what `inspect` shows. The digests of a run are merged in `otelconv.inspection`."""

from heapq import heappush, heappushpop
from typing import Final, NamedTuple, final

from librt.strings import read_i64_le, read_u64_be
from mypy_extensions import i64

from otelconv.core.dialects.levels import ERROR
from otelconv.core.digests.fingerprint import hash_wording
from otelconv.core.digests.ranking import Occurrences, Ranking
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.scan import NEWLINE, character_start, find, starts_with
from otelconv.core.time.timestamps import SECOND
from otelconv.core.traces.ids import reconcile_span
from otelconv.core.wire.reader import NAMESPACE_KEY, RequestReader
from otelconv.core.wire.tags import FIXED64, SIZED
from otelconv.core.wire.to_python import span_error

SEVERITY_NAMES: Final = ("unset", "trace", "debug", "info", "warn", "error", "fatal")
SEVERITY_SLOTS: Final = 8
MAX_TEXT_BYTES: Final = 1024
MAX_SAMPLES: Final = 3
MAX_TRACES: Final = 10
MAX_TRACE_SPANS: Final = 200

_RECORD_ATTRIBUTES: Final = 6
_SPAN_ATTRIBUTES: Final = 9


class Step(NamedTuple):
    """A span."""

    span_id: str
    parent_id: str
    name: str
    start: int
    end: int
    error: str | None
    service: str
    subject: str


class LogDigest(NamedTuple):
    timeline: dict[int, int]  # records, by second * SEVERITY_SLOTS + the index in SEVERITY_NAMES
    # Packed rankings. Errors go by a hash of their writer and wording; an example is service, message, error and path.
    errors: bytes
    controllers: bytes
    namespaces: bytes
    unparsed: dict[str, list[str]]  # samples, by file


class SpanDigest(NamedTuple):
    reconciles: int
    failures: int
    failed: bytes  # a packed ranking by controller and object; an example is service and error
    traces: dict[str, list[Step]]  # the slowest, and the first, which may have begun in the request before


def digest_logs(request: bytes) -> LogDigest:
    return _Logs(request).digest()


def digest_spans(request: bytes) -> SpanDigest:
    return _Spans(request).digest()


@final
class _Logs:
    def __init__(self, request: bytes) -> None:
        self._walk: Final = RequestReader(request)
        self._timeline: Final[dict[int, int]] = {}
        self._errors: Final = Ranking()
        self._controllers: Final = Ranking()
        self._namespaces: Final = Ranking()
        self._unparsed: Final[dict[str, list[str]]] = {}
        self._sampled_path = b""
        self._samples: list[str] = []
        self._service = ""
        self._service_hash: i64 = 0
        # Consecutive records in one cell of the timeline.
        self._cell: i64 = 0
        self._run: i64 = 0

    def digest(self) -> LogDigest:
        walk = self._walk
        while walk.next_resource():
            self._service = _service(walk)
            self._service_hash = 0
            for byte in self._service.encode():
                self._service_hash = (self._service_hash * 257 + byte) % ((1 << 53) - 111)
            while walk.next_in_resource():
                self._add_record(walk.start, walk.end)
        self._end_run()
        errors, controllers, namespaces = self._errors.packed(), self._controllers.packed(), self._namespaces.packed()
        return LogDigest(self._timeline, errors, controllers, namespaces, self._unparsed)

    def _add_record(self, start: i64, end: i64) -> None:
        walk = self._walk
        cursor = walk.cursor
        time: i64 = 0
        severity: i64 = 0
        error_start = error_end = at = start
        controller: Occurrences | None = None
        namespace: Occurrences | None = None
        has_trace = False
        while at < end:
            at = cursor.read(at, end)
            if cursor.is_sized(_RECORD_ATTRIBUTES):
                pair = cursor.start
                walk.read_key(pair, at)
                if walk.key_is(b"controller") and walk.find_string(pair, at):
                    controller = _named_tally(self._controllers, walk)
                elif walk.key_is(NAMESPACE_KEY) and walk.find_string(pair, at):
                    namespace = _named_tally(self._namespaces, walk)
                elif walk.key_is(b"exception.message") and walk.find_string(pair, at):
                    error_start, error_end = walk.start, walk.end
                elif walk.key_is(b"otelconv.flag") and walk.find_string(pair, at) and walk.content_is(b"unparsed"):
                    self._add_sample(start, end)
            elif cursor.wire_type == FIXED64:
                if cursor.number == 1 or (cursor.number == 11 and not time):
                    time = max(read_i64_le(walk.buf, cursor.start), 0)
            elif cursor.wire_type == SIZED:
                has_trace = has_trace or (cursor.number == 9 and at > cursor.start)
            elif cursor.number == 2 and cursor.value > 0 and cursor.value <= 24:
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
            self._error_tally(start, end, error_start, error_end, has_trace).note(time, True)

    def _end_run(self) -> None:
        if self._run:
            self._timeline[self._cell] = self._timeline.get(self._cell, 0) + self._run
        self._run = 0

    def _error_tally(self, start: i64, end: i64, error_start: i64, error_end: i64, has_trace: bool) -> Occurrences:
        walk = self._walk
        wording = self._service_hash
        if self._find_first_line(start, end):
            wording = hash_wording(wording, walk.buf, walk.start, min(walk.end, walk.start + MAX_TEXT_BYTES))
        wording = hash_wording(wording, walk.buf, error_start, min(error_end, error_start + MAX_TEXT_BYTES))
        tally = self._errors.tally(wording)
        if tally.wants_example(has_trace):
            tally.trace_id = _id(walk, start, end, 9)
            message = _text(walk) if self._find_first_line(start, end) else ""
            walk.start, walk.end = error_start, error_end
            error = _text(walk)
            path = _attribute(walk, start, end, _RECORD_ATTRIBUTES, b"log.file.path")
            tally.example = (self._service, message, error, path)
        return tally

    def _add_sample(self, start: i64, end: i64) -> None:
        walk = self._walk
        if not walk.find_attribute(start, end, _RECORD_ATTRIBUTES, b"log.file.path"):
            return
        if not walk.content_is(self._sampled_path):
            self._sampled_path = walk.content()
            self._samples = self._unparsed.setdefault(self._sampled_path.decode(), [])
        if len(self._samples) < MAX_SAMPLES and self._find_first_line(start, end):
            self._samples.append(_text(walk, MAX_NAME_BYTES))

    def _find_first_line(self, start: i64, end: i64) -> bool:
        walk = self._walk
        if not (walk.find(start, end, 5) and walk.find(walk.start, walk.end, 1)):
            return False
        walk.end = find(walk.buf, walk.start, walk.end, NEWLINE)
        return True


@final
class _Spans:
    def __init__(self, request: bytes) -> None:
        self._request: Final = request
        self._reconciles = 0
        self._failures = 0
        self._failed: Final = Ranking()
        self._slowest: Final[list[tuple[int, str]]] = []  # a heap of roots
        self._to_beat: i64 = -1

    def digest(self) -> SpanDigest:
        walk = RequestReader(self._request)
        traces: dict[bytes, list[Step]] = {}
        while walk.next_resource():
            service = _service(walk)
            while walk.next_in_resource():
                start, end = walk.start, walk.end
                if not traces and walk.find(start, end, 1):
                    traces[walk.content()] = []
                if not walk.find(start, end, 4) or walk.start == walk.end:
                    self._add_root(walk, start, end, service)
        for _, trace in self._slowest:
            traces[bytes.fromhex(trace)] = []
        self._collect(traces)
        by_id = {trace.hex(): steps for trace, steps in traces.items()}
        return SpanDigest(self._reconciles, self._failures, self._failed.packed(), by_id)

    def _add_root(self, walk: RequestReader, start: i64, end: i64, service: str) -> None:
        first, last = _times(walk, start, end)
        if last - first > self._to_beat:
            root = (int(last - first), _id(walk, start, end, 1))
            if len(self._slowest) < MAX_TRACES:
                heappush(self._slowest, root)
            else:
                heappushpop(self._slowest, root)
                self._to_beat = self._slowest[0][0]
        is_reconcile = walk.find(start, end, 5) and starts_with(walk.buf, walk.start, walk.end, b"Reconcile")
        if not is_reconcile or not walk.find_attribute(start, end, _SPAN_ATTRIBUTES, b"reconcileID"):
            return
        self._reconciles += _is_first_span(walk, start, end)
        error = _error(walk, start, end)
        if error is not None:
            controller = _attribute(walk, start, end, _SPAN_ATTRIBUTES, b"controller")
            tally = self._failed.tally((controller, _subject(walk, start, end)))
            if tally.wants_example(False):
                tally.trace_id = _id(walk, start, end, 1)
                tally.example = (service, error)
            self._failures += 1
            tally.note(last, True)

    def _collect(self, traces: dict[bytes, list[Step]]) -> None:
        walk = RequestReader(self._request)
        while walk.next_resource():
            service = _service(walk)
            while walk.next_in_resource():
                start, end = walk.start, walk.end
                steps = traces.get(walk.content()) if walk.find(start, end, 1) else None
                if steps is not None and len(steps) < MAX_TRACE_SPANS:
                    name = _text(walk, MAX_NAME_BYTES) if walk.find(start, end, 5) else ""
                    first, last = _times(walk, start, end)
                    span, parent = _id(walk, start, end, 2), _id(walk, start, end, 4)
                    error, subject = _error(walk, start, end), _subject(walk, start, end)
                    steps.append(Step(span, parent, name, first, last, error, service, subject))


def _is_first_span(walk: RequestReader, start: i64, end: i64) -> bool:
    """A reconcile that logs again after its span has gone out gets further spans, with other ids."""
    if not walk.find(start, end, 1):
        return False
    span = reconcile_span(read_u64_be(walk.buf, walk.start), read_u64_be(walk.buf, walk.start + 8))
    return walk.find(start, end, 2) and read_u64_be(walk.buf, walk.start) == span


def _named_tally(ranking: Ranking, walk: RequestReader) -> Occurrences:
    return ranking.tally(walk.buf[walk.start : min(walk.end, walk.start + MAX_NAME_BYTES)])


def _text(walk: RequestReader, limit: i64 = MAX_TEXT_BYTES) -> str:
    end = walk.end if walk.end - walk.start <= limit else character_start(walk.buf, walk.start, walk.start + limit)
    return walk.buf[walk.start : end].decode()


def _service(walk: RequestReader) -> str:
    return _text(walk, MAX_NAME_BYTES) if walk.find_resource_attribute(b"service.name") else ""


def _attribute(walk: RequestReader, start: i64, end: i64, number: i64, key: bytes) -> str:
    return _text(walk) if walk.find_attribute(start, end, number, key) else ""


def _id(walk: RequestReader, start: i64, end: i64, number: i64) -> str:
    return walk.buf[walk.start : min(walk.end, walk.start + 16)].hex() if walk.find(start, end, number) else ""


def _subject(walk: RequestReader, start: i64, end: i64) -> str:
    namespace = _attribute(walk, start, end, _SPAN_ATTRIBUTES, NAMESPACE_KEY)
    name = _attribute(walk, start, end, _SPAN_ATTRIBUTES, b"k8s.object.name")
    return f"{namespace}/{name}" if namespace and name else name or namespace


def _error(walk: RequestReader, start: i64, end: i64) -> str | None:
    error = span_error(walk, walk.start, walk.end) if walk.find(start, end, 15) else None
    return error[:MAX_TEXT_BYTES] if error else error


def _times(walk: RequestReader, at: i64, end: i64) -> tuple[i64, i64]:
    cursor = walk.cursor
    first: i64 = 0
    last: i64 = 0
    while at < end and not (first and last):
        at = cursor.read(at, end)
        if cursor.wire_type == FIXED64 and cursor.number == 7:
            first = max(read_i64_le(walk.buf, cursor.start), 0)
        elif cursor.wire_type == FIXED64 and cursor.number == 8:
            last = read_i64_le(walk.buf, cursor.start)
    return first, max(last, first)
