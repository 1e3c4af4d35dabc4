"""Reads the sources in order and cuts their text into tasks, which can be converted in parallel.

A task holds several small files or a piece of a large one. A piece is preceded in its buffer by the text just before
it, from which a worker can warm up.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple, cast

from otelconv.core.probe import SAMPLE_BYTES
from otelconv.core.redaction.checkpoints import REREAD_FROM
from otelconv.errors import OtelconvError
from otelconv.jobs.speculation import WARM_UP_BYTES, LookbackBuffer
from otelconv.jobs.tasks import BEFORE_END, SENT_LINE, Segment, SourceSummary, State, Task
from otelconv.pipeline import Pipeline
from otelconv.sources.model import Part, Source
from otelconv.sources.streams import ByteStream

TASK_BYTES = 4 << 20
BUFFER_BYTES = WARM_UP_BYTES + TASK_BYTES
# A pipe's text is passed on this often, and an entry that it has not continued for as long is taken as whole.
LIVE_SECONDS = 0.3
_COMPRESSION_RATIO = 10
# Each segment has a state and counts of its own, which for tiny files take more memory than the text.
_MAX_SEGMENTS = 256


class SourceCursor(NamedTuple):
    """A source, and where an earlier run left it."""

    number: int
    source: Source
    part: int = 0
    state: State | None = None

    @property
    def is_pipe(self) -> bool:
        return self.source.parts[-1].modified_ns is None

    def likely_text_bytes(self) -> int:
        parts = self.source.parts[self.part :]
        return sum((part.size or 0) * (1 if part.plain else _COMPRESSION_RATIO) for part in parts)


class TaskWithData(NamedTuple):
    """A task, the buffer with its text, and the file and offset from which its warm-up text comes."""

    task: Task
    data: memoryview
    warm_up_path: str = ""
    warm_up_offset: int = 0


@dataclass(eq=False)
class Planner:
    """Fills one task at a time. A file that cannot be read is added to `failures`, and reading goes on."""

    _pipeline: Pipeline
    _new_buffer: Callable[[], memoryview]
    _stop: Event
    _failures: list[str]
    _task_bytes: int

    def __post_init__(self) -> None:
        self._planned: TaskWithData | None = None
        self._filled = self._limit = 0
        # These describe the source that is being read.
        self._lookback = LookbackBuffer()
        self._last: Segment | None = None
        self._failed = False

    def tasks(self, cursors: Iterable[SourceCursor]) -> Iterator[TaskWithData]:
        for cursor in cursors:
            if self._stop.is_set():
                break
            # A pipe may block, so the text that has been read is handed over first.
            if self._planned and (cursor.is_pipe or len(self._planned.task.segments) >= _MAX_SEGMENTS):
                yield self._take()
            yield from self._read_source(cursor)
        if self._planned:
            yield self._take()

    def _read_source(self, cursor: SourceCursor) -> Iterator[TaskWithData]:
        self._lookback, self._last, self._failed = LookbackBuffer(), None, False
        for number in range(cursor.part, len(cursor.source.parts)):
            try:
                with cast(ByteStream, cursor.source.parts[number].open()) as stream:
                    yield from self._read_part(cursor, number, stream)
            except OtelconvError as error:
                self._failures.append(str(error))
                self._failed = True
            except _Stopped:
                return
        if last := self._last:
            if self._planned is None:
                last = self._add_segment(cursor, last.part)
            last.ends_source = True
            last.ended_at = None if self._failed else cursor.source.parts[-1].size

    def _read_part(self, cursor: SourceCursor, number: int, stream: ByteStream) -> Iterator[TaskWithData]:
        part = cursor.source.parts[number]
        resumed = (
            _resume(self._pipeline, stream, part, cursor.state) if cursor.state and number == cursor.part else None
        )
        while True:
            if self._planned and self._filled == self._limit:
                yield self._take()
            # After a stop, a pipe is read once more, so that no text is left behind in it.
            stopping = self._stop.is_set()
            if stopping and not cursor.is_pipe:
                raise _Stopped
            before, offset = self._last, stream.tell()
            segment = self._add_segment(cursor, number)
            assert self._planned is not None
            free = self._planned.data[segment.start : self._limit]
            size, ended = _fill(free, stream, cursor.is_pipe)
            segment.end = self._filled = segment.start + size
            if before is None:
                self._begin(cursor, segment, resumed, free[:size], stream)
            segment.opens_file = before is not None and before.part != number
            self._lookback.extend(part.path, free[:size], offset + size)
            if ended:
                stream.read1(1)  # This raises if the stream ended because it failed.
                return
            if stopping and size == len(free):
                raise _Stopped
            if stopping:
                return
            if size < len(free):
                self._planned.task.is_live = True
                # Entries are flushed only at the end of a line, since in mid-line more text is sure to come.
                segment.flush_before = offset if self._lookback.text.endswith(b"\n") else None
                yield self._take()

    def _add_segment(self, cursor: SourceCursor, part: int) -> Segment:
        if self._planned is None:
            warm_up = self._lookback.text
            self._planned = TaskWithData(
                Task(), self._new_buffer(), self._lookback.path, self._lookback.end - len(warm_up)
            )
            self._planned.data[: len(warm_up)] = warm_up
            self._filled, self._limit = len(warm_up), len(warm_up) + self._task_bytes
        path = cursor.source.parts[part].path
        # A checkpoint behind a failure would make the next run skip what this one could not read.
        self._last = Segment(cursor.number, part, path, self._filled, self._filled, resumable=not self._failed)
        self._planned.task.segments.append(self._last)
        return self._last

    def _begin(
        self, cursor: SourceCursor, segment: Segment, state: State | None, text: memoryview, stream: ByteStream
    ) -> None:
        """Give a source's first segment its converter state: the stored one, or else one from probing the text."""
        if state is None:
            part = cursor.source.parts[segment.part]
            head = bytes(text[:SAMPLE_BYTES])
            head += b"" if cursor.is_pipe else stream.peek(SAMPLE_BYTES - len(head))
            survey = self._pipeline.survey(cursor.source, part, head)
            state = survey.state
            segment.opening = SourceSummary(state["identity"]["service.name"], survey.year_basis)
        else:
            segment.opening = SourceSummary(state["identity"]["service.name"])
        segment.state = state
        self._lookback = LookbackBuffer(is_dump=bool(state["between_logs"] or state.get("section")))

    def _take(self) -> TaskWithData:
        planned, self._planned = self._planned, None
        assert planned is not None
        return planned


