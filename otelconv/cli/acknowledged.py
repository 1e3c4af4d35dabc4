"""The line with which `send` and `relay` close."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from otelconv.batch import Signal
from otelconv.terminal import printable, quantity

if TYPE_CHECKING:
    from otelconv.export.stats import DeliveryStats

_NOUNS: dict[Signal, str] = {"logs": "record", "traces": "span"}


def describe_delivery(tally: "DeliveryStats", backend: str) -> str:
    text = f"{backend} acknowledged {_both(tally.delivered)}"
    if any(tally.refused.values()):
        text += f", and refused {_both(tally.refused)}"
    if tally.retries:
        text += f", after {tally.retries:,} {'retry' if tally.retries == 1 else 'retries'}"
    text += "."
    if tally.skipped_spans:
        text += f" Left out {quantity(tally.skipped_spans, 'span')}, for which it had no endpoint."
    if tally.lost_spans:
        text += f" Dropped {quantity(tally.lost_spans, 'refused span')}."
    return printable(text)


def _both(counts: Mapping[Signal, int]) -> str:
    amounts = (quantity(counts[signal], noun) for signal, noun in _NOUNS.items() if counts[signal])
    return " and ".join(amounts) or "nothing"
