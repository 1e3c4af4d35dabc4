import os

import pytest

from otelconv.errors import UsageError
from tests.sources.support import CONTAINER_LOG, POD_LOG, UID, klog, lay_out, read, tar_of
from tests.sources.test_triage import CONVERTED, KEY


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"b.log": klog("b"), "a.log": klog("a"), "a.log.1": klog("a1"), "deep/c.log": klog("c")}
    return lay_out(tmp_path / "logs", files | {"notes.txt": b"free text\n", "key.txt": KEY})


def test_a_folder_is_read_in_name_order_with_rotations_joined(logs):
    paths = [[part.path for part in source.parts] for source in read("logs").sources]
    assert paths == [["logs/a.log.1", "logs/a.log"], ["logs/b.log"], ["logs/deep/c.log"]]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["logs/b.log", "logs/a.log", "logs/a.log.1"], ["b.log", "a.log.1", "a.log"]),
        (["logs/**/*.log"], ["a.log", "b.log", "c.log"]),
        (["**/c.lo?"], ["c.log"]),
        (["logs/*.txt"], ["notes.txt"]),
        (["logs/**"], ["a.log.1", "a.log", "b.log", "c.log"]),
        (["logs/deep", "./logs/deep/c.log", "logs/deep/"], ["c.log"]),
    ],
)
def test_paths_and_patterns(logs, paths, names):
    assert read(*paths).names == names


def test_a_name_with_brackets_is_no_pattern(logs):
    assert read(lay_out(logs, {"[a].log": klog("brackets")}) / "[a].log").text == klog("brackets")


@pytest.mark.parametrize("path", ["logs/none.log", "logs/*.none", "logs/a.log/inside"])
def test_a_path_that_leads_nowhere_is_a_usage_error(logs, path):
    with pytest.raises(UsageError) as raised:
        read("logs", path)
    assert path in str(raised.value)


@pytest.mark.parametrize("path", ["logs", "logs/**/*.log"])
def test_loops_end_and_do_not_lead_outside(logs, path):
    expected = read(path).texts
    lay_out(logs.parent, {"outside.txt": klog("outside")})
    for name, target in {"self": ".", "up": "..", "deep/back": "..", "alias": "deep", "x.lnk": "x.lnk"}.items():
        (logs / name).symlink_to(target)
    reading = read(path)
    assert (reading.texts, reading.failures) == (expected, {})


def test_a_linked_folder_is_followed(logs):
    (logs / "deep/more").symlink_to(lay_out(logs.parent / "elsewhere", {"d.log": klog("d")}))
    assert read("logs/deep").names == ["c.log", "d.log"]


@pytest.mark.parametrize("folder", ["", "containers"])
def test_a_container_link_is_its_pods_file(tmp_path, folder):
    lay_out(tmp_path, {POD_LOG: klog("a")})
    (tmp_path / "containers").mkdir()
    (tmp_path / CONTAINER_LOG).symlink_to(tmp_path / POD_LOG)
    reading = read(tmp_path / folder)
    assert reading.text == klog("a")
    assert reading.sources[0].writer.resource["k8s.pod.uid"] == UID


def test_a_fifo_in_a_folder_is_left_alone(logs):
    os.mkfifo(logs / "deep/pipe.log")
    assert read("logs/deep").reasons == {"pipe.log": "pipe, socket or device"}


def test_names_that_are_not_utf8_stay_apart(tmp_path):
    reading = read(lay_out(tmp_path, {os.fsdecode(b"\xfe.log"): klog("a"), "\udcff.log": klog("b")}))
    assert (reading.names, reading.text) == (["\\xfe.log", "\\xff.log"], klog("a", "b"))


def test_an_output_must_not_be_an_input(logs):
    (logs.parent / "soft").symlink_to(logs / "a.log")
    (logs.parent / "hard").hardlink_to(logs / "a.log")
    lay_out(logs, {"out.jsonl": CONVERTED, "more.tgz": tar_of({"d.log": klog("d")}, "gz")})
    cases = [("logs", "logs/b.log"), ("logs", "soft"), ("logs/a.log", "hard"), ("logs", "logs/more.tgz")]
    for path, output in [*cases, ("logs/out.jsonl", "logs/out.jsonl")]:
        with pytest.raises(UsageError, match="is an input"):
            read(path, outputs=[logs.parent / output])


def test_an_earlier_or_a_future_output_in_the_folder_is_no_input(tmp_path):
    lay_out(tmp_path, {"out.jsonl": CONVERTED})
    assert read(tmp_path, outputs=[tmp_path / "out.jsonl", tmp_path / "new.log"]).sources == []


def test_overlapping_paths_account_for_each_file_once(logs):
    reading = read("logs", "logs/notes.txt", "logs/*")
    assert "notes.txt" in reading.names
    assert [skipped.path for skipped in reading.skipped] == ["logs/key.txt"]


@pytest.mark.parametrize("option", ["include", "exclude"])
def test_an_empty_pattern_matches_nothing(logs, option):
    assert read(logs, **{option: [""]}).names == ["a.log.1", "a.log", "b.log", "c.log"]
