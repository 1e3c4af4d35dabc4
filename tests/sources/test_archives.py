import gzip
import io
import pickle
import random
import tarfile
import tempfile
import zipfile
from contextlib import closing

import pytest

from otelconv.errors import OtelconvError, UsageError
from otelconv.formats.zstd import zstd
from otelconv.sources.archives import OpenArchives
from otelconv.sources.archives.tar import SequentialTar
from otelconv.sources.classifier import MAX_ARCHIVE_DEPTH
from otelconv.sources.storage import ByteRange, LocalFile, Spool
from tests.sources.support import CONTAINER_LOG, POD_LOG, UID, klog, lay_out, numbered, read, read_part, tar_of, zip_of
from tests.sources.test_triage import DUMP, SECRET

BUNDLE = {
    POD_LOG: klog("newest"),
    "secret.yaml": SECRET,
    "dump.txt": DUMP,
    f"{POD_LOG}.20260517-080000.gz": gzip.compress(klog("oldest")),
    f"{POD_LOG}.20260517-090000": klog("older").decode().encode("utf-16"),
    CONTAINER_LOG: klog("newest"),
    ".git/logs/HEAD": klog("history"),
}
PACKERS = {
    "tar": tar_of,
    "gnu": lambda files: tar_of(files, format=tarfile.GNU_FORMAT),
    "tgz": lambda files: tar_of(files, "gz"),
    "tbz": lambda files: tar_of(files, "bz2"),
    "txz": lambda files: tar_of(files, "xz"),
    "tzst": lambda files: zstd.compress(tar_of(files)),
    "zip": zip_of,
    "stored": lambda files: zip_of(files, zipfile.ZIP_STORED),
    "zip-bzip2": lambda files: zip_of(files, zipfile.ZIP_BZIP2),
    "zip-lzma": lambda files: zip_of(files, zipfile.ZIP_LZMA),
}
COMMON = ["tar", "tgz", "zip", "stored"]
THREE_LOGS = {f"{name}.log": numbered(4000) for name in "abc"}


def read_archive(tmp_path, content, **options):
    return read(lay_out(tmp_path, {"bundle": content}) / "bundle", **options)


def assert_is_bundle(reading):
    assert reading.text == DUMP + klog("oldest", "older", "newest")
    assert reading.sources[1].writer.resource["k8s.pod.uid"] == UID
    assert len(reading.sources[1].parts) == 3
    assert not reading.failures
    assert reading.progress[0] == reading.progress[1]


@pytest.mark.parametrize("kind", PACKERS)
def test_an_archive_reads_like_a_folder(tmp_path, kind):
    reading = read_archive(tmp_path, PACKERS[kind](BUNDLE))
    assert_is_bundle(reading)
    assert reading.sources[1].parts[-1].path == f"{tmp_path}/bundle!/{POD_LOG}"
    assert [path.name for path in tmp_path.iterdir()] == ["bundle"]


@pytest.mark.parametrize("outer", COMMON)
@pytest.mark.parametrize("inner", COMMON)
def test_archives_nest(tmp_path, outer, inner):
    assert_is_bundle(read_archive(tmp_path, PACKERS[outer]({"inner": PACKERS[inner](BUNDLE)})))


def test_nesting_has_a_limit(tmp_path):
    content = b""
    for depth in range(MAX_ARCHIVE_DEPTH + 1, 0, -1):
        content = zip_of({"a.log": klog(depth), "inner": content})
    reading = read_archive(tmp_path, content)
    assert reading.text == klog(*range(1, MAX_ARCHIVE_DEPTH + 1))
    assert "nested more than" in "".join(reading.failures.values())


