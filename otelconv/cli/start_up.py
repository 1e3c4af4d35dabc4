"""Handles Ctrl-C while otelconv's modules load, where a KeyboardInterrupt would print a traceback."""

import os
import signal

INTERRUPTED = 130


def begin_start_up() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit_at_once)


def end_start_up() -> None:
    """From here on Ctrl-C raises KeyboardInterrupt, so that a command can clean up."""
    if signal.getsignal(signal.SIGINT) is _exit_at_once:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _exit_at_once(*_: object) -> None:
    try:
        os.write(2, b"otelconv: interrupted\n")
    finally:
        os._exit(INTERRUPTED)
