"""klog records per CPU-second: `otelconv relay` beside a Collector that parses them with its transform processor.

    python -m benchmarks.relay [--records N] [--rounds N] [KLOG_FILE...]

Both get the same requests, one record per line as a file reader sends them, and forward them uncompressed over the
protocol that they came in by. The CPU time is the whole process's, after a warm-up. Needs Linux and `make collector`.
"""

import argparse
import itertools
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import urllib3
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from benchmarks.measuring import GO_TUNING, cpu_seconds
from tests.peers import collector, free_addresses
from tests.receiver import OK, Receiver
from tests.support import COMMAND, EXAMPLE_LOGS, clean_environment

HERE = Path(__file__).parent
SAMPLES = [EXAMPLE_LOGS / name for name in ("kube-apiserver.log", "kube-controller-manager.log")]
RECORDS_PER_REQUEST = 2000
SENDERS = 2


def build_requests(paths, records):
    lines = itertools.cycle([line for path in paths for line in path.read_text(errors="replace").splitlines()])
    requests = []
    for _ in range(max(1, records // RECORDS_PER_REQUEST)):
        request = ExportLogsServiceRequest()
        group = request.resource_logs.add()
        group.resource.attributes.add(key="service.name").value.string_value = "control-plane"
        add = group.scope_logs.add().log_records.add
        for line in itertools.islice(lines, RECORDS_PER_REQUEST):
            record = add(observed_time_unix_nano=time.time_ns())
            record.body.string_value = line
            record.attributes.add(key="log.file.name").value.string_value = "0.log"
        requests.append(request.SerializeToString())
    return requests


@contextmanager
def relay(protocol, backend):
    (address,) = free_addresses(1)
    onward = "grpc" if protocol == "grpc" else "http/protobuf"
    options = [f"--listen-{protocol}={address}", f"--endpoint={backend.url}", f"--protocol={onward}"]
    command = [*COMMAND, "relay", *options, "--compression=none"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=clean_environment()) as process:
        try:
            if "relaying" not in (first_line := process.stderr.readline()):
                raise SystemExit(first_line)
            yield process.pid, address
        finally:
            process.terminate()
            process.communicate()


@contextmanager
def transforming_collector(protocol, backend):
    settings = {"BACKEND_URL": backend.url, "EXPORTER": f"otlp_{protocol}", **GO_TUNING}
    with collector(HERE / "relay-collector.yaml", settings) as peer:
        yield peer.process.pid, peer.grpc_address if protocol == "grpc" else peer.http_address


@contextmanager
def sender(protocol, address):
    if protocol == "grpc":
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            yield channel.unary_unary("/opentelemetry.proto.collector.logs.v1.LogsService/Export")
        return

    def post(body):
        response = pool.urlopen("POST", "/v1/logs", body, {"Content-Type": "application/x-protobuf"})
        if response.status != 200:
            raise SystemExit(f"{address} answered {response.status}: {response.data!r}")

    with urllib3.connection_from_url(f"http://{address}", maxsize=SENDERS, retries=False) as pool:
        yield post


def check_parsed(backend):
    records = backend.records()
    parsed = sum(bool(record.time_unix_nano and record.severity_number) for record in records)
    if parsed <= len(records) / 2:
        raise SystemExit(f"only {parsed} of {len(records)} records were parsed; is the input klog?")


def measure(contender, protocol, requests):
    """Return the records taken in per CPU-second."""
    with (
        Receiver(protocol) as backend,
        contender(protocol, backend) as (pid, address),
        sender(protocol, address) as send,
        ThreadPoolExecutor(SENDERS) as threads,
    ):
        list(threads.map(send, requests[:10]))
        check_parsed(backend)
        backend.default = lambda _: backend.requests.clear() or OK
        before = cpu_seconds(pid)
        list(threads.map(send, requests))
        return len(requests) * RECORDS_PER_REQUEST / (cpu_seconds(pid) - before)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=SAMPLES, help="repeated until there are enough records")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3, help="the median is printed")
    options = parser.parse_args()
    requests = build_requests(options.files, options.records)

    print("| Thousand klog records per CPU-second | otelconv relay | Collector, transform processor | Ratio |")
    print("|---|---:|---:|---:|")
    for name in "gRPC", "HTTP":
        rounds = [
            [measure(contender, name.lower(), requests) for contender in (relay, transforming_collector)]
            for _ in range(options.rounds)
        ]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {ours / 1000:,.0f} | {theirs / 1000:,.0f} | {ours / theirs:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
