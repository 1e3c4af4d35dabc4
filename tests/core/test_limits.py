"""What happens past each limit, and inputs at a size where quadratic work would not finish."""

import json
import subprocess
import sys

import pytest

from otelconv.core import limits
from tests.core.invariants import check_counts, check_output
from tests.core.rig import COMPILED, CONSOLE, ERROR, KLOG, at, compiled_only, convert, flag, lines, one, said, zap
from tests.core.samples import CRI, ETCD_TRACE, TRACE_BLOCK
from tests.support import ROOT

FAILED = "E" + KLOG[1:]


def nested(depth):
    return "[" * depth + "1" + "]" * depth


def test_deeper_nesting_stays_as_text():
    def value_of(depth):
        return one(f'{{"msg":"m","x":{nested(depth)}}}').attributes["x"]

    assert value_of(limits.MAX_DEPTH) == json.loads(nested(limits.MAX_DEPTH))
    assert value_of(limits.MAX_DEPTH + 2) == json.loads(nested(limits.MAX_DEPTH).replace("1", '"[[1]]"'))


def test_a_large_entry_that_fits_stays_whole():
    assert said(one(zap(text="x" * 800_000))) == {"text": "x" * 800_000}


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: FAILED + "größe " * 120_000, id="too large for a record"),
        pytest.param(lambda: FAILED + "€" * 400_000, id="too long to hold"),
        pytest.param(lambda: FAILED + "\x01" * 200_000, id="too large as JSON"),
        pytest.param(lambda: FAILED + ("\n" + "x" * 999) * 1200, id="too many lines"),
        pytest.param(
            lambda: zap(level="error", ts=1930808462.0001, x=[0] * limits.MAX_FIELDS),
            id="too many values",
        ),
    ],
)
def test_an_entry_too_large_goes_out_as_split_records_of_its_text(make):
    entry = make()
    text = lines(entry, KLOG + "next")
    result = convert(text, original=True, head=b"")
    check_output(result)
    check_counts(result, text.encode())
    *parts, following = result.records
    assert "".join(part.body for part in parts) == entry
    assert {(flag(part), part.severity, part.time_ns) for part in parts} == {("split", ERROR, at("07:41:02.0001"))}
    offsets = [record.attributes["log.file.record_offset"] for record in result.records]
    assert offsets == sorted(set(offsets))
    assert (following.body, flag(following), result.counts.entries) == ("next", None, 2)


