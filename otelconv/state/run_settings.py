"""The settings that decide what a run delivers and where. A state folder's positions hold only for these."""

import shlex
import time
from collections.abc import Mapping, Sequence
from typing import Any, Final, NamedTuple

_SEVERITIES: Final = ("trace", "debug", "info", "warn", "error", "fatal")  # OTLP gives each four numbers.


class Filters(NamedTuple):
    """The options whose left-out records the positions have passed. They are stored as a list, so new ones go last."""

    since: int | None = None
    until: int | None = None
    min_severity: int = 0
    where: Sequence[str] = ()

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
        return options + [f"--where {shlex.quote(text)}" for text in self.where if text not in later.where]


NO_FILTERS: Final = Filters()


def _moment(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


class Change(NamedTuple):
    """One difference between two runs, worded to follow "the state folder"."""

    text: str
    leaves_gap: bool  # The later run would deliver something that lies before the positions.


class RunSettings(NamedTuple):
    """A run's settings, under the names by which a state folder stores them."""

    destination: str  # This names the endpoint, and the signal that is left out, if any.
    filters: Filters
    mappings: int | None  # This is a checksum of the user's mappings. The first release stored none.

    def changes_since(self, stored: Mapping[str, Any]) -> list[Change]:
        changes = []
        if (destination := stored.get("destination", self.destination)) != self.destination:
            changes.append(Change(f"records what was sent to {destination}, not to {self.destination}", True))
        filters = Filters(*stored.get("filters", ()))
        if loosened := filters.loosened_by(self.filters):
            changes.append(Change(f"was used with {' '.join(loosened)}", True))
        # An age such as `--since 2h` gives a later time in every run, which is no change to the user.
        comparable = self.filters if filters.since is None else self.filters._replace(since=filters.since)
        if tightened := comparable.loosened_by(filters):
            changes.append(Change(f"was used without {' '.join(tightened)}", False))
        if stored.get("mappings", self.mappings) != self.mappings:
            changes.append(Change("was used with other mappings", False))
        return changes
