"""The one way to run the core. Batch runs, their workers, the follower, the relay and mappings' examples all use it.

A caller opens a converter for each source, feeds it, and takes the finished requests. Traces that need several
entries are made from facts, which any number of drivers give and one correlator joins (see otelconv/correlation).
"""

from typing import Any, Final, final

from mypy_extensions import i64

from otelconv.core.context import ParserContext
from otelconv.core.converter import Converter
from otelconv.core.counts import Counts
from otelconv.core.probe import SourceProbe
from otelconv.core.settings import Settings
from otelconv.core.traces.facts import Facts
from otelconv.core.wire.requests import EncodedRequest


@final
class Driver:
    """Runs the core for one thread. It reads no clock: times are the caller's, in nanoseconds."""

    def __init__(self, settings: Settings) -> None:
        self.counts: Final = Counts()
        self.context: Final = ParserContext(settings)
        self.probe: Final = SourceProbe(self.context)

    def set_observed_time(self, now: i64) -> None:
        self.context.output.now = now

    def open(self, state: dict[str, Any], counts: Counts | None = None) -> Converter:
        """`state` comes from the probe, for the start of a source, or from a converter's snapshot."""
        return Converter(self.context, state, counts or self.counts)

    def take_facts(self) -> list[Facts]:
        return self.context.output.facts.take()

    def take_full_requests(self) -> list[EncodedRequest]:
        return self.context.output.take()

    def take_all_requests(self) -> list[EncodedRequest]:
        self.context.output.cut()
        return self.context.output.take()

    def discard_output(self) -> None:
        self.context.output.discard()
