"""Runs over more files than stay unpacked in memory. The chunks are made small, so that a few hundred files do."""

import random
import tracemalloc

import pytest

from otelconv import packed
from otelconv.batch import SynchronousExporter
from otelconv.jobs import plan
from otelconv.jobs.report import Report
from otelconv.jobs.run import BatchRun, Job
from otelconv.state import checkpoint_log
from otelconv.state.folder import StateFolder
from otelconv.state.position import Position
from otelconv.state.resume import BatchPositions
from tests.jobs.support import Kept, assert_same, converted
from tests.sources.support import UID, klog, lay_out, tar_of

# With the 35 MiB of a small run, 100,000 files then stay under 200 MiB. The rest is left for the allocator.
MAX_BYTES_PER_FILE = 1500


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(packed, "_LIST_CHUNK_ITEMS", 16)
    monkeypatch.setattr(packed, "_OPEN_LIST_CHUNKS", 2)
    monkeypatch.setattr(checkpoint_log, "_OPEN_CHUNKS", 2)
    monkeypatch.setattr(checkpoint_log, "SPARE_BYTES", 4096)
    monkeypatch.setattr(plan, "_MAX_SEGMENTS", 4)
    monkeypatch.setattr("otelconv.jobs.run.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("otelconv.jobs.run._CHECKPOINT_SHARE", float("inf"))


def pod_logs(count):
    names = (f"pods/store_till-6c8d9f7b5-{number:05}_{UID[:-5]}{number:05}/cashier/0.log" for number in range(count))
    return {name: b"2026-05-17T08:30:00.000000001Z stderr F " + klog(name) for name in names}


def run_with_state(logs, state, exporter):
    job, report = Job([str(logs)], workers=1), Report()
    with StateFolder(state, "backend", pytest.fail) as folder, job.discover() as inventory:
        BatchRun(job, inventory, exporter, report, positions=BatchPositions(folder)).complete()
    return report


def test_packing_changes_no_output(tmp_path, request):
    lay_out(tmp_path, pod_logs(60) | {"more.tgz": tar_of({f"{n}.log": klog(n) for n in range(60)}, "gz")})
    unpacked = converted(tmp_path)
    unpacked.report.sources = list(unpacked.report.sources)
    request.getfixturevalue("small_chunks")
    kept = converted(tmp_path)
    assert_same(kept, unpacked)
    assert kept.report.bytes_read == unpacked.report.bytes_read


def test_a_packed_state_folder_resumes_each_file(tmp_path, small_chunks):
    files = pod_logs(330)
    logs, state = lay_out(tmp_path / "logs", files), tmp_path / "state"
    assert run_with_state(logs, state, Kept()).counts.records == len(files)
    assert (state / "positions.a").read_bytes().startswith(b"otelconv-state 2\n")
    grown = list(files)[::50]
    lay_out(logs, {name: files[name] * 2 for name in grown})
    report = run_with_state(logs, state, Kept())
    assert [source.path for source in report.sources if source.counts.records] == [f"{logs}/{name}" for name in grown]
    assert report.counts.records == len(grown)


def test_packed_positions_load_as_they_were_saved(tmp_path, small_chunks):
    choices, saved = random.Random(2), {}
    for _ in range(6):
        with StateFolder(tmp_path, "backend", pytest.fail) as folder:
            loaded = dict(saved)
            for _ in range(8):
                keys = choices.sample(range(900), 30)
                changes = {key: choices.choice([None, Position("a", "é\n", choices.randrange(9))]) for key in keys}
                folder.save(changes, None)
                saved = {key: position for key, position in (saved | changes).items() if position}
            assert folder.positions == loaded


def test_memory_for_each_file(tmp_path, small_chunks):
    def peaks(count):
        logs, found = lay_out(tmp_path / str(count), pod_logs(count)), []
        for _ in ("first run", "run with nothing new"):
            tracemalloc.start()
            run_with_state(logs, tmp_path / f"state-{count}", SynchronousExporter())
            found.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        return found

    peaks(40)  # This loads what a run imports and compiles only once.
    for few, many in zip(peaks(100), peaks(300), strict=True):
        assert (many - few) / 200 < MAX_BYTES_PER_FILE
