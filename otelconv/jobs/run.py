"""The main loop of a batch run: it exports the results in input order, counts them, and saves checkpoints."""

import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from os import PathLike
from threading import Event
from typing import TYPE_CHECKING

from otelconv.batch import Batch, Exporter, SynchronousExporter
from otelconv.core.probe import count_entries, find_dates, is_envelope
from otelconv.core.traces.facts import Facts
from otelconv.errors import UsageError
from otelconv.jobs.executors import choose_executor
from otelconv.jobs.plan import TASK_BYTES, SourceCursor
from otelconv.jobs.report import Report, SourceReport
from otelconv.jobs.scheduler import Executor, LocalExecutor, OrderedScheduler
from otelconv.jobs.tasks import ENDED_AT, Result, SegmentProgress, State, TaskDone, WorkerConfig
from otelconv.options import ParseOptions
from otelconv.packed import PackedList
from otelconv.pipeline import RECONCILE_IDLE_SECONDS, Pipeline
from otelconv.sources.discover import Inventory, discover
from otelconv.sources.model import Source
from otelconv.sources.patterns import is_url

if TYPE_CHECKING:
    from otelconv.jobs.direct import DirectDelivery
    from otelconv.state.resume import BatchPositions

CHECKPOINT_SECONDS = 0.25
_CHECKPOINT_SHARE = 0.05
# Tiny files are converted faster than their positions are saved. A position that waits takes about 5 KB.
_MAX_WAITING_POSITIONS = 1024


@dataclass(frozen=True)
class Job:
    """What a batch run reads, and who converts it."""

    paths: Sequence[str]
    parse_options: ParseOptions = field(default_factory=ParseOptions)
    include: Collection[str] = ()
    exclude: Collection[str] = ()
    workers: int | None = None  # None chooses by the size of the job and the cores.
    dask: str | None = None  # This is the address of a Dask scheduler.
    outputs: Collection[PathLike[str]] = ()
    output_folder: str = ""  # This is the path or URL that gets parts. It has no password.
    task_bytes: int = TASK_BYTES  # The buffers allow no more than the default.

    @property
    def reads_only_urls(self) -> bool:
        return all(map(is_url, self.paths))

    def discover(self) -> Inventory:
        return discover(
            self.paths,
            count_entries=partial(count_entries, rules=self.parse_options.rules),
            is_envelope=partial(is_envelope, rules=self.parse_options.rules),
            find_dates=partial(find_dates, rules=self.parse_options.rules),
            include=self.include,
            exclude=self.exclude,
            outputs=self.outputs,
            output_folder=self.output_folder,
        )


