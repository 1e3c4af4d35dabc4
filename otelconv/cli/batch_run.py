"""What `convert`, `send` and `inspect` share: run a job with progress and signals, and tell how it ended."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

import click

from otelconv.batch import Exporter
from otelconv.cli.progress import ProgressBar
from otelconv.cli.signals import stop_on_signal
from otelconv.errors import Interrupted, OtelconvError
from otelconv.jobs.report import Report
from otelconv.jobs.run import BatchRun, Job
from otelconv.summary import describe_progress
from otelconv.terminal import point_at_null

if TYPE_CHECKING:
    from otelconv.state.resume import BatchPositions

# How long an interrupted run waits for the acknowledgements that are due.
_GRACE_SECONDS = 10


def say(lines: Iterable[str]) -> None:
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
) -> None:
    """The summary is shown however the run ends. With `drains`, SIGTERM is a proper end for a pipe that is idle."""
    if shift_time:
        job = _shifted(job)
    with job.discover() as inventory, stop_on_signal(_GRACE_SECONDS) as stop:
        try:
            with exporter as opened, ProgressBar(report, shows_progress) as bar:
                BatchRun(job, inventory, opened, report, positions=positions, stop=stop).complete(bar.update)
                if stop.is_set() and (report.interrupted or not drains or stop.signal_number != signal.SIGTERM):
                    raise KeyboardInterrupt
        except KeyboardInterrupt:
            say(summary())
            advice = "; the same command goes on from there" if positions else ""
            raise Interrupted(f"interrupted {describe_progress(report)}{advice}", stop.exit_status) from None
        except OtelconvError:
            say(summary() if report.counts.lines or report.requests else ())
            raise
    say(summary())
    report.raise_if_incomplete()


@contextmanager
def quiet_on_closed_pipe() -> Iterator[None]:
    """`| head` has seen enough, which is no failure."""
    try:
        yield
    except BrokenPipeError:
        point_at_null(sys.stdout.fileno())


def _shifted(job: Job) -> Job:
    import shutil
    import tempfile

    from otelconv.jobs.shift import shifted_to_now

    if "-" not in job.paths or sys.stdin is None:
        return shifted_to_now(job)
    # The input is read twice, so standard input becomes a file.
    if not sys.stdin.seekable():
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
            copy.seek(0)
            os.dup2(copy.fileno(), 0)
    start = os.lseek(0, 0, os.SEEK_CUR)
    job = shifted_to_now(job)
    os.lseek(0, start, os.SEEK_SET)
    return job
