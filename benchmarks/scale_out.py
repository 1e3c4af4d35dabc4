"""Whether a Dask run leaves its client idle, and gives what a local run does.

    python -m benchmarks.scale_out [--mb N...]

For each size it puts that much log text into 40 gzip objects on an S3 server, and reads them with two Dask workers.
"""

import argparse
import gzip
import os
import socket
import socketserver
import subprocess
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import inputs
from benchmarks.inputs.scene import Scene
from benchmarks.measuring import PATIENCE_SECONDS, cost_of, cpu_seconds, table
from otelconv.batch import Batch
from otelconv.formats.files import read_requests
from otelconv.formats.manifest import MANIFEST_NAME
from otelconv.formats.zstd import zstd
from tests.cluster import S3, Cluster
from tests.jobs.support import Kept
from tests.peers import wait_until
from tests.receiver import OK, Receiver
from tests.support import COMMAND, EXAMPLE_LOGS

# Each object has a style, and its percentage of the text.
OBJECTS = [(style, 16) for style in ("audit", "zap-json", "klog", "audit")] + [
    (style, 1) for style in ["zap-console", "klog", "audit", "zap-json", "etcd", "trace-heavy"] * 6
]
COLUMNS = "Text", "Run", "Cluster CPU-s", "Busiest thread", "Client CPU-s", "Its share", "Its traffic", "Against local"


class Digest:
    """Counts records and spans, and sums their hashes, so that their order does not matter."""

    def __init__(self):
        self.totals = Counter()
        self._lock = threading.Lock()

    def add(self, batch):
        kept = Kept()
        kept.submit(batch)
        items = getattr(kept, batch.signal)
        with self._lock:
            self.totals[batch.signal] += len(items)
            self.totals[f"hash of {batch.signal}"] += sum(map(hash, items))

    def add_part(self, stream):
        for batch in read_requests(zstd.ZstdFile(stream)):
            self.add(batch)


class CountingProxy(socketserver.ThreadingTCPServer):
    """Passes connections on to an address, and counts the bytes of both directions."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        host, port = target.removeprefix("http://").split(":")
        self._target = host, int(port)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.sizes = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, near, _):
        with socket.create_connection(self._target) as far:
            threading.Thread(target=self._copy, args=(far, near), daemon=True).start()
            self._copy(near, far)

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.sizes.append(len(data))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def busiest_thread(processes, ended):
    """Return the most CPU time that one thread has taken, which no number of workers would shorten."""
    most = 0
    while not ended.wait(0.25):
        for process in processes:
            threads = psutil.Process(process.pid).threads()
            # A process's first thread runs no task, and its time includes the start-up.
            most = max([most, *(each.user_time + each.system_time for each in threads if each.id != process.pid)])
    return most


def objects(size):
    """Yield the paths of the compressed logs, which are kept beside the other inputs."""
    folder = Path(inputs.CACHE, f"objects-{size}")
    folder.mkdir(parents=True, exist_ok=True)
    for number, (style, percent) in enumerate(OBJECTS):
        if not (path := folder / f"{number:02}-{style}.log.gz").exists():
            with gzip.open(unfinished := folder / "unfinished", "wb", compresslevel=1) as file:
                file.write(inputs.text(style, size * percent // 100, Scene(number)))
            unfinished.rename(path)
        yield path


def local_run(s3, folder):
    cost = cost_of([*COMMAND, "convert", "s3://logs/in/", "-o", f"{folder}/out.binpb.zst/"], s3.environment)
    digest = Digest()
    for path in Path(folder).glob("out.binpb.zst/*.zst"):
        with path.open("rb") as stream:
            digest.add_part(stream)
    return cost, digest


def on_cluster(s3, folder, arguments, kills=False):
    """Return the client's CPU time, that of the cluster and of its busiest thread, and the client's traffic."""
    with Cluster(folder, subprocess.DEVNULL) as cluster, ThreadPoolExecutor() as threads:
        processes = [cluster.scheduler, *cluster.add_workers(2, s3.environment, threads=1)]

        def kill():
            wait_until(lambda: s3.keys(arguments[-1].removeprefix("s3://logs/")), "a part", PATIENCE_SECONDS)
            (coordinator,) = cluster.running("coordinate")
            # The process is not waited for here, so its CPU time stays readable.
            os.kill(next(worker for worker in processes[1:] if worker is not coordinator).pid, 9)

        with CountingProxy(cluster.address) as scheduler, CountingProxy(s3.environment["AWS_ENDPOINT_URL"]) as store:
            endpoints = dict.fromkeys(["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"], f"http://{store.address}")
            before = sum(cpu_seconds(process.pid) for process in processes)
            killing = threads.submit(lambda: kills and kill())
            busiest = threads.submit(busiest_thread, processes, ended := threading.Event())
            try:
                command = [*COMMAND, *arguments, "s3://logs/in/", "--dask", scheduler.address]
                cost = cost_of(command, s3.environment | endpoints)
            finally:
                ended.set()
            killing.result()
            theirs = sum(cpu_seconds(process.pid) for process in processes) - before
            return cost.cpu, theirs, busiest.result(), sum(scheduler.sizes + store.sizes)


def cluster_runs(s3, folder):
    for name, kills in ("convert", False), ("convert, a worker killed", True):
        prefix, digest = f"out-{kills}.binpb.zst/", Digest()
        figures = on_cluster(s3, folder, ["convert", "-o", f"s3://logs/{prefix}"], kills)
        # Every object is read, so that a duplicate shows although the manifest does not list it.
        for key in s3.keys(prefix):
            if key != prefix + MANIFEST_NAME:
                digest.add_part(s3.client.get_object(Bucket="logs", Key=key)["Body"])
        yield name, figures, digest

    def receive(request):
        receiver.requests.clear()
        digest.add(Batch(request.signal, request.body, 0))
        return OK

    digest = Digest()
    with Receiver(default=receive) as receiver:
        # This receiver is slow, and a request that timed out would be sent twice.
        s3.environment["OTEL_EXPORTER_OTLP_TIMEOUT"] = "0"
        figures = on_cluster(s3, folder, ["send", "--retry-for=1h", "--endpoint", receiver.url])
    yield "send", figures, digest


def rows(megabytes, notes):
    for size in megabytes:
        with S3() as s3, tempfile.TemporaryDirectory() as folder:
            paths = list(objects(size * 10**6))
            # The examples have requests and reconciles whose spans are joined across files.
            for path in [*paths, *EXAMPLE_LOGS.glob("*.log")]:
                s3.put(f"in/{path.name}", path.read_bytes())
            cost, expected = local_run(s3, folder)
            sizes = [path.stat().st_size for path in paths]
            notes.append(
                f"{size:,} MB: {expected.totals['logs']:,} records and {expected.totals['traces']:,} spans, "
                f"{cost.cpu:.1f} CPU-s locally. The objects have {sum(sizes) / 1e6:,.0f} MB, "
                f"and the largest {max(sizes) >> 20} MiB."
            )
            for name, (ours, theirs, busiest, traffic), digest in cluster_runs(s3, folder):
                verdict = "same" if digest.totals == expected.totals else f"DIFFERENT: {dict(digest.totals)}"
                client = f"{ours:.2f}", f"{ours / (ours + theirs):.1%}", f"{traffic / 1000:.0f} kB"
                yield f"{size:,} MB", name, f"{theirs:.1f}", f"{busiest:.1f}", *client, verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mb", type=int, nargs="+", default=[200, 2000], help="the sizes of the text")
    notes = []
    table(COLUMNS, rows(parser.parse_args().mb, notes))
    print(*notes, sep="\n")


if __name__ == "__main__":
    main()
