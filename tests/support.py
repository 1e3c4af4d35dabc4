"""What many tests share: running the command, and reading what it wrote."""

import json
import os
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from otelconv.formats.from_json import from_json
from otelconv.formats.plain import read_records, read_spans

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE_LOGS = ROOT / "examples" / "logs"
# -P keeps the checkout off the path, so that the installed build is the one that runs.
COMMAND = [sys.executable, "-P", "-m", "otelconv"]


def clean_environment(extra=None):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    return kept | {"OTELCONV_TRACEBACK": "1"} | (extra or {})


def run_cli(*args, input=None, env=None, cwd=None, timeout=120):
    """Standard output stays bytes; standard error is text."""
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        input=b"" if input is None else input,
        env=clean_environment(env),
        cwd=cwd,
        capture_output=True,
        timeout=timeout,
    )
    done.stderr = done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def decode_logs(json_lines):
    return [record for request in _requests(json_lines, "logs") for record in read_records(request)]


def decode_spans(json_lines):
    return [span for request in _requests(json_lines, "traces") for span in read_spans(request)]


def _requests(json_lines, signal):
    for line in json_lines.splitlines():
        json.loads(line)
        yield from_json(line, signal).SerializeToString()


@contextmanager
def file_size_limit(size):
    """Writes beyond this offset fail in the whole process, as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
