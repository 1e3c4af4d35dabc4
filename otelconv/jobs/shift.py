"""Works out the shift of `--shift-time`, by reading all input once to find the newest printed time."""

import time
from dataclasses import replace

from otelconv.errors import UsageError
from otelconv.export.null import NullExporter
from otelconv.jobs.report import Report
from otelconv.jobs.run import BatchRun, Job


def dry_run(job: Job) -> Report:
    """Read everything, and deliver nothing."""
    report = Report()
    with job.discover() as inventory:
        if any(part.modified_ns is None for source in inventory.sources for part in source.parts):
            raise UsageError("--shift-time reads its input twice, which a pipe does not allow; save it to a file first")
        BatchRun(job, inventory, NullExporter(), report).complete()
    return report


def shifted_to_now(job: Job) -> Job:
    counts = dry_run(job).counts
    if not (newest := counts.newest_printed or counts.newest):
        return job
    now = time.time_ns()
    return replace(job, parse_options=replace(job.parse_options, shift_ns=now - newest, shift_limit=now))
