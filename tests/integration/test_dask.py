"""`--dask` with results that pass through the client, against a real scheduler and workers on loopback."""

import gzip
import tarfile

import dask
import pytest

from benchmarks import inputs
from benchmarks.inputs.scene import Scene
from otelconv.errors import OtelconvError
from otelconv.jobs.dask_executor import RESULT_BYTES
from otelconv.options import ParseOptions
from tests.cluster import Cluster
from tests.jobs.support import Kept, assert_same, converted, steps
from tests.peers import free_addresses
from tests.support import EXAMPLE_LOGS, ROOT, run_cli

TASK_BYTES = 50_000
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Files that the workers can open, around an archive that only the client can."""
    folder, scene = tmp_path_factory.mktemp("logs"), Scene()
    for name in inputs.STYLES:
        (folder / f"{name}.log").write_bytes(inputs.text(name, 30_000, scene))
    (folder / "klog.log.1.gz").write_bytes(gzip.compress(inputs.text("klog", 30_000)))
    (member := folder / "member.log").write_bytes(inputs.text("error-heavy", 600_000, scene))
    with tarfile.open(folder / "inner.tar.gz", "w:gz") as archive:
        archive.add(member, member.name)
    member.unlink()
    return folder


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.add_workers(2)
        yield cluster


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster


def test_the_output_is_that_of_a_local_run(shared, logs):
    remote = converted(logs, dask=shared.address, task_bytes=TASK_BYTES)
    assert_same(remote, converted(logs))
    # Only the archive went as text.
    assert remote.report.tasks == 13
    assert remote.report.bytes_read > 0.95 * remote.report.bytes_in_all


def test_workers_drop_by_a_mapping_and_report_the_count(shared):
    options = ParseOptions(mappings=[str(ROOT / "examples" / "mappings" / "request-received.yaml")])
    remote = converted(EXAMPLE_LOGS, dask=shared.address, parse_options=options)
    assert_same(remote, converted(EXAMPLE_LOGS, parse_options=options))
    assert remote.report.counts.dropped == {"request-received": 2}


def test_the_command_takes_relative_paths_and_reports_a_cut_file(shared, tmp_path):
    whole = gzip.compress(inputs.text("klog", 100_000))
    (tmp_path / "cut.log.gz").write_bytes(whole[: len(whole) // 2])
    done = run_cli("convert", "cut.log.gz", "--dask", shared.address, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith(run_cli("convert", "cut.log.gz", cwd=tmp_path).stderr.rstrip())


def test_a_source_whose_results_are_too_large_to_hold_goes_in_pieces(shared, tmp_path):
    lines = RESULT_BYTES // 100_000 + 100
    line = b"I0309 07:06:40.100000 1 a.go:1] %s\n" % (b"-" * 100_000)
    (log := tmp_path / "dense.log.gz").write_bytes(gzip.compress(line * 10) * (lines // 10))
    remote = converted(log, dask=shared.address)
    assert remote.report.tasks > 20
    assert len(remote.logs) == lines // 10 * 10


def test_a_path_that_means_another_file_on_the_worker(shared):
    done = run_cli("convert", "/proc/self/cwd/etcd.log", "--dask", shared.address, cwd=EXAMPLE_LOGS)
    assert (done.returncode, done.stdout) == (1, b"")
    assert "cannot see /proc/self/cwd/etcd.log: No such file" in done.stderr


def test_a_killed_worker_changes_nothing_and_a_killed_scheduler_is_an_error(cluster, logs):
    victim, _ = cluster.add_workers(2)
    remote = Kept()
    for _ in steps(remote, logs, dask=cluster.address, task_bytes=TASK_BYTES):
        victim.kill()
    assert_same(remote, converted(logs))
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}), pytest.raises(OtelconvError, match="reach"):
        for _ in steps(Kept(), logs, dask=cluster.address, task_bytes=TASK_BYTES):
            cluster.scheduler.kill()


def failure(address, environment=IMPATIENT):
    done = run_cli("convert", EXAMPLE_LOGS, "--dask", address, env=environment)
    assert done.returncode
    assert done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def test_no_scheduler():
    assert "cannot reach the Dask scheduler" in failure(*free_addresses(1))


def test_no_workers(cluster):
    cluster.add_workers(0)
    assert "has had no workers for 1 s" in failure(cluster.address)


@pytest.mark.parametrize(
    ("package", "cause"), [("__version__ = '0.0.1'", "has otelconv 0.0.1"), ("raise ImportError", "lacks otelconv")]
)
def test_a_worker_without_this_otelconv(cluster, tmp_path, package, cause):
    (tmp_path / "otelconv.py").write_text(package)
    cluster.add_workers(1, {"PYTHONPATH": str(tmp_path)})
    assert cause in failure(cluster.address, {})


def test_a_missing_extra(tmp_path):
    (tmp_path / "dask.py").write_text("raise ImportError")
    assert "pip install '.[dask]'" in failure(*free_addresses(1), {"PYTHONPATH": str(tmp_path)})
