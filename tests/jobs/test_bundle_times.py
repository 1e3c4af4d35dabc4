"""The logs of a folder or an archive share their evidence of the year."""

import gzip
import os
import shutil
import time

import pytest

import otelconv
from tests.core.rig import SECOND, lines, ns, zap

UNPACKED = ns("2026-10-01 00:00:00")
DATED = lines(zap(ts="2021-03-09T07:00:00Z", msg="dated"), zap(ts="2021-03-09T08:00:00Z", msg="dated"))


def klog(date, message="klog"):
    return f"I{date} 07:30:00.000000       1 a.go:1] {message}\n"


def folder_with(tmp_path, files, modified=UNPACKED):
    folder = tmp_path / "logs"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        os.utime(folder / name, ns=(modified, modified))
    return folder


def days_of(*paths, **options):
    return {record.body: str(record.time.date()) for record in otelconv.records(*paths, **options)}


@pytest.mark.parametrize("given", ["folder", "archive", "files"])
def test_logs_without_a_year_or_a_time_take_that_of_the_dated_ones(tmp_path, given):
    files = {"a.log": klog("0308"), "b.log": "no time\n", "c.log": DATED, "d.log": klog("0920", "another season")}
    folder = folder_with(tmp_path, files)
    paths = {
        "folder": [folder],
        "archive": [shutil.make_archive(tmp_path / "bundle", "gztar", folder)],
        "files": sorted(folder.iterdir()),
    }[given]
    expected = {"klog": "2021-03-08", "no time": "2021-03-09", "dated": "2021-03-09", "another season": "2026-09-20"}
    assert days_of(*paths) == expected


def test_a_year_that_one_log_shows_by_a_trace_or_preamble_is_shared(tmp_path):
    folder = folder_with(
        tmp_path, {"a.log": klog("0308"), "b.log": "Log file created at: 2021/03/09 07:30:00\n" + klog("0309", "b")}
    )
    assert days_of(folder)["klog"] == "2021-03-08"


def test_a_live_log_keeps_its_files_year_beside_an_old_one(tmp_path):
    folder = folder_with(tmp_path, {"live.log": klog("0310"), "none.log": "no time\n"}, ns("2026-03-10 07:30:00"))
    (folder / "old.log").write_text(DATED)
    os.utime(folder / "old.log", ns=(ns("2021-03-09 08:00:00"),) * 2)
    assert days_of(folder) == {"klog": "2026-03-10", "no time": "2026-03-10", "dated": "2021-03-09"}


@pytest.mark.parametrize("form", ["a.log", "a.log.gz", "tar"])
def test_the_year_is_the_same_however_a_long_log_is_stored(tmp_path, form):
    text = klog("0920", "first " + "x" * 2000) * 600 + klog("1010", "last") * 2
    path = folder_with(tmp_path, {"a.log" if form == "tar" else form: text})
    path = shutil.make_archive(tmp_path / "bundle", "gztar", path) if form == "tar" else path
    assert list(days_of(path).values()) == ["2025-09-20", "2025-10-10"]


def test_the_shift_goes_by_printed_times_and_moves_nothing_into_the_future(tmp_path):
    (tmp_path / "dated").mkdir()
    (tmp_path / "dated" / "a.log").write_text(DATED + lines(zap(ts="2199-01-01T00:00:00Z", msg="stray")))
    (tmp_path / "b.log").write_text("no time\n")
    started = time.time_ns()
    first, *others = otelconv.records(tmp_path / "dated", tmp_path / "b.log", shift_time=True)
    assert [record.time_ns - first.time_ns for record in others] == [3600 * SECOND] * 3
    assert started <= others[0].time_ns <= time.time_ns()
