"""The output depends neither on the number of workers nor on where the tasks are cut."""

import calendar
import gzip
import os
import signal
from functools import partial
from pathlib import Path

import pytest

from benchmarks import inputs
from benchmarks.inputs import control_plane, operators, wrappers
from benchmarks.inputs.scene import Scene
from otelconv.errors import OtelconvError
from otelconv.jobs.executors import usable_cores
from tests.jobs.support import Kept, assert_same, converted, steps

SIZE = 500_000
TASK_BYTES = 30_011


def generated(style, size=SIZE, **scene):
    return b"".join(inputs.entries(style, size, Scene(**scene)))


def compared(path, task_bytes=TASK_BYTES):
    """Return the report of a run with workers, once its output has proved to be that of a run without."""
    spread = converted(path, workers=3, task_bytes=task_bytes)
    assert_same(spread, converted(path, workers=1))
    assert spread.report.tasks > 5
    return spread.report


@pytest.fixture
def log(tmp_path):
    return tmp_path / "app.log"


@pytest.mark.parametrize("name", inputs.STYLES)
def test_one_file_of_each_style(log, name):
    log.write_bytes(inputs.text(name, SIZE))
    report = compared(log)
    assert report.tasks_repeated == 0
    # These lines of Go's `log` have nothing but a time before their text, which counts as unparsed.
    assert report.counts.unparsed == (report.counts.records if name == "go-log" else 0)
    assert report.counts.damaged == 0


def test_a_dump_of_many_containers(log):
    log.write_bytes(generated(lambda scene: wrappers.dump(scene, control_plane.klog(scene), 500), 3 * SIZE))
    assert compared(log, 100_003).tasks_repeated == 0


def test_two_streams_in_pieces_that_interleave_inside_entries(log):
    scene = Scene()

    def pieces(stream, style):
        for line in generated(style, SIZE // 2).decode().splitlines():
            cut = scene.below(2 * len(line))
            yield from (
                [f"{stream} P {line[:cut]}", f"{stream} F {line[cut:]}"] if cut < len(line) else [f"{stream} F {line}"]
            )

    streams = [
        pieces("stdout", partial(operators.zap_console, errors=0.3)),
        pieces("stderr", partial(control_plane.klog, traces=0.3)),
    ]
    with log.open("w") as file:
        while piece := next(scene.pick(streams), None):
            scene.tick()
            print(scene.iso(9), piece, file=file)
    report = compared(log)
    assert (report.tasks_repeated, report.counts.unparsed) == (0, 0)


def test_rotated_parts_that_are_cut_inside_entries(tmp_path):
    text = inputs.text("error-heavy", SIZE)
    first, second = (text.index(b"\n\t/go/src", at) + 1 for at in (150_000, 300_000))
    (tmp_path / "app.log.2.gz").write_bytes(gzip.compress(text[:first], 1))
    (tmp_path / "app.log.1").write_bytes(text[first:second])
    (tmp_path / "app.log").write_bytes(text[second:])
    report = compared(tmp_path)
    assert (len(report.sources), report.counts.unparsed) == (1, 0)


@pytest.mark.parametrize("task_bytes", [700, 20_000])
def test_many_small_files(tmp_path, task_bytes):
    scene = Scene()
    for number, name in enumerate([*inputs.STYLES] * 3):
        (tmp_path / f"{number}.log").write_bytes(inputs.text(name, 3000, scene))
    assert len(compared(tmp_path, task_bytes).sources) == 3 * len(inputs.STYLES)


def test_new_year(log):
    midnight = calendar.timegm((2026, 1, 1, 0, 0, 0))
    log.write_bytes(generated(control_plane.klogr, start=midnight - 86_400, step_us=10**8))
    os.utime(log, (midnight + 10**6,) * 2)
    report = compared(log)
    assert report.counts.oldest < midnight * 10**9 < report.counts.newest < (midnight + 10**6) * 10**9
    assert report.tasks_repeated == 0


def test_an_entry_longer_than_the_warm_up_is_converted_again(log):
    stack = b"".join(b"main.f%d()\n\t/src/main.go:%d +0x1f\n" % (depth, depth) for depth in range(8000))
    klog = inputs.text("klog", 100_000)
    log.write_bytes(klog + b"panic: deep\n\ngoroutine 1 [running]:\n" + stack + klog)
    assert 0 < compared(log).tasks_repeated < 10


@pytest.mark.parametrize(
    "oddity",
    [
        pytest.param(b"2026-03-09T07:06:40.1Z stdout P never finished\n", id="piece without an end"),
        pytest.param(
            b"2026-03-09T07:06:40.1Z stderr F E0309 07:06:40.100000 1 a.go:1] " + b"x " * 600_000 + b"\n",
            id="split entry",
        ),
    ],
)
def test_guesses_recover_after_an_oddity(log, oddity):
    text = inputs.text("cri", 6 * SIZE)
    at = text.index(b"\n", 10_000) + 1
    log.write_bytes(text[:at] + oddity + text[at:])
    assert compared(log, 100_003).tasks_repeated <= len(oddity) // 100_003 + 7


def children():
    return set(map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()))


def test_a_killed_worker_is_an_error_and_leaves_no_gap(log):
    log.write_bytes(inputs.text("klog", SIZE))
    kept, others = Kept(), children()
    run = steps(kept, log, workers=2, task_bytes=TASK_BYTES)
    next(run)
    os.kill(max(children() - others), signal.SIGKILL)
    with pytest.raises(OtelconvError, match="a worker process was ended by signal 9"):
        list(run)
    assert kept.logs == converted(log).logs[: len(kept.logs)]
    assert children() == others


def test_a_small_job_starts_no_worker(log):
    log.write_bytes(inputs.text("klog", SIZE))
    others = children()
    assert {len(children() - others) for _ in steps(Kept(), log)} == {0}


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_workers_start_once_a_text_proves_large(tmp_path):
    line = b'I0309 07:06:40.100000 1 a.go:1] "%s"\n' % (b"long " * 400)
    (log := tmp_path / "app.log.gz").write_bytes(gzip.compress(line * 14_000, 1))
    kept, others = Kept(), children()
    workers = [len(children() - others) for _ in steps(kept, log)]
    assert workers[0] == 0 < workers[-1]
    assert len(kept.logs) == 14_000