class _Stopped(Exception):
    """A stop has left text unread."""


def _fill(free: memoryview, stream: ByteStream, is_pipe: bool) -> tuple[int, bool]:
    """Return how much was read, and whether the stream has ended or failed."""
    size = 0
    deadline = time.monotonic() + LIVE_SECONDS
    while size < len(free):
        # Opening a pipe waits for its first line, so the probe always has text to look at.
        if is_pipe and not stream.wait(max(deadline - time.monotonic(), 0)):
            break
        try:
            got = stream.readinto1(free[size:])
        except OtelconvError:
            got = 0
        if not got:
            return size, True
        size += got
    return size, False


def _resume(pipeline: Pipeline, stream: ByteStream, part: Part, stored: State) -> State:
    """Go to where an earlier run stopped. A line that it sent half-written is sent again, whole."""
    start = stream.seek(stored[REREAD_FROM if REREAD_FROM in stored else "offset"])
    unfinished = stream.read(stored["offset"] - start)
    state = stored | {"path": part.path}
    nothing_new = (b"", b"\n", b"\r") if stored.get(SENT_LINE) else (b"",)
    if stream.peek(1) not in nothing_new and SENT_LINE in stored:
        state |= {"carry": stored[SENT_LINE], **stored.get(BEFORE_END, {})}
    return pipeline.reread(state, unfinished) if REREAD_FROM in state else state
