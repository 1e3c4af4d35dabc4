"""A full relay, stalled clients, and stopping."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest

from tests.peers import wait_until
from tests.receiver import OK
from tests.relay.harness import EXPORT, LINE, Answer, relay_to, request_of


@contextmanager
def held_by_backend(relay, backend, protocol, request, **how):
    """Yield the future answer to a request that the backend sits on until the block ends."""
    release = threading.Event()
    backend.script.append(lambda _: release.wait(30) and OK)
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(relay.send, protocol, request, **how)
        try:
            backend.wait_until(lambda: backend.requests)
            yield answer
        finally:
            release.set()


@contextmanager
def stalled_upload(relay, protocol):
    """Begin a request that takes a place and never ends. Yield a function that says whether it was cut off."""
    if protocol == "http":
        with socket.create_connection(relay.address("HTTP").split(":"), timeout=30) as client:
            client.sendall(
                b"POST /v1/logs HTTP/1.1\r\nHost: relay\r\nContent-Type: application/x-protobuf\r\n"
                b"Content-Length: 500\r\nExpect: 100-continue\r\n\r\n"
            )
            assert client.recv(100).startswith(b"HTTP/1.1 100")
            yield lambda: client.recv(100) == b""
    else:
        done = threading.Event()
        with relay.channel() as channel:
            grpc.channel_ready_future(channel).result(30)
            call = channel.stream_unary(EXPORT).future(iter(done.wait, True), timeout=30)
            try:
                yield lambda: call.done() and call.code() in (grpc.StatusCode.CANCELLED, grpc.StatusCode.UNAVAILABLE)
            finally:
                done.set()


@pytest.mark.parametrize("limits", [{"pending_requests": 1}, {"request_bytes": 50_000, "pending_bytes": 100_000}])
def test_a_full_relay_says_later(backend, protocol, limits):
    request = request_of("x" * 40_000)
    with relay_to(backend, limits={**limits, "slow_seconds": 0}) as relay:
        with held_by_backend(relay, backend, protocol, request) as first:
            assert relay.send(protocol, request) == Answer("later", "the relay is full; try again")
        assert first.result() == relay.send(protocol, request) == Answer("ok")


def test_a_compressed_request_counts_at_its_full_size(backend):
    request = request_of("x" * 90_000)
    with (
        relay_to(backend, limits={"request_bytes": 100_000, "pending_bytes": 100_000}) as relay,
        held_by_backend(relay, backend, "http", request, compress=True),
    ):
        assert relay.send("http", request_of("x" * 20_000)).meaning == "later"


def test_a_crowd_is_told_later_and_each_acknowledged_request_arrives_once(backend, protocol):
    backend.delay = 0.02
    with (
        relay_to(backend, limits={"pending_requests": 2, "wait_seconds": 0.1}) as relay,
        ThreadPoolExecutor(30) as pool,
    ):
        answers = list(pool.map(lambda number: relay.send(protocol, request_of(f"line {number}")), range(60)))
    assert {answer.meaning for answer in answers} <= {"ok", "later"}
    acknowledged = [f"line {number}" for number, answer in enumerate(answers) if answer.meaning == "ok"]
    assert sorted(backend.bodies()) == sorted(acknowledged) != []


def test_a_stalled_upload_gives_way(backend, protocol):
    limits = {"pending_requests": 1, "slow_seconds": 0.2, "wait_seconds": 20}
    with relay_to(backend, limits=limits) as relay, stalled_upload(relay, protocol) as was_cut_off:
        wait_until(lambda: relay.send(protocol, request_of(LINE)) == Answer("ok") and was_cut_off(), "its place")
        assert "Synced" in backend.bodies()


def test_stopping_finishes_pending_requests_and_takes_nothing_new(backend, protocol):
    with relay_to(backend, health="0") as relay, stalled_upload(relay, protocol) as was_cut_off:
        with held_by_backend(relay, backend, protocol, request_of(LINE)) as answer:
            assert relay.probe("/readyz") == 200
            relay.stop.set()
            wait_until(lambda: relay.probe("/readyz") == 503, "the drain")
            assert relay.probe("/healthz") == 200
            assert relay.send(protocol, request_of(LINE)) == Answer("later", "the relay is stopping; try again")
            wait_until(was_cut_off, "the end of the stalled upload")
        assert answer.result() == Answer("ok")
    assert backend.bodies() == ["Synced"]


def test_stopping_during_an_outage_hands_the_request_back(backend, protocol):
    backend.default = 503
    with relay_to(backend, limits={"retry_seconds": 600, "drain_seconds": 0}) as relay, ThreadPoolExecutor(1) as thread:
        answer = thread.submit(relay.send, protocol, request_of(LINE))
        backend.wait_until(lambda: backend.requests)
        relay.stop.set()
        assert answer.result().meaning == "later"
