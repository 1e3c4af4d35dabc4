"""`otelconv convert`: writes OTLP files or flat rows."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from otelconv.cli.batch_run import delivery_by_workers, quiet_on_closed_pipe, run_job
from otelconv.cli.options import job_options, shift_option, verbose_option, via_client_option
from otelconv.export.file import FileExporter, folder_output
from otelconv.formats.names import Format
from otelconv.jobs.report import Report
from otelconv.jobs.run import Job
from otelconv.summary import describe

_FILE = click.Path(readable=False, allow_dash=True)


@click.command()
@click.option(
    "-o",
    "--output",
    type=_FILE,
    help="The file for the logs, or a folder/ or URL for parts of logs and spans. [default: standard output]",
)
@click.option("--traces", type=_FILE, help="The file for the spans. Without it or a folder, none are written.")
@click.option(
    "--format",
    type=click.Choice(["json", "proto", "flat"]),
    help="OTLP/JSON Lines, framed protobuf or flat JSON rows. [default: proto for .binpb and .pb, else json]",
)
@shift_option
@verbose_option
@job_options
@via_client_option
def convert(
    job: Job,
    output: str | None,
    traces: str | None,
    format: Format | None,
    shift_time: bool,
    verbose: bool,
    via_client: bool,
) -> None:
    """Write logs and traces as OTLP files, or as flat rows for jq, DuckDB and pandas.

    PATH is a file, folder, archive, pattern or URL, or - for standard input. An output whose name ends in .gz or .zst
    is compressed.

    \b
    Examples:
      otelconv convert kube-apiserver.log | jq .
      otelconv convert logs/ -o logs.jsonl.gz --traces traces.jsonl.gz
      otelconv convert s3://logs/march/ -o s3://otlp/march.binpb.zst/
      kubectl logs deploy/operator | otelconv convert - -o operator.binpb
      otelconv convert logs/ --format flat --where 'duration_ms>500' -o slow.jsonl
    """
    report = Report()
    parts = folder_output(output, traces, format, job.paths)
    summary = partial(describe, report, verbose, wrote_spans=bool(parts or traces))
    if parts:
        job, writer = replace(job, output_folder=parts.identity), parts.exporter()
        with delivery_by_workers(job, None if via_client else parts, writer.stats) as direct:
            run_job(job, writer, report, summary, shift_time=shift_time, direct=direct)
        return
    logs_file = None if output is None or output == "-" else Path(output)
    traces_file = None if traces is None else Path("/dev/stdout" if traces == "-" else traces)
    job = replace(job, outputs=[path for path in (logs_file, traces_file) if path])
    with quiet_on_closed_pipe():
        # A bar among the records on a terminal would garble both.
        shows_progress = logs_file is not None or not sys.stdout.isatty()
        exporter = FileExporter(logs_file, traces_file, format)
        run_job(job, exporter, report, summary, shift_time=shift_time, shows_progress=shows_progress)
