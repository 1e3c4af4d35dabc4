"""Entries, secrets and zones that go on from one of the relay's requests to the next."""

import random
from itertools import pairwise

import pytest

from otelconv.core.relay.bodies import Relay
from otelconv.formats.plain import read_records, read_spans
from otelconv.relay.forwarder import identity_from_path
from tests.core.rig import FILE_TIME, KLOG, at, reading
from tests.core.samples import KLOG_ENTRIES, STRUCTURED_ENTRIES, WRAPPERS, wrapped
from tests.core.senders import request_of, sent
from tests.core.test_relay import KEY, KEY_LINES, POD_PATH, relayed
from tests.relay.harness import OWN_BLOCK

SECOND = 10**9
WRITTEN = at("07:41:02.0002")
STACK = ["main.work()", "\t/src/main.go:9 +0x1d", "main.main()", "\t/src/main.go:4 +0x13"]


def lines(*texts, after=0, path=POD_PATH):
    attributes = {"log.file.path": path, "log.iostream": "stderr"}
    return request_of(*(sent(text, attributes, time_unix_nano=WRITTEN + after) for text in texts))


@pytest.fixture
def relay():
    return Relay(reading().settings(), identity_from_path)


def give(relay, request, *, delivered=True, sender="a", now=FILE_TIME):
    """Return the bodies of the records, each behind a plus if it is marked as repeated. None leaves it in flight."""
    conversion = relay.convert(request, now, sender)
    if delivered is not None:
        relay.conclude(conversion, delivered)
    records = [record for out in conversion.requests if not out.traces for record in read_records(out.body)]
    return ["+" * record.attributes.get("otelconv.repeated", False) + record.body for record in records]


def spans_of(conversion):
    return [span for out in conversion.requests if out.traces for span in read_spans(out.body)]


def test_the_start_of_a_cut_entry_goes_out_at_once_and_the_whole_entry_follows(relay):
    assert give(relay, lines(KLOG + "a", KLOG + "b")) == ["a", "b"]
    assert give(relay, lines("c", KLOG + "d")) == ["+b\nc", "d"]
    assert give(relay, lines(KLOG + "e")) == ["e"]
    assert relay.counts.records == 5


def test_a_function_that_ends_a_request_goes_out_alone_before_it_joins_its_stack(relay):
    give(relay, lines("panic: x", "", "goroutine 1 [running]:", *STACK[:2]))
    assert give(relay, lines(STACK[2])) == [STACK[2]]
    assert give(relay, lines(STACK[3])) == ["+panic: x"]


def test_a_request_that_was_not_delivered_gives_the_same_again(relay):
    give(relay, lines(KLOG + "a"))
    request = lines("b", KLOG + "c", after=1)
    assert give(relay, request, delivered=False) == give(relay, request) == ["+a\nb", "c"]


def test_nothing_is_joined_without_evidence_that_it_follows(relay):
    give(relay, lines(KLOG + "a"))
    assert give(relay, lines("b"), sender="another node") == ["b"]
    assert give(relay, lines("b", path="/var/log/other.log")) == ["b"]
    assert give(relay, lines("late", after=2 * SECOND)) == ["late"]
    give(relay, lines(KLOG + "a", after=3 * SECOND))
    assert give(relay, lines("early", after=3 * SECOND - 1)) == ["early"]


def test_a_sender_with_several_requests_in_flight_gets_no_joins_for_a_minute(relay):
    give(relay, lines(KLOG + "a"), delivered=None)
    assert give(relay, lines("b", KLOG + "c")) == ["b", "c"]
    assert give(relay, lines("d", KLOG + "e"), now=FILE_TIME + 59 * SECOND) == ["d", "e"]
    assert give(relay, lines("f"), now=FILE_TIME + 61 * SECOND) == ["+e\nf"]


def test_offsets_show_whether_a_request_follows_even_among_several_in_flight(relay):
    def line(text, offset):
        attributes = {"log.file.path": POD_PATH, "log.iostream": "stderr", "log.file.record_offset": offset}
        return request_of(sent(text, attributes, time_unix_nano=WRITTEN))

    give(relay, line(KLOG + "a", 500), delivered=None)
    assert give(relay, line("b", 500 + len(KLOG) + 42)) == ["+a\nb"]
    assert give(relay, line("after a gap", 900)) == ["after a gap"]


