"""How the delivery of one batch stands, and the totals over all batches."""

from dataclasses import dataclass, field

from otelconv.batch import Batch, Signal
from otelconv.transport.result import ACCEPTED, ExportResult, ExportStatus

NOUNS: dict[Signal, str] = {"logs": "log record", "traces": "span"}


@dataclass(slots=True)
class Outcome:
    """Once a Courier returns it, `verdict` is one of:

    ACCEPTED  all is acknowledged, or these are spans for a backend that takes none
    PARTIAL   `rejected` records were refused for good, and the others acknowledged
    REFUSED   all were refused for good, or these are spans that were given up so that logs can go on
    RETRY     the time ran out, or the courier was closed; a later try may succeed
    BLOCKED   credentials, TLS or the address are at fault
    """

    signal: Signal
    pending: list[Batch]  # not yet answered for good, in order; more than one after halving
    verdict: ExportStatus = ExportStatus.RETRY
    problem: str = ""  # what, why and what to do; safe to print
    delivered: int = 0
    rejected: int = 0
    refused: list[Batch] = field(default_factory=list)  # the requests that hold the rejected records
    refusal: str = ""  # the reason for the first of them
    retry_after: float | None = None  # seconds, if the backend named a delay
    last_answer: ExportResult = ACCEPTED
    failures: int = 0  # attempts in a row
    started_at: float = 0.0  # of the last attempt
    failed_at: float = 0.0
    too_large: int | None = None  # the smallest size that was refused as such


@dataclass(slots=True)
class DeliveryStats:
    """Counts of records and spans. Any thread may read them."""

    delivered: dict[Signal, int] = field(default_factory=lambda: {"logs": 0, "traces": 0})
    refused: dict[Signal, int] = field(default_factory=lambda: {"logs": 0, "traces": 0})
    skipped_spans: int = 0  # the backend takes no traces
    lost_spans: int = 0  # refused, and not kept in a state folder
    retries: int = 0
    failing_since: float | None = None  # by time.monotonic()
