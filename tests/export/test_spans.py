"""Spans that fail never stop the logs."""

from dataclasses import replace

import pytest

from otelconv.batch import Batch
from otelconv.errors import OtelconvError
from otelconv.state.refused import RefusedBatches
from tests.export.support import QUICK, every_protocol, exporter_to, receiver_for
from tests.formats.samples import log_batch, span_batch, submit
from tests.receiver import OK, Receiver, Reply

IMPATIENT = replace(QUICK, span_patience=0.05)
MIXED = [span_batch("ab"), log_batch(["one"]), span_batch("c"), log_batch(["two"])]


def for_spans(reply):
    return lambda request: reply if request.signal == "traces" else OK


@every_protocol
@pytest.mark.parametrize("reply", [400, 403, 500, Reply(rejected=9)])
def test_a_batch_run_sends_all_logs_and_then_fails(protocol, reply):
    with (
        receiver_for(protocol, default=for_spans(reply)) as receiver,
        pytest.raises(OtelconvError, match=r"refused 3 spans.*All logs were delivered"),
        exporter_to(receiver, protocol, in_flight=1) as exporter,
    ):
        submit(exporter, *MIXED)
    assert receiver.bodies() == ["one", "two"]


@pytest.mark.parametrize("reply", [400, 403, 500, 503, Reply(429, retry_after=600)])
@pytest.mark.parametrize("state", ["none", "full", "empty"])
def test_a_follower_goes_on_and_keeps_the_spans_if_it_can(reply, state):
    kept, notices, reached = [], [], []

    def keep(batch):
        if state == "full":
            raise OSError("disk full")
        kept.append(batch.count)

    options = {"retry_for": None, "timing": IMPATIENT, "keep_refused": None if state == "none" else keep}
    with Receiver(default=for_spans(reply)) as receiver, exporter_to(receiver, notices=notices, **options) as exporter:
        submit(exporter, *MIXED)
        exporter.on_acknowledged(lambda: reached.append(True))
    assert (sorted(receiver.bodies()), reached, exporter.stats.failing_since) == (["one", "two"], [True], None)
    assert (sum(kept), exporter.stats.lost_spans) == ((3, 0) if state == "empty" else (0, 3))
    assert sum("Logs go on" in notice for notice in notices) == 1


@pytest.mark.parametrize("retry_for", [None, 20])
def test_one_404_after_accepted_spans_loses_none(retry_for):
    with Receiver(script=[OK, 404]) as receiver, exporter_to(receiver, retry_for=retry_for, in_flight=1) as exporter:
        submit(exporter, span_batch("a"), span_batch("b"), span_batch("c"))
    assert [span.name for span in receiver.spans()] == ["a", "b", "c"]


def test_spans_are_not_given_up_while_logs_fail_too():
    timing = replace(QUICK, span_patience=1)
    with (
        Receiver(script=[Reply(503, retry_after=2)] * 2, default=503) as receiver,
        exporter_to(receiver, retry_for=None, timing=timing) as exporter,
    ):
        submit(exporter, span_batch("a"), log_batch(["one"]))
        receiver.wait_until(lambda: sum(request.signal == "logs" for request in receiver.requests) > 1)
        receiver.default = OK
    assert (receiver.bodies(), len(receiver.spans())) == (["one"], 1)


def test_kept_spans_leave_most_of_the_room_to_logs(tmp_path):
    refused = RefusedBatches(tmp_path / "refused", 1 << 20)
    refused.keep(Batch("traces", bytes(200_000), 1))
    with pytest.raises(OSError, match="for spans"):
        refused.keep(Batch("traces", bytes(200_000), 1))
    refused.keep(Batch("logs", bytes(800_000), 1))
    assert len(list(refused.path.iterdir())) == 2
