import gc
import tracemalloc

from otelconv.jobs.run import Job, dry_run
from otelconv.options import ParseOptions

LINE = b"2031-03-09T07:41:02.1Z stderr F I0309 07:41:02.000100       1 sync.go:51] " + b"x" * 400 + b"\n"
UNENDED = b"2031-03-09T07:41:02.1Z stdout P never ends\n"


def test_tasks_leave_nothing_for_the_cycle_collector(tmp_path):
    def kept_after(tasks):
        log = tmp_path / "app.log"
        log.write_bytes(UNENDED + LINE * 100 * tasks)
        gc.collect()
        gc.disable()
        tracemalloc.start()
        try:
            report = dry_run(Job([str(log)], workers=1, task_bytes=len(LINE) * 100))
            assert report.tasks >= tasks
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()
            gc.enable()

    assert kept_after(100) - kept_after(10) < 10 * len(LINE) * 100


def test_keys_of_entries_that_a_filter_leaves_out_are_forgotten(tmp_path):
    def peak_with(keys):
        log = tmp_path / "app.log"
        log.write_text("".join(f'{{"level":"info","ts":1930808462,"msg":"m","key{n}":1}}\n' for n in range(keys)))
        tracemalloc.start()
        try:
            assert dry_run(Job([str(log)], ParseOptions(until=1), workers=1)).counts.filtered == keys
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_with(80_000) - peak_with(20_000) < 4 << 20
