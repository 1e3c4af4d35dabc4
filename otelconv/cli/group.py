"""The `otelconv` command. Each subcommand is imported only when it runs, since start-up time counts."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from otelconv import __version__
from otelconv.cli.messages import Messages
from otelconv.cli.start_up import INTERRUPTED, end_start_up
from otelconv.core import scan
from otelconv.errors import Interrupted, OtelconvError
from otelconv.terminal import point_at_null

COMMANDS = ("inspect", "show", "send", "convert", "relay", "mappings")
_BUILD = "uncompiled; install with a C compiler for full speed" if scan.__file__.endswith(".py") else "compiled"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"otelconv.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would turn this into exit status 1.
            raise Interrupted("interrupted", INTERRUPTED) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message=f"%(prog)s %(version)s ({_BUILD})", help="Show the version and build.")
def otelconv() -> None:
    """Turn Kubernetes control-plane and operator logs into OpenTelemetry logs and traces.

    \b
    Examples:
      otelconv inspect must-gather.tar.gz
      otelconv show must-gather.tar.gz --object shop/cart-1
      otelconv send logs/ --endpoint localhost:4317
      otelconv convert logs/ -o logs.jsonl --traces traces.jsonl

    \b
    Shell completion (or zsh_source, fish_source):
      eval "$(_OTELCONV_COMPLETE=bash_source otelconv)"
    """
    end_start_up()


def run() -> None:
    # Converting makes hardly any cyclic garbage. With gc.freeze below, this saves 9% of a run on 1 MB.
    gc.set_threshold(100_000)
    _stand_in_for_closed_outputs()
    messages = Messages()
    try:
        otelconv(prog_name="otelconv", obj=messages)
    except OtelconvError as error:
        _exit(messages, str(error), error.exit_status)
    except MemoryError:
        _exit(messages, "out of memory", 1)
    except OSError as error:
        point_at_null(1)  # If it is standard output that failed, Python would flush it again as it exits.
        _exit(messages, f"{error.filename or 'the system'}: {error.strerror or error}", 1)
    except Exception as error:
        if os.environ.get("OTELCONV_TRACEBACK"):
            raise
        _exit(messages, f"internal error: {error!r}. Please report it; OTELCONV_TRACEBACK=1 shows where it arose.", 1)
    finally:
        gc.freeze()  # This spares the exit its last collections.


def _stand_in_for_closed_outputs() -> None:
    """Replace a closed stderr with one that discards, and a closed stdout with one on which writing fails."""
    for name, descriptor, access in ("stdout", 1, os.O_RDONLY), ("stderr", 2, os.O_WRONLY):
        if getattr(sys, name) is None:
            point_at_null(descriptor, access)
            setattr(sys, name, os.fdopen(descriptor, "w"))


def _exit(messages: Messages, text: str, status: int) -> None:
    messages.tell(text)
    sys.exit(status)
