"""The filters that a state folder was used with. Its positions are past the records that they left out."""

from datetime import UTC, datetime
from typing import Final, NamedTuple

_SEVERITIES: Final = ("trace", "debug", "info", "warn", "error", "fatal")  # OTLP gives each four numbers.


class Filters(NamedTuple):
    """The options that leave records out. The folder stores them as a list, so new ones go at the end."""

    since: int | None = None
    until: int | None = None
    min_severity: int = 0

    def loosened_by(self, later: "Filters") -> list[str]:
        """Return, as they would be typed, the options that left out something which `later` lets through."""
        options = []
        # Times are rounded inwards, so that a run with exactly these options is accepted.
        if self.since is not None and (later.since is None or later.since < self.since):
            options.append(f"--since {_moment(-(-self.since // 10**9))}")
        if self.until is not None and (later.until is None or later.until > self.until):
            options.append(f"--until {_moment(self.until // 10**9)}")
        if self.min_severity > max(later.min_severity, 1):
            options.append(f"--min-severity {_SEVERITIES[(self.min_severity - 1) // 4]}")
        return options


NO_FILTERS: Final = Filters()


def _moment(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
