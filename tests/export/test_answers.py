"""What each answer of a receiver leads to."""

import time
from contextlib import closing

import pytest

from otelconv.errors import OtelconvError
from otelconv.export.retry import RetryingSender, Timing
from otelconv.transport.destination import resolve
from otelconv.transport.result import ExportStatus
from tests.export.support import QUICK, every_protocol, exporter_to, receiver_for
from tests.formats.samples import bodies_of, log_batch, numbered, span_batch, submit
from tests.receiver import DROP, OK, Receiver, Reply


def failure(receiver, protocol=None, request=None, **options):
    with pytest.raises(OtelconvError) as caught, exporter_to(receiver, protocol, **options) as exporter:
        submit(exporter, request or log_batch(["a", "b", "c"]))
    return str(caught.value)


@every_protocol
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_logs_and_spans_arrive(protocol, compression):
    bodies, notices = numbered(0, 1200, padding=1000), []
    with (
        receiver_for(protocol) as receiver,
        exporter_to(receiver, protocol, compression=compression, notices=notices, in_flight=1) as exporter,
    ):
        submit(exporter, log_batch(bodies), span_batch(["s"]))
    assert receiver.bodies() == bodies
    assert [span.trace_id for span in receiver.spans()] == [bytes(range(16))]
    assert (exporter.stats.delivered, exporter.stats.retries, notices) == ({"logs": 1200, "traces": 1}, 0, [])


@every_protocol
def test_passing_failures_are_retried(protocol):
    notices = []
    with (
        receiver_for(protocol, 429, 502, 503, 504, DROP) as receiver,
        exporter_to(receiver, protocol, notices=notices) as exporter,
    ):
        submit(exporter, log_batch(["a"]))
    assert receiver.bodies() == ["a"]
    assert (exporter.stats.retries, exporter.stats.failing_since) == (5, None)
    assert len(notices) == 2 and notices[0].startswith("retrying") and notices[1].endswith("answers again")


@pytest.mark.parametrize(("protocol", "status"), [("http/protobuf", 429), ("grpc", "RESOURCE_EXHAUSTED")])
def test_a_named_delay_is_obeyed(protocol, status):
    with receiver_for(protocol, Reply(status, retry_after=0), Reply(status, retry_after=90)) as receiver:
        assert "asks for a pause of 90 s" in failure(receiver, protocol)
    assert [len(request.items) for request in receiver.requests] == [3, 3]


def test_pauses_grow_to_a_limit_and_yield_to_the_server():
    timing = Timing()
    assert timing.pause(1, None) <= 0.25 < timing.pause(3, 0) <= 1 < timing.pause(10**6, None) <= 5
    assert (timing.pause(1, 30), timing.pause(1, 1e9)) == (30, 600)


@every_protocol
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_too_large_halves_and_the_size_is_remembered(protocol, compression):
    bodies = numbered(0, 400, padding=200)
    with (
        receiver_for(protocol, max_bytes=20_000) as receiver,
        exporter_to(receiver, protocol, compression=compression, in_flight=1) as exporter,
    ):
        stale = exporter.encoding("logs")
        submit(exporter, log_batch(bodies[:200]))
        exporter.flush()
        refusals = len(receiver.requests) - len(receiver.accepted())
        for batch in stale.encode(log_batch(bodies[200:])):
            exporter.submit(batch)
    assert receiver.bodies() == bodies
    assert 0 < refusals == len(receiver.requests) - len(receiver.accepted())
    assert exporter.encoding("logs").request_bytes < 20_000


def test_one_record_that_is_too_large_fails_and_the_others_arrive():
    with Receiver(max_bytes=1000) as receiver:
        message = failure(receiver, request=log_batch(["a", "x" * 2000, "c"]))
    assert "refused 1 log record: HTTP 413" in message and "raise the receiver's limit" in message
    assert receiver.bodies() == ["a", "c"]


def test_a_backend_that_finds_everything_too_large_is_not_asked_about_each_record():
    with Receiver(default=413) as receiver:
        assert "refused 2,000 log records" in failure(receiver, request=log_batch(numbered(0, 2000)))
    assert len(receiver.requests) < 60


@every_protocol
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply(rejected=2, message="over quota"), "refused 2 log records: a partial success (over quota)"),
        (Reply(400, "bad field"), "(bad field)"),
        (Reply(400, "entry has timestamp too old"), "--shift-time"),
        (Reply(401, "who?"), "(who?); check the credentials"),
        (Reply(404), "--no-logs"),
        (Reply(500, "broken"), "(broken)"),
    ],
    ids=["partial", "400", "loki", "401", "404", "500"],
)
def test_a_refusal_fails_with_its_cause_and_is_not_repeated(protocol, reply, expected):
    with receiver_for(protocol, reply) as receiver:
        message = failure(receiver, protocol)
    assert expected in message and receiver.address in message
    assert len(receiver.requests) == 1