@pytest.mark.parametrize("kind", COMMON)
def test_a_cut_archive_gives_what_it_has_and_fails(tmp_path, kind):
    content = PACKERS[kind](THREE_LOGS)
    reading = read_archive(tmp_path, content[: len(content) // 2])
    whole, cut = reading.texts.values()
    assert whole == numbered(4000) and whole.startswith(cut) and len(cut) > len(whole) // 3
    assert "cut short" in reading.failures[f"{tmp_path}/bundle"]
    assert "cut short" in reading.failures[f"{tmp_path}/bundle!/b.log"]


def test_a_streamed_zip_without_its_directory_is_salvaged(tmp_path):
    class Unseekable(io.BytesIO):
        def seek(self, *_):
            raise OSError

    content = zip_of({"folder/": b"", **THREE_LOGS}, into=Unseekable())
    reading = read_archive(tmp_path, content[: content.index(b"PK\1\2")])
    assert list(reading.texts.values()) == list(THREE_LOGS.values())
    assert list(reading.failures) == [f"{tmp_path}/bundle"]


def test_a_tar_cut_between_members_fails(tmp_path):
    reading = read_archive(tmp_path, tar_of({"a.log": klog("a"), "b.log": klog("b")})[:1024])
    assert (reading.text, list(reading.failures.values())) == (klog("a"), ["it is cut short"])


def test_a_damaged_header_costs_only_its_member(tmp_path):
    content = tar_of({name: klog(name) for name in THREE_LOGS}).replace(b"b.log\0", b"X.log\0")
    reading = read_archive(tmp_path, content)
    assert reading.names == ["a.log", "c.log"]
    assert "damaged" in "".join(reading.failures.values())


def test_joined_tars_are_all_read(tmp_path):
    reading = read_archive(tmp_path, tar_of({"a.log": klog("a")}, "gz") + tar_of({"b.log": klog("b")}, "gz"))
    assert (reading.text, reading.failures) == (klog("a", "b"), {})


def test_a_zip_member_with_a_wrong_checksum_is_delivered_and_fails(tmp_path):
    reading = read_archive(tmp_path, zip_of({"a.log": klog("good")}, zipfile.ZIP_STORED).replace(b"good", b"goof"))
    assert reading.text == klog("goof")
    assert "checksum" in "".join(reading.failures.values())


def test_an_encrypted_member_is_reported(tmp_path):
    content = bytearray(zip_of({"a.log": klog("a")}))
    content[6] |= 1
    assert "encrypted" in "".join(read_archive(tmp_path, content).failures.values())


@pytest.mark.parametrize("kind", COMMON)
def test_damage_anywhere_is_never_a_crash(tmp_path, kind):
    whole = PACKERS[kind]({"a.log": klog("a"), f"{'long/' * 30}b.log": gzip.compress(klog("b"))})
    rng = random.Random(3)
    failures = 0
    for _ in range(150):
        content = bytearray(whole[: rng.choice([len(whole), rng.randrange(len(whole))])])
        for _ in range(rng.randrange(4) if content else 0):
            content[rng.randrange(min(len(content), 3000))] = rng.randrange(256)
        failures += bool(read_archive(tmp_path, content).failures)
    assert failures > 30


def test_member_names_are_only_labels(tmp_path):
    files = {"../../up.log": klog("a"), "/etc/root.log": klog("b"), "caf\udce9.log": klog("c")}
    files["link.log"] = (tarfile.SYMTYPE, str(lay_out(tmp_path, {"outside.log": klog("no")}) / "outside.log"))
    reading = read_archive(tmp_path, tar_of(files, "gz"))
    assert [path.partition("!")[2] for path in reading.texts] == ["/up.log", "/etc/root.log", "/caf\\xe9.log"]


@pytest.mark.parametrize("kind", ["tar", "tgz"])
@pytest.mark.parametrize("exclude", [[], ["containers"]])
def test_a_hard_link_is_read_once_under_the_better_name(tmp_path, kind, exclude):
    content = PACKERS[kind]({CONTAINER_LOG: klog("a"), POD_LOG: (tarfile.LNKTYPE, CONTAINER_LOG)})
    assert read_archive(tmp_path, content, exclude=exclude).texts == {f"{tmp_path}/bundle!/{POD_LOG}": klog("a")}


def test_zip_names_from_windows(tmp_path):
    reading = read_archive(tmp_path, zip_of({POD_LOG.replace("/", "\\"): klog("a")}))
    assert reading.sources[0].writer.stem == "till"


@pytest.mark.parametrize(("kind", "portable"), [("tar", True), ("zip", True), ("tgz", False)])
def test_members_that_can_be_reached_directly_are_portable(tmp_path, kind, portable):
    part = read_archive(tmp_path, PACKERS[kind]({"a.log": klog("a")})).sources[0].parts[0]
    assert part.portable == portable
    if portable:
        assert read_part(pickle.loads(pickle.dumps(part))) == (klog("a"), None)


def test_reserved_members_are_read_in_any_order_in_one_pass(tmp_path):
    content = random.Random(4).randbytes(10_000)
    extent = ByteRange(LocalFile(str(lay_out(tmp_path, {"tape": content}) / "tape")), 0, len(content))
    passes = []
    starts = random.Random(5).sample(range(0, len(content), 100), 100)
    with closing(Spool()) as spool, closing(OpenArchives()) as open_archives:
        tape = SequentialTar(lambda: passes.append(1) or extent.open("tape"), spool, open_archives)
        for start in starts:
            tape.reserve(start, 60)
        assert [tape.open("member", start, 60).read() for start in starts] == [content[s : s + 60] for s in starts]
    assert len(passes) == 1


def test_only_members_out_of_order_need_a_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert read_archive(tmp_path, tar_of(THREE_LOGS, "gz")).names == list(THREE_LOGS)
    with pytest.raises(OtelconvError, match="TMPDIR"):
        read_archive(tmp_path, tar_of({"inner": tar_of(THREE_LOGS)}, "gz"))


@pytest.mark.parametrize("outer", COMMON)
@pytest.mark.parametrize("inner", ["tar", "stored"])
def test_a_cut_inner_archive_ends_before_its_neighbour(tmp_path, outer, inner):
    text = numbered(200)
    packed = PACKERS[inner]({"a.log": text})
    cut = packed[: packed.index(text) + 5000]
    reading = read_archive(tmp_path, PACKERS[outer]({"cut": cut, "secret.yaml": SECRET, "z": zip_of(THREE_LOGS)}))
    member = f"{tmp_path}/bundle!/cut!/a.log"
    assert reading.texts[member] == text[:5000]
    assert "cut short" in reading.failures[member]


@pytest.mark.parametrize("kind", COMMON)
@pytest.mark.parametrize(
    ("members", "text"),
    [
        (["node/b.log"], klog("b")),
        (["./node/"], klog("b")),
        (["node/notes.txt"], b"free text\n"),
        (["node2/c.log", "a.log", "node2"], klog("c", "a")),
        (["inner.zip!/e.log"], klog("e")),
        (["inner.zip!/"], klog("d", "e")),
        (["secret.yaml"], b""),
    ],
)
def test_a_member_can_be_named_as_records_name_it(tmp_path, kind, members, text):
    files = {"a.log": klog("a"), "node/b.log": klog("b"), "node/notes.txt": b"free text\n", "node2/c.log": klog("c")}
    files |= {"secret.yaml": SECRET, "inner.zip": zip_of({"d.log": klog("d"), "e.log": klog("e")})}
    lay_out(tmp_path, {"run!/bundle": PACKERS[kind](files)})
    reading = read(*(f"{tmp_path}/run!/bundle!/{member}" for member in members))
    assert (reading.text, reading.failures) == (text, {})


@pytest.mark.parametrize("path", ["x.tgz!/a", "x.tgz!/a.log!/a", "a.log!/a"])
def test_a_member_that_is_not_there_is_a_usage_error(tmp_path, path):
    lay_out(tmp_path, {"x.tgz": tar_of({"a.log": klog("a")}, "gz"), "a.log": klog("a")})
    with pytest.raises(UsageError, match=r"holds no a$"):
        read(tmp_path / "a.log", f"{tmp_path}/{path}")


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_names_of_any_length_are_read_as_tarfile_wrote_them(tmp_path, format):
    depths = [0, 1, 2, 3] if format == tarfile.USTAR_FORMAT else [0, 1, 2, 3, 12, 1]
    files = {f"{'é' * 25}/" * depth + f"{number}.log": numbered(number + 1) for number, depth in enumerate(depths)}
    archive = lay_out(tmp_path, {"logs.tar": tar_of(files, format=format)}) / "logs.tar"
    reading = read(archive)
    assert reading.texts == {f"{archive}!/{name}": text for name, text in files.items()}
    assert {source.parts[0].modified_ns for source in reading.sources} == {1_700_000_000 * 10**9}
