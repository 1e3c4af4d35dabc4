"""What reaches the backend."""

import gzip

import pytest

from tests.receiver import Receiver
from tests.relay.harness import LINE, PROTOBUF, TRACE_BLOCK, Answer, attributes, relay_to, request_of


@pytest.mark.parametrize("protocol", ["grpc", "http", "json"])
def test_bodies_are_parsed_plain_and_compressed(relay, backend, protocol):
    for compress in False, True:
        assert relay.send(protocol, request_of(LINE), compress=compress) == Answer("ok")
    assert backend.bodies() == ["Synced", "Synced"]
    for record in backend.records():
        assert (record.severity_number, record.time_unix_nano) == (9, 1_772_618_401_000_123_000)
        assert attributes(record).items() >= {"attempt": 3, "k8s.object.name": "cart", "code.line.number": 42}.items()


@pytest.mark.parametrize("onward", ["grpc", "http/json"])
def test_it_forwards_over_the_other_protocols_too(onward):
    with Receiver(onward.partition("/")[0]) as backend, relay_to(backend, onward) as relay:
        assert relay.send("http", request_of(LINE, *TRACE_BLOCK)) == Answer("ok")
    assert (len(backend.records()), len(backend.spans())) == (2, 2)


def test_a_chunked_body_of_several_gzip_members(relay, backend):
    body = b"".join(gzip.compress(request_of(line).SerializeToString()) for line in (LINE, LINE))
    chunks = (body[start : start + 7] for start in range(0, len(body), 7))
    assert relay.post(chunks, {**PROTOBUF, "Content-Encoding": "gzip"}) == Answer("ok")
    assert backend.bodies() == ["Synced", "Synced"]


def test_json_ids_are_hex(relay, backend):
    record = '{"traceId": "%s", "body": {"stringValue": "hello"}, "newField": 1}' % ("ab" * 16)
    relay.send("json", b'{"resourceLogs": [{"scopeLogs": [{"logRecords": [%s]}]}]}' % record.encode())
    assert backend.records()[0].trace_id == b"\xab" * 16


def test_what_the_sender_had_set_is_kept(relay, backend, protocol):
    request = request_of(LINE)
    (group,) = request.resource_logs
    group.schema_url = "https://example.com/schema/1"
    group.resource.attributes.add(key="service.name").value.string_value = "cart"
    group.scope_logs[0].scope.name = "tailer"
    group.scope_logs[0].scope.version = "1.2"
    sent = group.scope_logs[0].log_records[0]
    sent.trace_id, sent.span_id, sent.flags, sent.event_name = b"t" * 16, b"s" * 8, 1, "sync"
    sent.attributes.add(key="log.iostream").value.string_value = "stderr"
    sent.attributes.add(key="shard").value.int_value = 4
    relay.send(protocol, request)

    (arrived,) = backend.accepted()[0].message.resource_logs
    assert (arrived.resource, arrived.schema_url) == (group.resource, group.schema_url)
    assert arrived.scope_logs[0].scope == group.scope_logs[0].scope
    (record,) = backend.records()
    assert record.body.string_value == "Synced"
    for name in "trace_id", "span_id", "flags", "event_name", "observed_time_unix_nano":
        assert getattr(record, name) == getattr(sent, name)
    assert attributes(record).items() >= attributes(sent).items()


def test_unrecognised_records_pass_unchanged(relay, backend, protocol):
    request = request_of("just some words", "", "  and more\nover two lines", "", "")
    sent = request.resource_logs[0].scope_logs[0].log_records
    sent[0].severity_text, sent[0].time_unix_nano = "notice", 5
    sent[3].body.kvlist_value.values.add(key="already").value.bool_value = True
    sent[4].ClearField("body")
    relay.send(protocol, request)
    assert backend.records() == list(sent)


def test_a_trace_block_in_separate_records_gives_one_record_and_its_spans(relay, backend, protocol):
    relay.send(protocol, request_of(*TRACE_BLOCK))
    (record,) = backend.records()
    assert record.body.string_value.endswith("\n".join(TRACE_BLOCK[1:]))
    relay.stop.set()
    backend.wait_until(backend.spans)
    root, step = sorted(backend.spans(), key=lambda span: span.parent_span_id)
    assert (root.name, step.name, step.parent_span_id) == ("Get pods", "About to write a response", root.span_id)
    assert (record.trace_id.hex(), record.span_id) == ("0f8fad5bd9cb469fa16570867728950e", root.span_id)


def test_a_large_request_goes_on_in_order_and_in_small_ones(relay, backend, protocol):
    numbers = range(6000)
    lines = [f"I0304 10:00:01.000123       7 a.go:1] {number} {'x' * 800}" for number in numbers]
    assert relay.send(protocol, request_of(*lines)) == Answer("ok")
    assert [int(body.split()[0]) for body in backend.bodies()] == list(numbers)
    assert max(len(request.body) for request in backend.requests) < 1_000_000


def test_an_empty_request_succeeds_and_is_not_forwarded(relay, backend):
    assert [relay.send(protocol, b"") for protocol in ("grpc", "http", "json")] == [Answer("ok")] * 3
    assert backend.requests == []


def test_spans_can_be_left_out(backend):
    with relay_to(backend, traces=False) as relay:
        assert relay.send("http", request_of(*TRACE_BLOCK)) == Answer("ok")
    assert {request.signal for request in backend.requests} == {"logs"}


def test_lines_are_joined_whatever_the_order_of_attributes(relay, backend):
    request = request_of(*TRACE_BLOCK)
    pairs = [("log.file.name", "0.log"), ("log.file.path", "/pods/0.log"), ("log.iostream", "stderr")]
    for turn, record in enumerate(request.resource_logs[0].scope_logs[0].log_records):
        for key, value in pairs[turn:] + pairs[:turn]:  # A Collector writes them in the order of a Go map.
            record.attributes.add(key=key).value.string_value = value
    relay.send("http", request)
    assert len(backend.records()) == 1
