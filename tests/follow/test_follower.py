import gzip
import os
import shutil
import time

import pytest

from otelconv.errors import UsageError
from otelconv.follow.directory import _born_ns
from otelconv.follow.rotation_group import TIMEOUT_SECONDS
from otelconv.state.folder import StateFolder
from otelconv.telemetry.own_log import OWN_LOG_MARK
from tests.follow.rig import Rig, append, entries, entry, numbered

POD = "kube-system_etcd-node1_0123456789abcdef0123456789abcdef"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def log(logs):
    (logs / "app.log").touch()
    return logs / "app.log"


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def cri(text, tag="F"):
    return f"2026-03-04T09:00:00.000000001Z stderr {tag} {text}\n".encode()


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    append(path, data)
    return path


def make_old(path):
    os.utime(path, (time.time() - 3600,) * 2)


def test_new_folders_that_match_a_pattern_are_found(logs, state):
    with Rig(state, logs / "kube-system_*") as rig:
        rig.settle()
        write(logs / POD / "etcd" / "0.log", cri(entry("wanted").decode().strip()))
        write(logs / "default_web" / "web" / "0.log", entry("unwanted"))
        assert rig.settle() == ["wanted"]
        assert rig.records()[0][1]["k8s.pod.name"] == "etcd-node1"


def test_a_missing_path_is_waited_for(logs, state):
    with Rig(state, logs / "later" / "app.log") as rig:
        rig.settle()
        write(logs / "later" / "app.log", entry("at last"))
        assert rig.settle() == ["at last"]
        assert "waiting for it" in rig.notices[0]


def test_a_pipe_is_refused(logs, state):
    os.mkfifo(logs / "pipe")
    with pytest.raises(UsageError, match="local files and folders"):
        Rig(state, logs / "pipe").start()


def test_only_logs_are_read_and_the_options_adjust_that(logs, state):
    write(logs / "odd-name", entry("by its content"))
    write(logs / "notes.txt", b"included\n")
    write(logs / "other.txt", b"no log\n")
    write(logs / "debug" / "app.log", entry("excluded"))
    write(logs / "admin.conf", b"apiVersion: v1\nkind: Config\nusers:\n- name: admin\n")
    with Rig(state, logs, include=["notes.txt", "admin.conf"], exclude=["debug"]) as rig:
        assert sorted(rig.settle()) == ["by its content", "included"]
        assert rig.notices == [f"not following {logs}/admin.conf: credential"]


def test_a_named_file_brings_only_its_later_rotations(log, state):
    make_old(write(log.with_name("app.log.1"), entry("from before")))
    append(log, entry("now"))
    with Rig(state, log) as rig:
        assert rig.settle() == ["now"]


def test_rotated_files_go_oldest_first(log, state):
    write(log.with_name("app.log.10.gz"), gzip.compress(entry("first")))
    write(log.with_name("app.log.2"), entry("second"))
    append(log, entry("third"))
    with Rig(state, log.parent) as rig:
        assert rig.settle() == ["first", "second", "third"]


def test_an_entry_waits_briefly_for_more_lines(log, state):
    with Rig(state, log) as rig:
        append(log, entry("first"))
        rig.step()
        append(log, b"\tsecond\n")
        rig.step()
        rig.step()
        assert rig.bodies() == []
        rig.step()
        assert rig.bodies() == ["first\n\tsecond"]


def test_a_line_is_not_cut_while_it_is_written_but_is_not_held_for_ever(log, state):
    with Rig(state, log) as rig:
        append(log, entry("done") + entry("half")[:-1])
        assert rig.settle() == ["done"]
        rig.step(30)
        append(log, b" and half\n" + entry("never ended")[:-1])
        assert rig.settle() == ["done", "half and half"]
        rig.step(TIMEOUT_SECONDS)
        assert rig.bodies()[2:] == ["never ended"]


def test_an_old_file_without_a_final_newline_is_sent_whole(log, state):
    make_old(write(log, entry("last words")[:-1]))
    with Rig(state, log) as rig:
        assert rig.settle() == ["last words"]


