"""Dask workers read, convert and deliver by themselves, and return only counts and facts.

The sources are divided into shares, each of which is one Dask task with an exporter of its own. Dask runs a task again
if its worker dies, also when it had ended and only its facts are lost. So each share keeps a checkpoint on the
scheduler. A repeated task converts from the start, for the facts, but delivers only what comes after the checkpoint.
"""

import hashlib
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import groupby
from threading import Event
from typing import Any, NamedTuple

from isal import isal_zlib

from otelconv.batch import Batch
from otelconv.errors import OtelconvError
from otelconv.export.output import Output, OutputExporter, Stats
from otelconv.jobs.cluster import Cluster, RunningTask, connect
from otelconv.jobs.dask_executor import is_portable, packed, read_by_worker, results_on_worker, thread_executor
from otelconv.jobs.plan import SourceCursor
from otelconv.jobs.report import Report
from otelconv.jobs.scheduler import grouped
from otelconv.jobs.tasks import Result, TaskDone, WorkerConfig
from otelconv.sources.restarts import container_of

# A share is full once it has the text of this many tasks. A larger source is not divided.
SHARE_TASKS = 8
# Shares are submitted ahead until their arguments take about this much of the scheduler's memory.
_SUBMITTED_BYTES = 64 << 20
_SHARE_BYTES = 16 << 10


class _Checkpoint(NamedTuple):
    """How much of a share has been delivered."""

    tasks: int
    items: int
    stats: Any


@dataclass(frozen=True)
class _Share:
    """What delivering some consecutive sources needs, besides their results."""

    output: Output
    writer: int
    key: str  # This names the checkpoint.
    path: str = field(repr=False)

    def deliver(self, results: Iterable[Result], exporter: OutputExporter, cluster: Cluster) -> Iterator[Result]:
        """Export the batches, yield the other results, and close the exporter."""
        earlier: _Checkpoint | None = cluster.load(self.key)
        interval = self.output.checkpoint_tasks
        tasks = items = 0
        with closing(exporter):

            def checkpoint() -> None:
                exporter.flush()
                cluster.store(self.key, _Checkpoint(tasks, items, exporter.stats))

            for result in results:
                if isinstance(result, Batch):
                    items += result.count
                    if not earlier:
                        exporter.submit(result)
                    continue
                if isinstance(result, TaskDone):
                    tasks += 1
                    if earlier and (tasks, items) == (earlier.tasks, earlier.items):
                        exporter.stats.add(earlier.stats)
                        earlier = None
                    elif interval and not earlier and tasks % interval == 0:
                        checkpoint()
                yield result
            if earlier:
                raise OtelconvError(
                    f"a Dask worker was lost, and its files from {self.path} on did not read the same again, "
                    "so it is not known what they still lack; run again once they have stopped changing"
                )
            if tasks:
                checkpoint()


