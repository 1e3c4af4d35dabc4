"""The runs of one container are sent oldest first."""

import random

import pytest

from tests.follow.rig import Rig, append, entries, numbered


def write_run(tmp_path, name, count):
    folder = tmp_path / "pods" / "shop_till-0_0a1b2c3d-1111-2222-3333-444455556666" / "till"
    folder.mkdir(parents=True, exist_ok=True)
    messages = numbered(0, count, f"run {name}")
    append(folder / f"{name}.log", entries(messages))
    return messages


@pytest.mark.parametrize("seed", range(4))
def test_backlogs_go_in_the_order_of_the_restart_count(tmp_path, seed):
    rng = random.Random(seed)
    written = {run: write_run(tmp_path, run, rng.choice([0, 1, 300])) for run in rng.sample([2, 9, 10, 11], 4)}
    with Rig(tmp_path / "state", tmp_path / "pods", round_bytes=5000) as rig:
        assert rig.settle() == [message for run in sorted(written) for message in written[run]]


def test_the_rest_of_a_run_goes_before_the_next_after_a_stop(tmp_path):
    expected = write_run(tmp_path, 9, 2)
    with Rig(tmp_path / "state", tmp_path / "pods", round_bytes=5000) as rig:
        rig.settle()
        rig.kill()
        expected += write_run(tmp_path, 9, 300) + write_run(tmp_path, 10, 300)
        assert rig.start().settle() == expected


def test_a_run_that_is_still_written_does_not_block_the_next(tmp_path):
    later = write_run(tmp_path, 1, 2)
    with Rig(tmp_path / "state", tmp_path / "pods") as rig:
        for _ in range(10):
            write_run(tmp_path, 0, 1)
            rig.step(0.2)
        assert set(later) <= set(rig.bodies())
