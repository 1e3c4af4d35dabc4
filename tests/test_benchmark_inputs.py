"""The generated inputs hold what the benchmarks and the profile-guided build rely on."""

import sys
from collections import Counter

import pytest

import otelconv
from benchmarks import inputs, training


@pytest.mark.parametrize("name", ["events", "events-json"])
def test_events_give_pod_starts_and_rollouts(name, tmp_path):
    path = inputs.prepared(name, 200_000, tmp_path)
    names = Counter(span.name for span in otelconv.spans(path))
    assert 0.9 < path.stat().st_size / 200_000 < 1.1
    assert names["Start pod"] >= 2 and names["Roll out Deployment"] >= 2 and names["Pull image"] >= 4


def test_a_bundle_and_its_archive_give_the_same_records(tmp_path):
    folder, archive = (inputs.prepared(name, 50_000, tmp_path) for name in ("bundle", "bundle-tar-gz"))
    bodies = Counter(record.body for record in otelconv.records(folder))
    assert 50_000 <= sum(log.stat().st_size for log in folder.rglob("*.log")) < 55_000
    assert bodies["Started container manager"] == 1
    assert bodies == Counter(record.body for record in otelconv.records(archive))


def test_the_training_runs_todays_commands(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(training, "COMMON_BYTES", 2000)
    monkeypatch.setattr(training, "OTHER_BYTES", 500)
    monkeypatch.setattr(sys, "argv", ["training", str(tmp_path)])
    training.main()
    assert " spans." in capfd.readouterr().err
