"""One look at a running otelconv, from which its probes and metrics are answered."""

from dataclasses import dataclass, replace
from typing import Self

from otelconv.core.counts import Counts
from otelconv.export.stats import DeliveryStats


@dataclass(frozen=True, slots=True)
class StatusSnapshot:
    """The first six are totals since the start, and the first four count log records."""

    read: int = 0
    delivered: int = 0
    refused: int = 0
    unparsed: int = 0
    retries: int = 0
    refused_spans: int = 0
    lag_bytes: int = 0
    lag_seconds: float = 0.0
    alive: bool = True
    ready: bool = True

    def with_totals(self, counts: Counts, stats: DeliveryStats) -> Self:
        return replace(
            self,
            read=counts.records,
            delivered=stats.delivered["logs"],
            refused=stats.refused["logs"],
            unparsed=counts.unparsed,
            retries=stats.retries,
            refused_spans=stats.refused["traces"],
        )
