"""What a run has read, as far as it has got."""

from dataclasses import dataclass, field

from otelconv.core.counts import Counts
from otelconv.errors import OtelconvError
from otelconv.sources.model import Skipped
from otelconv.sources.triage import CREDENTIAL


@dataclass(slots=True)
class SourceReport:
    path: str  # of its newest part
    files: int
    service: str = ""
    year_basis: str = ""  # "option", "log", "bundle", "file time" or "now"; empty where a stored state gave it
    counts: Counts = field(default_factory=Counts)
    finished: bool = False
    files_done_earlier: int = 0  # by a run with the same state folder


@dataclass(slots=True)
class Report:
    counts: Counts = field(default_factory=Counts)
    sources: list[SourceReport] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # files that were cut or could not be read, with the cause
    replayed_records: int = 0  # from files that were converted already; part of `counts` too
    shift_ns: int = 0
    interrupted: bool = False
    bytes_read: int = 0  # as stored
    bytes_in_all: int | None = None
    requests: int = 0  # handed to the outlet, also by a task that has not been counted yet
    tasks: int = 0
    tasks_repeated: int = 0  # since their guess at the state was wrong

    def raise_if_incomplete(self) -> None:
        if self.failures:
            raise OtelconvError("\n  ".join(["not everything could be read:", *self.failures]))
        if not self.sources and self.skipped:
            if all(item.reason == CREDENTIAL for item in self.skipped):
                raise OtelconvError("no logs were found; credentials are never read, also when they are named")
            raise OtelconvError("no logs were found; name a file to have it read, or adjust --include and --exclude")
