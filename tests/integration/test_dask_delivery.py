"""Dask workers that read from S3 and deliver by themselves, against a real scheduler and moto on loopback."""

import gzip
import json
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import s3fs

from benchmarks import inputs
from benchmarks.inputs.scene import Scene
from otelconv.batch import Batch
from otelconv.cli import send
from otelconv.cli.batch_run import delivery_by_workers, run_job
from otelconv.errors import OtelconvError
from otelconv.export.backend import BackendOutput
from otelconv.export.parts import PartsOutput
from otelconv.formats.manifest import MANIFEST_NAME
from otelconv.jobs.direct import _Share, direct_delivery
from otelconv.jobs.report import Report
from otelconv.jobs.run import Job
from otelconv.jobs.tasks import TaskDone
from otelconv.transport.destination import resolve
from tests.cluster import S3, Cluster
from tests.jobs.support import Kept, converted
from tests.peers import wait_until
from tests.receiver import OK, Certificates, Receiver
from tests.sources.support import tar_of
from tests.support import COMMAND, EXAMPLE_LOGS, clean_environment, run_cli

TASK_BYTES = 10_000
INPUT = "s3://logs/in/"


@pytest.fixture(scope="module")
def s3():
    with S3() as s3, pytest.MonkeyPatch.context() as environment:
        for name, value in s3.environment.items():
            environment.setenv(name, value)
        scene = Scene()
        for number, style in enumerate(["zap-json", "audit", "trace-heavy", "etcd", "zap-console", "audit"]):
            s3.put(f"in/{number}-{style}.log.gz", gzip.compress(inputs.text(style, 200_000, scene)))
        # Only the process that has listed a compressed tar can open its members.
        s3.put("in/2.tar.gz", tar_of({"inner.log": inputs.text("error-heavy", 50_000, scene)}, "gz"))
        # These hold requests and reconciles whose spans are joined across files.
        for path in filter(lambda path: path.is_file(), EXAMPLE_LOGS.rglob("*")):
            s3.put(f"in/examples/{path.relative_to(EXAMPLE_LOGS)}", path.read_bytes())
        yield s3
        s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture(scope="module")
def expected(s3):
    s3fs.S3FileSystem.clear_instance_cache()
    return converted(INPUT)


