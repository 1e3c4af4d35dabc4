"""Keeps an executor busy, and gives its results in input order, as one converter would have made them."""

import mmap
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from threading import Event
from typing import Protocol

from otelconv.jobs.plan import BUFFER_BYTES, Planner, SourceCursor, TaskWithData
from otelconv.jobs.report import Report
from otelconv.jobs.speculation import guess_from, short_warm_up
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

    def takes_whole(self, work: SourceCursor) -> bool:
        """Tell whether the executor opens this source itself, through `start_whole`, instead of being given text."""
        return False

    def start_whole(self, works: Sequence[SourceCursor]) -> Iterator[Result]:
        raise AssertionError("this executor takes no source whole")

    def close(self) -> None:
        return


class LocalExecutor(Executor):
    """Converts each task in this process, as its results are read."""

    def __init__(self, config: WorkerConfig) -> None:
        self.config = config
        self.context = config.context()
        # Mapped pages take no memory until they are touched, so a small log does not pay for the whole buffer.
        self._buffer = memoryview(mmap.mmap(-1, BUFFER_BYTES))

    def new_buffer(self) -> memoryview:
        return self._buffer

    def start(self, planned: TaskWithData) -> Iterator[Result]:
        return convert_task(self.config, self.context, planned.task, planned.data)


class OrderedScheduler:
    def __init__(self, here: LocalExecutor, pipeline: Pipeline, report: Report, stop: Event, task_bytes: int) -> None:
        self._here = here
        self._pipeline = pipeline
        self._report = report
        self._stop = stop
        self._task_bytes = task_bytes
        self._state: State | None = None  # at the end of the last task collected
        # The latest that is known of the source that is being read.
        self._known_source = -1
        self._known: State = {}

    def results(self, works: Iterable[SourceCursor], executor: Executor) -> Iterator[Result]:
        under_way: deque[Iterator[Result]] = deque()
        has_pipe = False
        for whole, group in groupby(works, executor.takes_whole):
            stretch = list(group)
            has_pipe = has_pipe or any(work.is_pipe for work in stretch)
            for item in self._bundles(stretch) if whole else self._tasks(stretch, executor):
                if isinstance(item, TaskWithData):
                    self._prepare(item, is_ahead=bool(under_way))
                    under_way.append(self._checked(item, executor.start(item)))
                else:
                    under_way.append(executor.start_whole(item))
                is_live = isinstance(item, TaskWithData) and item.task.is_live
                while under_way and (is_live or len(under_way) >= executor.capacity):
                    yield from under_way.popleft()
        # A stop does not wait for text that can be read again.
        while under_way and (has_pipe or not self._stop.is_set()):
            yield from under_way.popleft()

    def fresh(self) -> "OrderedScheduler":
        return OrderedScheduler(self._here, self._pipeline, self._report, self._stop, self._task_bytes)

    def _tasks(self, works: Iterable[SourceCursor], executor: Executor) -> Iterator[TaskWithData]:
        planner = Planner(self._pipeline, executor.new_buffer, self._stop, self._report.failures, self._task_bytes)
        return planner.tasks(works)

    def _bundles(self, works: Iterable[SourceCursor]) -> Iterator[list[SourceCursor]]:
        bundle: list[SourceCursor] = []
        weight = 0
        for work in works:
            if self._stop.is_set():
                return
            bundle.append(work)
            weight += work.likely_text_bytes() + _FILE_WEIGHT
            if weight >= self._task_bytes:
                yield bundle
                bundle, weight = [], 0
        if bundle:
            yield bundle

    def _prepare(self, planned: TaskWithData, is_ahead: bool) -> None:
        task = planned.task
        first = task.segments[0]
        if first.state is None and is_ahead:
            if not self._report.tasks_repeated:
                task.guessed_at = short_warm_up(self._known, planned.data[: first.start])
            task.guess = guess_from(self._known, planned.warm_up_path, planned.warm_up_offset + task.guessed_at)
        elif first.state is None:
            first.state = self._state
        for segment in task.segments:
            if segment.state is not None:
                self._known_source, self._known = segment.source, segment.state

    def _checked(self, planned: TaskWithData, results: Iterator[Result]) -> Iterator[Result]:
        task = planned.task
        if task.guess is not None and next(results) != WarmupState(self._state or {}):
            deque(results, maxlen=0)
            task.guess, task.segments[0].state = None, self._state
            results = self._here.start(planned)
            self._report.tasks_repeated += 1
        for result in results:
            if isinstance(result, TaskDone):
                self._state = result.state
                self._report.tasks += 1
                if result.state and task.segments[-1].source == self._known_source:
                    self._known = result.state
            yield result
