"""Moves a whole run to a Dask worker, so that listing, facts and joining do not pass through the command either.

The coordinator is an ordinary BatchRun in a Dask task. The command only waits for its report. If its worker dies, Dask
starts it again: it lists anew, and the shares' checkpoints (see direct.py) keep it from delivering them twice.
"""

import gc
import pickle
from collections import deque
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from threading import Event, Thread

from otelconv.errors import OtelconvError, UsageError
from otelconv.export.output import NoOutput, Output
from otelconv.jobs.cluster import Cluster, RunningTask
from otelconv.jobs.direct import DirectDelivery
from otelconv.jobs.report import Report
from otelconv.jobs.run import BatchRun, Job, dry_run
from otelconv.sources.discover import Inventory

# These name values on the scheduler.
_STOP = "stop"
_PROGRESS = "progress"
_WATCH_SECONDS = 0.5


def steps_on_worker(
    job: Job, direct: DirectDelivery, report: Report, stop: Event, follows_progress: bool
) -> Generator[None, None, None]:
    """Have a worker run the job, and yield while waiting. At the end, `report` and the stats are filled in."""
    cluster = direct.cluster
    future = cluster.submit(coordinate, cluster.run, job, direct.output)
    for _ in cluster.waiting_for(future):
        if stop.is_set():
            cluster.store(_STOP, True)
        if follows_progress and (progress := cluster.load(_PROGRESS)):
            report.bytes_read, report.bytes_in_all, report.counts.records = progress
        yield
    theirs, stats, error = pickle.loads(cluster.result_of(future))
    for name in Report.__slots__:
        setattr(report, name, getattr(theirs, name))
    direct.stats.add(stats)
    if error:
        raise error


def dry_run_on_cluster(job: Job, direct: DirectDelivery) -> Report:
    direct = replace(direct, output=NoOutput(), stats=NoOutput())
    if not job.reads_only_urls:
        return dry_run(job, direct)
    report = Report()
    deque(steps_on_worker(job, direct, report, Event(), follows_progress=False), maxlen=0)
    return report


def coordinate(version: str, run: str, job: Job, output: Output) -> bytes:
    """Run on a worker. A failure is returned with the report, which says how far the run got."""
    task, report, stop = RunningTask(version, run), Report(), Event()
    failure = None
    with task.connected(waits_for_tasks=True) as cluster, _listed(job) as inventory:
        cluster.await_workers()
        exporter = output.exporter(task.notify)
        direct = DirectDelivery(cluster, output, exporter.stats, task.notify)
        try:
            with ExitStack() as stack:
                # Joining makes many objects and no cycles, and each full collection would scan all of Dask's too.
                stack.callback(gc.set_threshold, *gc.get_threshold())
                gc.set_threshold(100_000)
                stack.enter_context(exporter)
                # The parts of a run that fails are removed, but another worker goes on with those of this one.
                stack.callback(lambda: task.is_shutting_down() and stack.pop_all())
                steps = BatchRun(job, inventory, exporter, report, stop=stop, direct=direct).steps()
                stack.enter_context(closing(steps))
                ended = Event()
                stack.callback(ended.set)
                Thread(target=_watch, args=(cluster, task, report, stop, ended), daemon=True).start()
                if any(task.is_cancelled() for _ in steps) or stop.is_set():
                    raise _Interrupted
                report.raise_if_nothing_to_read()
        except _Interrupted:
            report.interrupted = True
        except OtelconvError as error:
            failure = error
        if task.is_shutting_down():
            raise task.abandoned()
    return pickle.dumps((report, exporter.stats, failure))


class _Interrupted(Exception):
    """The command has asked for a stop, or is gone."""


def _listed(job: Job) -> Inventory:
    try:
        return job.discover()
    except OtelconvError as error:
        kind = UsageError if isinstance(error, UsageError) else OtelconvError
        raise kind(f"{error} (on a Dask worker)") from None


def _watch(cluster: Cluster, task: RunningTask, report: Report, stop: Event, ended: Event) -> None:
    with suppress(OtelconvError):  # The run itself notices a lost scheduler.
        while not ended.wait(_WATCH_SECONDS):
            if task.is_cancelled() or cluster.load(_STOP):
                stop.set()
            cluster.store(_PROGRESS, (report.bytes_read, report.bytes_in_all, report.counts.records))
