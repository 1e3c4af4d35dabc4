"""The functions that Dask workers run. The WorkerConfig arrives pickled, so that each thread loads its own."""

import os
import pickle
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from otelconv import __version__
from otelconv.batch import Batch
from otelconv.errors import OtelconvError
from otelconv.export.null import NullExporter
from otelconv.jobs.plan import TASK_BYTES, TaskWithData
from otelconv.jobs.report import Report
from otelconv.jobs.scheduler import LocalExecutor, OrderedScheduler
from otelconv.jobs.tasks import PackedFragments, Result, Task
from otelconv.pipeline import Pipeline

_SIGNATURE_BYTES = 4096
_this_thread = threading.local()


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
        pipeline = Pipeline(local.config.parse_options, NullExporter())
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
        if isinstance(result, Batch | PackedFragments):
            limit -= len(result.body if isinstance(result, Batch) else result.packed)
        if limit < 0:
            return None
    return held
