"""What a cluster's workers run. Each call gets its recipe pickled, since a worker's threads cannot share one."""

import os
import pickle
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Event, local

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
_this_thread = local()


def signature_of(path: str) -> int:
    """Tells a shared file from another machine's own file of that name."""
    with open(path, "rb") as file:
        return zlib.crc32(file.read(_SIGNATURE_BYTES))


def check_version(theirs: object, ours: str, who: str) -> None:
    if theirs != ours:
        has = "lacks otelconv" if isinstance(theirs, Exception) else f"has otelconv {theirs}"
        raise OtelconvError(f"{who} {has}; install otelconv {ours} on the scheduler and every worker")


def convert_text(version: str, config: bytes, limit: int, task: Task, text: bytes) -> list[Result] | None:
    with _executor(version, config) as here:
        return _held(here.start(TaskWithData(task, memoryview(text), "", 0)), limit)


def convert_sources(
    version: str, config: bytes, limit: int, works: bytes, signatures: Mapping[str, int]
) -> tuple[list[Result] | None, list[str]]:
    """Also returns the failures to read."""
    for path, signature in signatures.items():
        _check_shared(path, signature)
    report = Report()
    with _executor(version, config) as here:
        scheduler = OrderedScheduler(
            here, Pipeline(here.config.parse_options, NullExporter()), report, Event(), TASK_BYTES
        )
        return _held(scheduler.results(pickle.loads(works), here), limit), report.failures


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
    kept, here = vars(_this_thread).pop("kept", (None, None))
    here = here if kept == config else LocalExecutor(pickle.loads(config))
    yield here
    here.context.output.discard()  # A task whose results were too large has left some behind.
    _this_thread.kept = config, here


def _held(results: Iterator[Result], limit: int) -> list[Result] | None:
    """None if they take more than `limit` bytes."""
    held = []
    for result in results:
        held.append(result)
        limit -= (
            len(result.body)
            if isinstance(result, Batch)
            else len(result.packed)
            if isinstance(result, PackedFragments)
            else 0
        )
        if limit < 0:
            return None
    return held
