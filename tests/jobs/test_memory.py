import gc
import tracemalloc

from otelconv.jobs.run import Job
from otelconv.jobs.shift import dry_run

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
