"""A progress bar on standard error, for runs that last. Nothing of it appears in a pipe."""

import sys
import time
from collections.abc import Iterator

from otelconv.jobs.report import Report

_DELAY_SECONDS = 0.5
_REFRESH_SECONDS = 0.1


def run_with_progress(steps: Iterator[None], report: Report, wanted: bool) -> None:
    """Run all `steps`. The bar appears only after a moment, so that a short run does not pay for importing rich."""
    due = time.monotonic() + _DELAY_SECONDS if wanted and sys.stderr.isatty() else float("inf")
    if not any(time.monotonic() >= due for _ in steps):
        return
    from rich import console, progress

    bar = progress.Progress(
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}"),
        console=console.Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("", total=report.bytes_in_all, completed=report.bytes_read)
    with bar:
        for _ in steps:
            if time.monotonic() >= due:
                due = time.monotonic() + _REFRESH_SECONDS
                records = f"{report.counts.records:,} records"
                bar.update(task, completed=report.bytes_read, description=records, refresh=True)
