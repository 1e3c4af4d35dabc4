"""The drive loop of every run that ends: it starts tasks, takes their results in input order, and checkpoints."""

import os
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from os import PathLike
from threading import Event
from typing import TYPE_CHECKING

from otelconv.batch import Batch, Outlet
from otelconv.core.counts import Counts
from otelconv.core.survey import count_entries
from otelconv.jobs.executors import Executor, InProcess
from otelconv.jobs.plan import Planned, Planner, Work
from otelconv.jobs.report import Report, SourceReport
from otelconv.jobs.tasks import Finished, Recipe, Result, Runs, Settled, State
from otelconv.pipeline import Pipeline
from otelconv.reading import Reading
from otelconv.sources.discover import Inventory, discover
from otelconv.sources.model import Source

if TYPE_CHECKING:
    from otelconv.state.resume import BatchPositions

# Below this much text, starting workers takes longer than they save.
POOL_BYTES = 16 << 20
# The one process that reads and delivers keeps about this many busy.
MAX_DEFAULT_WORKERS = 8
CHECKPOINT_SECONDS = 0.25
RECONCILE_IDLE_SECONDS = 30.0
_COMPRESSION_RATIO = 10
# What a guess at a source's state takes from an earlier one. The rest is about unfinished lines.
_GUESSED = ("identity", "day", "previous", "zone_offset", "between_logs", "section")


@dataclass(frozen=True)
class Job:
    paths: Sequence[str]
    reading: Reading = field(default_factory=Reading)
    include: Collection[str] = ()
    exclude: Collection[str] = ()
    workers: int | None = None  # None: by the size of the job and the cores at hand
    dask: str | None = None  # a scheduler's address
    outputs: Collection[PathLike[str]] = ()

    def discover(self) -> Inventory:
        counter = partial(count_entries, rules=self.reading.rules)
        return discover(
            self.paths, count_entries=counter, include=self.include, exclude=self.exclude, outputs=self.outputs
        )


