"""Several requests in flight: concurrency, order, marks and stopping."""

import random
import threading
import time

import pytest

from otelconv.errors import OtelconvError
from otelconv.export.concurrency import ConcurrencyLimit, StreamOrder
from otelconv.formats.encodings import RequestEncoding
from tests.export.support import every_protocol, exporter_to, receiver_for
from tests.formats.samples import log_batch, numbered, submit
from tests.peers.process import wait_until
from tests.receiver import OK, Receiver

MINUTE = 60 * 10**9


def first_body(request):
    return request.items[0].body.string_value


@every_protocol
def test_as_many_requests_are_in_flight_as_allowed_and_no_more(protocol):
    together = threading.Barrier(4, timeout=20)

    def answer_in_fours(_):
        together.wait()
        return OK

    with (
        receiver_for(protocol, default=answer_in_fours) as receiver,
        exporter_to(receiver, protocol, in_flight=4) as exporter,
    ):
        submit(exporter, *(log_batch([body]) for body in numbered(0, 12)))
    assert (receiver.most_in_flight, len(receiver.bodies())) == (4, 12)


@pytest.mark.parametrize(
    ("fixed", "answers", "size"),
    [
        (None, [(0.001, True), *[(0.5, True)] * 50], 8),
        (None, [(0.021, True)] * 50, 18),
        (None, [(0.05, True)] * 3, 11),
        (None, [(0.05, True)] * 50, 32),
        (None, [*[(0.05, True)] * 50, (1.5, True)], 8),
        (None, [*[(0.05, True)] * 50, (0.05, False)], 8),
        (1, [(0.05, True)] * 50, 1),
        (64, [(5, False)], 64),
    ],
)
def test_the_window_follows_the_distance_and_not_the_queue(fixed, answers, size):
    window = ConcurrencyLimit(fixed)
    for answer in answers:
        window.note(*answer)
    assert window.size == size


def test_more_requests_are_in_flight_to_a_distant_backend():
    with Receiver(delay=0.1) as receiver, exporter_to(receiver) as exporter:
        submit(exporter, *(log_batch([body]) for body in numbered(0, 100)))
    assert 8 < receiver.most_in_flight <= 32
    assert sorted(receiver.bodies()) == sorted(numbered(0, 100))


def test_marks_are_reached_in_order_and_only_after_acknowledgement():
    chance, bodies, reached = random.Random(1), numbered(0, 80), []

    def unevenly(_):
        time.sleep(chance.random() / 200)
        return chance.choice([200, 200, 200, 503])

    with Receiver(default=unevenly) as receiver, exporter_to(receiver) as exporter:
        for count, body in enumerate(bodies, 1):
            submit(exporter, log_batch([body]))
            exporter.on_acknowledged(
                lambda count=count: reached.append((count, set(bodies[:count]) <= set(receiver.bodies())))
            )
    assert reached == [(count, True) for count in range(1, 81)]
    assert sorted(receiver.bodies()) == sorted(bodies)


def test_one_in_flight_is_strict_order_through_retries():
    with Receiver(script=[200, 503, 200, 429, 503]) as receiver, exporter_to(receiver, in_flight=1) as exporter:
        submit(exporter, *(log_batch([body]) for body in "abcd"))
    assert [first_body(request) for request in receiver.requests] == list("abbcccd")


def test_nothing_new_is_sent_while_a_batch_is_retried():
    with Receiver(script=[503] * 6) as receiver, exporter_to(receiver) as exporter:
        submit(exporter, log_batch(["a"]))
        receiver.wait_until(lambda: len(receiver.requests) > 1)
        submit(exporter, log_batch(["b"]))
    assert [first_body(request) for request in receiver.requests] == list("aaaaaaab")


@pytest.mark.parametrize(("span", "max_records"), [(40, 2), (200, 1)], ids=["whole", "in parts"])
def test_a_backend_with_lokis_rule_refuses_nothing(span, max_records):
    chance, newest = random.Random(2), 0

    def loki(request):
        nonlocal newest
        time.sleep(chance.random() / 100)
        minutes = [int(record.body.string_value) for record in request.items]
        newest = max(newest, *minutes)
        return 400 if min(minutes) < newest - 60 else OK

    with Receiver(default=loki) as receiver, exporter_to(receiver) as exporter:
        for start in range(0, 600, span):
            minutes = range(start, start + span, 20)
            request = log_batch(map(str, minutes), {7: (minutes[0] * MINUTE, minutes[-1] * MINUTE)})
            for batch in RequestEncoding(max_records=max_records).encode(request):
                exporter.submit(batch)
    assert len(receiver.bodies()) == 30


def test_other_streams_and_small_steps_are_not_held_back():
    ranges = [{1: (0, MINUTE)}, {1: (MINUTE, 44 * MINUTE)}, {2: (900 * MINUTE, 990 * MINUTE)}]

    def answer_when_all_are_here(_):
        receiver.wait_until(lambda: len(receiver.requests) == 3)
        return OK

    with Receiver(default=answer_when_all_are_here) as receiver, exporter_to(receiver) as exporter:
        submit(exporter, *(log_batch(["a"], streams) for streams in ranges))
    assert receiver.most_in_flight == 3


def test_a_stream_waits_no_more_once_the_backend_has_taken_it_out_of_order():
    def batch(oldest, newest):
        return log_batch(["a"], {1: (oldest * MINUTE, newest * MINUTE)})

    order = StreamOrder()
    for half in (batch(100, 300), batch(100, 300)):
        order.acknowledge(half)
    assert order.must_wait(batch(400, 500), [batch(300, 400)])
    order.acknowledge(batch(200, 210))
    assert not order.must_wait(batch(400, 500), [batch(300, 400)])


def test_no_mark_is_reached_past_a_refused_batch():
    reached = []
    with (
        Receiver(default=lambda request: 400 if first_body(request) == "b" else OK) as receiver,
        pytest.raises(OtelconvError, match="400"),
        exporter_to(receiver) as exporter,
    ):
        for body in "abc":
            submit(exporter, log_batch([body]))
            exporter.on_acknowledged(lambda body=body: reached.append(body))
    assert reached == ["a"]


def test_a_failing_mark_ends_the_run_and_later_marks():
    reached = []

    def save():
        raise OtelconvError("cannot save")

    with (
        Receiver(delay=0.02) as receiver,
        pytest.raises(OtelconvError, match="save"),
        exporter_to(receiver) as exporter,
    ):
        submit(exporter, log_batch(["a"]))
        exporter.on_acknowledged(save)
        exporter.on_acknowledged(lambda: reached.append("later"))
    assert reached == []


def test_abort_frees_a_blocked_call_and_the_threads_end():
    with (
        Receiver(default=503) as receiver,
        pytest.raises(OtelconvError, match="stopped before"),
        exporter_to(receiver, retry_for=None) as exporter,
    ):
        submit(exporter, log_batch(["a"]))
        threading.Timer(0.05, exporter.abort).start()
    assert wait_until(lambda: all(t.name != "otelconv-sender" for t in threading.enumerate()), "the senders' end")


def test_a_rate_limits_each_request_to_a_seconds_worth():
    with Receiver() as receiver, exporter_to(receiver, rate=1000) as exporter:
        submit(exporter, log_batch(numbered(0, 1002)))
    assert [len(request.items) for request in receiver.requests] == [501, 501]