@dataclass(frozen=True)
class DirectDelivery:
    """A cluster whose workers can reach `output`. What they deliver is added to `stats`."""

    cluster: Cluster
    output: Output
    stats: Stats
    notify: Callable[[str], None]

    def results(
        self,
        cursors: Iterable[SourceCursor],
        convert: Callable[[Iterable[SourceCursor]], Iterator[Result]],
        config: WorkerConfig,
        task_bytes: int,
        report: Report,
        stop: Event,
    ) -> Iterator[Result]:
        """Yield facts and counts in input order. `convert` takes the sources that only this process can open."""
        pickled = pickle.dumps(config)
        most_ahead = max(2 * self.cluster.threads, _SUBMITTED_BYTES // (len(pickled) + _SHARE_BYTES))
        ahead: deque[tuple[list[SourceCursor], Any]] = deque()

        def take_first() -> Iterator[Result]:
            sources, future = ahead[0]
            if future is None:
                yield from self._deliver_here(sources, convert(sources), stop)
            elif not any(stop.is_set() for _ in self.cluster.waiting_for(future)):
                yield from self._gather(future, report)
                yield read_by_worker(sources)
            else:
                return
            ahead.popleft()

        try:
            for sources in _shares(cursors, SHARE_TASKS * task_bytes):
                future = None
                if all(map(is_portable, sources)):
                    arguments = self.cluster.run, pickled, self._share(sources), packed(sources), task_bytes
                    # Earlier shares come first, and all come after the text that this process is waiting for.
                    future = self.cluster.submit(deliver_share, *arguments, priority=-1 - sources[0].number)
                ahead.append((sources, future))
                if len(ahead) > most_ahead:
                    yield from take_first()
                if stop.is_set():
                    return
            while ahead and not stop.is_set():
                yield from take_first()
        finally:
            for _, future in ahead:
                if future is not None:
                    future.release()  # This cancels the task.

    def _share(self, sources: Sequence[SourceCursor]) -> _Share:
        first = sources[0]
        # If the input is listed again and has changed, no checkpoint is taken for another share's.
        files = [(part.path, part.size, part.modified_ns) for cursor in sources for part in cursor.source.parts]
        key = hashlib.sha256(repr((type(self.output), first.number, files)).encode()).hexdigest()
        return _Share(self.output, first.number + 1, key, files[0][0])

    def _deliver_here(
        self, sources: Sequence[SourceCursor], results: Iterator[Result], stop: Event
    ) -> Iterator[Result]:
        share = self._share(sources)
        exporter = self.output.exporter(self.notify, share.writer)
        with suppress(_Stopped):
            yield from share.deliver(_until(stop.is_set, results), exporter, self.cluster)
        self.stats.add(exporter.stats)

    def _gather(self, future: Any, report: Report) -> Iterator[Result]:
        results, stats, failures = pickle.loads(self.cluster.result_of(future))
        self.stats.add(stats)
        report.failures += failures
        return (pickle.loads(isal_zlib.decompress(result)) for result in results)


@contextmanager
def direct_delivery(
    address: str, output: Output, stats: Stats, notify: Callable[[str], None]
) -> Iterator[DirectDelivery | None]:
    """Connect to a cluster. Give None, and say why, if its workers lack something that the output needs."""
    with connect(address, notify) as cluster:
        for what, question in output.local_needs().items():
            ours = question()
            if lacking := [worker for worker, theirs in cluster.ask_workers(question).items() if theirs != ours]:
                notify(f"the Dask worker at {lacking[0]} cannot reach {what}, so all results pass through this process")
                break
        else:
            yield DirectDelivery(cluster, output, stats, notify)
            return
    yield None


def deliver_share(version: str, run: str, config: bytes, share: _Share, sources: bytes, task_bytes: int) -> bytes:
    """Run on a worker. The result is one string of bytes, so that Dask knows its size and can move it to disk."""
    task = RunningTask(version, run)
    failures: list[str] = []
    exporter = share.output.exporter(task.notify, share.writer)
    with task.connected() as cluster, thread_executor(version, config) as local:
        results = _until(task.is_cancelled, results_on_worker(local, sources, failures, task_bytes))
        try:
            kept = list(map(_compressed, share.deliver(results, exporter, cluster)))
        except _Stopped:
            raise task.abandoned() from None
    return pickle.dumps((kept, exporter.stats, failures))


class _Stopped(Exception):
    """A share was left unfinished, so its end must not be taken for a checkpoint."""


def _until(is_stopped: Callable[[], bool], results: Iterator[Result]) -> Iterator[Result]:
    for result in results:
        if is_stopped():
            raise _Stopped
        yield result
    if is_stopped():
        raise _Stopped


def _compressed(result: Result) -> bytes:
    return isal_zlib.compress(pickle.dumps(result._replace(state=None) if isinstance(result, TaskDone) else result), 1)


def _shares(cursors: Iterable[SourceCursor], text_bytes: int) -> Iterator[list[SourceCursor]]:
    """Keep the runs of a container in one share, because a backend such as Loki needs them in order."""
    containers = (list(runs) for _, runs in groupby(cursors, _container))
    for _, alike in groupby(containers, lambda runs: all(map(is_portable, runs))):
        yield from grouped(alike, text_bytes)


def _container(cursor: SourceCursor) -> object:
    return container_of(cursor.source.writer.resource) or cursor.number
