"""A follower whose database of facts fails."""

from contextlib import contextmanager

import pytest

from otelconv.follow import fact_store
from tests.correlation.requests import audited, block, trace_id
from tests.follow.rig import Rig, append
from tests.support import file_size_limit


@pytest.fixture
def rig(tmp_path):
    (tmp_path / "logs").mkdir()
    rig = Rig(tmp_path / "state", tmp_path / "logs")
    rig.backend.signals.append("traces")
    rig.logs, rig.database = tmp_path / "logs", tmp_path / "state" / "facts.db"
    return rig


def write_requests(rig, numbers, **more):
    append(rig.logs / "audit.log", "".join(f"{audited(n, n, n + 0.9, **more)}\n" for n in numbers).encode())
    append(rig.logs / "apiserver.log", "".join(f"{block(n, n + 0.001, n + 0.8)}\n" for n in numbers).encode())


def joined_traces(rig):
    for _ in range(3):
        rig.step(6)
    return [span.trace_id.hex() for span in rig.backend.spans if span.parent_span_id]


@contextmanager
def unwritable(rig):
    """SQLite cannot create its journal, while checkpoints could still be written, as on a full disk."""
    journal = rig.database.with_name("facts.db-journal")
    journal.symlink_to("missing/journal")
    yield
    journal.unlink(missing_ok=True)


@pytest.mark.parametrize("earlier", [[], [1]])
def test_logs_and_spans_go_on_and_saving_catches_up(rig, earlier):
    with rig:
        write_requests(rig, earlier)
        rig.settle()
        with unwritable(rig):
            write_requests(rig, [2])
            assert len(rig.settle()) == 2 * len(earlier) + 2
            assert joined_traces(rig) == [*map(trace_id, [*earlier, 2])]
            write_requests(rig, [3])
            rig.settle()
            assert rig.follower.cannot_save
        rig.step(fact_store.RETRY_SECONDS)
        assert not rig.follower.cannot_save
    assert [notice.split()[:2] for notice in rig.notices] == [["cannot", "write"], [str(rig.database), "is"]]
    sent = len(rig.bodies())
    with rig:
        assert len(rig.settle()) == sent
        assert joined_traces(rig)[-1] == trace_id(3)


def test_a_kill_loses_no_span_that_waited_in_memory(rig):
    with rig, unwritable(rig):
        write_requests(rig, [1])
        rig.settle()
    with rig:
        rig.settle()
        assert joined_traces(rig) == [trace_id(1)]


def test_a_stop_saves_the_positions_that_waited(rig):
    with rig, unwritable(rig):
        write_requests(rig, [1])
        rig.settle()
        rig.follower.finish(for_good=False)
        rig.step(0)
    assert joined_traces(rig.start()) == [trace_id(1)]
    assert len(rig.settle()) == 2
    rig.kill()


def test_a_damaged_database_is_replaced(rig):
    rig.database.parent.mkdir()
    rig.database.write_bytes(b"what a failing disk left" * 100)
    write_requests(rig, [1])
    with rig:
        rig.settle()
    with rig:
        assert joined_traces(rig) == [trace_id(1)]
    [notice] = rig.notices
    assert notice.startswith(f"cannot read {rig.database}")


def test_the_joins_move_to_memory_if_their_file_fails(rig, monkeypatch):
    monkeypatch.setattr(fact_store, "_INDEX_CACHE_KIB", 1)
    numbers = range(1, 100)
    write_requests(rig, numbers, user={"username": "u" * 2000})
    with rig:
        rig.settle()
        with file_size_limit(0):
            assert sorted(joined_traces(rig)) == sorted(map(trace_id, numbers))
    assert sum("using memory instead" in notice for notice in rig.notices) == 1
