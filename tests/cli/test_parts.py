"""`convert -o FOLDER`, and reading such a folder back."""

import json
import pickle
import shutil

import pytest

import otelconv
from otelconv.batch import Batch
from otelconv.errors import OtelconvError
from otelconv.export.parts import BATCHES_PER_PART, PartsOutput
from otelconv.formats.manifest import MANIFEST_NAME
from tests.jobs.support import converted
from tests.support import EXAMPLE_LOGS, run_cli

LOG = EXAMPLE_LOGS / "operator.log"


@pytest.fixture
def out(tmp_path):
    otelconv.convert(LOG, logs=f"{tmp_path}/out/")
    return tmp_path / "out"


def manifest_of(folder):
    return json.loads((folder / MANIFEST_NAME).read_text())


def listed(folder):
    return [part["name"] for part in manifest_of(folder)["parts"]]


@pytest.mark.parametrize(
    ("place", "name", "suffix"), [("{}/", "out", ".jsonl"), ("local://{}", "a/out.binpb.zst", ".binpb.zst")]
)
def test_a_folder_reads_back_as_the_logs_do(tmp_path, place, name, suffix):
    folder, expected = tmp_path / name, converted(LOG)
    assert run_cli("convert", LOG, "-o", place.format(folder)).returncode == 0
    manifest = manifest_of(folder)
    assert manifest["version"] == 1
    assert [(part["signal"], part["items"]) for part in manifest["parts"]] == [
        ("logs", len(expected.logs)),
        ("traces", len(expected.traces)),
    ]
    assert all(part.endswith(suffix) for part in listed(folder))
    for paths in [place.format(folder)], sorted(folder.iterdir()):
        again = converted(*paths)
        assert (again.logs, again.traces, again.report.failures) == (expected.logs, expected.traces, [])


def test_a_second_run_replaces_the_parts_and_no_other_file(out):
    before = listed(out)
    (out / "logs-notes.jsonl").write_text("mine")
    (out / f".{before[0]}.0badf00d").write_text("left by a killed writer")
    otelconv.convert(EXAMPLE_LOGS / "etcd.log", logs=out)
    assert {path.name for path in out.iterdir()} == {MANIFEST_NAME, "logs-notes.jsonl", *listed(out)}
    assert set(before).isdisjoint(listed(out))


def test_a_run_that_fails_leaves_the_earlier_output(out):
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(KeyboardInterrupt), PartsOutput.at(str(out), None, []).exporter() as exporter:
        for _ in range(BATCHES_PER_PART):
            exporter.submit(Batch("logs", b"{}\n", 1))
        assert len(list(out.iterdir())) == len(before) + 1
        raise KeyboardInterrupt
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


def test_no_manifest_is_written_for_parts_that_have_gone(tmp_path):
    with pytest.raises(OtelconvError, match="lacks 1 part"), PartsOutput.at(str(tmp_path), None, []).exporter() as one:
        one.submit(Batch("logs", b"{}\n", 1))
        one.flush()
        next(tmp_path.iterdir()).unlink()
    assert not list(tmp_path.iterdir())


def test_what_a_dask_coordinator_returns_does_not_grow_with_the_parts(tmp_path):
    sizes = set()
    for parts in 1, 20:
        with PartsOutput.at(str(tmp_path), None, []).exporter() as exporter:
            for _ in range(parts):
                exporter.submit(Batch("logs", b"{}\n", 1))
                exporter.flush()
        assert len(listed(tmp_path)) == parts
        sizes.add(len(pickle.dumps(exporter.stats)))
    assert len(sizes) == 1


def test_leftovers_are_not_read(out):
    name = listed(out)[0]
    shutil.copy(out / name, out / name.replace("-00000-", "-00001-"))
    shutil.copy(out / name, out / f".{name}.0badf00d")
    again = converted(out)
    assert (again.logs, again.report.failures) == (converted(LOG).logs, [])


def test_a_missing_part_is_a_failure_unless_it_is_excluded(out):
    assert converted(out, exclude=["traces-*"]).report.failures == []
    (out / (name := listed(out)[1])).unlink()
    done = run_cli("show", out)
    assert (done.returncode, done.stdout) == (1, run_cli("show", LOG).stdout)
    assert f"{name}: the manifest lists it, but it is missing" in done.stderr


@pytest.mark.parametrize(
    ("manifest", "problem"), [(None, "has not finished"), ("[1", "damaged"), ('{"version": 2}', "not version 1")]
)
def test_parts_without_a_usable_manifest_are_read_only_when_named(out, manifest, problem):
    (out / MANIFEST_NAME).write_text(manifest) if manifest else (out / MANIFEST_NAME).unlink()
    again = converted(out)
    assert not again.logs
    assert problem in again.report.failures[0]
    assert converted(out / "logs-*.jsonl").logs == converted(LOG).logs


def test_mistakes(out):
    for paths, traces, problem in ([out], None, "is an input"), ([LOG], out / "spans.jsonl", "without --traces"):
        with pytest.raises(otelconv.UsageError, match=problem):
            otelconv.convert(*paths, logs=out, traces=traces)
    with pytest.raises(otelconv.UsageError, match="use otelconv send"):
        otelconv.convert(LOG, logs="http://127.0.0.1:9")
    with pytest.raises(OtelconvError, match=r"cannot write to .*Not a directory"):
        otelconv.convert(LOG, logs=f"{out / MANIFEST_NAME}/below/")


@pytest.mark.parametrize("place", ["{}/", "local://{}"])
@pytest.mark.parametrize("format", ["json", "flat"])
def test_a_second_run_does_not_read_its_own_parts(tmp_path, out, place, format):
    if format == "flat":  # Such rows look like a log, so they would be read beside other logs too.
        shutil.copy(LOG, tmp_path)
    folder = tmp_path / "merged"
    first, second = (otelconv.convert(tmp_path, logs=place.format(folder), format=format) for _ in range(2))
    assert first.records == second.records == len(converted(LOG).logs)
    assert "this run's own output" in second.skipped.values()
    assert run_cli("convert", tmp_path, "-o", place.format(folder), "--format", format).returncode == 0
    assert manifest_of(folder)["parts"][0]["items"] == first.records


def test_a_pattern_for_the_parts_that_would_be_replaced_is_refused(out):
    before = sorted(out.iterdir())
    done = run_cli("convert", out / "logs-*", "-o", out)
    assert (done.returncode, sorted(out.iterdir())) == (2, before)


def test_a_folder_that_has_lost_every_part_is_a_failure(out):
    assert converted(out, LOG, exclude=["*.jsonl"]).report.failures == []
    for name in listed(out):
        (out / name).unlink()
    assert len(converted(out, LOG).report.failures) == len(listed(out))


def test_the_manifest_is_no_skipped_file_so_an_empty_output_reads_back(tmp_path):
    otelconv.convert(LOG, logs=f"{tmp_path}/", where=["body=nothing"])
    assert listed(tmp_path) == []
    assert run_cli("show", tmp_path).returncode == 0


@pytest.mark.parametrize("name", ["out/", "out.jsonl"])
def test_a_run_that_finds_no_log_leaves_the_earlier_output(tmp_path, name):
    place, notes = f"{tmp_path}/{name}", tmp_path / "notes"
    otelconv.convert(LOG, logs=place)
    notes.mkdir()
    (notes / "README.md").write_text("no log")
    done = run_cli("convert", notes, "-o", place)
    assert (done.returncode, "1 file skipped" in done.stderr) == (1, True)
    with pytest.raises(OtelconvError, match="no logs were found"):
        otelconv.convert(notes, logs=place)
    assert converted(place).logs == converted(LOG).logs
