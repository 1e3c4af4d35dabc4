import subprocess
from contextlib import contextmanager

from tests.support import COMMAND, clean_environment


@contextmanager
def started(*args, **options):
    """The command as a process, which is killed at the end if it still runs."""
    options = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "env": clean_environment(), **options}
    with subprocess.Popen([*COMMAND, *map(str, args)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def ending(process):
    """Its exit status and what it said. Its standard input stays open meanwhile."""
    return process.wait(30), process.stderr.read().decode()


def line(message, second=0):
    return f"I0309 07:41:{second:02}.000000       1 main.go:7] {message}\n".encode()


def numbered(first, last, padding=0):
    return b"".join(line(f"{number} {'.' * padding}") for number in range(first, last))


def numbers(receiver):
    return [int(body.split()[0]) for body in receiver.bodies()]
