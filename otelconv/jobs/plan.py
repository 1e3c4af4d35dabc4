"""Reads the sources in order and cuts their text into tasks. The cuts do not depend on who converts them."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from threading import Event
from typing import cast

from otelconv.core.limits import MAX_GAP_BYTES
from otelconv.core.survey import SAMPLE_BYTES, Survey
from otelconv.errors import OtelconvError
from otelconv.jobs.tasks import Segment, State, Task
from otelconv.sources.model import Part, Source, Writer
from otelconv.sources.streams import Stream

TASK_BYTES = 4 << 20
# Enough to see every line that the entries open at a cut can reach back to.
WARM_UP_BYTES = MAX_GAP_BYTES + (32 << 10)
BUFFER_BYTES = WARM_UP_BYTES + TASK_BYTES
# A pipe's text is passed on this often, and an entry that it has not continued for as long is taken as whole.
LIVE_SECONDS = 0.3

Surveying = Callable[[Writer, str, bytes, bytes, int | None], Survey]


@dataclass(frozen=True, slots=True)
class Work:
    """A source, and where an earlier run left it."""

    number: int
    source: Source
    part: int = 0
    state: State | None = None


@dataclass(frozen=True, slots=True)
class Planned:
    task: Task
    data: memoryview
    # Where the text before the first segment comes from, if that goes on with a source.
    warm_up_path: str = ""
    warm_up_offset: int = 0


class Planner:
    def __init__(self, survey: Surveying, new_buffer: Callable[[], memoryview], stop: Event) -> None:
        self.surveys: dict[int, Survey] = {}  # by source number; whoever reads one removes it
        self.failures: list[str] = []
        self._survey = survey
        self._new_buffer = new_buffer
        self._stop = stop
        self._planned: Planned | None = None
        self._filled = 0
        self._cut_off = False  # a stop has left text unread
        # The end of the text last read, and the place of its last byte.
        self._recent = b""
        self._recent_path = ""
        self._offset = 0

    def tasks(self, works: Iterable[Work]) -> Iterator[Planned]:
        for work in works:
            if self._stop.is_set():
                break
            # A source's first MiB must lie in one task, where it can be surveyed.
            if self._planned and BUFFER_BYTES - self._filled < SAMPLE_BYTES:
                yield self._take()
            yield from self._read_source(work)
        if self._planned:
            yield self._take()

    def _read_source(self, work: Work) -> Iterator[Planned]:
        last: Segment | None = None
        self._recent = b""
        for number in range(work.part, len(work.source.parts)):
            part = work.source.parts[number]
            resumed = work.state if number == work.part else None
            try:
                with cast(Stream, part.open()) as stream:
                    offset = resumed["offset"] if resumed else 0
                    _skip(stream, part, offset)
                    for segment in self._read_part(work, number, stream, offset):
                        if segment is None:
                            yield self._take()
                            continue
                        if last is None:
                            segment.state = resumed or self._first_state(work, segment, stream)
                        segment.opens_file = last is not None and last.part != number
                        last = segment
            except OtelconvError as error:
                self.failures.append(str(error))
            if self._cut_off:
                return
        if last is not None:
            if self._planned is None or self._planned.task.segments[-1] is not last:
                last = self._add_segment(work, last.part)
            last.ends_source = True

    def _read_part(self, work: Work, number: int, stream: Stream, offset: int) -> Iterator[Segment | None]:
        """Yield each segment once it is filled, and None when its task is full."""
        part = work.source.parts[number]
        idle_before = offset
        while True:
            # After a stop, a pipe gets one more round, so that what its writer has written is not left in it.
            stopping = self._stop.is_set()
            segment = self._add_segment(work, number)
            assert self._planned is not None
            room = self._planned.data[segment.start : BUFFER_BYTES]
            failure = None
            size, ended = 0, False
            deadline = time.monotonic() + LIVE_SECONDS
            try:
                while size < len(room) and not ended:
                    if part.modified_ns is None and not stream.wait(max(deadline - time.monotonic(), 0)):
                        # The survey needs something to look at.
                        if offset + size or self._stop.is_set():
                            break
                        deadline = time.monotonic() + LIVE_SECONDS
                        continue
                    got = stream.readinto1(room[size:])
                    size += got
                    ended = not got
            except OtelconvError as error:
                failure, ended = error, True
            segment.end = self._filled = segment.start + size
            offset += size
            self._remember(part, room[:size], offset)
            if not ended and size < len(room):
                self._planned.task.is_live = True
                # In the middle of a line, the stream has stalled rather than gone idle.
                segment.flush_before = idle_before if self._recent.endswith(b"\n") else None
            stopping = stopping if part.modified_ns is None else self._stop.is_set()
            self._cut_off = stopping and not ended and not (part.modified_ns is None and size < len(room))
            idle_before = offset
            yield segment
            if failure:
                raise failure
            if ended or stopping:
                return
            yield None

    def _add_segment(self, work: Work, part: int) -> Segment:
        if self._planned is None:
            recent = self._recent
            # A guess starts at the start of a line.
            if len(recent) < self._offset:
                recent = recent[recent.find(b"\n") + 1 :]
            self._planned = Planned(Task(), self._new_buffer(), self._recent_path, self._offset - len(recent))
            self._planned.data[: len(recent)] = recent
            self._filled = len(recent)
        segment = Segment(work.number, part, work.source.parts[part].path, self._filled, self._filled)
        self._planned.task.segments.append(segment)
        return segment

    def _remember(self, part: Part, text: memoryview, offset: int) -> None:
        earlier = self._recent if offset > len(text) and len(text) < WARM_UP_BYTES else b""
        self._recent = (earlier + text[-WARM_UP_BYTES:])[-WARM_UP_BYTES:]
        self._recent_path = part.path
        self._offset = offset

    def _first_state(self, work: Work, segment: Segment, stream: Stream) -> State:
        assert self._planned is not None
        part = work.source.parts[segment.part]
        head = bytes(self._planned.data[segment.start : min(segment.end, segment.start + SAMPLE_BYTES)])
        tail = b""
        if part.plain and part.size is not None and part.size > SAMPLE_BYTES:
            here = stream.tell()
            stream.seek(part.size - SAMPLE_BYTES)
            tail = stream.read(SAMPLE_BYTES)
            stream.seek(here)
        survey = self.surveys[work.number] = self._survey(work.source.writer, part.path, head, tail, part.modified_ns)
        return survey.state

    def _take(self) -> Planned:
        planned, self._planned = self._planned, None
        assert planned is not None
        return planned


def _skip(stream: Stream, part: Part, size: int) -> None:
    if size and part.plain:
        stream.seek(size)
        return
    while size > 0 and (skipped := len(stream.read1(min(size, TASK_BYTES)))):
        size -= skipped
