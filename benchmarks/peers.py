"""`otelconv send` beside the Collector's file-log receiver and Fluent Bit: one file to OTLP/HTTP, uncompressed.

    python -m benchmarks.peers [--mb N] [--rounds N] [--only PEER] [DIALECT[=FILE]...]

The dialects are klog, zap-json and zap-console; without a file, one is generated. otelconv runs with its defaults.
The peers parse time, severity, message and fields as peer-configs/ says, and do less: they join no lines, give keys
no meaning, mask nothing and make no spans. The Collector runs both as it ships and tuned.
Needs Linux and `make collector`; Fluent Bit runs if it is on PATH.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks import inputs
from benchmarks.measuring import Backend, cost_of, median, table
from otelconv.jobs.run import Job, dry_run
from tests.peers import find_binary
from tests.support import COMMAND

CONFIGS = Path(__file__).with_name("peer-configs")
DIALECTS = ["klog", "zap-json", "zap-console"]


def otelconv(dialect, log, backend, records):
    return cost_of([*COMMAND, "send", log, f"--endpoint={backend.url}", "--compression=none"])


def collector(dialect, log, backend, records, **runtime):
    configs = [f"--config=file:{CONFIGS / name}" for name in ("collector.yaml", f"collector-{dialect}.yaml")]
    environment = {"LOG": str(log), "BACKEND_URL": backend.url, **runtime}
    return cost_of([find_binary("otelcol"), *configs], environment, until=lambda: backend.arrived >= records)


def tuned_collector(dialect, log, backend, records):
    """With the cheapest operators that we have found, and rare garbage collection."""
    return collector(dialect + "-tuned" * (dialect == "zap-console"), log, backend, records, GOGC="400")


def fluent_bit(dialect, log, backend, records):
    environment = {"LOG": str(log), "PORT": str(backend.port), "DIALECT": dialect}
    return cost_of(["fluent-bit", "--quiet", f"--config={CONFIGS / 'fluent-bit.conf'}"], environment)


PEERS = {"collector": collector, "tuned-collector": tuned_collector, "fluent-bit": fluent_bit}


def measure(contender, dialect, log, records):
    with Backend() as backend:
        cost = contender(dialect, log, backend, records)
    if not records <= backend.arrived <= 1.01 * records:  # a peer may also count empty lines
        raise SystemExit(f"{contender.__name__} delivered {backend.arrived:,} of {records:,} records from {log}")
    return cost


def rows(dialect, log, peers, rounds):
    with log.open("rb") as file:
        lines = sum(line.endswith(b"\n") and not line.isspace() for line in file)
    expected = {otelconv: dry_run(Job([str(log)])).counts.records} | {PEERS[name]: lines for name in peers}
    # Taking turns spreads the machine's moods evenly.
    turns = [[measure(one, dialect, log, records) for one, records in expected.items()] for _ in range(rounds)]
    costs = [median(column) for column in zip(*turns, strict=True)]
    for name, cost in zip(["otelconv", *peers], costs, strict=True):
        yield (
            f"{log.name}, {name}",
            f"{lines / cost.cpu / 1000:,.0f}",
            f"{log.stat().st_size / cost.cpu / 1e6:.0f}",
            f"{cost.cpu:.2f} ({cost.cpu / costs[0].cpu:.1f}x)",
            f"{cost.wall:.2f} ({cost.wall / costs[0].wall:.1f}x)",
            f"{cost.memory:.0f}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", nargs="*", default=DIALECTS, metavar="DIALECT[=FILE]")
    parser.add_argument("--mb", type=float, default=200, help="of a generated file")
    parser.add_argument("--rounds", type=int, default=3, help="the median is printed")
    parser.add_argument("--only", choices=PEERS)
    given = parser.parse_args()
    peers = [given.only] if given.only else [peer for peer in PEERS if peer != "fluent-bit" or shutil.which(peer)]
    logs = []
    for dialect, _, file in (log.partition("=") for log in given.logs):
        if dialect not in DIALECTS:
            parser.error(f"{dialect} is none of {', '.join(DIALECTS)}; name a file as in klog=FILE")
        logs.append((dialect, Path(file).resolve() if file else inputs.prepared(dialect, int(given.mb * 1e6))))
    titles = ["", "Thousand lines per CPU-second", "MB per CPU-second", "CPU, s", "Wall, s", "Peak, MiB"]
    table(titles, (row for dialect, log in logs for row in rows(dialect, log, peers, given.rounds)))


if __name__ == "__main__":
    main()