def test_a_redirect_is_neither_followed_nor_an_acknowledgement():
    with Receiver() as other, Receiver(default=Reply(307, headers={"Location": f"{other.url}/x?t=1"})) as receiver:
        assert f"redirect ({other.url}/x)" in failure(receiver)
    assert other.requests == []


def test_a_login_page_is_no_acknowledgement():
    page = Reply(body=b"<html><title>Sign in</title></html>", headers={"Content-Type": "text/html"})
    with Receiver(default=page) as receiver:
        assert "no OTLP answer (Sign in)" in failure(receiver)


@every_protocol
def test_a_dead_endpoint_is_announced_and_given_up(protocol):
    notices = []
    with receiver_for(protocol) as receiver:
        pass
    message = failure(receiver, protocol, retry_for=0.2, notices=notices)
    assert "connection refused" in message and "--retry-for" in message
    assert len(notices) == 1 and notices[0].startswith("retrying") and "connection refused" in notices[0]


@every_protocol
def test_a_warning_is_passed_on_once(protocol):
    notices = []
    with (
        receiver_for(protocol, default=Reply(message="deprecated")) as receiver,
        exporter_to(receiver, protocol, notices=notices) as exporter,
    ):
        submit(exporter, log_batch(["a"]), log_batch(["b"]))
    assert exporter.stats.delivered["logs"] == 2
    assert len(notices) == 1 and "deprecated" in notices[0]


@every_protocol
def test_a_servers_text_shows_no_secret_and_stays_text(protocol):
    headers = ["authorization=Basic bWU6aHVudGVyMg==", "api-key=canary/0123456789", "tenant=1"]
    echo = "\x1b[2J bWU6aHVudGVyMg== hunter2 canary%2F0123456789 CANARY/012... tenant 1 of 12\n" + "x" * 3000
    with receiver_for(protocol, Reply(401, echo)) as receiver:
        message = failure(receiver, protocol, headers=headers)
    assert not any(secret in message for secret in ("bWU6", "hunter2", "0123456789", "CANARY", "\x1b", "\n"))
    assert "tenant *** of 12" in message and len(message) < 700


@every_protocol
def test_a_backend_without_traces_gets_the_logs_and_one_notice(protocol):
    notices = []
    with (
        receiver_for(protocol, signals=["logs"]) as receiver,
        exporter_to(receiver, protocol, notices=notices, in_flight=1) as exporter,
    ):
        submit(exporter, span_batch("ab"), log_batch(["a"]), span_batch("c"), log_batch(["b"]))
    assert [request.signal for request in receiver.requests] == ["traces", "logs", "logs"]
    assert exporter.stats.skipped_spans == 3
    assert len(notices) == 1 and "takes no traces" in notices[0]


@pytest.mark.parametrize("logs", [False, True])
def test_a_run_of_only_spans_fails_if_they_are_not_taken(logs):
    with Receiver(signals=["logs"]) as receiver:
        assert "2 spans" in failure(receiver, request=span_batch("ab"), logs=logs)


def test_a_sidecar_asks_again_about_traces_right_after_a_first_404():
    with (
        Receiver(script=[404]) as receiver,
        exporter_to(receiver, retry_for=None, in_flight=1) as exporter,
    ):
        submit(exporter, span_batch("a"), span_batch("b"))
    assert [span.name for span in receiver.spans()] == ["b"]


@every_protocol
def test_a_sidecar_holds_on_bad_credentials_and_keeps_what_is_refused(protocol):
    kept, errors, reached = [], [OSError("disk full")], []

    def keep(batch):
        if errors:
            raise errors.pop()
        kept.append(batch)

    with (
        receiver_for(protocol, 401, 403, OK, Reply(413, "message too large"), 400, 400) as receiver,
        exporter_to(receiver, protocol, compression="gzip", retry_for=None, in_flight=1, keep_refused=keep) as exporter,
    ):
        submit(exporter, log_batch(["held"]), log_batch(["bad", "worse"]))
        exporter.on_acknowledged(lambda: reached.append(len(kept)))
        submit(exporter, log_batch(["next"]))
    assert receiver.bodies() == ["held", "next"]
    assert (bodies_of(kept), kept[0].count, reached) == (["bad", "worse"], 2, [1])
    assert exporter.stats.refused["logs"] == 2


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (OK, ExportStatus.ACCEPTED),
        (Reply(rejected=1), ExportStatus.PARTIAL),
        (400, ExportStatus.REFUSED),
        (401, ExportStatus.MISCONFIGURED),
        (503, ExportStatus.RETRY),
    ],
)
def test_a_sender_returns_its_outcome(reply, expected):
    with (
        Receiver(default=reply) as receiver,
        closing(RetryingSender(resolve(receiver.url, environ={}), notify=print, timing=QUICK)) as sender,
    ):
        outcome = sender.deliver(log_batch(["a", "b"]), time.monotonic() + 0.05)
    assert outcome.status is expected
    assert bool(outcome.problem) == (expected is not ExportStatus.ACCEPTED)
    assert (sender.stats.failing_since is not None) == bool(outcome.pending)
