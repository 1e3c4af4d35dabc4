"""The counts and failures of a run, from which its progress bar and summary are made."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from otelconv.core.counts import Counts
from otelconv.errors import OtelconvError
from otelconv.sources.model import Skipped
from otelconv.sources.triage import CREDENTIAL


@dataclass(slots=True)
class SourceReport:
    """What has been read of one log and its rotated files. `path` is that of the newest."""

    path: str
    files: int
    service: str = ""
    year_basis: str = ""  # This is "option", "log", "bundle", "file time" or "now", or empty after resuming.
    counts: Counts = field(default_factory=Counts)
    finished: bool = False
    files_done_earlier: int = 0  # A run with the same state folder has sent these.


@dataclass(slots=True)
class Report:
    """What a run has read so far. It is kept current, so it is also right after a failure."""

    counts: Counts = field(default_factory=Counts)
    sources: Sequence[SourceReport] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # Each names a file that was not fully read, and why.
    replayed_records: int = 0  # These come from converted files, and are in `counts` too.
    shift_ns: int = 0
    interrupted: bool = False
    bytes_read: int = 0  # Bytes are counted before decompression.
    bytes_in_all: int | None = None
    requests: int = 0  # This includes the requests of a task that is not in `counts` yet.
    tasks: int = 0
    tasks_repeated: int = 0  # These started from a wrongly guessed state.

    def raise_if_nothing_to_read(self) -> None:
        """Call this before an output is completed, so that a run that has found no log leaves the earlier one."""
        if not self.sources:
            self.raise_if_incomplete()

    def raise_if_incomplete(self) -> None:
        if self.failures:
            raise OtelconvError("\n  ".join(["not everything could be read:", *self.failures]))
        if not self.sources and self.skipped:
            if all(item.reason == CREDENTIAL for item in self.skipped):
                raise OtelconvError("no logs were found; credentials are never read, also when they are named")
            raise OtelconvError("no logs were found; name a file to have it read, or adjust --include and --exclude")
