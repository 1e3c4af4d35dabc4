import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otelconv.formats.from_json import from_json
from tests.receiver import items_of, parse_otlp_json

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)

integers = st.integers(-(2**63), 2**63 - 1)
scalars = st.one_of(
    st.just({}),
    st.fixed_dictionaries({"stringValue": st.text(max_size=8)}),
    st.fixed_dictionaries({"boolValue": st.booleans()}),
    st.fixed_dictionaries({"intValue": integers | integers.map(str)}),
    st.fixed_dictionaries({"doubleValue": st.floats(-1e9, 1e9) | st.sampled_from(["NaN", "Infinity", "-Infinity"])}),
    st.fixed_dictionaries({"bytesValue": st.sampled_from(["", "AA==", "-_8", "+/8="])}),
)


def pairs(values):
    return st.lists(st.fixed_dictionaries({}, optional={"key": st.text(max_size=4), "value": values}), max_size=3)


values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: {"arrayValue": {"values": items}})
        | pairs(inner).map(lambda items: {"kvlistValue": {"values": items}})
    ),
    max_leaves=5,
)
ids = {"traceId": st.binary(min_size=16, max_size=16).map(bytes.hex), "spanId": st.just("00F067AA0BA902B7")}
shared = {**ids, "attributes": pairs(values), "flags": st.integers(0, 2**32 - 1)}
times = st.integers(0, 2**64 - 1).map(str)
records = st.fixed_dictionaries(
    {}, optional={**shared, "timeUnixNano": times, "body": values, "severityNumber": st.integers(0, 24)}
)
spans = st.fixed_dictionaries(
    {},
    optional={
        **shared,
        "parentSpanId": st.just(""),
        "kind": st.sampled_from([2, "SPAN_KIND_CLIENT"]),
        "end_time_unix_nano": times,
        "status": st.sampled_from([{}, {"code": 2, "message": "failed"}, None]),
        "links": st.lists(st.fixed_dictionaries(ids), max_size=2),
    },
)


def logs_json(*items):
    return json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": items}]}]}).encode()


@quick
@given(records, spans)
def test_agrees_with_the_official_parser(record, span):
    traces = json.dumps({"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": [span]}]}]}).encode()
    for text, signal in ((logs_json(record), "logs"), (traces, "traces")):
        assert from_json(text, signal).SerializeToString() == parse_otlp_json(text, signal).SerializeToString()


def test_unknown_keys_are_skipped_and_integers_may_look_like_floats():
    text = logs_json({"future": {"a": [1]}, "timeUnixNano": "1.5e3", "body": {"intValue": 2.0, "other": 1}})
    [record] = items_of(from_json(text, "logs"))
    assert (record.time_unix_nano, record.body.int_value) == (1500, 2)


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"[]",
        b'{"resourceLogs": {}}',
        b"\xff\xfe\xfd",
        b"[" * 100_000,
        logs_json(7),
        logs_json({"traceId": "AAECAwQFBgcICQoLDA0ODw=="}),
        logs_json({"spanId": "zzzzzzzzzzzzzzzz"}),
        logs_json({"spanId": "00 f0 67 aa 0ba9"}),
        logs_json({"body": {"bytesValue": "?!"}}),
        logs_json({"timeUnixNano": "-1"}),
        logs_json({"timeUnixNano": "1e999999999"}),
        logs_json({"timeUnixNano": "NaN"}),
        logs_json({"severityNumber": "LOUD"}),
        logs_json({"attributes": [{"key": "a", "value": {"intValue": "1.5"}}]}),
        logs_json({"attributes": [{"key": "a", "value": {"stringValue": 1}}]}),
        logs_json({"attributes": [{"key": "a", "value": "text"}]}),
        logs_json({"attributes": ["text"]}),
    ],
    ids=lambda text: repr(text[-50:]),
)
def test_malformed_input_is_a_value_error(text):
    with pytest.raises(ValueError):
        from_json(text, "logs")


def test_half_a_surrogate_pair_does_not_cost_the_request():
    text = logs_json(
        {"body": {"stringValue": "a\ud83d"}, "attributes": [{"key": "k", "value": {"stringValue": "\udc00"}}]}
    )
    [record] = items_of(from_json(text, "logs"))
    assert (record.body.string_value, record.attributes[0].value.string_value) == ("a\ufffd", "\ufffd")


def test_a_byte_that_is_not_utf8_does_not_cost_the_request():
    text = logs_json({"body": {"stringValue": "a?b"}}).replace(b"?", b"\xff")
    assert items_of(from_json(text, "logs"))[0].body.string_value == "a\ufffdb"
