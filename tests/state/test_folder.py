import os
import random
import stat

import pytest

from otelconv.batch import Batch
from otelconv.errors import OtelconvError, UsageError
from otelconv.state.checkpoint_log import FILE_NAMES, SPARE_BYTES
from otelconv.state.folder import StateFolder
from otelconv.state.position import Fingerprint, Position
from tests.support import file_size_limit

ENDPOINT = "http://127.0.0.1:4318"


def position(offset, unfinished=""):
    converter = {"offset": offset, "unfinished": unfinished}
    return Position("/logs/app.log", "app.log", 12, 0, Fingerprint(offset, 1, 2, 3), converter=converter)


def reopen(path):
    notices = []
    with StateFolder(path, ENDPOINT, notices.append) as folder:
        return folder, notices


def test_what_was_saved_last_is_loaded(tmp_path):
    with StateFolder(tmp_path, ENDPOINT, pytest.fail) as folder:
        folder.save({1: position(10), 2: position(20)}, {"open": ["a"]})
        folder.save({1: position(11, "caf\xe9 \udc80\n"), 2: None}, {"open": ["b"]})
    folder, notices = reopen(tmp_path)
    assert folder.positions == {1: position(11, "caf\xe9 \udc80\n")}
    assert folder.reconciles == {"open": ["b"]}
    assert notices == []


def test_many_open_reconciles_take_little_room_and_come_back_in_order(tmp_path):
    reconciles = {"closed": "ab", "open": [[number, "2a0d5265636f" * 40] for number in range(1050)]}
    with StateFolder(tmp_path, ENDPOINT, pytest.fail) as folder:
        folder.save({}, reconciles)
    assert reopen(tmp_path)[0].reconciles == reconciles
    assert all(len((tmp_path / name).read_bytes().rstrip(b"\0")) < 50_000 for name in FILE_NAMES)


def test_the_files_stay_small_and_keep_no_old_text(tmp_path):
    with StateFolder(tmp_path, ENDPOINT, pytest.fail) as folder:
        folder.save({1: position(0, "an early entry")}, None)
        for offset in range(1, 60):
            folder.save({1: position(offset, "x" * 100_000)}, None)
    assert reopen(tmp_path)[0].positions[1].offset == 59
    for name in FILE_NAMES:
        assert (tmp_path / name).stat().st_size < 2 * SPARE_BYTES
        assert b"an early entry" not in (tmp_path / name).read_bytes()


def test_saving_one_position_writes_no_other(tmp_path):
    def used():
        return sum(len((tmp_path / name).read_bytes().rstrip(b"\0")) for name in FILE_NAMES)

    with StateFolder(tmp_path, ENDPOINT, pytest.fail) as folder:
        folder.save({key: position(key) for key in range(2000)}, None)
        before = used()
        folder.save({7: position(8)}, None)
        assert 0 < used() - before < 300


def test_only_the_owner_can_read_it(tmp_path):
    with StateFolder(tmp_path / "state", ENDPOINT, pytest.fail) as folder:
        folder.keep_refused(Batch("logs", b"request", 1))
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


def test_a_second_user_is_refused_until_the_first_is_done(tmp_path):
    with StateFolder(tmp_path, ENDPOINT, pytest.fail), pytest.raises(OtelconvError, match="another otelconv is using"):
        reopen(tmp_path)
    assert reopen(tmp_path)[1] == []


def test_another_destination_is_refused_and_nothing_changes(tmp_path):
    with StateFolder(tmp_path, ENDPOINT, pytest.fail) as folder:
        folder.save({1: position(10)}, None)
    with pytest.raises(UsageError, match=r"4318, not to other:4317"), StateFolder(tmp_path, "other:4317", pytest.fail):
        pass
    assert reopen(tmp_path)[0].positions == {1: position(10)}


def test_a_newer_version_is_refused(tmp_path):
    (tmp_path / FILE_NAMES[1]).write_bytes(b"otelconv-state 3\nanything")
    with pytest.raises(UsageError, match="version 3"):
        reopen(tmp_path)


def test_a_file_in_place_of_the_folder_is_explained(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(OtelconvError, match=r"cannot use .* as the state folder"):
        reopen(tmp_path / "state")


@pytest.mark.parametrize("seed", range(30))
def test_damage_is_reported_once_and_gives_an_earlier_checkpoint(tmp_path, seed):
    chance = random.Random(seed)
    with StateFolder(tmp_path, ENDPOINT, pytest.fail) as folder:
        for offset in range(5):
            folder.save({1: position(offset), 2: position(offset)}, None)
    path = max((tmp_path / name for name in FILE_NAMES), key=lambda file: len(file.read_bytes().rstrip(b"\0")))
    data = path.read_bytes().rstrip(b"\0")
    at = chance.choice([index for index in range(17, len(data)) if data[index - 1] != ord("\n")])
    flipped = data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]
    path.write_bytes(chance.choice([flipped, flipped, data[:at], b"", chance.randbytes(200)]))

    folder, notices = reopen(tmp_path)
    assert folder.positions in [{}, *({1: position(offset), 2: position(offset)} for offset in range(4))]
    assert len(notices) == 1 and "damaged" in notices[0]
    assert reopen(tmp_path)[1] == []


def test_saving_needs_no_new_space(tmp_path):
    notices = []
    with StateFolder(tmp_path, ENDPOINT, notices.append) as folder:
        with file_size_limit(os.path.getsize(tmp_path / FILE_NAMES[0])):
            for offset in range(40):
                folder.save({1: position(offset, "x" * 100_000)}, None)
        assert notices == []
    assert reopen(tmp_path)[0].positions[1].offset == 39


def test_a_disk_that_takes_nothing_is_reported_and_saving_catches_up(tmp_path):
    notices = []
    with StateFolder(tmp_path, ENDPOINT, notices.append) as folder, file_size_limit(0):
        folder.save({1: position(10)}, None)
        folder.save({2: position(20)}, None)
    assert [notice.split(" in ")[0] for notice in notices] == ["cannot save the state", "the state"]
    assert reopen(tmp_path)[0].positions == {1: position(10), 2: position(20)}


def test_refused_batches_are_bounded_until_some_are_removed(tmp_path):
    batch = Batch("logs", bytes(400_000), 1)
    with StateFolder(tmp_path, ENDPOINT, pytest.fail, refused_limit=1 << 20) as folder:
        folder.keep_refused(batch)
    with StateFolder(tmp_path, ENDPOINT, pytest.fail, refused_limit=1 << 20) as folder:
        folder.keep_refused(batch)
        with pytest.raises(OSError, match="limit of 1 MiB"):
            folder.keep_refused(batch)
        next(folder.refused_path.iterdir()).unlink()
        folder.keep_refused(batch)
        assert len(list(folder.refused_path.iterdir())) == 2
