import gzip

import pytest

from tests.sources.support import CONTAINER_LOG, POD_LOG, UID, klog, lay_out, read, tar_of


@pytest.fixture(params=["folder", "archive"])
def read_files(request, tmp_path):
    if request.param == "folder":
        return lambda files: read(lay_out(tmp_path, files))
    return lambda files: read(lay_out(tmp_path, {"bundle.tgz": tar_of(dict(sorted(files.items())), "gz")}))


def journal(unit, *messages):
    return "".join(f"May 17 08:30:00 n-1 {unit}[9]: {message}\n" for message in messages).encode()


@pytest.mark.parametrize(("in_pods", "in_containers"), [("ab", "ab"), ("ab", "a"), ("a", "ab")])
def test_the_longer_of_two_copies_is_sent_as_the_pods_log(read_files, in_pods, in_containers):
    reading = read_files({POD_LOG: klog(*in_pods), CONTAINER_LOG: klog(*in_containers)})
    assert reading.text == klog("a", "b")
    assert reading.sources[0].writer.resource["k8s.pod.uid"] == UID
    assert list(reading.reasons.values()) == ["copy of another log"]


def test_a_containers_file_with_other_lines_is_no_copy(read_files):
    assert read_files({POD_LOG: klog("a"), CONTAINER_LOG: klog("b")}).text in (klog("a", "b"), klog("b", "a"))


def test_a_copy_taken_before_a_rotation(read_files):
    rotated = f"{POD_LOG}.20260517-083000.gz"
    reading = read_files({rotated: gzip.compress(klog("a", "b")), POD_LOG: klog("c"), CONTAINER_LOG: klog("a")})
    assert reading.text == klog("a", "b", "c")


def test_equal_logs_of_other_pods_and_restarts_are_all_sent(read_files):
    names = [POD_LOG, POD_LOG.replace("0.log", "1.log"), POD_LOG.replace("till-0", "till-1")]
    names.append(CONTAINER_LOG.replace("till-0", "till-2"))
    assert len(read_files(dict.fromkeys(names, klog("a"))).sources) == 4


def test_the_kubelets_compression_in_progress(read_files):
    first, second = f"{POD_LOG}.20260517-080000", f"{POD_LOG}.20260517-090000"
    files = {first: klog("a"), f"{first}.gz": gzip.compress(klog("a")), POD_LOG: klog("d")}
    reading = read_files(files | {second: klog("b", "c"), f"{second}.tmp": gzip.compress(klog("b", "c"))[:-12]})
    assert (reading.text, reading.failures) == (klog(*"abcd"), {})


def test_a_compressed_namesake_with_other_lines_is_sent(read_files):
    assert read_files({"a.log": klog("a"), "a.log.gz": gzip.compress(klog("b"))}).text == klog("a", "b")


def test_unit_logs_add_only_what_the_journal_lacks(read_files):
    whole = journal("systemd", "up") + journal("kubelet", "a\n    more", "tick") + journal("containerd", "x")
    reading = read_files(
        {
            "n-1/journal.log": b"-- Logs begin at 08:00. --\n" + whole,
            "n-1/containerd.log": b"-- Logs begin at 08:01. --\n" + journal("containerd", "x"),
            "n-1/kubelet.log": journal("kubelet", "early\n    more", "a\n    more", "tick", "tick"),
            "n-2/kubelet.log": journal("kubelet", "tick"),
        }
    )
    assert list(reading.texts.values()) == [
        b"-- Logs begin at 08:00. --\n" + whole,
        journal("kubelet", "early\n    more", "tick"),
        journal("kubelet", "tick"),
    ]


def test_a_cut_journal_covers_only_what_it_has(read_files):
    files = {"journal.log.gz": gzip.compress(journal("kubelet", "a"))[:-8], "kubelet.log": journal("kubelet", "a", "b")}
    reading = read_files(files)
    assert reading.text == journal("kubelet", "a", "b")
    assert len(reading.failures) == 1


def klog_files(**levels):
    preamble = "Log file created at: 2026/05/17 08:30:0{}\nRunning on machine: n-1\n"
    return {
        f"till.n-1.root.log.{level}.20260517-08300{at}.9": preamble.format(at).encode() + text
        for at, (level, text) in enumerate(levels.items())
    }


WARNING, ERROR = klog("low", level="W"), klog("broke\nin two", level="E")


def test_klogs_info_file_holds_the_others(read_files):
    files = klog_files(INFO=klog("a") + WARNING + ERROR, WARNING=WARNING + ERROR, ERROR=ERROR)
    info, warning, _ = files.values()
    assert read_files(files | {"till.INFO": info, "till.WARNING": warning}).text == info


def test_glogs_entries_with_a_year_are_compared_too(read_files):
    both, only = (text.replace(b"0517", b"20260517") for text in (WARNING, ERROR))
    assert read_files(klog_files(INFO=both, WARNING=both + only)).text.count(b"] low") == 1
    assert only in read_files(klog_files(INFO=both, WARNING=both + only)).text


@pytest.mark.parametrize("rest", [b"", WARNING])
def test_text_without_a_header_is_no_part_of_the_preamble(read_files, rest):
    assert b"panic: no" in read_files(klog_files(INFO=WARNING, WARNING=b"panic: no\n" + rest)).text


def test_klogs_files_are_all_sent_when_each_has_one_level(read_files):
    files = klog_files(INFO=klog("a"), WARNING=WARNING, ERROR=ERROR)
    assert sorted(read_files(files).texts.values()) == sorted(files.values())


def test_what_a_deleted_info_file_held_is_sent_once(read_files):
    reading = read_files(klog_files(INFO=klog("a") + WARNING, WARNING=ERROR + WARNING, ERROR=ERROR))
    assert (reading.text.count(WARNING), reading.text.count(ERROR)) == (1, 1)


@pytest.mark.parametrize("into", ["", "bundle/"])
def test_an_archive_beside_its_unpacked_files(tmp_path, into):
    files = {"n/a.log": klog("a"), "n/b.log": klog("b")}
    lay_out(tmp_path, {"bundle.tar.gz": tar_of(files, "gz"), f"{into}n/a.log": klog("a")})
    assert sorted(read(tmp_path).texts.values()) == [klog("a"), klog("b")]
