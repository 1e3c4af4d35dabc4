"""The line with which `send` and `relay` close."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from otelconv.batch import Signal
from otelconv.terminal import printable, quantity

if TYPE_CHECKING:
    from otelconv.export.stats import DeliveryStats

_NOUNS: dict[Signal, str] = {"logs": "record", "traces": "span"}


def describe_delivery(stats: "DeliveryStats", backend: str) -> str:
    text = f"{backend} acknowledged {_both(stats.delivered)}"
    if any(stats.refused.values()):
        text += f", and refused {_both(stats.refused)}"
    if stats.retries:
        text += f", after {stats.retries:,} {'retry' if stats.retries == 1 else 'retries'}"
    text += "."
    if stats.skipped_spans:
        text += f" Left out {quantity(stats.skipped_spans, 'span')}, for which it had no endpoint."
    if stats.lost_spans:
        text += f" Dropped {quantity(stats.lost_spans, 'refused span')}."
    return printable(text)


def _both(counts: Mapping[Signal, int]) -> str:
    amounts = (quantity(counts[signal], noun) for signal, noun in _NOUNS.items() if counts[signal])
    return " and ".join(amounts) or "nothing"
