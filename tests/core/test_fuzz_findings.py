"""Inputs that fuzzing found, cut down to what mattered."""

import re

import pytest

from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.to_json import to_json
from tests.core.invariants import check_log, strict_json
from tests.core.rig import KLOG, compiled_only, convert, lines, zap
from tests.core.samples import ACTIONS_TIME, CRI, FAMILIES, KEY_LINES, TOKEN, TOKEN_SIGNATURE, journal_json

START = "(09-Mar-2031 07:41:01.000) (total time: 9ms):"


@pytest.mark.parametrize(
    "text",
    [
        f'{KLOG}Trace[1]: "Op" a:é{START}',
        f'{KLOG}Trace[1]: "Op"é:1 {START}',
        f'{KLOG}Trace[1]: "Op" {START}\nTrace[1]: [1ms] [1ms]é',
        f'{KLOG}Trace[1]: "Op" {START}\nTrace[1]: ---"Step"é:1 1ms (07:41:01.001)',
        "I0309 07:41:02.000100]é",
    ],
)
def test_no_character_is_cut_where_a_space_was_expected(text):
    check_log(text.encode())


@compiled_only
@pytest.mark.parametrize("family", ["klog", "text", "languages", "daemons"])
def test_a_character_in_place_of_any_space_is_kept(family):
    for entry in FAMILIES[family]:
        for space in re.finditer(" ", entry):
            text = f"{entry[: space.start()]}€{entry[space.end() :]}"
            assert "€" in repr(convert(lines(text)).records), text


@pytest.mark.parametrize(
    ("before", "name_end"),
    [("2031-03-09T07:41:02.250Z [INFO]  ", ".go:9:"), ("2031/03/09 07:41:02 ", ".go:9"), ("talos-", ":")],
)
def test_a_name_of_the_greatest_length_cuts_no_character_after_it(before, name_end):
    for length in range(MAX_NAME_BYTES - 8, MAX_NAME_BYTES + 2):
        text = f"{before}{name_end.rjust(length, 'a')}€ up"
        assert "€" in repr(convert(lines(text, text)).records), length


@pytest.mark.parametrize(
    "line",
    [
        "[2031-03-09T07:41:02Z INFO  kept] started",
        "[2031-03-09 07:41:02,123 kept] started",
        "I0309 07:41:02.000100]kept",
        "1:M 09 Mar 2031 07:41:02.250 #kept",
        "<warn>  [1930808462.2500]kept",
        "    a.go:44: E0309 07:41:02.250000]kept",
        zap(level="\x1b[31minfo\x1b[0mkept"),
    ],
)
def test_a_word_beside_the_header_is_kept(line):
    assert "kept" in repr(convert(line).records)


@pytest.mark.parametrize(
    "line",
    [
        f"e2e\tRun login {TOKEN}\t{ACTIONS_TIME}text",
        journal_json("text", SYSLOG_IDENTIFIER=TOKEN),
        f"{KLOG}-----BEGIN PRIVATE KEY-----{KEY_LINES[0]} {TOKEN}",
        f"{KLOG}-----BEGIN PRIVATE KEY-----{KEY_LINES[0]}, Authorization: Bearer abcdef.{TOKEN_SIGNATURE}",
    ],
    ids=["step name", "journal tag", "token after a cut key", "bearer after a cut key"],
)
def test_a_secret_in_an_odd_place_is_masked(line):
    assert TOKEN_SIGNATURE not in repr(convert(line).records)


@pytest.mark.parametrize("streams", [["stdout", "stderr"], ["stderr", "stdout"]])
def test_unfinished_pieces_come_out_in_input_order_also_after_a_resume(streams):
    text = lines(*(CRI.replace("stderr F", f"{stream} P") + stream for stream in streams))
    assert convert(text).messages == convert(text, resume=True).messages == streams


def test_a_field_that_comes_twice_is_one_member_in_json():
    text, number = sized(0x2A, sized(0x0A, b"first")), sized(0x2A, b"\x18\x07")
    record = b"\x10\x09" + text + b"\x10\x0d" + number
    request = sized(0x0A, sized(0x12, sized(0x12, record)))
    (group,) = strict_json(to_json(request, False))["resourceLogs"]
    assert group["scopeLogs"][0]["logRecords"] == [{"severityNumber": 13, "body": {"intValue": "7"}}]
