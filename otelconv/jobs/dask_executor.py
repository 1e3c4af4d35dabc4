"""A Dask cluster converts, and this process delivers. Dask itself repeats the tasks of a worker that dies.

The workers run `convert_text` and `convert_sources`. The WorkerConfig arrives pickled, so each thread loads its own.
"""

import os
import pickle
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from otelconv.batch import Batch, SynchronousExporter
from otelconv.core.traces.facts import Facts
from otelconv.errors import OtelconvError
from otelconv.jobs.cluster import Cluster, check_own_version
from otelconv.jobs.plan import BUFFER_BYTES, TASK_BYTES, SourceCursor, TaskWithData
from otelconv.jobs.report import Report
from otelconv.jobs.scheduler import Executor, LocalExecutor, OrderedScheduler
from otelconv.jobs.tasks import Result, Task, TaskDone, WorkerConfig
from otelconv.pipeline import Pipeline

# A source that is likely to hold more text is read here and converted in pieces.
WHOLE_SOURCE_BYTES = 32 << 20
# A task's results are held whole, on its worker and then here. Larger ones are made again in pieces.
RESULT_BYTES = 96 << 20
# One process exports everything, and cannot keep up with more tasks than this.
MAX_TASKS = 32
_SIGNATURE_BYTES = 4096
_this_thread = threading.local()


class DaskExecutor(Executor):
    """An executor that has the cluster open small sources itself, and sends it the text of the others."""

    def __init__(
        self, cluster: Cluster, local: LocalExecutor, scheduler: OrderedScheduler, failures: list[str]
    ) -> None:
        self._cluster = cluster
        self._local = local
        self._scheduler = scheduler
        self._failures = failures
        self._common = pickle.dumps(local.config), RESULT_BYTES
        self._reads_whole = True
        self._set_capacity()

    def new_buffer(self) -> memoryview:
        return memoryview(bytearray(BUFFER_BYTES))

    def start(self, planned: TaskWithData) -> Iterator[Result]:
        text = bytes(planned.data[: planned.task.segments[-1].end])
        return self._text_results(self._cluster.submit(convert_text, *self._common, planned.task, text), planned)

    def takes_whole(self, cursor: SourceCursor) -> bool:
        return self._reads_whole and is_portable(cursor) and cursor.likely_text_bytes() <= WHOLE_SOURCE_BYTES

    def start_whole(self, cursors: Sequence[SourceCursor]) -> Iterator[Result]:
        return self._whole_results(self._cluster.submit(convert_sources, *self._common, packed(cursors)), cursors)

    def _text_results(self, future: Any, planned: TaskWithData) -> Iterator[Result]:
        results = self._cluster.result_of(future)
        self._set_capacity()
        yield from self._local.start(planned) if results is None else results

    def _whole_results(self, future: Any, cursors: Sequence[SourceCursor]) -> Iterator[Result]:
        results, failures = self._cluster.result_of(future)
        self._set_capacity()
        if results is None:
            self._reads_whole = False
            # The copy starts without state, and can work while the run's scheduler has tasks under way.
            yield from replace(self._scheduler).results(cursors, self)
            self._reads_whole = True
            return
        yield from results
        self._failures += failures
        yield read_by_worker(cursors)

    def _set_capacity(self) -> None:
        self.capacity = min(2 * self._cluster.threads, MAX_TASKS)


def is_portable(cursor: SourceCursor) -> bool:
    return all(part.portable for part in cursor.source.parts)


def read_by_worker(cursors: Sequence[SourceCursor]) -> TaskDone:
    sizes = (part.size or 0 for cursor in cursors for part in cursor.source.parts[cursor.part :])
    return TaskDone([], bytes_read=sum(sizes))


def packed(cursors: Sequence[SourceCursor]) -> bytes:
    """Pickle sources for `results_on_worker`, with what lets the worker check that it sees the same local files."""
    signatures = {}
    for path in {part.path.partition("!/")[0] for cursor in cursors for part in cursor.source.parts}:
        with suppress(OSError):  # This is a URL, or a file whose reading will fail and say why.
            signatures[os.path.abspath(path)] = signature_of(path)
    return pickle.dumps((cursors, signatures))


def signature_of(path: str) -> int:
    """Checksum a file's start, to tell a shared file from another machine's own file of that name."""
    with open(path, "rb") as file:
        return zlib.crc32(file.read(_SIGNATURE_BYTES))


def convert_text(version: str, config: bytes, limit: int, task: Task, text: bytes) -> list[Result] | None:
    with thread_executor(version, config) as local:
        return _collect(local.start(TaskWithData(task, memoryview(text))), limit)


def convert_sources(version: str, config: bytes, limit: int, sources: bytes) -> tuple[list[Result] | None, list[str]]:
    """Open and convert whole sources. Return the results, and the files that could not be read."""
    failures: list[str] = []
    with thread_executor(version, config) as local:
        return _collect(results_on_worker(local, sources, failures, TASK_BYTES), limit), failures


def results_on_worker(local: LocalExecutor, sources: bytes, failures: list[str], task_bytes: int) -> Iterator[Result]:
    """Convert what `packed` has made. The sources are all logs, or all converted files."""
    cursors, signatures = pickle.loads(sources)
    for path, signature in signatures.items():
        _check_shared(path, signature)
    config: WorkerConfig = local.config
    report, never = Report(), threading.Event()
    if cursors[0].source.converted:
        from otelconv.jobs.replay import replay

        for cursor in cursors:
            yield from replay(cursor, config.parse_options, config, never, report.failures)
    else:
        pipeline = Pipeline(config.parse_options, SynchronousExporter())
        yield from OrderedScheduler(local, pipeline, report, never, task_bytes).results(cursors, local)
    failures += (f"{failure} (on a Dask worker)" for failure in report.failures)


@contextmanager
def thread_executor(version: str, config: bytes) -> Iterator[LocalExecutor]:
    """Loading the rules costs as much as converting a MiB, so a thread keeps those of its last call that succeeded."""
    check_own_version(version)
    kept, local = vars(_this_thread).pop("kept", (None, None))
    local = local if kept == config else LocalExecutor(pickle.loads(config))
    yield local
    local.driver.discard_output()  # A task whose results were too large has left some behind.
    _this_thread.kept = config, local


def _check_shared(path: str, signature: int) -> None:
    try:
        problem = "" if signature_of(path) == signature else "it has another file of that name"
    except OSError as error:
        problem = error.strerror or str(error)
    if problem:
        raise OtelconvError(
            f"a Dask worker on {os.uname().nodename} cannot see {path}: {problem}. "
            "Mount the logs at the same path on every worker, or put them in a bucket"
        )


def _collect(results: Iterator[Result], limit: int) -> list[Result] | None:
    """Gather the results, or return None if they take more than `limit` bytes."""
    held = []
    for result in results:
        held.append(result)
        if isinstance(result, Batch | Facts):
            limit -= len(result.body)
        if limit < 0:
            return None
    return held