def test_the_pieces_of_a_container_line_are_joined_across_a_rotation_and_a_restart(logs, state):
    log = write(logs / POD / "etcd" / "0.log", cri(entry("one").decode().strip(), "P"))
    with Rig(state, logs) as rig:
        rig.settle()
        rig.kill()
        write(log.with_name("0.log.20260304-090000.gz"), gzip.compress(log.read_bytes()))
        log.unlink()
        write(log, cri(" line"))
        assert rig.start().settle() == ["one line"]


def test_lines_read_between_copy_and_truncation_cause_no_repeat(log, state):
    with Rig(state, log.parent) as rig:
        append(log, entries(numbered(0, 200)))
        shutil.copy(log, log.with_name("app.log.1"))
        append(log, entries(numbered(200, 205)))
        rig.step()
        log.write_bytes(entries(numbered(205, 210)))
        assert rig.settle() == numbered(0, 210)


@pytest.mark.parametrize("before", [[], ["whole"]])
@pytest.mark.parametrize("cut", [1, 2, 20, 44])
def test_a_line_cut_by_a_truncation_that_was_not_seen_is_joined(log, state, before, cut):
    write(log.with_name("app.log.1"), entries(before) + entry("cut in two")[:cut])
    append(log, entry("cut in two")[cut:])
    with Rig(state, log.parent) as rig:
        assert rig.settle() == [*before, "cut in two"]


@pytest.mark.parametrize(("end", "body"), [(b"", "old"), (b"\n\tmore", "old\n\tmore"), (b"\n\t", "old")])
def test_a_file_that_only_lacks_its_last_newline_is_not_joined_to_the_next(log, state, end, body):
    log.unlink()  # A live file that is older than the rotated one would mean copytruncate.
    make_old(write(log.with_name("app.log.1"), entry("old")[:-1] + end))
    append(log, entry("new"))
    with Rig(state, log.parent) as rig:
        assert sorted(each.strip() for each in rig.settle()) == ["new", body]


def test_the_hole_that_a_writer_leaves_after_truncation_is_passed(log, state):
    with Rig(state, log.parent) as rig, log.open("wb", buffering=0) as writer:
        writer.write(entries(numbered(0, 3000)))
        rig.settle()
        os.truncate(log, 0)
        writer.write(entry("line 3000"))
        assert rig.settle() == numbered(0, 3001)


def test_a_truncation_without_a_copy_reports_what_it_took(log, state):
    with Rig(state, log, round_bytes=100 * len(entry("line 100"))) as rig:
        append(log, entries(numbered(100, 202)))
        rig.step()
        log.write_bytes(entry("after"))
        assert rig.settle() == [*numbered(100, 200), "after"]
        assert f"before its last {2 * len(entry('line 100'))} bytes were read" in rig.notices[0]


def test_a_deleted_file_is_read_while_its_writer_goes_on_and_then_let_go(log, state):
    with Rig(state, log) as rig, log.open("ab", buffering=0) as writer:
        writer.write(entry("before"))
        rig.settle()
        log.unlink()
        rig.settle()
        writer.write(entry("after"))
        assert rig.settle() == ["before", "after"]
        descriptors = len(os.listdir("/dev/fd"))
        rig.step(TIMEOUT_SECONDS)
        assert len(os.listdir("/dev/fd")) == descriptors - 1
    with StateFolder(state, "backend", pytest.fail) as folder:
        assert folder.positions == {}


def test_files_deleted_during_an_outage_are_still_sent(log, state):
    with Rig(state, log) as rig:
        rig.backend.up = False
        for number in range(10):
            write(log, entry(f"line {number}"))
            rig.settle()
            log.unlink()
        rig.step(10 * TIMEOUT_SECONDS)
        rig.backend.up = True
        assert rig.settle() == numbered(0, 10)


