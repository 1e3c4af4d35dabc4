"""What a run leaves out. Its positions pass over those records, so no later run from them could send them."""

from datetime import UTC, datetime
from typing import Final, NamedTuple

_SEVERITIES: Final = ("trace", "debug", "info", "warn", "error", "fatal")  # OTLP gives each four numbers


class Filters(NamedTuple):
    since: int | None = None
    until: int | None = None
    min_severity: int = 0

    def loosened_by(self, later: "Filters") -> list[str]:
        """Those of the options that left out something which `later` lets through, as they would be typed."""
        options = []
        # Rounded inwards, so that a run with these words is accepted.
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
