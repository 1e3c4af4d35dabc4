"""What `convert`, `send`, `show` and `inspect` share: run a job with progress and signals, and tell how it ended."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

import click

from otelconv.batch import Exporter
from otelconv.cli.messages import Messages
from otelconv.cli.progress import run_with_progress
from otelconv.cli.signals import stop_on_signal
from otelconv.errors import Interrupted, OtelconvError
from otelconv.jobs.report import Report
from otelconv.jobs.run import BatchRun, Job, dry_run, shifted_to_now
from otelconv.sources.discover import Inventory
from otelconv.summary import describe_progress
from otelconv.terminal import point_at_null

if TYPE_CHECKING:
    from otelconv.export.output import Output, Stats
    from otelconv.jobs.direct import DirectDelivery
    from otelconv.state.resume import BatchPositions

# An interrupted run waits this long for outstanding acknowledgements.
_GRACE_SECONDS = 10


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line, err=True)


def run_job(
    job: Job,
    exporter: AbstractContextManager[Exporter],
    report: Report,
    summary: Callable[[], Iterable[str]],
    *,
    shift_time: bool = False,
    positions: "BatchPositions | None" = None,
    shows_progress: bool = True,
    drains: bool = False,
    prepare: Callable[[Inventory], None] = lambda _: None,
    direct: "DirectDelivery | None" = None,
) -> None:
    """Run a job, and show its summary however it ends. With `drains`, SIGTERM on an idle pipe is a success."""
    if shift_time:
        job = _shifted(job, direct)
    is_on_worker = direct is not None and job.reads_only_urls
    with nullcontext() if is_on_worker else job.discover() as inventory, stop_on_signal(_GRACE_SECONDS) as stop:
        try:
            with ExitStack() as stack:
                if inventory is None:
                    from otelconv.jobs.coordinator import steps_on_worker

                    assert direct is not None
                    steps = steps_on_worker(job, direct, report, stop, shows_progress and sys.stderr.isatty())
                else:
                    prepare(inventory)
                    steps = BatchRun(
                        job, inventory, stack.enter_context(exporter), report, positions, stop, direct
                    ).steps()
                with closing(steps):
                    run_with_progress(steps, report, shows_progress)
                if stop.is_set() and (report.interrupted or not drains or stop.signal_number != signal.SIGTERM):
                    raise KeyboardInterrupt
                report.raise_if_nothing_to_read()
        except KeyboardInterrupt:
            _say(summary())
            advice = "; the same command goes on from there" if positions else ""
            raise Interrupted(f"interrupted {describe_progress(report)}{advice}", stop.exit_status) from None
        except OtelconvError:
            has_news = report.counts.lines or report.requests or (report.skipped and not report.sources)
            _say(summary() if has_news else ())
            raise
    _say(summary())
    report.raise_if_incomplete()


def delivery_by_workers(
    job: Job, output: "Output | None", stats: "Stats"
) -> AbstractContextManager["DirectDelivery | None"]:
    """Give `run_job` its `direct`, if the job has a Dask cluster whose workers can deliver to `output`."""
    if not (job.dask and output):
        return nullcontext()
    from otelconv.jobs.direct import direct_delivery

    return direct_delivery(job.dask, output, stats, Messages().tell)


@contextmanager
def quiet_on_closed_pipe() -> Iterator[None]:
    """Treat a reader that stops early, such as `head`, as a success."""
    try:
        yield
    except BrokenPipeError:
        point_at_null(sys.stdout.fileno())


def _shifted(job: Job, direct: "DirectDelivery | None") -> Job:
    read: Callable[[Job], Report] = dry_run
    if direct:
        from otelconv.jobs.coordinator import dry_run_on_cluster

        read = partial(dry_run_on_cluster, direct=direct)
    if "-" not in job.paths or sys.stdin is None:
        return shifted_to_now(job, read)
    # The input is read twice, so standard input becomes a file.
    if not sys.stdin.seekable():
        import shutil
        import tempfile

        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
            copy.seek(0)
            os.dup2(copy.fileno(), 0)
    start = os.lseek(0, 0, os.SEEK_CUR)
    job = shifted_to_now(job, read)
    os.lseek(0, start, os.SEEK_SET)
    return job
