"""Files that change between being listed and being read to their end."""

import gzip
import os
import shutil
from contextlib import ExitStack

import pytest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

from otelconv.jobs.run import BatchRun, Job
from otelconv.state.folder import StateFolder
from otelconv.state.resume import BatchPositions
from tests.jobs.support import Kept
from tests.sources.support import klog, tar_of, zip_of

# A file's first MiB is read at once, so the logs are longer than that.
OLD = [f"old {number} {'.' * 10_000}" for number in range(150)]
NEW = [f"new {number} {'.' * 10_000}" for number in range(160)]
TASK_BYTES = 1 << 17


def rename(path):
    path.rename(f"{path}.1")


def rotate(path):
    rename(path)
    path.write_bytes(klog(*NEW))


def move_to_olddir(path):
    (path.parent / "old").mkdir()
    path.rename(path.parent / "old" / "archived")


def copy_and_truncate(path):
    shutil.copy(path, f"{path}.1")
    os.truncate(path, 0)


def copy_and_refill(path):
    shutil.copy(path, f"{path}.1")
    refill(path)


def compress(path):
    path.with_name(f"{path.name}.1.gz").write_bytes(gzip.compress(path.read_bytes()))
    refill(path)


def truncate(path):
    os.truncate(path, 0)


def refill(path):
    path.write_bytes(klog(*NEW))


def refill_after_the_same_banner(path):
    path.write_bytes(klog(*OLD[:20], *NEW))


def replace(path):
    path.unlink()
    refill(path)


KEEPING = [rename, rotate, move_to_olddir, copy_and_truncate, copy_and_refill, compress]
DESTROYING = [truncate, refill, refill_after_the_same_banner]


def run(log, change=None, *, after_steps=0, workers=1, state=None):
    """Return the bodies and the failures. With no steps before it, the change comes right after the listing."""
    job, kept = Job([str(log.parent)], workers=workers, task_bytes=TASK_BYTES), Kept()
    with job.discover() as inventory, ExitStack() as cleanup:
        positions = state and BatchPositions(cleanup.enter_context(StateFolder(state, "backend", pytest.fail)))
        steps = BatchRun(job, inventory, kept, kept.report, positions=positions).steps()
        for _ in range(after_steps):
            next(steps)
        if change:
            change(log)
        list(steps)
    return [LogRecord.FromString(record).body.string_value for *_, record in kept.logs], kept.report.failures


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/app.log").write_bytes(klog(*OLD))
    return tmp_path / "logs/app.log"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(("after_steps", "workers"), [(0, 1), (2, 1), (2, 2)])
@pytest.mark.parametrize("change", KEEPING)
def test_a_rotated_file_is_read_as_it_was_listed(log, change, after_steps, workers):
    assert run(log, change, after_steps=after_steps, workers=workers) == (OLD, [])


@pytest.mark.parametrize("after_steps", [0, 2])
@pytest.mark.parametrize("change", [rename, rotate, copy_and_truncate, copy_and_refill, compress])
def test_the_next_run_sends_only_what_came_after_a_rotation(log, tmp_path, change, after_steps):
    assert run(log, change, after_steps=after_steps, state=tmp_path / "state") == (OLD, [])
    refill(log)
    assert run(log, state=tmp_path / "state") == (NEW, [])


@pytest.mark.parametrize("change", [*DESTROYING, replace, os.remove])
def test_a_file_that_is_destroyed_before_its_turn_is_reported(log, change):
    size = log.stat().st_size
    bodies, (failure,) = run(log, change)
    assert bodies == []
    assert str(log) in failure
    assert f"during the run, with {size:,} bytes unread" in failure


@pytest.mark.parametrize("change", DESTROYING)
def test_a_file_that_is_destroyed_while_it_is_read_is_reported(log, tmp_path, change):
    bodies, (failure,) = run(log, change, after_steps=2, state=tmp_path / "state")
    assert bodies[:-1] == OLD[: len(bodies) - 1] != []
    assert "truncated or replaced during the run" in failure
    refill(log)
    assert run(log, state=tmp_path / "state") == (NEW, [])


@pytest.mark.parametrize("change", [os.remove, replace])
def test_an_open_file_is_read_on_after_it_is_deleted(log, change):
    assert run(log, change, after_steps=2) == (OLD, [])


def test_an_older_rotation_with_the_same_banner_is_not_taken_for_a_copy(log):
    older = log.with_name("app.log.2")
    older.write_bytes(klog("banner", "older"))
    os.utime(older, (0, 1e9))
    log.write_bytes(klog("banner"))
    bodies, failures = run(log, truncate)
    assert (bodies, len(failures)) == (["banner", "older"], 1)


def test_a_copy_that_lacks_the_last_lines_is_read_and_the_rest_reported(log):
    def change(path):
        shutil.copy(path, f"{path}.1")
        with path.open("ab") as file:
            file.write(klog("late"))
        stream.read(len(klog(*OLD[:100])))
        truncate(path)

    with Job([str(log)]).discover() as inventory, inventory.sources[0].parts[0].open() as stream:
        change(log)
        assert stream.read() == klog(*OLD[100:])
        assert f"with {len(klog('late'))} bytes unread" in stream.failure


@pytest.mark.parametrize("pack", [tar_of, zip_of, lambda files: tar_of(files, "gz")])
def test_an_archive_is_found_again_or_reported(log, pack):
    archive = log.with_name("bundle")
    log.unlink()
    archive.write_bytes(pack({"app.log": klog(*OLD)}))
    assert run(archive, rename) == (OLD, [])
    bodies, (failure,) = run(log.with_name("bundle.1"), lambda path: path.write_bytes(pack({"app.log": klog(*NEW)})))
    assert bodies == []
    assert "replaced during the run" in failure
