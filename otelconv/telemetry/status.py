"""The status that a follower and a relay both report, so that probes and metrics need not know which one runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from otelconv.core.counts import Counts
from otelconv.export.stats import DeliveryStats


@dataclass(frozen=True, slots=True)
class StatusSnapshot:
    """The totals since the start, with the present lag and health. telemetry/metrics.py describes each number."""

    read: int = 0
    delivered: int = 0
    refused: int = 0
    unparsed: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)
    retries: int = 0
    refused_spans: int = 0
    lag_bytes: int = 0
    lag_seconds: float = 0.0
    alive: bool = True
    ready: bool = True
    why_not_ready: str = ""

    def with_totals(self, counts: Counts, stats: DeliveryStats) -> Self:
        return replace(
            self,
            read=counts.records,
            delivered=stats.delivered["logs"],
            refused=stats.refused["logs"],
            unparsed=counts.unparsed,
            dropped=counts.dropped.copy(),
            retries=stats.retries,
            refused_spans=stats.refused["traces"],
        )
