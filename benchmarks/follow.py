"""Latency, idle cost, steady cost and memory in an outage: `send --follow` beside the Collector's file-log receiver.

    python -m benchmarks.follow [--seconds N] [--outage SECONDS] [--only CONTENDER] [MEASURE...]

Both parse klog, join multi-line entries and keep their state on disk. The Collector runs as cheaply as it can: with
no queue, no fsync, one thread and rare garbage collection, which costs it memory. Needs Linux and `make collector`.
"""

import argparse
import random
import re
import statistics
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.following import lines
from benchmarks.following.shippers import Shipper, file_log, otelconv
from benchmarks.measuring import GO_TUNING, cpu_seconds
from tests.peers import wait_until
from tests.peers.process import working_directory
from tests.receiver import OK, Receiver

CONTENDERS = {"otelconv": otelconv, "collector": partial(file_log, durable=False, environment=GO_TUNING)}
FILES = 1000
LINES_PER_SECOND = 10_000
WRITES_PER_SECOND = 100


class Bench(Receiver):
    """Writes numbered lines, and notes when each arrives."""

    def __init__(self, logs):
        super().__init__(default=self._record)
        self.logs = logs
        self.written = self.arrived = 0
        self.latencies = []
        self.pid = None
        self._written_at = {}  # by the number of a write's last line, which waits longest for a successor

    def _record(self, request):
        now = time.monotonic()
        self.requests.clear()
        numbers = lines.numbers_in(request.body)
        self.arrived += len(numbers)
        self.latencies += (now - at for number in numbers if (at := self._written_at.pop(number, None)))
        return OK

    def write(self, file_number, count):
        text = lines.text_of(self.written, self.written + count)
        self.written += count
        self._written_at[self.written - 1] = time.monotonic()
        with (self.logs / f"app{file_number}.log").open("ab") as file:
            file.write(text)

    def write_for(self, seconds, files, lines_per_write, writes_per_second=WRITES_PER_SECOND):
        began = time.monotonic()
        for number in range(int(seconds * writes_per_second)):
            time.sleep(max(began + number / writes_per_second - time.monotonic(), 0))
            self.write(random.randrange(files), lines_per_write)

    def await_all(self):
        wait_until(lambda: self.arrived >= self.written, "all lines", 300)

    def memory(self, field="VmRSS"):
        return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1]) / 1024

    def cpu_share(self, activity):
        began, before = time.monotonic(), cpu_seconds(self.pid)
        activity()
        return f"{(cpu_seconds(self.pid) - before) / (time.monotonic() - began):.1%}"

    def p99(self):
        self.await_all()
        return f"{statistics.quantiles(self.latencies, n=100)[98]:.2f} s"


@contextmanager
def following(contender, files):
    """A contender that has caught up with so many files."""
    with working_directory(None) as folder, Bench(folder / "logs") as bench:
        bench.logs.mkdir()
        (folder / "state").mkdir()
        for number in range(files):
            bench.write(number, 50)
        with Shipper(contender, bench.logs, folder / "state", bench.url, folder / "output.txt") as shipper:
            bench.pid = shipper.process.pid
            bench.await_all()
            time.sleep(3)
            bench.latencies.clear()
            yield bench


def idle(contender, options):
    with following(contender, FILES) as bench:
        yield f"CPU, idle with {FILES:,} files", bench.cpu_share(lambda: time.sleep(options.seconds))
        bench.write_for(options.seconds, FILES, 50, writes_per_second=20)
        yield f"Latency at p99, stray writes to {FILES:,} quiet files", bench.p99()


def steady(contender, options):
    for files in 1, 100:
        with following(contender, files) as bench:
            load = partial(bench.write_for, options.seconds, files, LINES_PER_SECOND // WRITES_PER_SECOND)
            where = f"{LINES_PER_SECOND:,} lines a second into {files} file{'s' * (files > 1)}"
            yield f"CPU, {where}", bench.cpu_share(load)
            yield f"Peak memory, {where}", f"{bench.memory('VmHWM'):.0f} MiB"
            yield f"Latency at p99, {where}", bench.p99()


def outage(contender, options):
    with following(contender, 10) as bench:
        load = partial(bench.write_for, files=10, lines_per_write=LINES_PER_SECOND // WRITES_PER_SECOND)
        load(3)
        bench.stop()
        load(options.outage * 0.1)
        early = bench.memory()
        load(options.outage * 0.9)
        yield (
            f"Memory, a tenth into and at the end of a {options.outage:g} s outage",
            (f"{early:.0f}, {bench.memory():.0f} MiB"),
        )
        bench.start()
        bench.await_all()
        yield "Peak memory, up to having caught up after it", f"{bench.memory('VmHWM'):.0f} MiB"


MEASURES = {"idle": idle, "steady": steady, "outage": outage}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"of {', '.join(MEASURES)}; default: all")
    parser.add_argument("--seconds", type=float, default=30, help="for each measurement")
    parser.add_argument("--outage", type=float, default=300)
    parser.add_argument("--only", choices=CONTENDERS)
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(unknown)}")
    names = [options.only] if options.only else list(CONTENDERS)

    print(f"| | {' | '.join(names)} |\n|---|{'---:|' * len(names)}")
    for measure in options.measures or MEASURES:
        columns = [dict(MEASURES[measure](CONTENDERS[name], options)) for name in names]
        for label in columns[0]:
            print(f"| {label} | {' | '.join(column[label] for column in columns)} |", flush=True)


if __name__ == "__main__":
    main()
