"""otelconv's speed and memory by input and interface. Prints the Markdown tables of docs/performance.md.

    python -m benchmarks.matrix [--mb N] [--rounds N] [--cache FOLDER] [--list] [PATTERN...]

A pattern is a table's name, such as `work`, or matches rows by the names that `--list '*'` prints, with or without the
table, as 'bundle*' and 'dialects:zap-*' do. The peers and following have scripts of their own.
Needs Linux, and for the relay `make collector`.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.measuring import Backend, add_run_options, cost_of, median, table
from otelconv.jobs.run import Job, dry_run
from tests.support import COMMAND, ROOT

SMALL_BYTES = 20_000
SMALL_ROUNDS = 7
KLOG_LINE_BYTES = 200


def send(path, options, protocol="http/protobuf", compression="none", delay=0.0, more=()):
    with Backend(protocol.partition("/")[0], delay) as backend:
        target = [f"--endpoint={backend.url}", f"--protocol={protocol}", f"--compression={compression}"]
        return cost_of([*COMMAND, "send", path, *target, *more, *options])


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


def printing(path, options, command):
    return cost_of([*COMMAND, *command, path, *options])


def python(path, options, statement):
    with tempfile.TemporaryDirectory() as folder:
        program = f"import sys, otelconv\npath, output = sys.argv[1:]\n{statement}"
        return cost_of([sys.executable, "-P", "-c", program, path, Path(folder, "logs")])


INTERFACES = {
    "send": send,
    "send-no-traces": partial(send, more=["--no-traces"]),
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
    "convert-flat": partial(convert, format="flat"),
    "follow": follow,
    "inspect": partial(printing, command=["inspect"]),
    "show": partial(printing, command=["show"]),
    "show-where": partial(printing, command=["show", "--where=body~Error syncing"]),
    "api-convert": partial(python, statement="otelconv.convert(path, logs=output, format='proto')"),
    "api-records": partial(python, statement="for _ in otelconv.records(path): pass"),
}
WORK = [
    *("klog-text/send", "klog/send"),
    *(f"bundle/{interface}" for interface in ("send", "convert-proto", "inspect", "show")),
    *(f"{name}/send" for name in ("bundle-tar-gz", "many-files", "tar-gz", "events", "events-json")),
    *(f"{name}/send" for name in ("audit", "audit-stages", "cloudwatch", "firehose", "azure", "gcloud", "loki")),
]
# The table of dialects shows these unless a pattern asks for others.
MAIN_DIALECTS = (
    "klogr zap-json zap-console kubernetes-json logfmt etcd envoy coredns log4j python cri docker journald dump "
    "error-heavy trace-heavy new-keys new-reconciles"
).split()


class Matrix:
    """Each method that is listed in TABLES prints one table, with the given rows."""

    def __init__(self, given):
        self.size, self.rounds, self.files = int(given.mb * 1e6), given.rounds, given.files
        self.options = [f"--workers={given.workers}"] if given.workers else []
        self.real = given.real
        self.input = partial(inputs.prepared, cache=given.cache)
        self.cost = cache(self._cost)

    def _cost(self, cell, size):
        name, interface = cell.split("/")
        return self._median(interface, self.input(name, size), small=size == SMALL_BYTES)

    def _median(self, interface, path, small=False):
        rounds = min(SMALL_ROUNDS, 3 * self.rounds) if small else self.rounds
        return median([INTERFACES[interface](path, self.options) for _ in range(rounds)])

    def _speed(self, cell):
        return self.size / 1e6 / self.cost(cell, self.size).cpu

    def work(self, cells):
        def row(title, size, cost):
            speed = size / 1e6 / cost.cpu
            return (
                title,
                f"{speed:.0f}",
                f"{speed / self._speed(WORK[0]):.2f}",
                f"{cost.wall:.2f}",
                f"{cost.memory:.0f}",
            )

        def rows():
            for cell in cells:
                yield row(f"`{cell}`", self.size, self.cost(cell, self.size))
            for path in self.real:
                size = dry_run(Job([path])).counts.size
                yield row(f"`{Path(path).name}/send`, {size / 1e6:.0f} MB", size, self._median("send", path))

        table([f"{self.size / 1e6:g} MB", "MB per CPU-second", f"Times `{WORK[0]}`", "Wall, s", "Peak, MiB"], rows())

    def interfaces(self, cells):
        def row(cell):
            large, small = self.cost(cell, self.size), self.cost(cell, SMALL_BYTES)
            figures = f"{self._speed(cell):.0f}", f"{large.wall:.2f}", f"{large.memory:.0f}", f"{small.wall * 1000:.0f}"
            return f"`{cell.split('/')[1]}`", *figures

        titles = ["MB per CPU-second", f"{self.size / 1e6:g} MB: wall, s", "Peak, MiB", "20 KB: wall, ms"]
        table(["`klog` through", *titles], map(row, cells))

    def dialects(self, names):
        def row(name):
            return f"`{name}`", *(f"{self._speed(f'{name}/{interface}'):.0f}" for interface in ("send", "convert-json"))

        table(["MB per CPU-second", "`send`", "`convert` to JSON"], map(row, names))

    def growth(self, cells):
        def row(cell):
            start, tenth, whole = (self.cost(cell, size) for size in self.sizes("growth"))
            growth = (whole.cpu - start.cpu) / max(tenth.cpu - start.cpu, 1e-3)
            cpu, memory = f"{tenth.cpu:.2f}, {whole.cpu:.2f}", f"{tenth.memory:.0f}, {whole.memory:.0f}"
            return f"`{cell}`", cpu, f"{growth:.1f}", memory

        sizes = f"{self.size / 1e7:g} MB and {self.size / 1e6:g} MB"
        table([sizes, "CPU, s", "Growth, less start-up", "Peak, MiB"], map(row, cells))

    def many_files(self, _):
        """Each run is made once, since it is long and its memory hardly varies."""
        path = self.input("tiny-files", *self.sizes("files"))

        def row(title, state=None):
            cost = cost_of([*command, f"--state={state}"] if state else command)
            stored = f"{sum(file.stat().st_size for file in Path(state).rglob('*')) / 1e6:.0f}" if state else ""
            return title, f"{cost.memory:.0f}", f"{cost.cpu:.1f}", f"{cost.wall:.1f}", stored

        with Backend() as backend, tempfile.TemporaryDirectory() as state:
            command = [*COMMAND, "send", path, f"--endpoint={backend.url}", "--compression=none", *self.options]
            runs = [("`send`", None), ("`send --state`", state), ("The same again, with nothing new", state)]
            titles = [f"{self.files:,} files", "Peak, MiB", "CPU, s", "Wall, s", "State folder, MB"]
            table(titles, (row(*run) for run in runs))

    def start_up(self, _):
        commands = {
            "`python -c pass`": [sys.executable, "-c", "pass"],
            "`otelconv --version`": [*COMMAND, "--version"],
            "`otelconv convert`, 20 KB": [*COMMAND, "convert", self.input("klog", SMALL_BYTES)],
        }
        costs = {name: median([cost_of(command) for _ in range(SMALL_ROUNDS)]) for name, command in commands.items()}
        rows = [(name, f"{cost.wall * 1000:.0f}", f"{cost.cpu * 1000:.0f}") for name, cost in costs.items()]
        table(["Start to exit", "Wall, ms", "CPU, ms"], rows)

    def relay(self, _):
        options = [f"--records={self.size // KLOG_LINE_BYTES}", f"--rounds={self.rounds}"]
        subprocess.run([sys.executable, "-m", "benchmarks.relay", *options], cwd=ROOT, check=True)

    def sizes(self, table_name):
        """The sizes at which a table reads its inputs."""
        return {
            "interfaces": [SMALL_BYTES, self.size],
            "growth": [SMALL_BYTES, self.size // 10, self.size],
            "files": [self.files * inputs.TINY_FILE_BYTES],
            "start-up": [SMALL_BYTES],
            "relay": [],
        }.get(table_name, [self.size])


TABLES = {
    "work": (Matrix.work, WORK),
    "interfaces": (Matrix.interfaces, [f"klog/{interface}" for interface in INTERFACES]),
    "dialects": (Matrix.dialects, list(inputs.STYLES)),
    "growth": (Matrix.growth, [f"{name}/send" for name in ("klog", "new-keys", "new-reconciles", "audit", "bundle")]),
    "files": (Matrix.many_files, ["tiny-files/send"]),
    "start-up": (Matrix.start_up, ["klog/convert-json"]),
    "relay": (Matrix.relay, ["klog/relay"]),
}


def chosen_rows(table_name, patterns):
    def is_chosen(row, pattern):
        if pattern == table_name:
            return table_name != "dialects" or row in MAIN_DIALECTS
        return fnmatch(row, pattern) or fnmatch(f"{table_name}:{row}", pattern)

    return [row for row in TABLES[table_name][1] if any(is_chosen(row, pattern) for pattern in patterns)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=list(TABLES), metavar="PATTERN", help=", ".join(TABLES))
    add_run_options(parser)
    parser.add_argument("--files", type=int, default=100_000, help="in the table of files")
    parser.add_argument("--real", action="append", default=[], metavar="PATH", help="adds a row to the table of work")
    parser.add_argument("--workers", type=int, help="passed on to the commands")
    parser.add_argument("--list", action="store_true", help="print the rows' names, and measure nothing")
    given = parser.parse_args()
    for pattern in given.patterns:
        if not any(chosen_rows(name, [pattern]) for name in TABLES):
            parser.error(f"nothing matches {pattern}; --list '*' prints all rows")

    matrix = Matrix(given)
    for name, (print_table, _) in TABLES.items():
        rows = chosen_rows(name, given.patterns)
        if given.list:
            print("".join(f"{name}:{row}\n" for row in rows), end="")
        elif given.prepare:
            for row, size in itertools.product(rows, matrix.sizes(name)):
                matrix.input(row.split("/")[0], size)
        elif rows:
            print_table(matrix, rows)


if __name__ == "__main__":
    main()
