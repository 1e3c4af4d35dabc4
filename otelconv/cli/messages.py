"""Writes a command's warnings and errors to standard error.

A command that keeps running writes them as marked log lines, so that a follower can recognise otelconv's own output.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from otelconv.terminal import printable

Command = Callable[..., None]


@dataclass(slots=True)
class Messages:
    """Writes messages as plain text, or as log lines once `marked` is set."""

    marked: bool = False

    def tell(self, text: str) -> None:
        if self.marked:
            from otelconv.telemetry.own_log import announce

            announce(text)
        else:
            click.echo("otelconv: " + "\n".join(map(printable, text.split("\n"))), err=True)


def tell(text: str) -> None:
    """Write a message from the command's own thread, which is the only one that has click's context."""
    click.get_current_context().ensure_object(Messages).tell(text)


def keeps_running(when: Callable[[Mapping[str, Any]], bool] = lambda _: True) -> Callable[[Command], Command]:
    """Have a command write marked log lines. Put it above the option groups, since those may warn or fail."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def marked(**values: Any) -> None:
            click.get_current_context().ensure_object(Messages).marked = when(values)
            command(**values)

        return marked

    return decorate
