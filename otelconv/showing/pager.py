"""Writes the output of `otelconv show`, on a terminal through the user's pager."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress


def pager_command() -> str:
    """Return the shell command of the pager, or nothing if the output is not to be paged."""
    if not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        return ""
    return os.environ.get("PAGER", "less" if shutil.which("less") else "").strip()


def page(chunks: Iterable[bytes | bytearray], command: str) -> int:
    """Return the pager's exit status once the user has left it."""
    # Like git, this has less quit if one screen is enough (F), leave the text on it (X), and pass colours (R).
    environment = {**os.environ, "LESS": f"-R {os.environ.get('LESS', '-FX')}"}
    pager = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, env=environment)
    assert pager.stdin is not None
    # Ctrl-C belongs to the pager, where it stops a search.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with suppress(BrokenPipeError), pager.stdin:
            pager.stdin.writelines(chunks)
    finally:
        pager.wait()
        signal.signal(signal.SIGINT, handler)
    return pager.returncode
