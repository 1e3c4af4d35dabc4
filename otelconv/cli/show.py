"""`otelconv show`: prints the records of all sources, merged by time."""

import json
import os
import re
import sys
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

import click

from otelconv.cli.batch_run import quiet_on_closed_pipe, run_job
from otelconv.cli.options import job_options, verbose_option
from otelconv.errors import OtelconvError
from otelconv.jobs.report import Report
from otelconv.jobs.run import Job
from otelconv.showing.exporter import LineEncoding, SortingExporter
from otelconv.showing.objects import ObjectSelector, known_kinds, parse_object
from otelconv.showing.pager import page, pager_command
from otelconv.sources.discover import Inventory
from otelconv.summary import describe

_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]")


@click.command()
@click.option(
    "--object",
    "object_",
    metavar="[KIND/]NAMESPACE/NAME",
    help="Keep what is about this object, written by it or names it, and the same for what it owns.",
)
@click.option("--json", "as_json", is_flag=True, help="Write flat rows: one JSON object a record.")
@click.option(
    "--color",
    type=click.Choice(["auto", "always", "never"]),
    default="auto",
    help="[default: auto, which is on a terminal unless NO_COLOR is set]",
)
@click.option("--no-pager", is_flag=True, help="Write straight to the terminal, and not through $PAGER or less.")
@verbose_option
@job_options
def show(job: Job, object_: str | None, as_json: bool, color: str, no_pager: bool, verbose: bool) -> None:
    """Print the records of all sources, merged by time.

    \b
    Examples:
      otelconv show must-gather.tar.gz --min-severity error --since 2031-03-09T07:40Z
      otelconv show logs/ --object deployment/shop/cart
      otelconv show logs/ --object node/worker-1 --where 'body~(?i)evict'
      otelconv show logs/ --where verb=delete --json | jq -r .body
    """
    kinds = known_kinds(job.parse_options.rules)
    readings = [] if object_ is None else parse_object(object_, kinds)
    takes_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    report = Report()
    exporter = SortingExporter(LineEncoding(as_json, takes_colour if color == "auto" else color == "always"))

    def select_object(inventory: Inventory) -> None:
        if readings:
            exporter.lines = replace(exporter.lines, selector=ObjectSelector(readings, kinds, inventory.pods))

    def write() -> Iterable[str]:
        """Print the records and return the summary. After an interrupt there is only the summary."""
        counts = report.counts
        if readings and exporter.is_complete:
            counts.filtered += counts.records - exporter.count
            counts.records = exporter.count
            counts.unparsed = counts.damaged = counts.split = 0  # These counted the records left out too.
            counts.oldest, counts.newest = exporter.period()
        with quiet_on_closed_pipe():
            if exporter.is_complete and exporter.count:
                _print(exporter.sorted_text(), as_json, "" if no_pager else pager_command())
            return describe(report, verbose)
        return ()

    with closing(exporter):
        run_job(job, exporter, report, write, prepare=select_object)


def _print(chunks: Iterable[bytes | bytearray], as_json: bool, pager: str) -> None:
    if as_json and sys.stdout.isatty():
        chunks = map(_printable_json, chunks)
    if not pager:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.flush()
    elif page(chunks, pager) in (126, 127):  # The shell could not run the command.
        raise OtelconvError(f"cannot run the pager {pager!r}; change PAGER, or give --no-pager")


def _printable_json(rows: bytes | bytearray) -> bytes:
    """JSON leaves some control characters unescaped, on which terminals act."""
    return _BEYOND_ASCII.sub(lambda m: m[0] if m[0].isprintable() else json.dumps(m[0])[1:-1], rows.decode()).encode()
