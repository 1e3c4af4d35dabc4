"""`--shift-time`: the shift that makes the newest printed time the present. It takes a pass of its own."""

import time
from dataclasses import replace
from threading import Event

from otelconv.errors import UsageError
from otelconv.export.null import NullExporter
from otelconv.jobs.report import Report
from otelconv.jobs.run import BatchRun, Job


def dry_run(job: Job, stop: Event | None = None) -> Report:
    """Read everything, and deliver nothing."""
    report = Report()
    with job.discover() as inventory:
        if any(part.modified_ns is None for source in inventory.sources for part in source.parts):
            raise UsageError("--shift-time reads its input twice, which a pipe does not allow; save it to a file first")
        BatchRun(job, inventory, NullExporter(), report, stop=stop).complete()
    return report


def shifted_to_now(job: Job, stop: Event | None = None) -> Job:
    counts = dry_run(job, stop).counts
    if not (newest := counts.newest_printed or counts.newest):
        return job
    now = time.time_ns()
    return replace(job, parse_options=replace(job.parse_options, shift_ns=now - newest, shift_limit=now))
