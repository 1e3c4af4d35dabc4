"""A progress bar on standard error, for runs that last. Nothing of it appears in a pipe."""

import sys
import time
from typing import TYPE_CHECKING, Self

from otelconv.jobs.report import Report

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 0.5
_REFRESH_SECONDS = 0.1


class ProgressBar:
    def __init__(self, report: Report, wanted: bool = True) -> None:
        self._report = report
        self._next_refresh = time.monotonic() + _DELAY_SECONDS if wanted and sys.stderr.isatty() else float("inf")
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def update(self) -> None:
        if time.monotonic() < self._next_refresh:
            return
        self._next_refresh = time.monotonic() + _REFRESH_SECONDS
        report = self._report
        if self._bar is None:
            self._bar = _started_bar(report)
        self._bar.update(
            self._bar.task_ids[0],
            completed=report.bytes_read,
            description=f"{report.counts.records:,} records",
            refresh=True,
        )


def _started_bar(report: Report) -> "Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=report.bytes_in_all, completed=report.bytes_read)
    bar.start()
    return bar
