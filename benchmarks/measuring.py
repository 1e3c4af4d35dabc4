"""What a command costs, and a backend that takes as little as it can from the cores that the command runs on."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

from google.protobuf import descriptor_pb2, message_factory

from benchmarks import inputs
from tests.peers import wait_until
from tests.receiver import OK, Receiver
from tests.support import clean_environment

LAUNCH = [sys.executable, "-I", "-S", Path(__file__).with_name("launch.py")]
PATIENCE_SECONDS = 1800
# One thread and less frequent garbage collection get the most out of the Collector's CPU time.
GO_TUNING = {"GOMAXPROCS": "1", "GOGC": "400"}


class Cost(NamedTuple):
    cpu: float  # seconds, children included
    wall: float
    memory: float  # MiB, the peak of the largest process


def add_run_options(parser):
    parser.add_argument("--mb", type=float, default=200, help="of text in a generated input")
    parser.add_argument("--rounds", type=int, default=3, help="the median is printed")
    parser.add_argument("--cache", default=inputs.CACHE, metavar="FOLDER", help="keeps generated inputs between runs")
    parser.add_argument("--prepare", action="store_true", help="generate the inputs, and measure nothing")


def cost_of(command, environment=None, until=None):
    """A command that does not end by itself is stopped once `until()` holds."""
    command = list(map(str, command))
    # An installed package has its bytecode, so a checkout must be allowed to keep it too.
    environment = clean_environment({"PYTHONDONTWRITEBYTECODE": "", **(environment or {})})
    with tempfile.TemporaryFile() as errors:
        launcher = subprocess.Popen([*LAUNCH, *command], stdout=subprocess.PIPE, stderr=errors, env=environment)
        try:
            if until:
                wait_until(lambda: launcher.poll() is not None or until(), "all records", PATIENCE_SECONDS)
            else:
                launcher.wait()
        finally:
            launcher.terminate()
            figures = launcher.communicate()[0]
        if launcher.returncode:
            errors.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read()[-2000:].decode(errors='replace')}")
    cpu, wall, kibibytes = map(float, figures.split())
    return Cost(cpu, wall, kibibytes / 1024)


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _outline_type():
    """A request whose groups are declared as single messages: the parser merges them, and their records add up."""
    file = descriptor_pb2.FileDescriptorProto(name="outline.proto")
    file.message_type.add(name="Scope").field.add(name="records", number=2, type="TYPE_BYTES", label="LABEL_REPEATED")
    file.message_type.add(name="Group").field.add(name="scope", number=2, type="TYPE_MESSAGE", type_name=".Scope")
    file.message_type.add(name="Outline").field.add(name="group", number=1, type="TYPE_MESSAGE", type_name=".Group")
    return message_factory.GetMessages([file])["Outline"]


Outline = _outline_type()


class Backend(Receiver):
    """Counts log records without decoding them, and keeps nothing."""

    def __init__(self, protocol="http", delay=0.0):
        super().__init__(protocol, default=self._count, delay=delay)
        self.arrived = 0
        self._counting = threading.Lock()

    def records_in(self, request):
        if "json" in request.headers.get("content-type", ""):
            return request.body.count(b'"observedTimeUnixNano":')
        return len(Outline.FromString(request.body).group.scope.records)

    def _count(self, request):
        self.requests.clear()
        count = self.records_in(request) if request.signal == "logs" else 0
        with self._counting:
            self.arrived += count
        return OK


def table(titles, rows):
    """Print Markdown, a row at a time."""
    print(f"| {' | '.join(titles)} |\n|---|{'---:|' * (len(titles) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print(flush=True)
