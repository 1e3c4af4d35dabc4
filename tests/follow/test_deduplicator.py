"""klog's own files, one for each severity."""

import gzip
from pathlib import Path

import pytest

from otelconv.follow.rotation_group import TIMEOUT_SECONDS
from tests.follow.rig import Rig, append, entries, entry, numbered

PREAMBLE = b"Log file created at: 2026/03/04 09:00:00\nRunning on machine: node1\n"


class Klog:
    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.files = folder, {}
        for level in "INFO", "WARNING", "ERROR":
            self.create(level, "090000")

    def create(self, level, time):
        self.files[level] = self.folder / f"till.node1.root.log.{level}.20260304-{time}.7"
        append(self.files[level], PREAMBLE)
        link = self.folder / f"till.{level}"
        link.unlink(missing_ok=True)
        link.symlink_to(self.files[level].name)

    def log(self, level, message, into=None):
        levels = list(self.files)
        for each in into or levels[: levels.index(level) + 1]:
            append(self.files[each], level[0].encode() + entry(message)[1:])


def sent(rig):
    rig.settle()
    return sorted(record.body.string_value for record, _ in rig.records() if record.severity_number)


@pytest.fixture
def klog(tmp_path):
    return Klog(tmp_path / "logs")


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.mark.parametrize("pattern", ["", "till.[IWE]*"])
def test_each_entry_is_sent_once_also_after_a_restart_without_the_first_info_file(klog, state, pattern):
    klog.log("INFO", "a")
    klog.log("WARNING", "b")
    with Rig(state, klog.folder / pattern) as rig:
        assert sent(rig) == ["a", "b"]
        klog.log("ERROR", "c")
        assert sent(rig) == ["a", "b", "c"]
        rig.kill()
        klog.files["INFO"].unlink()
        klog.create("INFO", "100000")
        klog.log("ERROR", "d")
        assert sent(rig.start()) == ["a", "b", "c", "d"]


def test_the_info_file_may_be_flushed_a_moment_later(klog, state):
    with Rig(state, klog.folder) as rig:
        rig.settle()
        klog.log("WARNING", "a", into=["WARNING"])
        rig.step(0.4)
        rig.step(0.4)
        klog.log("WARNING", "a", into=["INFO"])
        assert sent(rig) == ["a"]


@pytest.mark.parametrize("restarts", [False, True])
def test_what_a_killed_program_left_only_in_the_more_severe_file_is_sent(klog, state, restarts):
    klog.log("WARNING", "a")
    with Rig(state, klog.folder) as rig:
        assert sent(rig) == ["a"]
        if restarts:
            rig.kill()
        klog.log("WARNING", "b", into=["WARNING"])
        assert sent(rig.start() if restarts else rig) == ["a", "b"]


def test_an_entry_is_not_passed_over_for_the_sake_of_earlier_ones(klog, state):
    klog.log("WARNING", "a")
    klog.log("WARNING", "b", into=["WARNING"])
    with Rig(state, klog.folder) as rig:
        assert sent(rig).count("b") == 1


def test_a_line_that_was_cut_short_in_the_more_severe_file_is_sent(klog, state):
    klog.log("WARNING", "a")
    append(klog.files["WARNING"], b"W" + entry("b")[1:-1])
    with Rig(state, klog.folder) as rig:
        rig.settle()
        rig.step(TIMEOUT_SECONDS)
        assert sent(rig) == ["a", "b"]


def test_an_entry_that_is_flushed_in_two_pieces_is_sent_once(klog, state):
    line = b"W" + entry("b")[1:]
    klog.log("WARNING", "a")
    append(klog.files["INFO"], line)
    with Rig(state, klog.folder) as rig:
        for piece in line[:3], line[3:-2], line[-2:]:
            append(klog.files["WARNING"], piece)
            assert sent(rig) == ["a", "b"]


def test_the_files_of_glog_with_years_repeat_each_other_too(klog, state):
    for level in "INFO", "WARNING":
        append(klog.files[level], b"W2026" + entry("a")[1:])
    append(klog.files["ERROR"], b"E2026" + entry("b")[1:])
    with Rig(state, klog.folder) as rig:
        assert sent(rig) == ["a", "b"]


def test_text_without_headers_is_not_held_back(klog, state):
    append(klog.files["ERROR"], b"Binary: Built with gc\nLog line format: [IWEF]mmdd] msg\njust words\n")
    with Rig(state, klog.folder) as rig:
        rig.settle()
        assert any("just words" in record.body.string_value for record, _ in rig.records())


def test_waiting_for_a_flush_does_not_read_old_text_again(klog, state):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    old = entries(numbered(0, 25_000))
    append(klog.files["INFO"], old)
    klog.create("INFO", "100000")
    klog.log("ERROR", "a")
    with Rig(state, klog.folder) as rig:
        rig.settle()
        klog.log("ERROR", "b", into=["ERROR", "WARNING"])
        klog.log("ERROR", "c", into=["ERROR"])
        before = bytes_read()
        for _ in range(6):
            rig.step(0.5)
        assert bytes_read() - before < len(old)


def test_the_info_file_may_lag_by_a_flush_interval(klog, state):
    klog.log("WARNING", "a")
    with Rig(state, klog.folder) as rig:
        assert sent(rig) == ["a"]
        klog.log("WARNING", "b", into=["WARNING"])
        for _ in range(10):
            rig.step(0.5)
        klog.log("WARNING", "b", into=["INFO"])
        assert sent(rig) == ["a", "b"]


def test_the_entry_is_found_deep_in_a_compressed_file(klog, state):
    info = klog.files["INFO"]
    append(info, entries(numbered(0, 25_000)))
    klog.log("WARNING", "a")
    info.with_name(f"{info.name}.gz").write_bytes(gzip.compress(info.read_bytes(), 1))
    info.unlink()
    klog.create("INFO", "100000")
    with Rig(state, klog.folder) as rig:
        assert sent(rig).count("a") == 1


def test_with_one_output_all_files_are_read(klog, state):
    for level in klog.files:
        klog.log(level, level, into=[level])
    with Rig(state, klog.folder) as rig:
        assert sent(rig) == ["ERROR", "INFO", "WARNING"]


def test_only_a_file_that_is_followed_stands_in_for_another(klog, state):
    klog.log("ERROR", "a")
    with Rig(state, klog.folder) as rig:
        assert sent(rig) == ["a"]
    klog.log("INFO", "b")
    klog.log("ERROR", "c")
    with Rig(state, klog.folder, exclude=["*.INFO*"]) as rig:
        assert sent(rig) == ["c"]


def test_what_a_deleted_info_file_held_is_sent(klog, state):
    klog.log("ERROR", "a")
    klog.files["INFO"].unlink()
    klog.create("INFO", "100000")
    with Rig(state, klog.folder) as rig:
        assert sent(rig) == ["a"]
