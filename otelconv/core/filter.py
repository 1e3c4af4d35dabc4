"""Decides which records a run keeps. Every mode asks this one filter about each record before it is encoded."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.conditions import Condition, all_hold, severity_name
from otelconv.core.time.timestamps import NEVER
from otelconv.core.wire.to_python import Row


@final
class RecordFilter:
    """Times are nanoseconds since the epoch, and both ends are inclusive.

    A `RecordMatcher` applies the conditions to parsed entries, because that takes a thread's own keys.
    """

    def __init__(
        self, since: int = 0, until: int = 0, min_severity: int = 0, conditions: list[Condition] | None = None
    ) -> None:
        self.since: Final[i64] = since
        self.until: Final[i64] = until or NEVER
        self.min_severity: Final[i64] = min_severity
        self.conditions: Final[list[Condition]] = conditions or []
        self.keeps_all: Final = not (since or until or min_severity or conditions)

    def keeps_period(self, first: i64, last: i64) -> bool:
        """Tell whether any moment of a period is wanted. An entry at an unwanted time gives no span either."""
        return last >= self.since and first <= self.until

    def keeps_record(self, time: i64, severity: i64) -> bool:
        """A record that states no severity is kept, because it may be the crash that the user is looking for."""
        return self.keeps_period(time, time) and (severity == 0 or severity >= self.min_severity)

    def matches_row(self, row: Row) -> bool:
        """Apply the conditions to a decoded record, which is passed on without being parsed."""
        _, _, severity, _, body, attributes, resource, scope, trace, span = row
        own = {"severity": severity_name(severity), "body": body, "scope": scope, "trace_id": trace, "span_id": span}
        return all_hold(self.conditions, own, attributes, resource)