def test_records_of_no_named_file_go_on_only_with_a_stack(relay):
    give(relay, request_of(sent(KLOG + "a")))
    assert give(relay, request_of(sent("b"), sent(KLOG + "c"))) == ["b", "c"]
    assert give(relay, request_of(*map(sent, STACK))) == ["+c"]


@pytest.mark.parametrize("cut", [1, 2])
def test_a_cut_trace_block_gives_each_span_once(cut):
    whole = relayed(lines(*OWN_BLOCK))
    assert relayed([lines(*OWN_BLOCK[:cut]), lines(*OWN_BLOCK[cut:]), lines(KLOG + "m")]).spans == whole.spans != []


def test_a_block_whose_end_does_not_come_gives_its_spans_after_a_wait_and_only_then(relay):
    give(relay, lines(*OWN_BLOCK[:2]))
    assert [len(spans_of(relay.expire(FILE_TIME + wait * SECOND))) for wait in (4, 5, 6)] == [0, 2, 0]
    assert spans_of(relay.convert(lines(OWN_BLOCK[2]), FILE_TIME + 7 * SECOND, "a")) == []


def test_an_entry_that_never_ends_is_repeated_only_up_to_a_limit(relay):
    given = [give(relay, lines(KLOG + "a"))] + [give(relay, lines("x" * 20_000)) for _ in range(40)]
    assert sum(len(body) for (body,) in given) < 1.3 * 2**20 + 40 * 20_000
    assert given[-1] == ["x" * 20_000]


def test_forgetting_files_loses_no_span(relay):
    for number in range(3):
        give(relay, lines(*OWN_BLOCK[:2], path=f"/var/log/{number}.log"))
    assert len(spans_of(relay.expire(FILE_TIME + 601 * SECOND))) == 6
    assert give(relay, lines(OWN_BLOCK[2], path="/var/log/0.log")) == [OWN_BLOCK[2]]


def test_the_zone_is_remembered_for_a_line_that_shows_none():
    ahead = KLOG.replace("07:41", "09:41")
    late = lines(ahead + "late", after=5 * 60 * SECOND)
    assert [record.time_ns for record in relayed([lines(ahead + "a"), late]).records] == [at("07:41:02.0001")] * 2


@pytest.mark.parametrize(
    "secret",
    [
        [*KEY[:4], "Qm90", KEY[-1]],
        ["kind: Secret", "data:", "  name: Qm90dG9t", "  more: TUlJRXY="],
    ],
    ids=["key", "manifest"],
)
def test_a_secret_is_masked_when_each_line_has_its_own_request(relay, secret):
    text = "".join(body for line in secret for body in give(relay, lines(line)))
    assert [part for part in ("MIIEv", "Qm90", "TUlJ") if part in text] == []


@pytest.mark.parametrize("header", ["", KLOG])
def test_the_middle_of_a_key_is_masked_by_a_relay_that_never_sees_its_ends(relay, header):
    assert give(relay, lines(*(header + line for line in KEY_LINES))) == ["[REDACTED]"] * 3


def test_a_certificate_that_is_cut_stays(relay):
    give(relay, lines("-----BEGIN CERTIFICATE-----"))
    assert give(relay, lines(*KEY_LINES)) == KEY_LINES


def test_a_line_that_may_open_the_objects_of_a_dump_goes_out_once(relay):
    def plain(text):
        return request_of(sent(text, {"log.file.path": "/dump.txt"}))

    give(relay, plain("==== END logs for container a of pod b/c ===="))
    assert give(relay, plain("{")) == ["{"]
    assert give(relay, plain(KLOG + "m"), now=FILE_TIME + 9 * SECOND) == ["m"]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wherever_a_file_is_cut_each_entry_arrives_whole_and_each_span_once(wrapper):
    choices = random.Random(wrapper)
    text = wrapped(wrapper, "\n".join(choices.sample(KLOG_ENTRIES + STRUCTURED_ENTRIES, 12)))
    records = [sent(line, {"log.file.path": "/var/log/a.log"}) for line in text.split("\n")]
    cuts = [0, *sorted(choices.sample(range(1, len(records)), len(records) // 2)), len(records)]
    named = {"service.name": "a"}
    whole = relayed(request_of(*records, resource=named))
    cut = relayed([request_of(*records[start:end], resource=named) for start, end in pairwise(cuts)])
    for record in cut.records:
        record.attributes.pop("otelconv.repeated", None)
    assert [record for record in whole.records if record not in cut.records] == []
    assert sorted(cut.spans, key=repr) == sorted(whole.spans, key=repr)
