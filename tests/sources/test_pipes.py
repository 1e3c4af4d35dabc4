import gzip
import os
import subprocess
import sys
import threading
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest

from otelconv.sources.discover import discover
from tests.sources.support import POD_LOG, count_entries, klog, lay_out, numbered, read, tar_of, zip_of
from tests.sources.test_archives import BUNDLE, assert_is_bundle
from tests.sources.test_triage import CONVERTED, DUMP, SECRET

SHOW = """
import sys
from tests.sources.support import read
reading = read(*sys.argv[1:])
print([source.writer.stem for source in reading.sources], reading.text.count(b"\\n"))
"""


@contextmanager
def fifos(folder, *contents, step=1 << 16):
    """One writer fills the FIFOs in turn."""
    paths = [folder / f"fifo{number}" for number in range(len(contents))]

    def write():
        for path, content in zip(paths, contents, strict=True):
            with open(path, "wb", buffering=0) as fifo:
                for start in range(0, len(content), step):
                    fifo.write(content[start : start + step])

    for path in paths:
        os.mkfifo(path)
    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    yield paths
    writer.join()


def show(*paths, **streams):
    streams.setdefault("stdout", subprocess.PIPE)
    command = [sys.executable, "-c", SHOW, *map(str, paths)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=60, **streams).stdout


@pytest.mark.parametrize("encode", [bytes, gzip.compress, lambda text: text.decode().encode("utf-16")])
def test_a_pipe_is_decoded_however_it_trickles(tmp_path, encode):
    with fifos(tmp_path, encode(numbered(30)), step=1) as paths:
        reading = read(*paths)
    assert reading.text == numbered(30)
    assert (reading.sources[0].parts[0].modified_ns, reading.progress[1]) == (None, None)


@pytest.mark.parametrize("pack", [tar_of, zip_of, lambda files: tar_of(files, "gz")])
def test_an_archive_can_be_piped(tmp_path, pack):
    with fifos(tmp_path, pack(BUNDLE), step=99) as paths:
        assert_is_bundle(read(*paths))


def test_a_piped_file_is_judged_too(tmp_path):
    with fifos(tmp_path, SECRET, CONVERTED, DUMP, step=7) as paths:
        reading = read(*paths)
    assert reading.reasons == {"fifo0": "credential"}
    assert [source.converted for source in reading.sources] == [True, False]


def test_a_wrong_checksum_in_a_pipe_costs_no_text(tmp_path):
    with fifos(tmp_path, gzip.compress(numbered(99))[:-8] + b"12345678") as paths:
        reading = read(*paths)
    assert reading.text == numbered(99)
    assert "damaged" in reading.failures[str(paths[0])]


def test_pipes_that_are_filled_in_turn_do_not_deadlock(tmp_path):
    with fifos(tmp_path, numbered(9000), gzip.compress(klog("late"))) as paths:
        assert read(*paths).text == numbered(9000) + klog("late")


def flushing_gzip():
    packer = zlib.compressobj(wbits=31)
    return lambda data: packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.parametrize("new_encoder", [lambda: bytes, flushing_gzip])
def test_a_live_pipe_gives_each_line_as_it_comes(new_encoder):
    encode = new_encoder()
    reader, writer = os.pipe()
    os.write(writer, encode(b"hi\n"))
    with discover([f"/dev/fd/{reader}"], count_entries=count_entries) as inventory:
        stream = inventory.sources[0].parts[0].open()
        for line in (b"hi\n", klog("two"), klog("three")):
            if line != b"hi\n":
                os.write(writer, encode(line))
            received = b""
            while stream.wait(0.02):
                received += stream.read1(4 << 20)
            assert received == line
        os.close(writer)
        assert stream.wait(30)
    os.close(reader)


def test_standard_input_from_a_pipe():
    assert show("-", "-", input=klog("a", "b")) == b"['stdin'] 2\n"


def test_standard_input_from_a_file_is_that_file(tmp_path):
    path = lay_out(tmp_path, {POD_LOG: klog("a", "b")}) / POD_LOG
    with path.open("rb") as file:
        assert show("-", tmp_path, stdin=file) == b"['till'] 2\n"
        path.unlink()
        os.lseek(file.fileno(), len(klog("a")), os.SEEK_SET)
        assert show("-", stdin=file) == b"['stdin'] 1\n"


def test_our_own_redirected_output_is_no_input(tmp_path):
    lay_out(tmp_path, {"a.log": klog("a"), "out.log": klog("earlier"), "err.log": klog("earlier")})
    with (tmp_path / "out.log").open("ab") as out, (tmp_path / "err.log").open("ab") as err:
        show(tmp_path, stdout=out, stderr=err)
    assert (tmp_path / "out.log").read_bytes().endswith(b"['a'] 1\n")
