"""`otelconv inspect`: shows what went wrong in the logs."""

import re
import sys
from collections.abc import Iterable

import click

from otelconv.cli.batch_run import quiet_on_closed_pipe, run_job
from otelconv.cli.options import job_options
from otelconv.inspection.exporter import DigestExporter
from otelconv.inspection.findings import gather, to_json
from otelconv.inspection.terminal_report import TerminalReport
from otelconv.jobs.report import Report
from otelconv.jobs.run import Job
from otelconv.summary import describe

_JSON_TIMELINE_COLUMNS = 200


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Write the findings as JSON, with every source.")
@click.option("-v", "--verbose", is_flag=True, help="List every source and skipped file, and more of the rest.")
@job_options
def inspect(job: Job, as_json: bool, verbose: bool) -> None:
    """Show what went wrong, without sending anything.

    First come the restarts, crashes and shared failures in time order, each with the `show` command for its records.
    Then come the top errors, failed reconciles, slow requests and slow pod starts, and last the sources.

    \b
    Examples:
      otelconv inspect must-gather.tar.gz
      otelconv inspect logs/ --since 2031-03-09T07:40Z --until 2031-03-09T07:45Z -v
      otelconv inspect logs/ --json | jq -r '.errors[0].trace_id'
    """
    report = Report()
    digests = DigestExporter(has_until=job.parse_options.until is not None)

    def show() -> Iterable[str]:
        """Print the findings and return the summary. This also runs after a failure or an interrupt."""
        if as_json:
            text = to_json(gather(report, digests, _JSON_TIMELINE_COLUMNS)) + "\n"
        else:
            view = TerminalReport(verbose, _show_command(job))
            text = view.draw(gather(report, digests, view.timeline_columns))
        with quiet_on_closed_pipe():
            sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "replace"))
            sys.stdout.flush()
        return describe(report, verbose)

    run_job(job, digests, report, show)


def _show_command(job: Job) -> list[str]:
    """Repeat the options that change how the logs are read, so that `show` finds the same records at the same times."""
    context = click.get_current_context()
    options = []
    for parameter in context.command.params:
        if parameter.name in ("year", "timezone", "resource", "mappings", "include", "exclude"):
            given = context.params[parameter.name]
            values = given if isinstance(given, tuple) else [given]
            texts = ("=".join(value) if isinstance(value, tuple) else value for value in values)
            options += [f"{parameter.opts[0]}={text}" for text in texts if text is not None]
    # A URL's query or user can hold a credential.
    return ["otelconv", "show", *("URL" if re.search(r"://.*[?@]", path) else path for path in job.paths), *options]
