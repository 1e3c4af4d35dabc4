"""The failures that otelconv explains to its user. Each message says what, why and what to do."""


class OtelconvError(Exception):
    """Something was not read or not delivered."""

    exit_status = 1


class UsageError(OtelconvError):
    """A mistake in the options, the environment or a mapping."""

    exit_status = 2


class Interrupted(OtelconvError):
    """A signal ended the run before all input was read."""

    def __init__(self, message: str, exit_status: int) -> None:
        super().__init__(message)
        self.exit_status = exit_status
