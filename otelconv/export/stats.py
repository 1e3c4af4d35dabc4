"""The state of one batch's delivery, and the totals over all batches that summaries and metrics report."""

from dataclasses import dataclass, field

from otelconv.batch import Batch, Signal
from otelconv.transport.result import ACCEPTED, ExportResult, ExportStatus

NOUNS: dict[Signal, str] = {"logs": "log record", "traces": "span"}


@dataclass(slots=True)
class Outcome:
    """The state of one batch's delivery. When RetryingSender has finished with it, `status` is one of these:

    ACCEPTED       Everything was acknowledged, or these are spans for a backend that takes none.
    PARTIAL        `rejected` records were refused permanently, and the others acknowledged.
    REFUSED        All were refused permanently, or these are spans that were dropped so that logs can go on.
    RETRY          The time ran out or the sender was closed, and a later attempt may succeed.
    MISCONFIGURED  The credentials, TLS or the address are at fault.
    """

    signal: Signal
    pending: list[Batch]  # These requests have no final response yet. Halving makes more than one.
    status: ExportStatus = ExportStatus.RETRY
    problem: str = ""  # This gives the cause and the remedy, and is safe to print.
    delivered: int = 0
    rejected: int = 0
    refused: list[Batch] = field(default_factory=list)  # These requests hold the rejected records.
    refusal: str = ""  # This is the reason for the first refusal.
    retry_after: float | None = None  # The backend asked for a pause of this many seconds.
    last_result: ExportResult = ACCEPTED
    failures: int = 0  # This many attempts in a row have failed.
    started_at: float = 0.0  # The last attempt began at this value of time.monotonic().
    failed_at: float = 0.0
    too_large: int | None = None  # This is the smallest size in bytes that the backend found too large.


@dataclass(slots=True)
class DeliveryStats:
    """Counts of records and spans. Any thread may read them."""

    delivered: dict[Signal, int] = field(default_factory=lambda: {"logs": 0, "traces": 0})
    refused: dict[Signal, int] = field(default_factory=lambda: {"logs": 0, "traces": 0})
    skipped_spans: int = 0  # These were not sent, because the backend takes no traces.
    lost_spans: int = 0  # These were refused, and not stored in a state folder.
    retries: int = 0
    failing_since: float | None = None  # This is a value of time.monotonic().
