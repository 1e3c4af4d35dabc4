import gzip
import os
import shutil
from functools import partial

import pytest

from otelconv.sources.listed import ListedFile
from otelconv.sources.model import Part, ResourceHint, Source
from otelconv.sources.text import open_text
from otelconv.state.folder import StateFolder
from otelconv.state.resume import BatchPositions


def lines(first, last):
    return b"".join(b"I0304 09:00:00.000000       1 main.go:1] line %d\n" % number for number in range(first, last))


def part_of(path):
    status = path.stat()
    file = ListedFile.of(str(path), status)
    return Part(str(path), status.st_size, status.st_mtime_ns, partial(open_text, str(path)), file=file)


def source_of(*paths):
    return Source(ResourceHint("app"), [part_of(path) for path in paths])


@pytest.fixture
def run(tmp_path):
    """Do what a batch run does, with an offset for a converter. Return the text that it sends."""

    def run(*paths, killed_after=None):
        source, sent = source_of(*paths), b""
        with StateFolder(tmp_path / "state", "backend", pytest.fail) as folder:
            positions = BatchPositions(folder)
            first, snapshot = positions.find(source) or (0, None)
            for index in range(first, len(paths)):
                offset = snapshot["offset"] if snapshot and index == first else 0
                with source.parts[index].open() as stream:
                    text = stream.read()[offset:][:killed_after]
                sent += text
                if killed_after or index == len(paths) - 1:
                    positions.commit([(source, index, {"offset": offset + len(text)})], {"open": []})
                    break
        return sent

    return run


@pytest.fixture(params=[3, 500], ids=["small", "large"])
def text(request):
    return lines(0, request.param)


@pytest.mark.parametrize("store", [bytes, gzip.compress, lambda text: text.decode().encode("utf-16")])
def test_a_killed_run_resumes_and_a_finished_one_sends_nothing(tmp_path, run, text, store):
    log = tmp_path / "app.log"
    log.write_bytes(store(text))
    assert run(log, killed_after=100) + run(log) == text
    assert run(log) == b""


@pytest.mark.parametrize("store", [bytes, gzip.compress])
def test_a_grown_file_sends_the_rest(tmp_path, run, text, store):
    log = tmp_path / "app.log"
    log.write_bytes(store(text))
    run(log)
    with log.open("ab") as file:
        file.write(store(lines(900, 905)))
    assert run(log) == lines(900, 905)


@pytest.mark.parametrize("store", [bytes, gzip.compress])
def test_a_replaced_file_is_sent_anew_even_if_it_begins_alike(tmp_path, run, store):
    log = tmp_path / "app.log"
    log.write_bytes(store(lines(0, 500)))
    run(log)
    log.write_bytes(store(other := lines(0, 400) + lines(1000, 1400)))
    assert run(log) == other


def test_twins_are_both_sent(tmp_path, run, text):
    for name in ("a.log", "b.log"):
        (tmp_path / name).write_bytes(text)
        assert run(tmp_path / name) == text


def test_a_moved_file_and_one_fetched_again_are_known(tmp_path, run, text):
    log, moved = tmp_path / "a.log", tmp_path / "b.log"
    log.write_bytes(text)
    run(log)
    assert run(log.rename(moved)) == b""
    shutil.copy(moved, log)
    os.replace(log, moved)
    assert run(moved) == b""


@pytest.mark.parametrize("rotation", ["rename", "copytruncate", "compress"])
def test_a_rotated_file_is_not_sent_twice(tmp_path, run, text, rotation):
    log, rotated = tmp_path / "app.log", tmp_path / "app.log.1"
    log.write_bytes(text)
    run(log)
    whole = text + lines(600, 610)
    log.write_bytes(whole)
    if rotation == "rename":
        log.rename(rotated)
    else:
        rotated.write_bytes(gzip.compress(whole) if rotation == "compress" else whole)
    log.write_bytes(lines(700, 710))
    assert run(rotated, log) == lines(600, 610) + lines(700, 710)
    assert run(rotated, log) == b""
    assert run(rotated) == b""

    log.write_bytes(lines(800, 810))
    assert run(rotated, log) == lines(800, 810)


def test_parts_that_were_sent_by_separate_runs_are_not_sent_again_together(tmp_path, run, text):
    log, rotated = tmp_path / "app.log", tmp_path / "app.log.1"
    log.write_bytes(text)
    run(log)
    log.rename(rotated)
    log.write_bytes(lines(700, 710))
    run(log)
    assert run(rotated, log) == b""


def test_an_older_part_that_was_never_sent_is_not_skipped(tmp_path, run):
    log, rotated = tmp_path / "app.log", tmp_path / "app.log.1"
    log.write_bytes(lines(10, 20))
    rotated.write_bytes(lines(0, 10))
    run(log)
    assert run(rotated, log).startswith(lines(0, 10))


def test_a_file_replaced_during_the_run_gets_no_position(tmp_path, run):
    log = tmp_path / "app.log"
    log.write_bytes(lines(0, 10))
    with StateFolder(tmp_path / "state", "backend", pytest.fail) as folder:
        positions, source = BatchPositions(folder), source_of(log)
        positions.find(source)
        log.write_bytes(lines(10, 30))
        positions.commit([(source, 0, {"offset": 100})], {"open": []})
    assert run(log) == lines(10, 30)


def test_a_member_is_known_while_its_archive_is_the_same(tmp_path):
    archive = tmp_path / "logs.tar"
    source = Source(ResourceHint("app"), [Part(f"{archive}!/pods/app.log", 500, 0, open)])

    def found(content):
        archive.write_bytes(content)
        with StateFolder(tmp_path / "state", "backend", pytest.fail) as folder:
            positions = BatchPositions(folder)
            result = positions.find(source), positions.folder.reconciles
            positions.commit([(source, 0, {"offset": 100})], {"open": [1]})
            return result

    assert found(b"one") == (None, None)
    assert found(b"one") == ((0, {"offset": 100}), {"open": [1]})
    assert found(b"two")[0] is None
