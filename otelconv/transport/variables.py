"""Reads the OTEL_EXPORTER_OTLP_* environment variables, as the OpenTelemetry specification defines them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from otelconv.errors import UsageError

Choice = TypeVar("Choice", bound=str)
PREFIX = "OTEL_EXPORTER_OTLP_"
DEFAULT_TIMEOUT = 10.0


@dataclass(frozen=True, slots=True, repr=False)
class OtlpVariables:
    """The variables of one signal. The signal's own variable beats the general one, and an empty one is unset."""

    environ: Mapping[str, str]
    signal: str
    warnings: list[str] = field(default_factory=list)  # The specification has invalid values ignored with a warning.

    def name(self, setting: str) -> str:
        specific = f"{PREFIX}{self.signal.upper()}_{setting}"
        return specific if self.environ.get(specific, "").strip() else PREFIX + setting

    def get(self, setting: str) -> str | None:
        return self.environ.get(self.name(setting), "").strip() or None

    def choice(self, setting: str, choices: tuple[Choice, ...], option: str | None = None) -> Choice | None:
        """Return the choice that the command-line `option` names, or else the one that the variable names."""
        value = option or self.get(setting)
        chosen = next((choice for choice in choices if choice == (value or "").lower()), None)
        if value and not chosen:
            if option:
                raise UsageError(f"--{setting.lower()} must be one of {', '.join(choices)}")
            self.warnings.append(f"{self.name(setting)} is ignored: it must be one of {', '.join(choices)}")
        return chosen

    def timeout(self) -> float | None:
        """Return the time limit in seconds, or None if the variable is zero, which means no limit."""
        value = self.get("TIMEOUT")
        if value and value.isascii() and value.isdigit() and len(value) <= 10:
            return int(value) / 1000 or None
        if value:
            self.warnings.append(f"{self.name('TIMEOUT')} is ignored: it must be a whole number of milliseconds")
        return DEFAULT_TIMEOUT