@dataclass(eq=False)
class BatchRun:
    """One pass over the sources of a job. It keeps `report` current, and with `positions` it can be resumed."""

    job: Job
    inventory: Inventory
    exporter: Exporter
    report: Report
    positions: "BatchPositions | None" = None
    stop: Event = field(default_factory=Event)
    direct: "DirectDelivery | None" = None  # With it, Dask workers deliver, and `exporter` gets the joined spans.

    def __post_init__(self) -> None:
        job, inventory, exporter, report = self.job, self.inventory, self.exporter, self.report
        encodings = exporter.encoding("logs"), exporter.encoding("traces")
        stored = (self.positions.folder.reconciles, self.positions.folder.facts_path) if self.positions else ()
        self._pipeline = Pipeline(job.parse_options, exporter, *stored)
        self._local = LocalExecutor(
            WorkerConfig(
                job.parse_options.with_catalogue(inventory.pods, inventory.webhook_calls),
                *encodings,
                self.positions is not None,
            )
        )
        self._scheduler = OrderedScheduler(self._local, self._pipeline, report, self.stop, job.task_bytes)
        self._unsaved: dict[int, tuple[Source, int, State]] = {}
        self._next_checkpoint = 0.0
        self._waiting_positions = 0  # The exporter was given this many since it was last flushed.
        self._bytes_elsewhere = 0  # An earlier run or a Dask cluster has read these.
        report.counts = self._pipeline.counts
        report.shift_ns = job.parse_options.shift_ns
        report.bytes_in_all = inventory.progress()[1]
        report.skipped = inventory.skipped
        report.failures += (f"{item.path}: {item.reason}" for item in inventory.skipped if item.failed)
        reports = (SourceReport(source.parts[-1].path, len(source.parts)) for source in inventory.sources)
        report.sources = PackedList(reports, mutable=True)

    def steps(self) -> Generator[None, None, None]:
        """Yield after each result. When this ends, all that was counted is acknowledged."""
        with closing(self._pipeline.correlator):
            yield from self._steps()

    def _steps(self) -> Generator[None, None, None]:
        # All positions are looked up before any is saved. The sources are left out, since the inventory has them.
        starts = PackedList[tuple[int, int, State | None]]()
        direct, text_bytes = self.direct, 0
        for cursor in self._cursors():
            starts.append((cursor.number, cursor.part, cursor.state))
            text_bytes += 0 if cursor.source.converted else cursor.likely_text_bytes()
            direct = None if cursor.is_pipe else direct  # A pipe's records have to go out as they arrive.
        cursors = (SourceCursor(number, self.inventory.sources[number], part, state) for number, part, state in starts)
        with self._executor(text_bytes) as executor:
            for converted, consecutive in groupby(cursors, lambda cursor: cursor.source.converted):
                convert = self._replayed if converted else partial(self._scheduler.results, executor=executor)
                common = self._local.config, self.job.task_bytes, self.report, self.stop
                for result in direct.results(consecutive, convert, *common) if direct else convert(consecutive):
                    self._take(result, converted)
                    yield
        self.report.interrupted = self.stop.is_set() and not all(source.finished for source in self.report.sources)
        # With a state folder, an interrupted run leaves its open reconciles and its facts for the next one.
        if not (self.report.interrupted and self.positions):
            self._pipeline.correlator.close_reconciles(0)
            self._checkpoint()  # If the spans below cannot be delivered, the next run need not send any record again.
            for request in self._pipeline.correlator.join(is_end=True):
                self._pipeline.submit([request])
                yield
        self._checkpoint()
        self.exporter.flush()

    def complete(self) -> None:
        deque(self.steps(), maxlen=0)

    def _cursors(self) -> Iterator[SourceCursor]:
        for number, source in enumerate(self.inventory.sources):
            part, state = (self.positions and self.positions.find(source)) or (0, None)
            if state and part == len(source.parts) - 1 and state.get(ENDED_AT, -1) == source.parts[part].size:
                part += 1
            self._bytes_elsewhere += sum(done.size or 0 for done in source.parts[:part])
            self.report.sources[number].files_done_earlier = part
            if part == len(source.parts):
                self.report.sources[number].finished = True
                continue
            self._bytes_elsewhere += state["offset"] if state and source.parts[part].plain else 0
            yield SourceCursor(number, source, part, state)

    @contextmanager
    def _executor(self, text_bytes: int) -> Iterator[Executor]:
        if self.job.dask:
            from otelconv.jobs.cluster import connect
            from otelconv.jobs.dask_executor import DaskExecutor

            with nullcontext(self.direct.cluster) if self.direct else connect(self.job.dask) as cluster:
                yield DaskExecutor(cluster, self._local, self._scheduler, self.report.failures)
            return
        with closing(choose_executor(self._local, self.job.workers, text_bytes)) as executor:
            yield executor

    def _replayed(self, cursors: Iterable[SourceCursor]) -> Iterator[Result]:
        from otelconv.jobs.replay import replay

        for cursor in cursors:
            yield from replay(cursor, self.job.parse_options, self.exporter, self.stop, self.report.failures)

    def _take(self, result: Result, converted: bool) -> None:
        if isinstance(result, Batch):
            self.report.requests += 1
            self.exporter.submit(result)
        elif isinstance(result, Facts):
            self._pipeline.correlator.add([result])
        elif isinstance(result, TaskDone):
            for progress in result.advances:
                self._account(progress, converted)
            self._bytes_elsewhere += result.bytes_read
            read, in_all = self.inventory.progress()
            self.report.bytes_read = min(read + self._bytes_elsewhere, in_all or read)
            if result.is_live:
                self._pipeline.ship(RECONCILE_IDLE_SECONDS)
            if time.monotonic() >= self._next_checkpoint or len(self._unsaved) >= _MAX_WAITING_POSITIONS:
                self._checkpoint()

    def _account(self, progress: SegmentProgress, converted: bool) -> None:
        number = progress.source
        source = self.report.sources[number]
        source.counts.add(progress.counts)
        source.finished = progress.ends_source
        if progress.opening:
            source.service, source.year_basis = progress.opening
        self.report.counts.add(progress.counts)
        if converted:
            counts = progress.counts
            self.report.replayed_records += counts.records + counts.filtered + sum(counts.dropped.values())
        if progress.checkpoint:
            self._unsaved[number] = self.inventory.sources[number], progress.part, progress.checkpoint

    def _checkpoint(self) -> None:
        if self.positions:
            started = time.monotonic()
            commit = self._pipeline.correlator.checkpoint(partial(self.positions.commit, list(self._unsaved.values())))
            self._waiting_positions += len(self._unsaved)
            self._unsaved.clear()
            # Thousands of open reconciles make a checkpoint slow, so its share of the time is bounded.
            pause = max(CHECKPOINT_SECONDS, (time.monotonic() - started) / _CHECKPOINT_SHARE)
            self._next_checkpoint = time.monotonic() + pause
            self.exporter.on_acknowledged(commit)
            if self._waiting_positions >= _MAX_WAITING_POSITIONS:
                self.exporter.flush()
                self._waiting_positions = 0


def dry_run(job: Job, direct: "DirectDelivery | None" = None) -> Report:
    """Read everything, and deliver nothing."""
    report = Report()
    with job.discover() as inventory:
        if any(part.modified_ns is None for source in inventory.sources for part in source.parts):
            raise UsageError("--shift-time reads its input twice, which a pipe does not allow; save it to a file first")
        BatchRun(job, inventory, SynchronousExporter(), report, direct=direct).complete()
    return report


def shifted_to_now(job: Job, read: Callable[[Job], Report] = dry_run) -> Job:
    """Work out the shift of `--shift-time`, by reading all input once to find the newest printed time."""
    counts = read(job).counts
    if not (newest := counts.newest_printed or counts.newest):
        return job
    now = time.time_ns()
    return replace(job, parse_options=replace(job.parse_options, shift_ns=now - newest, shift_limit=now))
