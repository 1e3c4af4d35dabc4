"""Latency, idle cost, steady cost and memory in an outage: `send --follow` beside the Collector's file-log receiver.

    python -m benchmarks.follow [--seconds N] [--outage SECONDS] [--only CONTENDER] [MEASURE...]

Both parse klog, join multi-line entries and keep their state on disk. The Collector runs as cheaply as it can: with
no queue, no fsync, one thread and rare garbage collection, which costs it memory. Needs Linux and `make collector`.
The measures `pods` and `joining` are of otelconv alone, and run only if named.
"""

import argparse
import random
import re
import sched
import shutil
import statistics
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from benchmarks.following import lines
from benchmarks.following.control_plane import ControlPlane
from benchmarks.following.shippers import Shipper, file_log, otelconv
from benchmarks.measuring import GO_TUNING, cpu_seconds
from tests.peers import wait_until
from tests.peers.process import working_directory
from tests.receiver import OK, Receiver

CONTENDERS = {"otelconv": otelconv, "collector": partial(file_log, durable=False, environment=GO_TUNING)}
FILES = 1000
LINES_PER_SECOND = 10_000
WRITES_PER_SECOND = 100
SHORT_LIVED_PODS = 120


def pod_log(number):
    return f"shop_job-{number}_{number:032x}/job/0.log"


class Bench(Receiver):
    """Writes numbered lines, and notes when each arrives."""

    def __init__(self, logs, name_of):
        super().__init__(default=self._record)
        self.logs = logs
        self.path_of = lambda number: logs / name_of(number)
        self.pod_starts = self.reconciles = 0
        self.written = self.arrived = 0
        self.latencies = []
        self.pid = None
        self._written_at = {}  # by the number of a write's last line, which waits longest for a successor

    def _record(self, request):
        now = time.monotonic()
        self.requests.clear()
        if request.signal == "traces":
            self.pod_starts += request.body.count(b"Start pod")
            self.reconciles += request.body.count(b"Reconcile ")
            return OK
        numbers = lines.numbers_in(request.body)
        self.arrived += len(numbers)
        self.latencies += (now - at for number in numbers if (at := self._written_at.pop(number, None)))
        return OK

    def write(self, file_number, count):
        text = lines.text_of(self.written, self.written + count)
        self.written += count
        self._written_at[self.written - 1] = time.monotonic()
        path = self.path_of(file_number)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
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
def following(contender, files, name_of="app{}.log".format):
    """A contender that has caught up with so many files."""
    with working_directory(None) as folder, Bench(folder / "logs", name_of) as bench:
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


def pods(contender, options):
    """Short-lived pods among many. Each writes when it starts, and again just before its folder is deleted."""
    with following(contender, options.pods, pod_log) as bench:
        time.sleep(10)
        yield f"CPU, idle with {options.pods:,} pods", bench.cpu_share(lambda: time.sleep(options.seconds))
        yield f"Memory with {options.pods:,} pods", f"{bench.memory():.0f} MiB"
        number = options.pods
        for lifetime in 3, 1:
            began, before, schedule = time.monotonic(), bench.arrived, sched.scheduler()
            for index in range(SHORT_LIVED_PODS):
                number += 1
                schedule.enterabs(began + index / 8, 0, bench.write, (number, 50))
                schedule.enterabs(began + index / 8 + lifetime, 0, bench.write, (number, 50))
                schedule.enterabs(began + index / 8 + lifetime, 1, shutil.rmtree, (bench.path_of(number).parents[1],))
            schedule.run()
            with suppress(TimeoutError):
                wait_until(lambda: bench.arrived - before == 100 * SHORT_LIVED_PODS, "all lines", 10)  # noqa: B023
            yield f"Read, of {SHORT_LIVED_PODS} pods that live for {lifetime} s", f"{(bench.arrived - before) / 100:g}"


def joining(contender, options):
    """A control plane's logs, from which otelconv also makes requests' trees, reconciles and pod starts."""
    with following(contender, 1) as bench:
        writer = ControlPlane(bench.logs, LINES_PER_SECOND)
        where = f"{LINES_PER_SECOND:,} lines a second of a control plane for {options.seconds:g} s"
        yield f"CPU, {where}", bench.cpu_share(lambda: writer.write_for(options.seconds))
        bench.write(0, 50)
        bench.await_all()
        yield f"Peak memory, {where}", f"{bench.memory('VmHWM'):.0f} MiB"
        yield "Spans of pod starts, and of reconciles", f"{bench.pod_starts:,}, {bench.reconciles:,}"


MEASURES = {"idle": idle, "steady": steady, "outage": outage}
OWN_MEASURES = {"pods": pods, "joining": joining}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"of {', '.join(MEASURES | OWN_MEASURES)}")
    parser.add_argument("--seconds", type=float, default=30, help="for each measurement")
    parser.add_argument("--outage", type=float, default=300)
    parser.add_argument("--pods", type=int, default=3000)
    parser.add_argument("--only", choices=CONTENDERS)
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES | OWN_MEASURES):
        parser.error(f"no such measure: {', '.join(unknown)}")
    if OWN_MEASURES.keys() & options.measures:
        options.only = "otelconv"
    names = [options.only] if options.only else list(CONTENDERS)

    print(f"| | {' | '.join(names)} |\n|---|{'---:|' * len(names)}")
    for measure in options.measures or MEASURES:
        columns = [dict((MEASURES | OWN_MEASURES)[measure](CONTENDERS[name], options)) for name in names]
        for label in columns[0]:
            print(f"| {label} | {' | '.join(column[label] for column in columns)} |", flush=True)


if __name__ == "__main__":
    main()
