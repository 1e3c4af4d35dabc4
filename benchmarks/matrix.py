"""Every input and every interface, small and large, beside klog through `send`. Prints Markdown.

    python -m benchmarks.matrix [--mb N] [--rounds N] [--workers N] [--list] [PATTERN...]

A cell is named INPUT/INTERFACE, a scaling check INPUT/scaling; patterns such as 'zap-*' or '*/convert-*' select them.
The relay, and the latency of following, have scripts of their own. Needs Linux.
"""

import argparse
import sys
import tempfile
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.measuring import Backend, cost_of, median, table
from tests.support import COMMAND

SMALL_BYTES = 20_000
SMALL_ROUNDS = 7
BASELINE = "klog/send"


def send(path, options, protocol="http/protobuf", compression="none", delay=0.0):
    with Backend(protocol.partition("/")[0], delay) as backend:
        target = [f"--endpoint={backend.url}", f"--protocol={protocol}", f"--compression={compression}"]
        return cost_of([*COMMAND, "send", path, *target, *options])


def follow(path, options):
    """Catching up with a file that is there already."""
    with Backend() as backend, tempfile.TemporaryDirectory() as state:
        command = [*COMMAND, "send", path, f"--endpoint={backend.url}"]
        cost_of(command)
        records, backend.arrived = backend.arrived, 0
        # The last entry waits for an idle time, or for the stop.
        cost = cost_of([*command, "--follow", f"--state={state}"], until=lambda: backend.arrived >= records - 1)
    if backend.arrived < records - 1:
        raise SystemExit(f"following delivered {backend.arrived:,} of {records:,} records")
    return cost


def convert(path, options, format, suffix=""):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [f"--output={folder}/logs{suffix}", f"--traces={folder}/traces{suffix}", f"--format={format}"]
        return cost_of([*COMMAND, "convert", path, *outputs, *options])


def inspect(path, options):
    return cost_of([*COMMAND, "inspect", path, *options])


def python(path, options, statement):
    with tempfile.TemporaryDirectory() as folder:
        program = f"import sys, otelconv\npath, output = sys.argv[1:]\n{statement}"
        return cost_of([sys.executable, "-P", "-c", program, path, Path(folder, "logs")])


INTERFACES = {
    "send": send,
    "send-gzip": partial(send, compression="gzip"),
    "send-json": partial(send, protocol="http/json"),
    "send-json-gzip": partial(send, protocol="http/json", compression="gzip"),
    "send-grpc": partial(send, protocol="grpc"),
    "send-grpc-gzip": partial(send, protocol="grpc", compression="gzip"),
    "send-50ms-away": partial(send, delay=0.05),
    "convert-proto": partial(convert, format="proto"),
    "convert-json": partial(convert, format="json"),
    "convert-json-gz": partial(convert, format="json", suffix=".gz"),
    "convert-json-zst": partial(convert, format="json", suffix=".zst"),
    "follow": follow,
    "inspect": inspect,
    "api-convert": partial(python, statement="otelconv.convert(path, logs=output, format='proto')"),
    "api-records": partial(python, statement="for _ in otelconv.records(path): pass"),
}
CELLS = [
    *(f"klog/{interface}" for interface in INTERFACES),
    *(f"{name}/{interface}" for name in inputs.NAMES[1:] for interface in ("send", "convert-json")),
]
SCALING = [f"{name}/scaling" for name in ("klog", "zap-json", "new-keys", "new-reconciles", "trace-heavy", "tar-gz")]


def measure(cell, size, rounds, options):
    name, interface = cell.split("/")
    path = inputs.prepared(name, size)
    return median([INTERFACES[interface](path, options) for _ in range(rounds)])


def cell_rows(cells, size, rounds, options):
    base = measure(BASELINE, size, rounds, options)
    for cell in dict.fromkeys([BASELINE, *cells]):
        large = base if cell == BASELINE else measure(cell, size, rounds, options)
        small = measure(cell, SMALL_BYTES, min(SMALL_ROUNDS, 3 * rounds), options)
        yield (
            cell,
            f"{size / 1e6 / large.cpu:.0f} ({base.cpu / large.cpu:.2f}x)",
            f"{large.wall:.2f} ({large.wall / base.wall:.2f}x)",
            f"{large.memory:.0f} ({large.memory / base.memory:.2f}x)",
            f"{small.wall * 1000:.0f}",
            f"{small.memory:.0f}",
        )


def scaling_rows(checks, size, rounds, options):
    for check in checks:
        cell = check.replace("/scaling", "/send")
        start, tenth, whole = (measure(cell, amount, rounds, options) for amount in (SMALL_BYTES, size // 10, size))
        growth = (whole.cpu - start.cpu) / max(tenth.cpu - start.cpu, 1e-3)
        yield (
            cell,
            f"{tenth.cpu:.2f}, {whole.cpu:.2f}",
            f"{growth:.1f}x",
            f"{tenth.wall:.2f}, {whole.wall:.2f}",
            f"{tenth.memory:.0f}, {whole.memory:.0f}",
        )


def start_up_rows():
    commands = {"python -c pass": [sys.executable, "-c", "pass"], "otelconv --version": [*COMMAND, "--version"]}
    commands["otelconv convert, 20 KB"] = [*COMMAND, "convert", inputs.prepared("klog", SMALL_BYTES)]
    for name, command in commands.items():
        cost = median([cost_of(command) for _ in range(SMALL_ROUNDS)])
        yield name, f"{cost.wall * 1000:.0f}", f"{cost.cpu * 1000:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    parser.add_argument("--mb", type=float, default=200, help="of text in a large input")
    parser.add_argument("--rounds", type=int, default=3, help="the median is printed")
    parser.add_argument("--workers", type=int, help="passed on to send, convert and inspect")
    parser.add_argument("--list", action="store_true", help="print the names, and measure nothing")
    given = parser.parse_args()
    chosen = [name for name in [*CELLS, *SCALING, "start-up"] if any(map(partial(fnmatch, name), given.patterns))]
    if given.list or not chosen:
        parser.exit(not chosen, "\n".join(chosen or ["nothing matches; see --list"]) + "\n")
    settings = int(given.mb * 1e6), given.rounds, [f"--workers={given.workers}"] if given.workers else []

    if cells := [name for name in chosen if name in CELLS]:
        titles = [f"{given.mb:g} MB (times {BASELINE})", "MB per CPU-second", "Wall, s", "Peak, MiB"]
        table([*titles, "20 KB: wall, ms", "20 KB: peak, MiB"], cell_rows(cells, *settings))
    if checks := [name for name in chosen if name in SCALING]:
        titles = [f"{given.mb / 10:g} MB, {given.mb:g} MB", "CPU, s", "Growth, less start-up", "Wall, s", "Peak, MiB"]
        table(titles, scaling_rows(checks, *settings))
    if "start-up" in chosen:
        table(["Start to exit", "Wall, ms", "CPU, ms"], start_up_rows())


if __name__ == "__main__":
    main()
