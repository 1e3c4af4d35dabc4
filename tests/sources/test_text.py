import bz2
import gzip
import io
import lzma
import os
import pickle
import random
import zlib

import pytest

from otelconv.formats.zstd import zstd
from otelconv.sources.text import open_text
from tests.sources.support import klog, lay_out, numbered, read, read_part, tar_of

TEXT = numbered(20_000)
COMPRESSORS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "bzip2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": zstd.compress,
}


def read_one(tmp_path, content):
    reading = read(lay_out(tmp_path, {"a.log": content}))
    return reading.text, next(iter(reading.failures.values()), None)


@pytest.mark.parametrize("codec", COMPRESSORS)
def test_joined_and_padded_frames_are_read_whatever_the_name(tmp_path, codec):
    compress = COMPRESSORS[codec]
    content = compress(TEXT[:999]) + compress(b"") + compress(TEXT[999:]) + bytes(512)
    assert read_one(tmp_path, content) == (TEXT, None)


@pytest.mark.parametrize("codec", COMPRESSORS)
def test_a_cut_file_gives_its_start_and_then_fails(tmp_path, codec):
    packed = COMPRESSORS[codec](TEXT)
    text, failure = read_one(tmp_path, packed[: len(packed) * 3 // 4])
    assert TEXT.startswith(text) and len(text) > len(TEXT) // 2
    assert "a.log: it is cut short" in failure


def test_a_gzip_cut_anywhere_gives_as_much_as_zlib_can(tmp_path):
    packed = gzip.compress(TEXT)
    for cut in [*random.Random(2).sample(range(len(packed)), 12), 5, len(packed) - 1, len(packed) - 8]:
        text, failure = read_one(tmp_path, packed[:cut])
        # ISA-L decodes several literals at a time, so it can stop a byte or two before zlib.
        assert TEXT.startswith(text) and len(zlib.decompressobj(31).decompress(packed[:cut])) - len(text) <= 2
        assert "cut short" in failure


def test_a_wrong_checksum_costs_no_text(tmp_path):
    text, failure = read_one(tmp_path, gzip.compress(TEXT)[:-8] + b"12345678")
    assert text == TEXT
    assert "damaged" in failure


def test_all_that_comes_before_damage_is_recovered(tmp_path):
    packer = zlib.compressobj(wbits=31)
    content = packer.compress(TEXT) + packer.flush(zlib.Z_FULL_FLUSH) + b"\xff" * 100
    text, failure = read_one(tmp_path, content)
    assert text == TEXT
    assert "damaged" in failure


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("compress", [bytes, COMPRESSORS["gzip"]])
def test_a_byte_order_mark_gives_the_encoding(tmp_path, encoding, compress):
    text = klog("é🙂") * 5000
    assert read_one(tmp_path, compress(("\ufeff" + text.decode()).encode(encoding))) == (text, None)


@pytest.mark.parametrize("pack", [bytes, COMPRESSORS["gzip"], lambda text: tar_of({"out.txt": text}, "gz")])
def test_lines_may_end_in_cr_alone(tmp_path, pack):
    assert read_one(tmp_path, pack(TEXT.replace(b"\n", b"\r"))) == (TEXT, None)


@pytest.mark.parametrize("text", [klog("a")[:-1] + b"\r50%" * 20_000 + b"\r\n", klog("a", "b").replace(b"\n", b"\r\n")])
def test_any_other_cr_stays(tmp_path, text):
    assert read_one(tmp_path, text) == (text, None)


def test_a_plain_part_seeks_and_never_counts_more_than_its_size(tmp_path):
    reading = read(lay_out(tmp_path, {"a.log": TEXT, "b.log.gz": (packed := gzip.compress(TEXT))}))
    plain, compressed = (source.parts[0] for source in reading.sources)
    assert (plain.plain, compressed.plain) == (True, False)
    assert reading.progress == (len(TEXT) + len(packed),) * 2
    with plain.open() as stream:
        assert stream.read(10) == TEXT[:10]
        stream.seek(-100, io.SEEK_END)
        assert stream.read() == TEXT[-100:]
        stream.seek(0)
        buffer = bytearray(len(TEXT) + 1)
        assert buffer[: stream.readinto(buffer)] == TEXT
    assert compressed.portable
    assert read_part(pickle.loads(pickle.dumps(compressed))) == (TEXT, None)


def test_a_file_that_vanishes_after_it_was_found_is_named(tmp_path):
    part = read(lay_out(tmp_path, {"a.log": TEXT})).sources[0].parts[0]
    os.remove(part.path)
    cause = f"it was deleted or moved away during the run, with {len(TEXT):,} bytes unread"
    assert read_part(part) == (b"", f"could not read all of {part.path}: {cause}")


def test_an_open_descriptor_can_be_read_as_text(tmp_path):
    with (lay_out(tmp_path, {"a.gz": gzip.compress(TEXT)}) / "a.gz").open("rb") as file:
        with open_text("gone.gz", file.fileno()) as text:
            assert list(text) == TEXT.splitlines(keepends=True)
        assert file.read(2) == b"\x1f\x8b"
