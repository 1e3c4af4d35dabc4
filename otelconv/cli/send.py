"""`otelconv send`: exports to an OTLP backend, in one pass or by following files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from otelconv.cli.batch_run import delivery_by_workers, run_job
from otelconv.cli.messages import Messages, keeps_running
from otelconv.cli.options import (
    destination_options,
    job_options,
    no_traces_option,
    shift_option,
    verbose_option,
    via_client_option,
)
from otelconv.cli.signals import stop_on_signal
from otelconv.export.backend import BackendOutput
from otelconv.export.otlp import OtlpExporter
from otelconv.export.stats import DeliveryStats
from otelconv.jobs.report import Report
from otelconv.jobs.run import Job
from otelconv.state.folder import StateFolder
from otelconv.state.resume import BatchPositions
from otelconv.summary import describe, describe_age, describe_counts, describe_delivery
from otelconv.telemetry import own_log
from otelconv.terminal import printable
from otelconv.transport.destination import Destination
from otelconv.values import seconds

DEFAULT_RETRY_SECONDS = 30.0


def _follows_files(follow: bool, paths: Sequence[str]) -> bool:
    return follow and list(paths) != ["-"]


@click.command()
@keeps_running(lambda values: _follows_files(values["follow"], values["paths"]))
@destination_options
@no_traces_option
@click.option("--no-logs", is_flag=True, help="Send only spans, for a backend that takes no logs.")
@click.option(
    "--retry-for",
    type=seconds,
    metavar="DURATION",
    help="Give up on a request after this long. [default: 30s; with --follow, never]",
)
@click.option(
    "--rate", type=click.FloatRange(0, min_open=True), metavar="N", help="Send at most this many records a second."
)
@click.option(
    "--in-flight",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Requests under way at once; 1 keeps strict order. [default: 8 to 32, by the backend's distance]",
)
@click.option("--follow", is_flag=True, help="Keep reading as the files grow, rotate and appear.")
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Remember here what was acknowledged, and go on from there.",
)
@click.option(
    "--resume-anyway",
    is_flag=True,
    help="Go on from --state although the endpoint, the signals or a filter changed. --follow always does.",
)
@click.option("--health", metavar="HOST:PORT", help="With --follow: serve /healthz and /readyz.")
@shift_option
@verbose_option
@job_options
@via_client_option
def send(
    job: Job,
    destination: Destination,
    no_traces: bool,
    no_logs: bool,
    retry_for: float | None,
    follow: bool,
    state: Path | None,
    resume_anyway: bool,
    health: str | None,
    shift_time: bool,
    verbose: bool,
    via_client: bool,
    **limits: Any,
) -> None:
    """Send logs and traces to an OTLP backend.

    PATH is a file, folder, archive, pattern or URL, a file that `convert` wrote, or - for standard input. The
    OTEL_EXPORTER_OTLP_* variables apply; options win.

    \b
    Examples:
      otelconv send logs/ --endpoint localhost:4317
      otelconv send ci-run.tar.gz --endpoint https://otlp.example.com --header api-key=$KEY --shift-time
      otelconv send /var/log/pods --follow --state /var/lib/otelconv
      kubectl logs -f deploy/operator | otelconv send -
    """
    if no_logs and no_traces:
        raise click.UsageError("--no-logs with --no-traces leaves nothing to send")
    if shift_time and (follow or state):
        raise click.UsageError(
            "--shift-time needs all of the input at once, so it goes with neither --follow nor --state"
        )
    if resume_anyway and not state:
        raise click.UsageError("--resume-anyway goes with --state")
    follows_files = _follows_files(follow, job.paths)
    if health and not follows_files:
        raise click.UsageError("--health goes with --follow, for files and folders")
    if follow and job.dask:
        raise click.UsageError("--dask converts whole sources, so it does not go with --follow")
    signals = {"logs": not no_logs, "traces": not no_traces}
    exporter_options: dict[str, Any] = signals | limits
    notify = own_log.notify if follows_files else Messages().tell
    resume_anyway |= follows_files
    with (
        StateFolder.for_run(
            state, destination.identity, job.parse_options, notify, resume_anyway=resume_anyway, **signals
        )
        if state
        else nullcontext()
    ) as folder:
        if follows_files:
            _follow(job, destination, folder, health, retry_for=retry_for, **exporter_options)
        else:
            # A pipe is streamed in any case, so for one --follow only means retrying without end.
            retry_for = DEFAULT_RETRY_SECONDS if retry_for is None and not follow else retry_for
            exporter = OtlpExporter(destination, notify=notify, retry_for=retry_for, **exporter_options)
            # A state folder, a rate and strict order each need one exporter that sees every request.
            via_client = via_client or bool(state or limits["rate"]) or limits["in_flight"] == 1
            output = None if via_client else BackendOutput(destination, {"retry_for": retry_for, **exporter_options})
            _send_once(job, destination, exporter, output, folder, shift_time, verbose)


def _send_once(
    job: Job,
    destination: Destination,
    exporter: OtlpExporter,
    output: BackendOutput | None,
    folder: StateFolder | None,
    shift_time: bool,
    verbose: bool,
) -> None:
    report = Report()

    def summary() -> Iterator[str]:
        yield from describe(report, verbose)
        yield describe_delivery(exporter.stats, destination.identity)
        if any(exporter.stats.delivered.values()):
            yield from describe_age(report)

    positions = BatchPositions(folder) if folder else None
    with delivery_by_workers(job, output, exporter.stats) as direct:
        run_job(job, exporter, report, summary, shift_time=shift_time, positions=positions, drains=True, direct=direct)


def _follow(job: Job, destination: Destination, folder: StateFolder | None, health: str | None, **options: Any) -> None:
    if folder:
        # A container may have no other writable folder. SQLite reads the variable when it is first imported.
        os.environ.setdefault("SQLITE_TMPDIR", str(folder.path))
    from otelconv.follow.run import follow

    if folder and any(folder.refused_path.glob("*")):
        own_log.notify(
            f"an earlier run has kept refused batches. To try them again: otelconv send {folder.refused_path}"
        )
    keep_refused = folder.keep_refused if folder else None
    with (
        OtlpExporter(destination, notify=own_log.notify, keep_refused=keep_refused, **options) as exporter,
        stop_on_signal(give_up=exporter.abort) as stop,
    ):
        counts = follow(
            job.paths,
            job.parse_options,
            exporter,
            state=folder,
            include=job.include,
            exclude=job.exclude,
            health=health,
            stop=stop,
            notify=own_log.notify,
        )
    lines = [*describe_counts(counts), describe_delivery(exporter.stats, destination.identity)]
    if folder:
        lines += describe_kept(exporter.stats, folder.refused_path)
    own_log.announce("\n".join(lines))


def describe_kept(stats: DeliveryStats, path: Path) -> Iterator[str]:
    """Say how to send refused data again, unless all of it was spans that had to be dropped."""
    if sum(stats.refused.values()) > stats.lost_spans:
        kept = "Apart from the dropped spans, what" if stats.lost_spans else "What"
        yield f"{kept} was refused is kept. To try it again: otelconv send {printable(str(path))}"
