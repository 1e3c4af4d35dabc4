"""`otelconv convert`: writes OTLP files or flat rows."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from otelconv.cli.batch_run import quiet_on_closed_pipe, run_job
from otelconv.cli.options import job_options, shift_option, verbose_option
from otelconv.export.file import FileExporter
from otelconv.formats.names import Format
from otelconv.jobs.report import Report
from otelconv.jobs.run import Job
from otelconv.summary import describe

_FILE = click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path)


@click.command()
@click.option("-o", "--output", type=_FILE, help="The file for the logs. [default: standard output]")
@click.option("--traces", type=_FILE, help="The file for the spans. Without it, none are written.")
@click.option(
    "--format",
    type=click.Choice(["json", "proto", "flat"]),
    help="OTLP/JSON Lines, framed protobuf or flat JSON rows. [default: proto for .binpb and .pb, else json]",
)
@shift_option
@verbose_option
@job_options
def convert(
    job: Job, output: Path | None, traces: Path | None, format: Format | None, shift_time: bool, verbose: bool
) -> None:
    """Write logs and traces as OTLP files, or as flat rows for jq, DuckDB and pandas.

    PATH is a file, folder, archive, pattern or URL, or - for standard input. An output whose name ends in .gz or .zst
    is compressed.

    \b
    Examples:
      otelconv convert kube-apiserver.log | jq .
      otelconv convert logs/ -o logs.jsonl.gz --traces traces.jsonl.gz
      kubectl logs deploy/operator | otelconv convert - -o operator.binpb
      otelconv convert logs/ --format flat --where 'duration_ms>500' -o slow.jsonl
    """
    output = None if output == Path("-") else output
    traces = Path("/dev/stdout") if traces == Path("-") else traces
    job = replace(job, outputs=[path for path in (output, traces) if path])
    report = Report()
    summary = partial(describe, report, verbose, wrote_spans=traces is not None)
    with quiet_on_closed_pipe():
        # A bar among the records on a terminal would garble both.
        shows_progress = output is not None or not sys.stdout.isatty()
        exporter = FileExporter(output, traces, format)
        run_job(job, exporter, report, summary, shift_time=shift_time, shows_progress=shows_progress)