@pytest.mark.parametrize("while_down", [False, True])
def test_a_changed_link_loses_nothing_of_its_former_target(tmp_path, logs, state, while_down):
    first, second = (write(tmp_path / name / "out.log", entry("banner")) for name in ("first", "second"))
    (logs / "app.log").symlink_to(first)
    with Rig(state, logs) as rig:
        rig.settle()
        if while_down:
            rig.kill()
        append(first, entry("tail"))
        (logs / "next").symlink_to(second)
        (logs / "next").replace(logs / "app.log")
        assert sorted((rig.start() if while_down else rig).settle()) == ["banner", "banner", "tail"]


@pytest.mark.parametrize("while_down", [False, True])
@pytest.mark.parametrize("whole_folder", [False, True])
def test_a_rename_by_no_known_scheme_is_followed(log, state, while_down, whole_folder):
    with Rig(state, log.parent if whole_folder else log) as rig:
        append(log, entry("one"))
        rig.settle()
        if while_down:
            rig.kill()
        append(log, entry("two"))
        log.rename(log.with_name("saved.log"))
        append(log, entry("three"))
        assert sorted((rig.start() if while_down else rig).settle()) == ["one", "three", "two"]


def test_a_file_with_several_names_is_read_once(log, state):
    append(log, entry("once"))
    os.link(log, log.with_name("hard.log"))
    log.with_name("soft.log").symlink_to(log)
    log.with_name("loop").symlink_to(log.parent.parent)
    with Rig(state, log.parent) as rig:
        assert rig.settle() == ["once"]
        rig.kill()
        assert rig.start().settle() == ["once"]


def test_files_with_the_same_text_are_all_read(logs, state):
    for name in ("a.log", "b.log"):
        write(logs / name, entries(numbered(0, 200)))
    with Rig(state, logs) as rig:
        assert sorted(rig.settle()) == sorted(2 * numbered(0, 200))


def test_a_cut_compressed_file_gives_what_it_has_and_the_rest_when_that_comes(logs, state):
    packed = gzip.compress(entries(numbered(0, 5000)))
    write(logs / "app.log.1.gz", packed[:5000])
    with Rig(state, logs) as rig:
        assert 1000 < len(rig.settle()) < 5000
        assert "cut short" in rig.notices[0]
        append(logs / "app.log.1.gz", packed[5000:])
        assert rig.settle() == numbered(0, 5000)


def test_a_compressed_file_that_gives_no_text_is_reported_once(log, state):
    broken = write(log.with_name("app.log.1.gz"), gzip.compress(b"")[:10] + b"\xff" * 100)
    with Rig(state, log.parent) as rig:
        for message in "one", "two":
            append(log, entry(message))
            rig.settle()
        assert rig.bodies() == ["one", "two"]
        assert [notice.partition(": ")[0] for notice in rig.notices] == [f"not following {broken}"]


def test_a_backlog_holds_up_none_of_a_thousand_files_with_few_descriptors(logs, state):
    write(logs / "a-backlog.log", entries(numbered(0, 60_000, "old")))
    for number in range(1000):
        write(logs / f"app{number}.log", entries(["fresh", "held for more lines"]))
    descriptors = len(os.listdir("/dev/fd"))
    with Rig(state, logs, max_open=20) as rig:
        rig.step()
        assert rig.bodies().count("fresh") == 1000
        assert rig.follower.unread_bytes > 2_000_000
        assert len(os.listdir("/dev/fd")) < descriptors + 25


def test_its_own_container_log_and_state_are_not_read(logs):
    mark = OWN_LOG_MARK.decode()
    write(logs / POD / "otelconv" / "0.log", cri(f"2026-03-04T09:00:00Z {mark} following"))
    write(logs / "app.log", entries(["one", f"quoting {mark}", "three"]))
    write(logs / "state" / "stray.log", entry("in the state folder"))
    with Rig(logs / "state", logs) as rig:
        assert rig.settle() == ["one", f"quoting {mark}", "three"]


