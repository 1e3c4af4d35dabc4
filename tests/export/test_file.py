import gzip
import io
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from otelconv.errors import OtelconvError, UsageError
from otelconv.export import file
from otelconv.export.file import FileExporter
from otelconv.formats.files import read_requests
from otelconv.formats.zstd import zstd
from tests.formats.samples import bodies_of, log_batch, span_batch, submit

DECOMPRESS = {"": bytes, ".gz": gzip.decompress, ".zst": zstd.decompress}


def write(path, *bodies):
    with FileExporter(path, None, "json") as exporter:
        submit(exporter, *(log_batch([body]) for body in bodies))


def bodies_in(data):
    return bodies_of(read_requests(io.BytesIO(data)))


@pytest.mark.parametrize("suffix", DECOMPRESS)
@pytest.mark.parametrize("format", ["json", "proto"])
def test_each_signal_gets_its_file(tmp_path, format, suffix):
    logs, traces = tmp_path / f"logs{suffix}", tmp_path / f"traces{suffix}"
    with FileExporter(logs, traces, format) as exporter:
        submit(exporter, log_batch(["a"]), span_batch(["s"]), log_batch(["b"]))
        assert not logs.exists()
    assert bodies_in(DECOMPRESS[suffix](logs.read_bytes())) == ["a", "b"]
    assert list(read_requests(io.BytesIO(DECOMPRESS[suffix](traces.read_bytes())))) == [span_batch(["s"])]
    assert sorted(tmp_path.iterdir()) == [logs, traces]


@pytest.mark.parametrize("suffix", DECOMPRESS)
def test_an_empty_result_is_a_valid_file(tmp_path, suffix):
    write(path := tmp_path / f"logs{suffix}")
    assert bool(path.read_bytes()) == bool(suffix)
    assert DECOMPRESS[suffix](path.read_bytes()) == b""


def test_an_interrupted_run_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "logs").write_text("old")
    with pytest.raises(KeyboardInterrupt), FileExporter(path, tmp_path / "traces", "json") as exporter:
        submit(exporter, log_batch(["a"]))
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    write(link, "a")
    assert link.is_symlink()
    assert bodies_in(real.read_bytes()) == ["a"]
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_large_file_is_whole_though_it_leaves_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "_LARGE_BYTES", 0)
    write(tmp_path / "logs", "a", "b")
    assert bodies_in((tmp_path / "logs").read_bytes()) == ["a", "b"]


@pytest.mark.parametrize("large_bytes", [0, file._LARGE_BYTES])
def test_a_fifo_is_written_in_place(tmp_path, monkeypatch, large_bytes):
    monkeypatch.setattr(file, "_LARGE_BYTES", large_bytes)
    os.mkfifo(fifo := tmp_path / "fifo")
    with ThreadPoolExecutor() as pool:
        data = pool.submit(fifo.read_bytes)
        write(fifo, "a")
    assert bodies_in(data.result()) == ["a"]
    assert fifo.is_fifo()


@pytest.mark.parametrize("path", ["None", "Path('/dev/stdout')", "Path('/dev/fd/1')"])
def test_redirected_standard_output_is_appended_to(tmp_path, path):
    write(target := tmp_path / "out", "old")
    code = f"from {__name__} import *; write({path}, 'new')"
    with target.open("ab") as output:
        subprocess.run([sys.executable, "-c", code], stdout=output, check=True, cwd=Path(__file__).parents[2])
    assert bodies_in(target.read_bytes()) == ["old", "new"]


def test_a_closed_pipe_is_passed_up():
    reading, writing = os.pipe()
    with pytest.raises(BrokenPipeError), FileExporter(Path(f"/dev/fd/{writing}"), None, "json") as exporter:
        os.close(reading)
        submit(exporter, log_batch(["a"]))
    os.close(writing)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_explained():
    with pytest.raises(OtelconvError, match=r"cannot write /dev/full: .*the disk is full"):
        write(Path("/dev/full"), "a")


def test_unusable_paths_are_explained_and_leave_nothing(tmp_path):
    with pytest.raises(OtelconvError, match="folder does not exist"):
        FileExporter(tmp_path / "logs", tmp_path / "missing" / "traces", "json").__enter__()
    with pytest.raises(OtelconvError, match="Is a directory"):
        write(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_only_the_null_device_takes_both_signals(tmp_path):
    with pytest.raises(UsageError, match="cannot share"):
        FileExporter(tmp_path / "out", tmp_path / "." / "out", "json")
    with FileExporter(Path(os.devnull), Path(os.devnull), "json") as exporter:
        submit(exporter, log_batch(["a"]), span_batch(["s"]))
    assert Path(os.devnull).is_char_device()


def test_protobuf_is_not_written_to_a_terminal():
    controller, terminal = os.openpty()
    with pytest.raises(UsageError, match="terminal"):
        FileExporter(Path(os.ttyname(terminal)), None, "proto").__enter__()
    os.close(controller)
    os.close(terminal)
