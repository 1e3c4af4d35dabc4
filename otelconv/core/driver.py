"""The one way to run the core. Batch runs, their workers, the follower, the relay and mappings' examples all use it.

A caller opens a converter for each source, feeds it, and takes the finished requests. A reconcile's span is made from
fragments that any number of converters give, so those are merged in one driver: a worker hands its fragments to the
driver of the run.
"""

from typing import Any, Final, final

from mypy_extensions import i64

from otelconv.core.context import ParserContext
from otelconv.core.converter import Converter
from otelconv.core.counts import Counts
from otelconv.core.probe import SourceProbe
from otelconv.core.settings import Settings
from otelconv.core.traces.reconciles import Reconciles
from otelconv.core.wire.requests import EncodedRequest


@final
class Driver:
    """It serves one thread, and reads no clock: times are the caller's, in nanoseconds."""

    def __init__(self, settings: Settings) -> None:
        self.counts: Final = Counts()
        self.context: Final = ParserContext(settings)
        self.probe: Final = SourceProbe(self.context)
        self.reconciles: Final = Reconciles(self.context.output.spans)

    def set_observed_time(self, now: i64) -> None:
        self.context.output.now = now

    def open(self, state: dict[str, Any], counts: Counts | None = None) -> Converter:
        """`state` comes from the probe, for the start of a source, or from a converter's snapshot."""
        return Converter(self.context, state, counts or self.counts)

    def take_fragments(self) -> bytes:
        return self.context.output.fragments.take()

    def merge(self, fragments: bytes, clock: i64 = 0) -> None:
        """Take fragments in input order. `clock` is any steady time, by which reconciles are later found idle."""
        written = self.reconciles.written
        self.reconciles.merge(fragments, clock)
        self.counts.spans += self.reconciles.written - written

    def close_reconciles(self, idle_since: i64 = 0) -> None:
        """Write the span of each reconcile that has had no record after `idle_since` on that clock."""
        self.merge(self.take_fragments())
        written = self.reconciles.written
        self.reconciles.close(idle_since)
        self.counts.spans += self.reconciles.written - written

    def take_full_requests(self) -> list[EncodedRequest]:
        return self.context.output.take()

    def take_all_requests(self) -> list[EncodedRequest]:
        self.context.output.cut()
        return self.context.output.take()

    def discard_output(self) -> None:
        self.context.output.discard()