def test_damaged_state_means_repeats_not_gaps(log, state):
    with Rig(state, log) as rig:
        append(log, entry("one"))
        rig.settle()
        rig.kill()
        append(log.rename(log.with_name("app.log.1")), entry("two"))
        make_old(log.with_name("app.log.1"))
        append(log, entry("three"))
        for path in state.glob("positions.*"):
            path.write_bytes(b"noise")
        assert rig.start().settle() == ["one", "one", "two", "three"]
        assert "damaged" in rig.notices[0]


@pytest.mark.parametrize("name", ["app.log", "capture"])
def test_lines_may_end_in_cr_alone(logs, state, name):
    with Rig(state, logs) as rig:
        for first, last in (0, 1), (1, 2), (2, 300):
            write(logs / name, entries(numbered(first, last)).replace(b"\n", b"\r"))
            assert rig.settle() == numbered(0, last)


def test_a_cr_in_a_file_with_line_feeds_ends_no_line(log, state):
    append(log, entry("first"))
    with Rig(state, log) as rig:
        append(log, entry("10%\r20%"))
        assert rig.settle() == ["first", "10%\r20%"]


@pytest.mark.parametrize("destroy", [os.remove, lambda log: os.truncate(log, 0), lambda log: shutil.rmtree(log.parent)])
def test_a_file_that_is_destroyed_while_the_follower_is_stopped_is_reported_once(logs, state, destroy):
    log = write(logs / "pod/app.log", entries(numbered(0, 200)))
    size = log.stat().st_size
    with Rig(state, logs) as rig:
        rig.settle()
    append(log, entry("never read"))
    destroy(log)
    for _ in range(2):
        with rig:
            rig.settle()
    (notice,) = rig.notices
    assert notice.startswith(f"{log} was deleted, truncated or rotated away while otelconv was stopped")
    assert f"after its first {size} bytes" in notice


def test_a_file_that_was_read_to_its_end_after_it_was_deleted_is_not_missed(log, logs, state):
    append(log, entries(numbered(0, 200)))
    with Rig(state, logs) as rig:
        rig.settle()
        log.unlink()
        rig.settle()
    with rig:
        rig.settle()
    assert rig.notices == []


def test_a_truncation_with_no_copy_is_reported_also_if_its_last_text_was_never_seen(log, state):
    append(log, entries(numbered(0, 5)))
    with Rig(state, log) as rig:
        rig.settle()
        append(log, entry("never seen"))
        log.write_bytes(entry("afresh"))
        assert rig.settle() == [*numbered(0, 5), "afresh"]
        assert [notice.partition(";")[0] for notice in rig.notices] == [f"{log} was truncated with no copy"]


def wait_for_next_tick(path):
    """File times are coarse, so wait until a new one is later than this file's."""
    probe = path.parent.parent / "probe"
    probe.touch()
    while probe.stat().st_mtime_ns <= path.stat().st_mtime_ns:
        probe.touch()


def test_a_line_of_no_dialect_that_an_unseen_truncation_cut_is_joined(log, logs, state):
    if not _born_ns(str(log)):
        pytest.skip("the file system does not tell when a file was created")
    append(log, b"first line\nsecond li")
    wait_for_next_tick(log)
    shutil.copy(log, logs / "app.log.1")
    wait_for_next_tick(logs / "app.log.1")
    log.write_bytes(b"ne\nthird line\n")
    with Rig(state, logs) as rig:
        assert rig.settle() == ["first line", "second line", "third line"]


def test_the_unended_last_line_of_a_renamed_file_is_not_joined(log, logs, state):
    append(log, b"first line\nsecond li")
    log.rename(logs / "app.log.1")
    log.write_bytes(b"third line\n")
    with Rig(state, logs) as rig:
        rig.settle()
        rig.step(TIMEOUT_SECONDS)
        assert sorted(rig.settle()) == ["first line", "second li", "third line"]


def test_a_log_that_opens_with_a_long_document_is_read_once_entries_follow(log, logs, state):
    append(log, b"apiVersion: v1\nitems:\n" + b"- name: %b\n" % (b"x" * 1000) * 70)
    with Rig(state, logs) as rig:
        assert rig.settle() == []
        append(log, entry("applied"))
        assert rig.settle()[-1] == "applied"
