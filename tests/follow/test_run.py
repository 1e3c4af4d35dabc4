"""`follow` in real time, against a real receiver."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import urllib3

from otelconv.errors import OtelconvError
from otelconv.export.otlp import OtlpExporter
from otelconv.export.retry import Timing
from otelconv.follow.run import follow
from otelconv.formats.files import read_requests
from otelconv.state.folder import StateFolder
from otelconv.transport.destination import resolve
from tests.follow.rig import OPTIONS, append, entries, entry, numbered
from tests.peers import free_addresses, wait_until
from tests.receiver import Receiver
from tests.support import file_size_limit


@contextmanager
def following(log, receiver, state=None, **options):
    """Leaving it stops the follower, as SIGTERM does."""
    stop, notices = threading.Event(), []
    destination = resolve(receiver.url, environ={})
    retrying = {"retry_for": None, "timing": Timing(longest_pause=0.25), "keep_refused": state and state.keep_refused}
    with (
        OtlpExporter(destination, in_flight=1, notify=notices.append, **retrying) as exporter,
        ThreadPoolExecutor() as threads,
    ):
        run = threads.submit(
            follow, [str(log)], OPTIONS, exporter, state=state, stop=stop, notify=notices.append, **options
        )
        try:
            yield
        finally:
            stop.set()
        run.result()


@pytest.fixture
def log(tmp_path):
    append(tmp_path / "app.log", entry("first"))
    return tmp_path / "app.log"


def test_stopping_without_state_sends_everything_written(log):
    with Receiver() as receiver:
        with following(log, receiver):
            receiver.wait_until(receiver.bodies)
            append(log, entries(numbered(0, 30_000)) + entry("unended")[:-1])
        assert receiver.bodies() == ["first", *numbered(0, 30_000), "unended"]


def test_stopping_with_state_leaves_half_a_line_to_the_next_run(log, tmp_path):
    with Receiver() as receiver:
        with StateFolder(tmp_path / "state", "backend", pytest.fail) as state, following(log, receiver, state):
            append(log, entry("half")[:-1])
        assert receiver.bodies() == ["first"]
        with StateFolder(tmp_path / "state", "backend", pytest.fail) as state, following(log, receiver, state):
            append(log, b" and half\n")
        assert receiver.bodies() == ["first", "half and half"]


def test_a_refused_batch_is_kept_and_reading_goes_on(log, tmp_path):
    with (
        Receiver(script=[400]) as receiver,
        StateFolder(tmp_path / "state", "backend", pytest.fail) as state,
        following(log, receiver, state),
    ):
        receiver.wait_until(lambda: receiver.requests)
        append(log, entry("second"))
    assert receiver.bodies() == ["second"]
    [kept] = state.refused_path.iterdir()
    with kept.open("rb") as stream:
        assert [batch.body for batch in read_requests(stream)] == [receiver.requests[0].body]


def test_an_unauthorised_follower_holds_its_position_and_says_so_when_stopped(log, tmp_path):
    with Receiver(default=401) as receiver:
        with (
            pytest.raises(OtelconvError, match="will be sent by the next run"),
            StateFolder(tmp_path / "state", "backend", pytest.fail) as state,
            following(log, receiver, state, drain_seconds=0.3),
        ):
            receiver.wait_until(lambda: receiver.requests)
        receiver.default = 200
        with StateFolder(tmp_path / "state", "backend", pytest.fail) as state, following(log, receiver, state):
            pass
        assert receiver.bodies() == ["first"]
        assert not state.refused_path.exists()


class Probes:
    def __init__(self):
        [self.address] = free_addresses(1)

    def get(self, path):
        response = urllib3.request("GET", f"http://{self.address}/{path}", retries=False)
        return response.status, response.data.decode().strip()

    def await_unready(self, cause):
        wait_until(lambda: self.get("readyz") == (503, cause), cause)
        assert self.get("healthz") == (200, "ok")

    def await_ready(self):
        wait_until(lambda: self.get("readyz") == (200, "ok"), "readiness")


@pytest.mark.parametrize(
    ("reply", "refused_limit", "cause"),
    [
        (503, 1 << 20, "requests to the backend are failing"),
        (401, 1 << 20, "requests to the backend are failing"),
        (404, 1 << 20, "the backend refuses all records"),
        (400, 0, "refused batches cannot be kept"),
    ],
)
def test_a_failing_backend_makes_it_unready_but_leaves_it_alive(log, tmp_path, reply, refused_limit, cause):
    probes = Probes()
    with (
        Receiver(default=reply) as receiver,
        StateFolder(tmp_path / "state", "backend", pytest.fail, refused_limit=refused_limit) as state,
    ):
        keep = state.keep_refused
        state.keep_refused = lambda batch: receiver.default == 200 or keep(batch)
        with following(log, receiver, state, health=probes.address):
            receiver.wait_until(lambda: receiver.requests)
            probes.await_unready(cause)
            receiver.default = 200
            append(log, entry("second"))
            probes.await_ready()


def test_a_backend_that_does_not_answer_makes_it_unready(log, monkeypatch):
    monkeypatch.setattr("otelconv.follow.run.UNANSWERED_SECONDS", 0.5)
    probes, answers = Probes(), threading.Event()
    with (
        Receiver(default=lambda _: answers.wait(60) and 200) as receiver,
        following(log, receiver, health=probes.address),
    ):
        receiver.wait_until(lambda: receiver.most_in_flight)
        probes.await_unready("delivery makes no progress")
        answers.set()
        probes.await_ready()


def test_a_full_disk_makes_it_unready_until_there_is_room_even_if_no_log_grows(log, tmp_path):
    probes = Probes()
    with (
        Receiver() as receiver,
        StateFolder(tmp_path / "state", "backend", lambda _: None) as state,
        following(log, receiver, state, health=probes.address),
    ):
        receiver.wait_until(receiver.bodies)
        with file_size_limit(0):
            log.unlink()  # This changes the checkpoint without writing to a file.
            probes.await_unready("the state cannot be saved")
        probes.await_ready()
