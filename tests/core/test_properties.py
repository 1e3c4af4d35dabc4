import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otelconv.core.wire.to_json import to_json
from tests.core.invariants import MESSAGES, check_log, check_output, check_protobuf, official_json, strict_json
from tests.core.rig import COMPILED, CONSOLE, KLOG, KLOG_HEADER, Collected, convert, lines, one, said, typed, zap
from tests.core.samples import ALL_ENTRIES, TOKEN, TOKEN_SIGNATURE, WRAPPERS, wrapped
from tests.core.strategies import any_logs, damaged, json_values, keys, logs, messages, seeded
from tests.fuzz.targets import CHECKS, seeds


@seeded
@given(st.dictionaries(keys, json_values, min_size=1, max_size=4), st.booleans())
def test_any_values_come_back_through_the_official_parser(fields, escape):
    def printed(value):
        return json.dumps(value, ensure_ascii=escape)

    assert typed(said(one(printed({"msg": "m"} | fields)))) == typed(fields)
    assert typed(said(one(f"{CONSOLE}m\t{printed(fields)}"))) == typed(fields)
    assert typed(said(one(f'{KLOG}"msg"="m" "all"={printed(fields)}'))) == typed(KLOG_HEADER | {"all": fields})


@pytest.mark.parametrize("signal", MESSAGES)
@seeded
@given(data=st.data())
def test_json_of_any_message_is_the_official_one(signal, data):
    message = data.draw(messages(MESSAGES[signal]))
    assert strict_json(to_json(message.SerializeToString(), signal == "traces")) == official_json(message)


@pytest.mark.parametrize("signal", MESSAGES)
def test_json_of_the_cores_own_requests_means_the_same(signal):
    def without_defaults(node):
        if isinstance(node, dict):
            kept = {key: value for key, value in node.items() if key.endswith("Value") or value not in ("", 0, [])}
            return {key: without_defaults(value) for key, value in kept.items()}
        return [without_defaults(item) for item in node] if isinstance(node, list) else node

    bodies = convert(lines(*ALL_ENTRIES)).bodies(signal)
    assert bodies
    for body in bodies:
        ours = strict_json(to_json(body, signal == "traces"))
        assert without_defaults(ours) == official_json(MESSAGES[signal].FromString(body))


@seeded
@given(any_logs, st.integers(1, 70))
def test_the_size_of_chunks_and_requests_does_not_matter(data, size):
    chunked = convert(data, cuts=range(size, len(data), size), into=Collected(4096))
    assert chunked.content() == convert(data).content()


def test_a_record_that_starts_the_next_request_leaves_no_empty_scope_behind():
    result = convert(lines(*(zap(logger=f"part{number}") for number in range(200))), into=Collected(4096))
    assert len(result.batches) > 1
    check_output(result)


@pytest.mark.parametrize("family", sorted(set(CHECKS) - {"protobuf"}))
def test_a_snapshot_at_every_byte_changes_nothing(family):
    data = b"".join(seeds(family))
    # The uncompiled core is too slow to stop at every byte, so it stops at every eleventh.
    assert (
        convert(data, cuts=range(0, len(data), 1 if COMPILED else 11), resume=True).content() == convert(data).content()
    )


@pytest.mark.parametrize(
    "inputs", [st.binary(max_size=200), logs, damaged(logs)], ids=["bytes", "logs", "damaged logs"]
)
@seeded
@given(data=st.data())
def test_any_input_gives_valid_output_and_counts_that_add_up(inputs, data):
    check_log(data.draw(inputs))


@seeded
@given(st.binary(max_size=60) | damaged(st.sampled_from(seeds("protobuf"))))
def test_any_request_is_converted_or_refused(data):
    check_protobuf(data)


def marked_words(text):
    return set(re.findall(r"zq\d+w", text))


_SYNTAX = [
    *' ="{}[],:\t',
    "\n",
    "\n\t",
    "\n >",
    "=<",
    '="',
    '":"',
    '","',
    '" ',
    '\t{"',
    "msg=",
    '"msg":',
    "level=",
    "error=",
    "\n\tat a.b(",
    "Error: ",
]
_OPENINGS = [
    "",
    KLOG,
    KLOG + '"m" ',
    KLOG + '"msg"="m" ',
    CONSOLE,
    CONSOLE + 'm\t{"a": 1, "',
    zap()[:-1] + ',"',
    "level=info ",
    "2031/03/09 07:41:02 ",
    "WARN[0012] ",
    "[INFO] ",
    "panic: ",
    "2031-03-09 07:41:02,250 [",
    "2031-03-09 07:41:02,250 ERROR [a.B] (main) ",
    "2031-03-09T07:41:02.250417Z  INFO a::b: ",
    "[2031-03-09 07:41:02,250] kopf.objects [INFO    ] [",
    "fail: A.B[0]",
    "Traceback (most recent call last):",
    "a.BException: ",
    '{"timestamp":"2031-03-09T07:41:02.250417Z","level":"INFO","fields":{"message":"',
]
_soups = st.builds(
    lambda opening, parts: opening + "".join(parts),
    st.sampled_from(_OPENINGS),
    st.lists(st.just("WORD") | st.sampled_from(_SYNTAX), max_size=14),
)


@seeded
@given(st.lists(_soups, min_size=1, max_size=4), st.none() | st.sampled_from(list(WRAPPERS)))
def test_no_word_is_lost_whatever_surrounds_it(entries, wrapper):
    text = re.sub("WORD", lambda match: f"zq{match.start()}w", "\n".join(entries))
    records = convert(wrapped(wrapper, text) if wrapper else text).records
    assert marked_words(repr(records)) == marked_words(text)


@seeded
@given(any_logs, st.data())
def test_a_token_planted_anywhere_does_not_survive(log, data):
    log = log.replace(TOKEN_SIGNATURE.encode(), b"")
    place = data.draw(st.integers(0, len(log)))
    result = convert(log[:place] + f" Sending {TOKEN} ".encode() + log[place:], original=True)
    assert not any(TOKEN_SIGNATURE.encode() in batch.body for batch in result.batches)
