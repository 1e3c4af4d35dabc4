"""`otelconv send` beside Fluent Bit, the Collector and vlagent: one file to a receiver on loopback. Prints Markdown.

    python -m benchmarks.peers --fluent-bit PATH [--mb N] [--rounds N] [--only PEER]... [LOG[=FILE]...]

LOG is klog, klog-text, zap-json or zap-console; without a file, one is generated. otelconv runs with its defaults, and
each peer with the settings that cost it the least CPU. docs/performance.md has the method.
Needs Linux, `make collector vlagent`, and a Fluent Bit that was built with SIMD and jemalloc.
"""

import argparse
import shutil
import struct
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.measuring import GO_TUNING, Backend, add_run_options, cost_of, median, table
from otelconv.jobs.run import Job, dry_run
from tests.peers import find_binary, free_addresses
from tests.support import COMMAND

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CONFIGS = Path(__file__).with_name("peer-configs")
DIALECTS = {"klog": "klog", "klog-text": "klog", "zap-json": "zap-json", "zap-console": "zap-console"}
PEERS = ["fluent-bit", "collector", "vlagent"]
FLUENT_BIT_FLAGS = ["FLB_HAVE_SIMD", "FLB_HAVE_JEMALLOC"]
PLAIN, GZIP = "otelconv", "otelconv, gzip"
TENANT = 0xF1F2F3F4, 0xF5F6F7F8


class Log:
    def __init__(self, title, dialect, path):
        self.title, self.dialect, self.path = title, dialect, path
        self.records = dry_run(Job([str(path)])).counts.records
        with path.open("rb") as file:
            self.lines = sum(line.endswith(b"\n") and not line.isspace() for line in file)


class VlagentBackend(Backend):
    """vlagent has no OTLP output. Each row of its own format starts with the tenant, whose bytes are not UTF-8."""

    def records_in(self, request):
        return zstd.decompress(request.body).count(struct.pack(">II", *TENANT))


def delivering(records, backend, cost, who):
    # A peer may also count empty lines.
    if not records <= backend.arrived <= 1.01 * records:
        raise SystemExit(f"{who} delivered {backend.arrived:,} of {records:,} records")
    return cost


def otelconv(log, compression):
    with Backend() as backend:
        cost = cost_of([*COMMAND, "send", log.path, f"--endpoint={backend.url}", f"--compression={compression}"])
    return delivering(log.records, backend, cost, "otelconv")


def fluent_bit(log, program):
    with Backend() as backend:
        environment = {"LOG": str(log.path), "PORT": str(backend.port), "DIALECT": log.dialect}
        cost = cost_of([program, "--quiet", f"--config={CONFIGS / 'fluent-bit.conf'}"], environment)
    return delivering(log.lines, backend, cost, "Fluent Bit")


def collector(log):
    configs = [f"--config=file:{CONFIGS / name}" for name in ("collector.yaml", f"collector-{log.dialect}.yaml")]
    with Backend() as backend:
        environment = {"LOG": str(log.path), "BACKEND_URL": backend.url, **GO_TUNING}
        cost = cost_of([find_binary("otelcol"), *configs], environment, until=lambda: backend.arrived >= log.lines)
    return delivering(log.lines, backend, cost, "the Collector")


def vlagent(log):
    with VlagentBackend() as backend, tempfile.TemporaryDirectory() as folder:
        flags = [f"-httpListenAddr={free_addresses(1)[0]}", f"-tmpDataPath={folder}", "-loggerLevel=ERROR"]
        flags += [f"-fileCollector.glob={log.path}", "-fileCollector.tenantID={}:{}".format(*TENANT)]
        # It would otherwise add the file's path and the host's name to every row.
        flags += ["-fileCollector.fileField=", "-fileCollector.hostnameField="]
        flags += [f"-remoteWrite.url={backend.url}/insert/native", "-remoteWrite.flushInterval=100ms"]
        flags += ["-remoteWrite.maxBlockSize=1MB"]
        cost = cost_of([find_binary("vlagent"), *flags], GO_TUNING, until=lambda: backend.arrived >= log.lines)
    return delivering(log.lines, backend, cost, "vlagent")


def contenders(log, peers, fluent_bit_program):
    """What to run on this log, by the title of its column."""
    runs = {}
    if "fluent-bit" in peers:
        runs["Fluent Bit"] = partial(fluent_bit, log, fluent_bit_program)
    if "collector" in peers:
        runs["Collector"] = partial(collector, log)
    if runs:
        runs[PLAIN] = partial(otelconv, log, "none")
    # vlagent parses only JSON in a file, and always compresses.
    if "vlagent" in peers and log.dialect == "zap-json":
        runs |= {"vlagent": partial(vlagent, log), GZIP: partial(otelconv, log, "gzip")}
    return runs


def race(runs, rounds):
    # Taking turns spreads changes in the machine's load evenly.
    turns = [{name: run() for name, run in runs.items()} for _ in range(rounds)]
    return {name: median([turn[name] for turn in turns]) for name in runs}


def print_tables(results):
    columns = [PLAIN, "Fluent Bit", "Collector", GZIP, "vlagent"]
    columns = [name for name in columns if any(name in costs for costs in results.values())]

    def speed(log, name):
        costs = results[log]
        lead = costs[name].cpu / costs[GZIP if name in (GZIP, "vlagent") else PLAIN].cpu
        return f"{log.lines / costs[name].cpu / 1000:,.0f}" + ("" if name in (PLAIN, GZIP) else f" ({lead:.1f})")

    def wall_and_memory(log, name):
        return f"{results[log][name].wall:.2f}, {results[log][name].memory:.0f}"

    for title, cell in [
        ("Thousand lines per CPU-second (otelconv's lead)", speed),
        ("Wall time in s, peak memory in MiB", wall_and_memory),
    ]:
        rows = [[log.title, *(cell(log, name) if name in results[log] else "" for name in columns)] for log in results]
        table([title, *columns], rows)


def check_fluent_bit(program):
    """A build without these flags is slower, and would overstate otelconv's lead."""
    printed = subprocess.run([program, "--help"], capture_output=True, text=True).stdout.split()
    if missing := [flag for flag in FLUENT_BIT_FLAGS if flag not in printed]:
        raise SystemExit(f"the build flags that `{program} --help` prints lack {' and '.join(missing)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", nargs="*", default=list(DIALECTS), metavar="LOG[=FILE]")
    parser.add_argument("--fluent-bit", metavar="PATH", help="the program")
    parser.add_argument("--only", action="append", choices=PEERS)
    add_run_options(parser)
    given = parser.parse_args()
    peers = given.only or PEERS
    chosen = [log.partition("=")[::2] for log in given.logs]
    if unknown := [name for name, _ in chosen if name not in DIALECTS]:
        parser.error(f"{unknown[0]} is none of {', '.join(DIALECTS)}; name a file as in klog=FILE")
    if "fluent-bit" in peers and not given.prepare:
        if not (given.fluent_bit and shutil.which(given.fluent_bit)):
            parser.error("give Fluent Bit's program with --fluent-bit PATH, or choose other peers with --only")
        check_fluent_bit(given.fluent_bit)

    results = {}
    for name, file in chosen:
        path = Path(file).resolve() if file else inputs.prepared(name, int(given.mb * 1e6), given.cache)
        if not given.prepare:
            log = Log(f"`{Path(file).name or name}`", DIALECTS[name], path)
            results[log] = race(contenders(log, peers, given.fluent_bit), given.rounds)
    if results:
        print_tables(results)


if __name__ == "__main__":
    main()