@compiled_only
@pytest.mark.parametrize("size", [950_000, 3 << 20])
def test_a_large_json_entry_has_the_time_that_it_states_last(size):
    entry = json.dumps({"items": ["x" * 95] * (size // 100), "level": "error", "ts": 1930808470})
    _, *parts = convert(lines(zap(), entry), head=b"").records
    assert {(part.severity, part.time_ns) for part in parts} == {(ERROR, at("07:41:10"))}
    assert "".join(part.body for part in parts) == entry


@compiled_only
def test_the_rest_of_a_large_entry_keeps_its_time_beside_another_stream():
    other = CRI.replace("stderr", "stdout") + zap(ts=1930808400)
    text = lines(CRI + FAILED + "start", *[CRI + "x" * 999, other] * 2500)
    assert {part.time_ns for part in convert(text, head=b"").records if flag(part)} == {at("07:41:02.0001")}


def test_a_long_line_in_cri_pieces_is_split_without_its_wrappers():
    piece = "x" * 16_384
    result = convert(lines(*[CRI.replace(" F ", " P ") + piece] * 70, CRI + "end"), head=b"")
    assert "".join(result.messages) == piece * 70 + "end"


@compiled_only
def test_where_a_long_entry_is_split_does_not_depend_on_the_cuts():
    text = lines(FAILED + "long line " * 250_000, FAILED + ("\n" + "many lines" * 9) * 25_000, KLOG + "next")
    assert convert(text, cuts=range(1, len(text), 333_333), resume=True).content() == convert(text).content()


def test_a_converter_can_be_dropped_while_it_holds_many_lines():
    # Compiled, freeing a long chain of objects has corrupted the heap, which only the debug allocator always shows.
    script = "from tests.core.rig import KLOG, convert; convert(KLOG + '\\nx' * 500, cuts=[900], resume=True)"
    path = f"import sys; sys.path.append({str(ROOT)!r}); "
    done = subprocess.run([sys.executable, "-P", "-X", "dev", "-c", path + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_an_entry_does_not_wait_for_ever_for_its_stream():
    def messages(gap):
        return convert(lines(CRI + KLOG + "one", CRI.replace("stderr", "stdout") + "x" * gap, CRI + "two")).messages

    assert messages(limits.MAX_GAP_BYTES - 200)[0] == "one\ntwo"
    assert messages(limits.MAX_GAP_BYTES + 1)[::2] == ["one", "two"]


def test_a_line_wrapped_too_often_is_damaged_and_its_rest_kept():
    def flags(count):
        return [flag(record) for record in convert(lines('{"msg":"', *["x"] * (count - 1), '"}')).records]

    assert flags(limits.MAX_WRAPPED_LINES) == [None]
    assert flags(limits.MAX_WRAPPED_LINES + 1) == ["damaged"] + ["unparsed"] * (limits.MAX_WRAPPED_LINES + 1)


def test_a_long_logger_name_stays_a_field():
    name = "n" * (limits.MAX_NAME_BYTES + 1)
    record = one(zap(logger=name))
    assert (record.scope, said(record)) == ("", {"logger": name})


def test_a_span_has_the_start_of_what_its_record_has():
    fields = {"operation": "é" * 200, "detail": "€" * 1000} | {f"k{number}": number for number in range(50)}
    result = convert(json.dumps(json.loads(ETCD_TRACE) | fields))
    (record,), (span,) = result.records, result.spans
    assert fields.items() <= record.attributes.items()
    assert span.name == "é" * (limits.MAX_NAME_BYTES // 2)
    assert span.attributes["detail"] == "€" * (limits.MAX_SPAN_VALUE_BYTES // 3)
    assert 0 < len(span.attributes) <= limits.MAX_SPAN_ATTRIBUTES


@compiled_only
def test_one_line_of_40_megabytes():
    size = 40_000_000
    result = convert(b"x" * size, cuts=range(0, size, 4096))
    assert sum(map(len, result.messages)) == size


def numbered(pattern, count):
    return "".join(pattern.replace("#", str(number)) for number in range(count))


FIRST_OF_BLOCK = TRACE_BLOCK.split("\n")[0]
# Each makes about `n` repeats. At full size most stay just under the limit past which an entry is only split.
HARD_INPUTS = {
    "nested brackets in JSON": lambda n: '{"msg":"m","x":' + nested(2 * n) + "}",
    "nested brackets in klog": lambda n: f'{KLOG}"m" x={nested(2 * n)}',
    "open brackets": lambda n: f'{KLOG}"m"' + " x=[" * 2 * n,
    "open maps": lambda n: f'{KLOG}"m"' + ' x={"a":' * n,
    "a stack": lambda n: CONSOLE + "m\n" + "main.f()\n\t/a.go:1\n" * 5 * n,
    "stacks between text": lambda n: KLOG + "m\n" + "why\nf\n\t/a.go:1\n" * n,
    "blank lines in an entry": lambda n: KLOG + "m" + "\n" * 10 * n + "end",
    "blank lines after an entry": lambda n: (zap() + "\n" * n) * 3,
    "stray lines after an entry": lambda n: zap() + "\nx" * n,
    "a repeated key": lambda n: f'{KLOG}"m"' + " k=1" * n,
    "a repeated key with new values": lambda n: f'{KLOG}"m"' + numbered(" k=#", n * 6 // 10),
    "numbered keys that are taken": lambda n: f'{KLOG}"m"' + numbered(" k_#=1", n // 4) + numbered(" k=#", n // 4),
    "a repeated reserved key": lambda n: f'{KLOG}"m"' + numbered(" log.iostream=#", n // 2),
    "new keys on every line": lambda n: numbered('{"msg":"m","key#":1}\n', n),
    "new reconciles on every line": lambda n: numbered('{"msg":"m","reconcileID":"#"}\n', n),
    "new streams on every line": lambda n: numbered("[pod/p#/c] 2031-03-09T07:41:02.5Z stderr P x\n", n // 5),
    "glued klog": lambda n: (KLOG + "m") * (n // 5),
    "glued JSON": lambda n: '{"msg":"m"}' * (n * 9 // 10),
    "glued JSON cut short": lambda n: '{"msg":"m' * n,
    "glued console": lambda n: (CONSOLE + 'm\t{"n": 1}') * (n // 5),
    "glued console without tabs": lambda n: (CONSOLE + 'm\t{"n": 1}').replace("\t", "  ") * (n // 5),
    "lines that open JSON": lambda n: "{\n" * (n // 5),
    "lines cut short": lambda n: KLOG + "m\n" + '{"a":"\n' * (n // 5),
    "words in a value": lambda n: f'{KLOG}"m" x=a' + " b" * 4 * n,
    "equals signs": lambda n: f'{KLOG}"m" x=a b' + "=" * 8 * n,
    "quotes": lambda n: f'{KLOG}"m" x=a ' + '"' * 8 * n,
    "backslashes": lambda n: f'{KLOG}"m" x="' + "\\" * 8 * n + '"',
    "tabs": lambda n: CONSOLE + '\t{"' * 3 * n,
    "colons": lambda n: '{"a' + ":a" * 4 * n,
    "digits": lambda n: '{"msg":"m","x":' + "9" * 8 * n + "}",
    "colours": lambda n: "\x1b[" * 4 * n,
    "values of several lines": lambda n: f'{KLOG}"m" x=<' + "\n\ta\n > x=<" * (n // 3),
    "steps": lambda n: KLOG + FIRST_OF_BLOCK + '\nTrace[88]: ---"s" 1ms (07:41:01.200)' * (n // 5),
    "commas in a block": lambda n: KLOG + FIRST_OF_BLOCK.replace("accept:", "accept:" + ",a" * 2 * n),
    "starts of tokens": lambda n: "eyJ" * 3 * n,
    "starts of tokens apart": lambda n: "-eyJaaaaa_eyJaaaaa" * (n // 2),
    "the word bearer": lambda n: "bearer " * n,
    "blanks after bearer": lambda n: "bearer" + " " * 8 * n + "x",
    "starts of keys": lambda n: "-----BEGIN PRIVATE KEY-----" * (n // 3),
    "invalid bytes": lambda n: "a\udcff" * 4 * n,
}


@pytest.mark.parametrize("name", HARD_INPUTS)
def test_time_is_linear(name):
    data = HARD_INPUTS[name](100_000 if COMPILED else 1000).encode(errors="surrogateescape")
    counts = convert(data).counts
    assert counts.lines + counts.glued == counts.entries + counts.continuing + counts.blank + counts.not_log
    assert counts.records >= counts.entries > 0
