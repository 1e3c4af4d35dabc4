"""`--dask`: a Dask cluster converts, and this process delivers. Dask itself repeats the tasks of a worker that dies.

The workers run `convert_text` and `convert_sources`. The WorkerConfig arrives pickled, so each thread loads its own.
"""

import logging
import os
import pickle
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from otelconv import __version__
from otelconv.batch import Batch, SynchronousExporter
from otelconv.core.traces.facts import Facts
from otelconv.errors import OtelconvError, UsageError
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
_POLL_SECONDS = 1.0
_SIGNATURE_BYTES = 4096
_this_thread = threading.local()


class DaskExecutor(Executor):
    """An executor that has the cluster open small sources itself, and sends it the text of the others."""

    def __init__(self, address: str, config: WorkerConfig, scheduler: OrderedScheduler, failures: list[str]) -> None:
        try:
            import dask
            import distributed
        except ImportError:
            raise UsageError("--dask needs an extra; in otelconv's source, run pip install '.[dask]'") from None
        self._name = f"the Dask scheduler at {address}"
        self._local = LocalExecutor(config)
        self._scheduler = scheduler
        self._failures = failures
        self._common = __version__, pickle.dumps(config), RESULT_BYTES
        self._connect_seconds: float = dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        self._reads_whole = True
        with ExitStack() as cleanup, self._explained():
            # Dask's log is silenced, because every failure that matters also arrives as an exception.
            logger = logging.getLogger("distributed")
            cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
            self._client: Any = distributed.Client(address, set_as_default=False, name="otelconv")  # type: ignore[no-untyped-call]
            cleanup.callback(self._disconnect)
            self._await_workers()
            self._check_versions()
            self._cleanup = cleanup.pop_all()

    def new_buffer(self) -> memoryview:
        return memoryview(bytearray(BUFFER_BYTES))

    def start(self, planned: TaskWithData) -> Iterator[Result]:
        text = bytes(planned.data[: planned.task.segments[-1].end])
        return self._text_results(self._submit(convert_text, planned.task, text), planned)

    def takes_whole(self, cursor: SourceCursor) -> bool:
        portable = all(part.portable for part in cursor.source.parts)
        return self._reads_whole and portable and cursor.likely_text_bytes() <= WHOLE_SOURCE_BYTES

    def start_whole(self, cursors: Sequence[SourceCursor]) -> Iterator[Result]:
        signatures = {}
        for path in {part.path.partition("!/")[0] for cursor in cursors for part in cursor.source.parts}:
            with suppress(OSError):  # This is a URL, or a file whose reading will fail and say why.
                signatures[os.path.abspath(path)] = signature_of(path)
        return self._whole_results(self._submit(convert_sources, pickle.dumps(cursors), signatures), cursors)

    def close(self) -> None:
        self._cleanup.close()

    def _text_results(self, future: Any, planned: TaskWithData) -> Iterator[Result]:
        results = self._result_of(future)
        yield from self._local.start(planned) if results is None else results

    def _whole_results(self, future: Any, cursors: Sequence[SourceCursor]) -> Iterator[Result]:
        results, failures = self._result_of(future)
        if results is None:
            self._reads_whole = False
            # The copy starts without state, and can work while the run's scheduler has tasks under way.
            yield from replace(self._scheduler).results(cursors, self)
            self._reads_whole = True
            return
        yield from results
        self._failures += (f"{failure} (on a Dask worker)" for failure in failures)
        sizes = (part.size or 0 for cursor in cursors for part in cursor.source.parts[cursor.part :])
        yield TaskDone([], bytes_read=sum(sizes))

    def _submit(self, function: Callable[..., object], *arguments: object) -> Any:
        with self._explained():
            return self._client.submit(function, *self._common, *arguments, pure=False)

    def _result_of(self, future: Any) -> Any:
        with self._explained():
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(_POLL_SECONDS)
                    break
                self._await_workers()
            result = future.result()
            future.release()
            return result

    def _await_workers(self) -> None:
        """Wait until the cluster has workers, and set the capacity by their threads."""
        deadline = time.monotonic() + self._connect_seconds
        while not (threads := sum(self._client.nthreads().values())):
            if time.monotonic() > deadline:
                raise OtelconvError(f"{self._name} has had no workers for {self._connect_seconds:g} s; start some")
            time.sleep(_POLL_SECONDS / 4)
        self.capacity = min(2 * threads, MAX_TASKS)

    def _check_versions(self) -> None:
        # The question is a function of the standard library, since the other side may lack otelconv.
        question = resolve_name, "otelconv:__version__"
        for address, version in self._client.run(*question, on_error="return").items():
            check_version(version, __version__, f"the Dask worker at {address}")
        try:
            version = self._client.run_on_scheduler(*question)
        except ImportError as error:
            version = error
        check_version(version, __version__, self._name)

    def _disconnect(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=2)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OtelconvError:
            raise
        except (OSError, CancelledError) as error:
            raise OtelconvError(f"cannot reach {self._name}; is it running? ({error})") from None
        except Exception as error:  # Dask raises many types, and passes on whatever a worker raised.
            raise OtelconvError(f"{self._name} could not do the work: {type(error).__name__}: {error}") from None


def signature_of(path: str) -> int:
    """Checksum a file's start, to tell a shared file from another machine's own file of that name."""
    with open(path, "rb") as file:
        return zlib.crc32(file.read(_SIGNATURE_BYTES))


def check_version(theirs: object, ours: str, who: str) -> None:
    if theirs != ours:
        has = "lacks otelconv" if isinstance(theirs, Exception) else f"has otelconv {theirs}"
        raise OtelconvError(f"{who} {has}; install otelconv {ours} on the scheduler and every worker")


def convert_text(version: str, config: bytes, limit: int, task: Task, text: bytes) -> list[Result] | None:
    with _executor(version, config) as local:
        return _collect(local.start(TaskWithData(task, memoryview(text))), limit)


def convert_sources(
    version: str, config: bytes, limit: int, cursors: bytes, signatures: Mapping[str, int]
) -> tuple[list[Result] | None, list[str]]:
    """Open and convert whole sources. Return the results, and the files that could not be read."""
    for path, signature in signatures.items():
        _check_shared(path, signature)
    report = Report()
    with _executor(version, config) as local:
        pipeline = Pipeline(local.config.parse_options, SynchronousExporter())
        scheduler = OrderedScheduler(local, pipeline, report, threading.Event(), TASK_BYTES)
        return _collect(scheduler.results(pickle.loads(cursors), local), limit), report.failures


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


@contextmanager
def _executor(version: str, config: bytes) -> Iterator[LocalExecutor]:
    """Loading the rules costs as much as converting a MiB, so a thread keeps those of its last call that succeeded."""
    check_version(__version__, version, f"a Dask worker on {os.uname().nodename}")
    kept, local = vars(_this_thread).pop("kept", (None, None))
    local = local if kept == config else LocalExecutor(pickle.loads(config))
    yield local
    local.driver.discard_output()  # A task whose results were too large has left some behind.
    _this_thread.kept = config, local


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
