"""What the sender is told."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.receiver import OK, Reply
from tests.relay.harness import LINE, OWN_BLOCK, PROTOBUF, Answer, relay_to, request_of

SEVERAL_BATCHES = [f"I0304 10:00:01.000123       7 a.go:1] {number} {'x' * 5000}" for number in range(300)]


def test_the_answer_waits_for_the_backends(relay, backend, protocol):
    release = threading.Event()
    backend.default = lambda _: release.wait(30) and OK
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(relay.send, protocol, request_of(LINE))
        backend.wait_until(lambda: backend.requests)
        answered_early = wait([answer], 0.1).done
        release.set()
    assert not answered_early
    assert answer.result() == Answer("ok")


def test_an_outage_is_retryable_and_leaves_nothing_behind(relay, backend, protocol):
    backend.stop()
    answer = relay.send(protocol, request_of(LINE))
    assert answer.meaning == "later"
    assert backend.url in answer.message
    backend.start()
    assert relay.send(protocol, request_of(LINE)) == Answer("ok")
    assert backend.bodies() == ["Synced"]


def test_the_backends_pause_is_passed_back(relay, backend, protocol):
    backend.default = Reply(429, "slow down", retry_after=40)
    answer = relay.send(protocol, request_of(LINE))
    assert (answer.meaning, answer.pause) == ("later", 40)


def test_the_relays_own_bad_credentials_do_not_make_the_sender_drop_its_records(relay, backend, protocol):
    backend.default = 401
    assert relay.send(protocol, request_of(LINE)).meaning == "later"


@pytest.mark.parametrize("reply", [404, 405, 408, 409, 415, 500, 501, Reply(400, "json encoding isn't supported")])
def test_what_is_not_the_fault_of_the_data_is_retryable(relay, backend, protocol, reply):
    backend.default = reply
    assert relay.send(protocol, request_of(*OWN_BLOCK)).meaning == "later"
    backend.default = OK
    assert relay.send(protocol, request_of(*OWN_BLOCK)) == Answer("ok")
    assert (len(backend.records()), len(backend.spans())) == (1, 2)


@pytest.mark.parametrize("status", [400, 403, 404, 500])
def test_refused_spans_do_not_hold_up_the_logs_and_are_reported(relay, backend, status):
    relay.send("http", request_of(*OWN_BLOCK))
    backend.default = lambda request: status if request.signal == "traces" else OK
    assert relay.send("http", request_of(*OWN_BLOCK)).meaning == "ok"
    assert len(backend.records()) == 2
    assert any("refused 2 spans" in notice for notice in relay.notices)


def test_old_records_are_reported_once(relay):
    for _ in range(2):
        relay.send("http", request_of(LINE))
    assert sum("hours old" in notice for notice in relay.notices) == 1


def test_a_refusal_is_permanent_and_gives_the_reason(relay, backend, protocol):
    backend.default = Reply(400, "entry too old")
    answer = relay.send(protocol, request_of(LINE))
    assert answer.meaning == "refused"
    assert "entry too old" in answer.message


def test_a_partial_success_is_passed_back(relay, backend):
    backend.default = Reply(rejected=2, message="line too long")
    for protocol in "grpc", "http", "json":
        answer = relay.send(protocol, request_of(LINE, LINE, LINE))
        assert (answer.meaning, answer.rejected) == ("ok", 2)
        assert "line too long" in answer.message


def test_one_refused_part_of_a_large_request_is_a_partial_success(relay, backend):
    backend.script.append(400)
    answer = relay.send("http", request_of(*SEVERAL_BATCHES))
    assert answer.meaning == "ok"
    assert 0 < answer.rejected == len(SEVERAL_BATCHES) - len(backend.records())


def test_a_half_delivered_request_is_finished_rather_than_repeated(relay, backend):
    backend.script.extend([OK, 503])
    assert relay.send("http", request_of(*SEVERAL_BATCHES)) == Answer("ok")
    assert len(backend.records()) == len(SEVERAL_BATCHES)


def test_a_slow_backend_gets_its_whole_timeout(relay, backend):
    backend.delay = 1.2
    assert relay.send("http", request_of(LINE)) == Answer("ok")


def test_spans_never_cost_a_log_record(relay, backend):
    backend.default = lambda request: 503 if request.signal == "traces" else OK
    assert relay.send("http", request_of(*OWN_BLOCK)).meaning == "later"
    assert backend.records() == []

    backend.default = lambda request: Reply(400, "bad span") if request.signal == "traces" else OK
    answer = relay.send("http", request_of(*OWN_BLOCK))
    assert (answer.meaning, answer.rejected) == ("ok", 0)
    assert "2 spans" in answer.message

    backend.signals = ("logs",)
    assert relay.send("http", request_of(*OWN_BLOCK)) == Answer("ok")
    assert len(backend.records()) == 2


def test_malformed_requests_are_refused_and_leave_no_trace(relay, backend):
    cut = request_of(*OWN_BLOCK).SerializeToString()[:-3]
    bodies = [("grpc", cut), ("http", cut), ("json", b"{"), ("json", b'{"resourceLogs": 1}'), ("json", b"[" * 100_000)]
    answers = [relay.send(protocol, body) for protocol, body in bodies]
    answers.append(relay.post(b"plain", {**PROTOBUF, "Content-Encoding": "gzip"}))
    assert {answer.meaning for answer in answers} == {"refused"}
    assert sum("turned a request away" in notice for notice in relay.notices) == 2
    relay.send("http", request_of(LINE))
    assert (backend.bodies(), backend.spans()) == (["Synced"], [])


def test_requests_that_are_not_otlp_logs(relay):
    body = request_of("x" * 3_000_000).SerializeToString()
    assert relay.post(body, path="/v1/metrics").meaning == 404
    assert relay.post(None, method="GET").meaning == 405
    assert relay.post(body, {"Content-Type": "text/plain"}).meaning == 415
    assert relay.post(body, {**PROTOBUF, "Content-Encoding": "br"}).meaning == 415


def test_size_is_limited_before_and_after_decompression(backend):
    large = request_of("x" * 3_000_000)
    with relay_to(backend, limits={"request_bytes": 100_000}) as relay:
        answers = [relay.send(way, large, compress=gzip) for way in ("grpc", "http", "json") for gzip in (False, True)]
        answers.append(relay.post(iter([large.SerializeToString()])))
        assert [answer.meaning for answer in answers] == ["too large"] * 7
        assert backend.requests == []
        assert relay.send("grpc", request_of("x" * 99_000)) == Answer("ok")
