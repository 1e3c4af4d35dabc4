"""Keeps an executor busy, and yields its results in input order, as a single converter would have made them.

A task that continues a source may start before the previous task has ended. It then starts from a guessed converter
state (see speculation.py). If the state that it warms up to differs from the one in which the previous task really
ended, its results are discarded and it is converted again in this process.
"""

import mmap
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from threading import Event
from typing import Protocol

from otelconv.jobs.plan import BUFFER_BYTES, Planner, SourceCursor, TaskWithData
from otelconv.jobs.report import Report
from otelconv.jobs.speculation import guess_from
from otelconv.jobs.tasks import Result, State, TaskDone, WarmupState, WorkerConfig, convert_task
from otelconv.pipeline import Pipeline

# Opening a file costs about as much as converting this much text.
_FILE_WEIGHT = 16 << 10


class Executor(Protocol):
    """Converts tasks. Their results are read in the order in which the tasks were started."""

    capacity: int = 1  # This many tasks may be under way at once.

    def new_buffer(self) -> memoryview:
        """Return a buffer for the next task's text. It stays valid until that task's results have been read."""

    def start(self, planned: TaskWithData) -> Iterator[Result]: ...

    def takes_whole(self, cursor: SourceCursor) -> bool:
        """Tell whether the executor opens this source itself, through `start_whole`, instead of being given text."""
        return False

    def start_whole(self, cursors: Sequence[SourceCursor]) -> Iterator[Result]:
        raise AssertionError("this executor takes no source whole")

    def close(self) -> None:
        return


class LocalExecutor(Executor):
    """Converts each task in this process, as its results are read."""

    def __init__(self, config: WorkerConfig) -> None:
        self.config = config
        self.driver = config.driver()
        # Mapped pages take no memory until they are touched, so a small log does not pay for the whole buffer.
        self._buffer = memoryview(mmap.mmap(-1, BUFFER_BYTES))

    def new_buffer(self) -> memoryview:
        return self._buffer

    def start(self, planned: TaskWithData) -> Iterator[Result]:
        return convert_task(self.config, self.driver, planned.task, planned.data)


@dataclass(eq=False)
class OrderedScheduler:
    """Starts the tasks of a run ahead of time, and checks their guessed states."""

    _local: LocalExecutor
    _pipeline: Pipeline
    _report: Report
    _stop: Event
    _task_bytes: int

    def __post_init__(self) -> None:
        self._state: State | None = None  # The last task that was collected ended in this state.
        # Guesses are made from the latest known state of the source that is being read.
        self._known_source = -1
        self._known: State = {}

    def results(self, cursors: Iterable[SourceCursor], executor: Executor) -> Iterator[Result]:
        in_flight: deque[Iterator[Result]] = deque()
        has_pipe = False

        def note_pipe(cursor: SourceCursor) -> SourceCursor:
            nonlocal has_pipe
            has_pipe = has_pipe or cursor.is_pipe
            return cursor

        for whole, consecutive in groupby(map(note_pipe, cursors), executor.takes_whole):
            planner = Planner(self._pipeline, executor.new_buffer, self._stop, self._report.failures, self._task_bytes)
            for item in self._groups(consecutive) if whole else planner.tasks(consecutive):
                if isinstance(item, TaskWithData):
                    self._prepare(item, is_ahead=bool(in_flight))
                    in_flight.append(self._checked(item, executor.start(item)))
                else:
                    in_flight.append(executor.start_whole(item))
                is_live = isinstance(item, TaskWithData) and item.task.is_live
                while in_flight and (is_live or len(in_flight) >= executor.capacity):
                    yield from in_flight.popleft()
        # After a stop, the remaining tasks are abandoned, unless their text came from a pipe and would be lost.
        while in_flight and (has_pipe or not self._stop.is_set()):
            yield from in_flight.popleft()

    def _groups(self, cursors: Iterable[SourceCursor]) -> Iterator[list[SourceCursor]]:
        """Group sources into about one task's worth of text."""
        groups = grouped(([cursor] for cursor in cursors), self._task_bytes)
        return takewhile(lambda _: not self._stop.is_set(), groups)

    def _prepare(self, planned: TaskWithData, is_ahead: bool) -> None:
        """Give a task that continues a source the previous task's state, or a guess if that is still running."""
        task = planned.task
        first = task.segments[0]
        if first.state is None and is_ahead:
            task.guess = guess_from(self._known, planned.warm_up_path, planned.warm_up_offset)
        elif first.state is None:
            first.state = self._state
        for segment in task.segments:
            if segment.state is not None:
                self._known_source, self._known = segment.source, segment.state

    def _checked(self, planned: TaskWithData, results: Iterator[Result]) -> Iterator[Result]:
        task = planned.task
        if task.guess is not None and next(results) != WarmupState(self._state or {}):
            # The guess was wrong. Its results are read and discarded, because an executor gives results in order.
            deque(results, maxlen=0)
            task.guess, task.segments[0].state = None, self._state
            results = self._local.start(planned)
            self._report.tasks_repeated += 1
        for result in results:
            if isinstance(result, TaskDone):
                self._state = result.state
                self._report.tasks += 1
                if result.state and task.segments[-1].source == self._known_source:
                    self._known = result.state
            yield result


def grouped(units: Iterable[list[SourceCursor]], text_bytes: int) -> Iterator[list[SourceCursor]]:
    """Join consecutive lists of sources until each has about `text_bytes` of text."""
    group: list[SourceCursor] = []
    weight = 0
    for unit in units:
        group += unit
        weight += sum(cursor.likely_text_bytes() + _FILE_WEIGHT for cursor in unit)
        if weight >= text_bytes:
            yield group
            group, weight = [], 0
    if group:
        yield group