@pytest.fixture(scope="module")
def pool(s3, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


@pytest.fixture
def cluster(pool):
    """Two workers of one thread each, of which an earlier test may have killed one."""
    pool.add_workers(2 - sum(worker.poll() is None for worker in pool.workers.values()), threads=1)
    return pool


def run(cluster, output, path=INPUT):
    job, report = Job([path], dask=cluster.address, task_bytes=TASK_BYTES), Report()
    exporter = output.exporter(print)
    with delivery_by_workers(job, output, exporter.stats) as direct:
        assert direct
        run_job(job, exporter, report, list, direct=direct)
    return report, exporter.stats


def received(receiver):
    kept = Kept()
    for request in receiver.accepted("logs") + receiver.accepted("traces"):
        kept.submit(Batch(request.signal, request.body, 0))
    return kept


def lose_worker(cluster, coordinates, how=signal.SIGKILL):
    (coordinator,) = cluster.running("coordinate")
    (other,) = (worker for worker in cluster.workers.values() if worker.poll() is None and worker is not coordinator)
    victim = coordinator if coordinates else other
    victim.send_signal(how)
    return victim


@pytest.mark.parametrize(("coordinates", "how"), [(False, signal.SIGKILL), (True, signal.SIGTERM)])
def test_parts_are_those_of_a_local_run_although_a_worker_is_lost(s3, cluster, expected, coordinates, how):
    prefix = f"out-{how}/"

    def interfere():
        wait_until(lambda: s3.keys(prefix), "the first part", 120)
        lose_worker(cluster, coordinates, how).wait()

    with ThreadPoolExecutor() as threads:
        interference = threads.submit(interfere)
        report, _ = run(cluster, PartsOutput.at(f"s3://logs/{prefix}", "proto", []))
        interference.result()
    listed = [part["name"] for part in json.loads(s3.get(prefix + MANIFEST_NAME))["parts"]]
    assert s3.keys(prefix) == [prefix + name for name in [MANIFEST_NAME, *listed]]
    written = converted(f"s3://logs/{prefix}")
    assert written.logs == expected.logs
    assert sorted(written.traces) == sorted(expected.traces)
    assert (report.counts.records, report.counts.spans) == (len(expected.logs), len(expected.traces))


@pytest.mark.parametrize("coordinates", [False, True])
def test_a_send_repeats_only_what_followed_a_checkpoint(cluster, expected, coordinates):
    lock, victims = threading.Lock(), []

    def reply(request):
        with lock:
            if len(receiver.requests) > 130 and not victims:
                victims.append(lose_worker(cluster, coordinates))
        return OK

    with Receiver(default=reply) as receiver:
        _, stats = run(cluster, BackendOutput(resolve(receiver.url, environ={}), {"retry_for": 60}))
    victims[0].wait()
    sent = received(receiver)
    assert not Counter(expected.logs) - Counter(sent.logs)
    assert set(sent.traces) == set(expected.traces)
    assert stats.delivered == {"logs": len(expected.logs), "traces": len(expected.traces)}
    # No line is shorter than 100 bytes, and three exporters were at work.
    assert len(sent.logs) - len(expected.logs) <= 3 * BackendOutput.checkpoint_tasks * TASK_BYTES // 100


class Scheduler(dict):
    load = dict.get

    def store(self, key, value):
        self[key] = value


def test_a_task_that_lost_only_its_facts_sends_nothing_again_and_notices_changed_files():
    scheduler = Scheduler()
    with Receiver() as receiver:
        share = _Share(BackendOutput(resolve(receiver.url, environ={}), {"retry_for": 60}), 1, "key", "a.log")

        def attempt(items):
            exporter = share.output.exporter(print)
            list(share.deliver([Batch("logs", b"", items), TaskDone([])] * 5, exporter, scheduler))
            return exporter.stats.delivered["logs"], len(receiver.requests)

        assert attempt(3) == attempt(3) == (15, 5)
        with pytest.raises(OtelconvError, match=r"from a\.log on did not read the same"):
            attempt(4)


def test_the_command_needs_no_access_to_the_store_and_shifts_times(cluster, expected):
    nowhere = dict.fromkeys(["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"], "http://127.0.0.1:1")
    with Receiver(signals=["logs"]) as receiver:
        options = "--dask", cluster.address, "--endpoint", receiver.url, "--shift-time"
        done = run_cli("send", INPUT, *options, env=nowhere)
    assert done.returncode == 0, done.stderr
    assert len(receiver.records()) == len(expected.logs)
    assert "Shifted" in done.stderr
    assert f"Left out {len(expected.traces):,} spans" in done.stderr


def test_local_files_become_parts_and_workers_send_those(cluster, tmp_path):
    local = converted(EXAMPLE_LOGS)
    assert run_cli("convert", EXAMPLE_LOGS, "-o", "out/", "--dask", cluster.address, cwd=tmp_path).returncode == 0
    with Receiver() as receiver:
        run(cluster, BackendOutput(resolve(receiver.url, environ={}), {"retry_for": 60}), str(tmp_path / "out"))
    sent = received(receiver)
    assert (sorted(sent.logs), sorted(sent.traces)) == (sorted(local.logs), sorted(local.traces))


def test_a_refusal_on_a_worker_fails_the_command(cluster):
    with Receiver(default=401) as receiver:
        done = run_cli("send", INPUT, "--dask", cluster.address, "--endpoint", receiver.url, "--header", "key=hush")
    assert done.returncode == 1
    assert "401" in done.stderr
    assert "hush" not in done.stderr


def test_an_interrupt_stops_the_workers(cluster, expected):
    lock = threading.Lock()

    def slowly(request):
        with lock:
            time.sleep(0.2)
        return OK

    with Receiver(default=slowly) as receiver:
        command = [*COMMAND, "send", INPUT, "--dask", cluster.address, "--endpoint", receiver.url]
        with subprocess.Popen(command, env=clean_environment(), stderr=subprocess.PIPE) as process:
            wait_until(lambda: receiver.most_in_flight, "a request", 120)
            process.send_signal(signal.SIGINT)
            assert b"interrupted" in process.communicate()[1]
        assert process.returncode == 130
        wait_until(lambda: not cluster.running(""), "the end of all tasks", 60)
    assert len(receiver.records()) < len(expected.logs)


def test_the_client_delivers_if_workers_lack_a_file(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    destination = resolve("https://127.0.0.1:1", ca_file=Certificates.create(tmp_path).cert.name, environ={})
    notices = []
    with direct_delivery(cluster.address, BackendOutput(destination, {}), None, notices.append) as direct:
        assert direct is None
    assert "cannot reach tls.crt" in notices[0]


@pytest.mark.parametrize("options", [["--via-client"], ["--in-flight=1"], ["--state=state"], ["--rate=1e6"]])
def test_options_that_keep_the_backend_from_the_workers(options, tmp_path, monkeypatch):
    outputs = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(send, "_send_once", lambda job, destination, exporter, output, *_: outputs.append(output))
    for given in [], options:
        send.send.main([str(EXAMPLE_LOGS), "--dask=127.0.0.1:1", *given], standalone_mode=False)
    assert [output is None for output in outputs] == [False, True]
