"""The fault campaign: what reaches the backend of numbered lines that are written under kills, rotations and outages.

    python -m benchmarks.faults [--lines N] [--kills N] [--seed N] [--keep FOLDER] [CONTENDER...]

    three rotating logs -> the contender -> a real Collector -> a ledger of line numbers

The run has one stage for each kill -9 of the contender. Each stage writes its share of the lines, rotates a log, and
kills at a random moment. Every tenth also kills the Collector, and in a fifth of them the state's disk is full.
Exits with 1 if otelconv lost, invented or cut anything, or repeated more than was in flight.

Needs Linux with user namespaces, to mount a small disk for the state, and `make collector`.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from benchmarks.following import lines
from benchmarks.following.ledger import Ledger
from benchmarks.following.rotators import CopiedAndTruncated, Kubelet, Renamed
from benchmarks.following.shippers import CONTENDERS, Shipper
from otelconv.follow.follower import ROUND_BYTES
from tests.peers import collector, free_addresses, wait_until
from tests.peers.process import working_directory

GATEWAY_CONFIG = Path(__file__).parent / "following" / "gateway.yaml"
STATE_DISK = "256m"
WRITES_PER_STAGE = 30
STAGE_SECONDS = 1.0
SILENCE_SECONDS = 30  # in which nothing arrives, after which the missing lines count as lost
# A round, and the entry that each log had unfinished before it.
LINES_IN_FLIGHT = ROUND_BYTES // lines.LINE_BYTES + 3 * (lines.LINES_PER_STACK + 2)
ROWS = {
    "lost": "Lines lost",
    "invented": "Lines invented or garbled",
    "cut_entries": "Multi-line entries cut in two",
    "repeated": "Lines repeated",
    "repeated_by_retry": "... in a request that was sent again unchanged",
    "repeated_after_kill": "... by the next process after a kill",
    "repeated_otherwise": "... otherwise",
    "furthest_from_kill": "Furthest that a repeat reached back from its kill, in lines",
}


@contextmanager
def small_disk(path):
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={STATE_DISK}", "tmpfs", path], check=True)
    try:
        yield path
    finally:
        subprocess.run(["umount", path], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))
    assert os.statvfs(disk).f_bavail == 0


class Gateway(ExitStack):
    def __init__(self, ledger, folder):
        super().__init__()
        (address,) = free_addresses(1)
        self.url = f"http://{address}"
        self.process = None
        self._settings = {"OTLP_HTTP_ADDRESS": address, "BACKEND_URL": ledger.url}
        self._folder = folder

    def start(self):
        self.process = self.enter_context(collector(GATEWAY_CONFIG, self._settings, self._folder)).process

    def kill(self):
        self.process.popen.kill()
        self.close()


class Campaign:
    def __init__(self, options, logs, disk, ledger, gateway, shipper):
        self.faults = Counter()
        self._options, self._disk = options, disk
        self._ledger, self._gateway, self._shipper = ledger, gateway, shipper
        self._chance = random.Random(options.seed)
        self._logs = [Renamed(logs / "a.log"), CopiedAndTruncated(logs / "b.log"), Kubelet(logs / "c.log")]
        self._written = 0

    def run(self):
        for stage in range(self._options.kills):
            self._stage(stage)
        (self._disk / "filler").unlink(missing_ok=True)
        self._restart_shipper_if_dead()
        progress = None
        while self._ledger.distinct < self._options.lines and progress != self._ledger.delivered_by_life.total():
            progress = self._ledger.delivered_by_life.total()
            with suppress(TimeoutError):
                wait_until(lambda: self._ledger.distinct == self._options.lines, "all lines", SILENCE_SECONDS)
        time.sleep(3)  # for late repeats

    def _stage(self, stage):
        disk_is_full = 4 <= 10 * stage // self._options.kills < 6
        if not disk_is_full:
            (self._disk / "filler").unlink(missing_ok=True)
        moments = {self._chance.randrange(1, WRITES_PER_STAGE): self._kill_shipper}
        if stage % 10 == 5:
            outage = sorted(self._chance.sample([at for at in range(1, WRITES_PER_STAGE) if at not in moments], 2))
            moments |= {outage[0]: self._kill_gateway, outage[1]: self._gateway.start}
        rotate_at = self._chance.randrange(len(self._logs), WRITES_PER_STAGE)
        for moment in range(WRITES_PER_STAGE):
            if disk_is_full:
                fill(self._disk)
            self._write(stage * WRITES_PER_STAGE + moment)
            if moment == rotate_at:
                self._logs[stage % len(self._logs)].rotate()
                self.faults["rotations"] += 1
            time.sleep(STAGE_SECONDS / WRITES_PER_STAGE)
            if moment in moments:
                moments[moment]()
                self.faults["kills on a full disk"] += disk_is_full and moments[moment] == self._kill_shipper

    def _write(self, number):
        end = self._options.lines * (number + 1) // (self._options.kills * WRITES_PER_STAGE) // 50 * 50
        self._logs[number % len(self._logs)].write(lines.text_of(self._written, end))
        self._written = end

    def _kill_shipper(self):
        shipper = self._shipper
        # A kill during start-up would test little, so a slow machine gets some time.
        with suppress(TimeoutError):
            if self._gateway.process.popen.poll() is None:
                wait_until(lambda: self._ledger.delivered_by_life[shipper.life] or shipper.process.poll(), "data", 3)
        time.sleep(self._chance.random() * 0.05)
        self.faults["exits of its own"] += shipper.process.poll() is not None
        shipper.kill()
        shipper.start()
        self.faults["kills"] += 1

    def _restart_shipper_if_dead(self):
        with suppress(subprocess.TimeoutExpired):
            self._shipper.process.wait(2)
            self._shipper.start()

    def _kill_gateway(self):
        self._gateway.kill()
        self.faults["Collector restarts"] += 1


def run(name, options):
    with (
        working_directory(options.keep and options.keep / name) as folder,
        small_disk(folder / "disk") as disk,
        Ledger(options.lines) as ledger,
        Gateway(ledger, folder / "gateway") as gateway,
    ):
        (logs := folder / "logs").mkdir()
        (state := disk / "state").mkdir()
        gateway.start()
        with Shipper(CONTENDERS[name], logs, state, gateway.url, folder / "output.txt") as shipper:
            campaign = Campaign(options, logs, disk, ledger, gateway, shipper)
            campaign.run()
        print(f"{name}: " + ", ".join(f"{count} {what}" for what, count in campaign.faults.items()), flush=True)
        return ledger.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("contenders", nargs="*", metavar="CONTENDER", help=f"of {', '.join(CONTENDERS)}; default: all")
    parser.add_argument("--lines", type=lambda text: int(text) // 50 * 50, default=5_000_000)
    parser.add_argument("--kills", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="leave the logs and the contenders' output in this new folder")
    options = parser.parse_args()
    if unknown := set(options.contenders) - set(CONTENDERS):
        parser.error(f"no such contender: {', '.join(unknown)}")
    if not os.environ.get("OTELCONV_OWN_MOUNTS"):
        command = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", "benchmarks.faults", *sys.argv[1:]]
        os.execvpe(command[0], command, {**os.environ, "OTELCONV_OWN_MOUNTS": "1"})

    results = {name: run(name, options) for name in options.contenders or CONTENDERS}
    print(f"\n| Of {options.lines:,} lines | {' | '.join(results)} |\n|---|{'---:|' * len(results)}")
    for field, label in ROWS.items():
        print(f"| {label} | {' | '.join(f'{getattr(result, field):,}' for result in results.values())} |")
    if ours := results.get("otelconv"):
        faults = ours.lost, ours.invented, ours.cut_entries, ours.repeated_otherwise
        sys.exit(any(faults) or ours.furthest_from_kill > LINES_IN_FLIGHT)


if __name__ == "__main__":
    main()
