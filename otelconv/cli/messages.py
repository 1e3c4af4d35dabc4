"""How a command words what it writes to standard error: plainly, or as the marked log of one that keeps running."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from otelconv.terminal import printable

Command = Callable[..., None]


@dataclass(slots=True)
class Messages:
    marked: bool = False

    def tell(self, text: str) -> None:
        if self.marked:
            from otelconv.telemetry.own_log import announce

            announce(text)
        else:
            click.echo("otelconv: " + "\n".join(map(printable, text.split("\n"))), err=True)


def tell(text: str) -> None:
    """For the command's own thread, which is the one that has click's context."""
    click.get_current_context().ensure_object(Messages).tell(text)


def keeps_running(when: Callable[[Mapping[str, Any]], bool] = lambda _: True) -> Callable[[Command], Command]:
    """Mark the command's warnings and its fatal error. Goes above the option groups, since those may give either."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def marked(**values: Any) -> None:
            click.get_current_context().ensure_object(Messages).marked = when(values)
            command(**values)

        return marked

    return decorate
