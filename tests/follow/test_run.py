"""`follow` in real time, against a real receiver."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import urllib3

from otelconv.errors import OtelconvError
from otelconv.export.otlp import OtlpExporter
from otelconv.follow.run import follow
from otelconv.formats.files import read_requests
from otelconv.state.folder import StateFolder
from otelconv.transport.destination import resolve
from tests.follow.rig import OPTIONS, append, entries, entry, numbered
from tests.peers import free_addresses, wait_until
from tests.receiver import Receiver


@contextmanager
def following(log, receiver, state=None, **options):
    """Leaving it stops the follower, as SIGTERM does."""
    stop, notices = threading.Event(), []
    destination = resolve(receiver.url, environ={})
    keep = state and state.keep_refused
    with (
        OtlpExporter(destination, retry_for=None, in_flight=1, notify=notices.append, keep_refused=keep) as exporter,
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


def test_an_outage_makes_it_unready_but_leaves_it_alive(log):
    [address] = free_addresses(1)

    def status(path):
        return urllib3.request("GET", f"http://{address}/{path}", retries=False).status

    with Receiver(default=503) as receiver, following(log, receiver, health=address):
        receiver.wait_until(lambda: len(receiver.requests) > 1)
        during = status("healthz"), status("readyz")
        receiver.default = 200
        wait_until(lambda: status("readyz") == 200, "readiness")
    assert during == (200, 503)
