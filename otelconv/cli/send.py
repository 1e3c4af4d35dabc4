"""`otelconv send`: exports to an OTLP backend, in one pass or by following files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from otelconv.cli.batch_run import run_job
from otelconv.cli.messages import Messages, keeps_running
from otelconv.cli.options import destination_options, job_options, no_traces_option, shift_option, verbose_option
from otelconv.cli.signals import stop_on_signal
from otelconv.export.otlp import OtlpExporter
from otelconv.export.stats import DeliveryStats
from otelconv.jobs.report import Report
from otelconv.jobs.run import Job
from otelconv.state.folder import Filters, StateFolder
from otelconv.state.resume import BatchPositions
from otelconv.summary import describe, describe_age, describe_counts, describe_delivery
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
@click.option("--health", metavar="HOST:PORT", help="With --follow: serve /healthz and /readyz.")
@shift_option
@verbose_option
@job_options
def send(
    job: Job,
    destination: Destination,
    no_traces: bool,
    no_logs: bool,
    retry_for: float | None,
    follow: bool,
    state: Path | None,
    health: str | None,
    shift_time: bool,
    verbose: bool,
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
    follows_files = _follows_files(follow, job.paths)
    if health and not follows_files:
        raise click.UsageError("--health goes with --follow, for files and folders")
    if follow and job.dask:
        raise click.UsageError("--dask converts whole sources, so it does not go with --follow")
    exporter_options = {"logs": not no_logs, "traces": not no_traces, **limits}
    if follows_files:
        _follow(job, destination, state, health, retry_for=retry_for, **exporter_options)
    else:
        # A pipe is streamed in any case, so for one --follow only means retrying without end.
        retry_for = DEFAULT_RETRY_SECONDS if retry_for is None and not follow else retry_for
        _send_once(job, destination, state, shift_time, verbose, retry_for=retry_for, **exporter_options)


def _send_once(
    job: Job, destination: Destination, state: Path | None, shift_time: bool, verbose: bool, **options: Any
) -> None:
    report, notify = Report(), Messages().tell
    exporter = OtlpExporter(destination, notify=notify, **options)

    def summary() -> Iterator[str]:
        yield from describe(report, verbose)
        yield describe_delivery(exporter.stats, destination.identity)
        if any(exporter.stats.delivered.values()):
            yield from describe_age(report)

    with ExitStack() as stack:
        folder = stack.enter_context(_state_folder(state, job, destination, options, notify)) if state else None
        positions = BatchPositions(folder) if folder else None
        run_job(job, exporter, report, summary, shift_time=shift_time, positions=positions, drains=True)


def _follow(job: Job, destination: Destination, state: Path | None, health: str | None, **options: Any) -> None:
    from otelconv.follow.run import follow
    from otelconv.telemetry.own_log import announce, notify

    with ExitStack() as stack:
        folder = stack.enter_context(_state_folder(state, job, destination, options, notify)) if state else None
        keep_refused = folder.keep_refused if folder else None
        exporter = stack.enter_context(OtlpExporter(destination, notify=notify, keep_refused=keep_refused, **options))
        stop = stack.enter_context(stop_on_signal(give_up=exporter.abort))
        counts = follow(
            job.paths,
            job.parse_options,
            exporter,
            state=folder,
            include=job.include,
            exclude=job.exclude,
            health=health,
            stop=stop,
            notify=notify,
        )
    lines = [*describe_counts(counts), describe_delivery(exporter.stats, destination.identity)]
    if folder:
        lines += describe_kept(exporter.stats, folder.refused_path)
    announce("\n".join(lines))


def describe_kept(stats: DeliveryStats, path: Path) -> Iterator[str]:
    """Say how to send refused data again, unless all of it was spans that had to be dropped."""
    if sum(stats.refused.values()) > stats.lost_spans:
        kept = "Apart from the dropped spans, what" if stats.lost_spans else "What"
        yield f"{kept} was refused is kept. To try it again: otelconv send {printable(str(path))}"


def _state_folder(
    path: Path, job: Job, destination: Destination, options: dict[str, Any], notify: Callable[[str], None]
) -> StateFolder:
    # The signals are part of the destination, so that a run with both does not skip what was sent with one.
    left_out = "".join(f" with --no-{signal}" for signal in ("logs", "traces") if not options[signal])
    filters = Filters(*(getattr(job.parse_options, name) for name in Filters._fields))
    return StateFolder(path, destination.identity + left_out, notify, filters=filters)
