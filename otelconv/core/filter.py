"""Decides which records a run keeps. Every mode asks this one filter about each record before it is encoded."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.conditions import RESOURCE_PREFIX, Condition, Values, all_hold, severity_name
from otelconv.core.counts import Counts
from otelconv.core.rules import DROP, When
from otelconv.core.time.timestamps import NEVER
from otelconv.core.wire.to_python import Row


@final
class RecordFilter:
    """Times are nanoseconds since the epoch, and both ends are inclusive.

    A `RecordMatcher` applies the conditions to parsed entries, because that takes a thread's own keys.
    """

    def __init__(
        self,
        since: int = 0,
        until: int = 0,
        min_severity: int = 0,
        conditions: list[Condition] | None = None,
        whens: tuple[When, ...] = (),
    ) -> None:
        self.since: Final[i64] = since
        self.until: Final[i64] = until or NEVER
        self.min_severity: Final[i64] = min_severity
        self.conditions: Final[list[Condition]] = conditions or []
        self._drops: Final = [when for when in whens if when.action == DROP]
        self.has_conditions: Final = bool(conditions or self._drops)
        self.keeps_all: Final = not (since or until or min_severity or conditions)

    def keeps_period(self, first: i64, last: i64) -> bool:
        """Tell whether any moment of a period is wanted. An entry at an unwanted time gives no span either."""
        return last >= self.since and first <= self.until

    def keeps_record(self, time: i64, severity: i64) -> bool:
        """A record that states no severity is kept, because it may be the crash that the user is looking for."""
        return self.keeps_period(time, time) and (severity == 0 or severity >= self.min_severity)

    def keeps_row(self, row: Row, counts: Counts) -> bool:
        """Apply all conditions to a decoded record, which is passed on without being parsed. Count it if it fails."""
        _, _, severity, _, body, attributes, resource, scope, trace, span = row
        own = {"severity": severity_name(severity), "body": body, "scope": scope, "trace_id": trace, "span_id": span}
        for when in self._drops:
            if all_hold(when.of_writer + when.of_record, own, attributes, resource):
                counts.note_left_out(when.mapping)
                return False
        if all_hold(self.conditions, own, attributes, resource):
            return True
        counts.filtered += 1
        return False

    def drops_writer(self, resource: Values) -> bool:
        """Tell whether a mapping drops every record with this resource."""
        return any(
            all(each.key.startswith(RESOURCE_PREFIX) and each.holds_in({}, resource) for each in when.of_writer)
            for when in self._drops
            if not when.of_record
        )
