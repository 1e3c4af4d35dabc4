"""With many folders a full scan is rare, so new logs must be found by the scans of likely folders in between."""

import shutil

import pytest

from otelconv.follow import follower, watcher
from otelconv.follow.directory import Directory
from tests.follow.rig import Rig, append, entry

QUIET_PODS = 40


@pytest.fixture
def pods(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "SCAN_SECONDS_PER_FOLDER", 1.0)
    monkeypatch.setattr(watcher, "LIKELY_FOLDERS", 2)
    pods = tmp_path / "log" / "pods"
    (pods / "shop_pulling_1").mkdir(parents=True)
    for number in range(QUIET_PODS):
        (pods / f"shop_quiet-{number}_1" / "app").mkdir(parents=True)
        (pods / f"shop_quiet-{number}_1" / "app" / "0.log").touch()
    return pods


def live_for_a_second(rig, pod):
    """The pod's folder, the container's folder and the log each appear a tick after the other."""
    for make in lambda: pod.mkdir(exist_ok=True), (pod / "job").mkdir, (pod / "job" / "0.log").touch:
        make()
        rig.step(0.2)
    append(pod / "job" / "0.log", entry("began"))
    rig.step(0.2)
    append(pod / "job" / "0.log", entry("ended"))
    shutil.rmtree(pod)


@pytest.mark.parametrize("argument", ["log", "log/pods", "log/pods/shop_*", "log/pods/*/*/*.log"])
@pytest.mark.parametrize("pod", ["shop_new_1", "shop_pulling_1"])
def test_a_pod_that_lives_between_two_full_scans_is_read_whole(tmp_path, pods, argument, pod):
    with Rig(tmp_path / "state", tmp_path / argument) as rig:
        rig.step()
        live_for_a_second(rig, pods / pod)
        assert rig.settle() == ["began", "ended"]


def test_quiet_folders_are_left_to_the_full_scan(tmp_path, pods, monkeypatch):
    with Rig(tmp_path / "state", pods) as rig:
        rig.settle()
        refreshed, refresh = set(), Directory.refresh
        monkeypatch.setattr(Directory, "refresh", lambda self: refreshed.add(self) or refresh(self))
        rig.step(1)
        assert 0 < len(refreshed) <= 4 * watcher.LIKELY_FOLDERS
        rig.step(follower.MAX_SCAN_SECONDS)
        assert len(refreshed) == 2 * QUIET_PODS + 2