class Run:
    """`report` is kept current, so it also tells how far a run got that failed."""

    def __init__(
        self,
        job: Job,
        inventory: Inventory,
        outlet: Outlet,
        report: Report,
        *,
        positions: "BatchPositions | None" = None,
        stop: Event | None = None,
    ) -> None:
        self._job = job
        self._inventory = inventory
        self._outlet = outlet
        self._report = report
        self._positions = positions
        self._stop = stop or Event()
        self._recipe = Recipe(job.reading, outlet.encoding("logs"), outlet.encoding("traces"), positions is not None)
        self._pipeline = Pipeline(job.reading, outlet, positions.reconciles if positions else None)
        self._here = InProcess(self._recipe, self._recipe.toolkit())
        self._under_way: deque[tuple[Planned, Iterator[Result]]] = deque()
        self._state: State | None = None  # at the end of the last task collected
        self._guess: State = {}
        self._guessed_source = -1
        self._unsaved: dict[int, tuple[Source, int, State]] = {}
        self._next_checkpoint = 0.0
        report.counts = self._pipeline.counts
        report.shift_ns = job.reading.shift_ns
        report.skipped = inventory.skipped
        report.failures += (f"{item.path}: {item.reason}" for item in inventory.skipped if item.failed)
        report.sources = [SourceReport(source.parts[-1].path, len(source.parts)) for source in inventory.sources]

    def steps(self) -> Iterator[None]:
        """Yield after each task. When this ends, all that was read is acknowledged."""
        with closing(self._executor()) as executor:
            planner = Planner(self._pipeline.survey, executor.new_buffer, self._stop)
            planner.failures = self._report.failures
            for converted, works in groupby(self._works(), lambda work: work.source.converted):
                yield from self._replay(works) if converted else self._convert(works, planner, executor)
        self._report.interrupted = self._stop.is_set() and not all(source.finished for source in self._report.sources)
        # With a state folder, an interrupted run leaves its open reconciles for the next one.
        self._pipeline.ship(None if self._report.interrupted and self._positions else 0)
        self._checkpoint()
        self._outlet.drain()

    def complete(self, on_step: Callable[[], None] = lambda: None) -> None:
        for _ in self.steps():
            on_step()

    def _executor(self) -> Executor:
        if self._job.dask:
            from otelconv.jobs.cluster import Cluster

            return Cluster(self._recipe, self._job.dask)
        workers = self._job.workers or self._default_workers()
        if workers == 1 or not hasattr(os, "fork"):
            return self._here
        from otelconv.jobs.pool import Pool

        try:
            return Pool(self._recipe, workers)
        except OSError:
            return self._here

    def _default_workers(self) -> int:
        parts = [part for source in self._inventory.sources if not source.converted for part in source.parts]
        if sum((part.size or 0) * (1 if part.plain else _COMPRESSION_RATIO) for part in parts) < POOL_BYTES:
            return 1
        return min(usable_cores(), MAX_DEFAULT_WORKERS)

    def _works(self) -> Iterator[Work]:
        for number, source in enumerate(self._inventory.sources):
            part, state = (self._positions and self._positions.find(source)) or (0, None)
            if part < len(source.parts):
                yield Work(number, source, part, state)
            else:
                self._report.sources[number].finished = True

    def _convert(self, works: Iterator[Work], planner: Planner, executor: Executor) -> Iterator[None]:
        for planned in planner.tasks(works):
            self._prepare(planned, planner)
            self._under_way.append((planned, executor.start(planned)))
            while self._under_way and (len(self._under_way) >= executor.capacity or planned.task.is_live):
                self._collect()
                yield
        while self._under_way:
            self._collect()
            yield

    def _prepare(self, planned: Planned, planner: Planner) -> None:
        first = planned.task.segments[0]
        if first.state is None and self._under_way:
            place = {"path": planned.warm_up_path, "offset": planned.warm_up_offset}
            planned.task.guess = self._guess | place
        elif first.state is None:
            first.state = self._state
        for segment in planned.task.segments:
            if segment.state is not None:
                self._guess_from(segment.source, segment.state)
            if survey := planner.surveys.pop(segment.source, None):
                source = self._report.sources[segment.source]
                source.year, source.year_basis = survey.year, survey.year_basis

    def _guess_from(self, source: int, state: State) -> None:
        self._guess = {key: state[key] for key in _GUESSED if key in state}
        self._guessed_source = source
        self._report.sources[source].service = state["identity"]["service.name"]

    def _collect(self) -> None:
        planned, results = self._under_way.popleft()
        task = planned.task
        if task.guess is not None and next(results) != Settled(self._state or {}):
            deque(results, maxlen=0)
            task.guess = None
            task.segments[0].state = self._state
            results = self._here.start(planned)
        for result in results:
            if isinstance(result, Batch):
                self._outlet.submit(result)
            elif isinstance(result, Runs):
                self._pipeline.merge(result.packed)
            elif isinstance(result, Finished):
                self._account(planned, result)
        if task.is_live:
            self._pipeline.ship(RECONCILE_IDLE_SECONDS)
        self._progress()

    def _account(self, planned: Planned, finished: Finished) -> None:
        for segment, counts, state in zip(planned.task.segments, finished.counts, finished.states, strict=True):
            self._count(segment.source, counts, segment.ends_source)
            self._state = state
            if state is not None and segment.source == self._guessed_source:
                self._guess_from(segment.source, state)
            if state is not None and self._positions:
                self._unsaved[segment.source] = self._inventory.sources[segment.source], segment.part, state

    def _count(self, number: int, counts: Counts, finished: bool) -> None:
        source = self._report.sources[number]
        source.counts.add(counts)
        source.finished = finished
        self._report.counts.add(counts)

    def _replay(self, works: Iterator[Work]) -> Iterator[None]:
        from otelconv.jobs.replay import replay

        for work in works:
            for number, part in list(enumerate(work.source.parts))[work.part :]:
                sent = work.state["requests"] if work.state and number == work.part else 0
                for batch, counts, place in replay(part, self._job.reading, sent, self._report.failures):
                    if self._stop.is_set():
                        return
                    encoding = self._outlet.encoding(batch.signal)
                    for encoded in encoding.encode(batch) if encoding and batch.count else ():
                        self._outlet.submit(encoded)
                    self._count(work.number, counts, False)
                    self._report.replayed_records += counts.records + counts.filtered
                    self._unsaved[work.number] = work.source, number, place
                    self._progress()
                    yield
            self._report.sources[work.number].finished = True

    def _progress(self) -> None:
        self._report.bytes_read, self._report.bytes_in_all = self._inventory.progress()
        if self._positions and time.monotonic() >= self._next_checkpoint:
            self._pipeline.ship()
            self._checkpoint()

    def _checkpoint(self) -> None:
        if self._positions:
            started = time.monotonic()
            self._outlet.mark(partial(self._positions.commit, list(self._unsaved.values()), self._pipeline.snapshot()))
            self._unsaved.clear()
            # Thousands of open reconciles make a checkpoint slow; then there are fewer.
            self._next_checkpoint = time.monotonic() + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - started))


def usable_cores() -> int:
    """The cores that this process may run on, within its container's CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        with open("/sys/fs/cgroup/cpu.max") as limit:
            quota, period = map(int, limit.read().split())
    except (OSError, ValueError):
        return cores
    return max(1, min(cores, -(-quota // period)))
