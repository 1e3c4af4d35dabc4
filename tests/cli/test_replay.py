"""Files that `convert` wrote, as input."""

import json
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

import otelconv
from tests.core.rig import KLOG, zap
from tests.core.samples import RECONCILE_ID, TOKEN
from tests.core.senders import request_of, sent
from tests.support import EXAMPLE_LOGS, decode_logs, decode_spans, run_cli

LOG = EXAMPLE_LOGS / "operator.log"


@pytest.fixture(scope="module", params=[("json", ".jsonl"), ("proto", ".pb.gz")], ids=["json", "proto"])
def stored(request, tmp_path_factory):
    format, suffix = request.param
    logs, traces = (tmp_path_factory.mktemp("stored") / f"{name}{suffix}" for name in ("logs", "traces"))
    run_cli("convert", LOG, "-o", logs, "--traces", traces, "--format", format)
    return logs, traces


@pytest.fixture
def convert(tmp_path):
    def convert(*arguments, **options):
        done = run_cli("convert", *arguments, "--traces", tmp_path / "spans.jsonl", **options)
        assert done.returncode == 0, done.stderr
        records = [replace(record, observed_time_ns=0) for record in decode_logs(done.stdout)]
        return records, decode_spans((tmp_path / "spans.jsonl").read_bytes()), done.stderr

    return convert


def test_filters_and_resource_give_the_records_that_the_log_would(stored, convert):
    options = "--since", "2026-03-09T09:12:06Z", "--min-severity", "info", "--resource", "run=7"
    records, _, said = convert(*stored, *options)
    assert records == convert(LOG, *options)[0]
    assert 0 < len(records) < len(convert(LOG)[0])
    assert said.startswith(f"Read converted data from 2 files: {len(records)} records and ")
    assert "left out by the filters" in said


@pytest.mark.parametrize("bound", ["since", "until"])
def test_a_time_filter_keeps_the_spans_that_it_would_keep_of_the_logs(tmp_path, bound):
    traces = tmp_path / "traces.jsonl"
    otelconv.convert(EXAMPLE_LOGS, logs=tmp_path / "logs.jsonl", traces=traces)
    spans = list(otelconv.spans(traces))
    # One request for each span puts every child into another request than its parent.
    (split := tmp_path / "split.jsonl").write_text("".join(one_request_for_each_span(traces)))
    middles = {(span.start_ns + span.end_ns) // 2 for span in spans if not span.parent_id and span.duration_ns > 10**7}
    assert len(middles) > 3
    assert any(span.parent_id for span in spans)
    rollouts = [span for span in spans if span.name.startswith("Roll out")]
    assert rollouts
    for middle in middles:
        option = {bound: datetime.fromtimestamp(middle / 1e9, UTC)}
        of_logs, *replayed = (
            sorted(span.span_id for span in otelconv.spans(path, **option)) for path in (EXAMPLE_LOGS, traces, split)
        )
        # A stored rollout that overlaps the range stays whole, where the logs in the range give only a part of it.
        overlapping = {
            root.trace_id
            for root in rollouts
            if (root.end_ns >= middle if bound == "since" else root.start_ns <= middle)
        }
        whole = [span.span_id for span in spans if span.trace_id in overlapping]
        expected = sorted([*whole, *(span_id for span_id in of_logs if span_id not in whole)])
        assert replayed == [expected, expected]


def one_request_for_each_span(path):
    for line in path.read_text().splitlines():
        for group in json.loads(line)["resourceSpans"]:
            for span in (span for scope in group["scopeSpans"] for span in scope["spans"]):
                yield json.dumps({"resourceSpans": [group | {"scopeSpans": [{"spans": [span]}]}]}) + "\n"


def test_a_shift_moves_records_and_spans_together_to_now(stored, convert):
    records, spans, _ = convert(*stored)
    began = time.time_ns()
    moved, moved_spans, _ = convert(*stored, "--shift-time")
    shift = moved[0].resource["otelconv.time_shift_ns"]
    assert began <= max(record.time_ns for record in moved) <= time.time_ns()
    assert [record.time_ns for record in moved] == [record.time_ns + shift for record in records]
    assert [(s.start_ns, s.end_ns) for s in moved_spans] == [(s.start_ns + shift, s.end_ns + shift) for s in spans]


def test_spans_alone_are_shifted_too(stored, convert):
    began = time.time_ns()
    assert max(span.end_ns for span in convert(stored[1], "--shift-time")[1]) >= began


def test_a_log_on_standard_input_is_shifted(convert):
    began = time.time_ns()
    records, spans, _ = convert("-", "--shift-time", input=LOG.read_bytes())
    assert max(span.end_ns for span in spans) <= max(record.time_ns for record in records)
    assert began <= max(record.time_ns for record in records) <= time.time_ns()


def test_secrets_in_a_converted_file_are_masked_as_in_its_log(tmp_path, convert):
    log, logs, traces = (tmp_path / name for name in ("app.log", "logs.jsonl", "traces.jsonl"))
    key = "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIB" * 8 + "\n-----END PRIVATE KEY-----\n"
    log.write_text(key + zap(level="error", error=f"bad {TOKEN}", reconcileID=RECONCILE_ID) + "\n")
    run_cli("convert", log, "-o", logs, "--traces", traces, "--no-redact")
    assert TOKEN in logs.read_text()
    assert TOKEN in traces.read_text()
    records, spans, said = convert(logs, traces)
    assert (records, spans) == convert(log)[:2]
    assert "Masked: 3 secrets." in said
    assert convert(logs, traces, "--no-redact")[:2] == convert(log, "--no-redact")[:2]


KEY = ["-----BEGIN PRIVATE KEY-----", "MIIEvQIB" * 8, "MIIEvQIC" * 8, "Qm90dG9t", "-----END PRIVATE KEY-----"]
NAMED = {"Authorization": "Basic bm90OnJlYWw=", "bearerToken": "MIIEv0123", "h": {"Authorization": ["Bearer MIIEvabc"]}}
LOGS_WITH_SECRETS = {
    "a mention": [KLOG + text for text in (f"expected {KEY[0]}", "Starting", "error: timeout", "5e" * 32)],
    "one entry": [KLOG + "key:", *KEY, KLOG + "Starting"],
    "an entry for each line": [KLOG + line for line in (*KEY, "Starting")],
    "a cut key": [KLOG + "key:", *KEY[:2], KLOG + "Starting up"],
    "a value": [KLOG + '"m" pem=<', *("\t" + line for line in KEY), " >"],
    "known by their names": [zap(**NAMED)],
}


def converted(tmp_path, lines, *options):
    (log := tmp_path / "app.log").write_text("\n".join(lines) + "\n")
    assert run_cli("convert", log, "-o", tmp_path / "logs.jsonl", "--original", *options).returncode == 0
    return tmp_path / "logs.jsonl"


@pytest.mark.parametrize("lines", LOGS_WITH_SECRETS.values(), ids=LOGS_WITH_SECRETS)
def test_a_masked_file_is_replayed_as_it_is(tmp_path, lines):
    logs = converted(tmp_path, lines)
    assert run_cli("convert", logs).stdout == logs.read_bytes()


@pytest.mark.parametrize("lines", LOGS_WITH_SECRETS.values(), ids=LOGS_WITH_SECRETS)
def test_an_unmasked_file_loses_its_secrets_and_keeps_its_messages(tmp_path, lines):
    logs = converted(tmp_path, lines, "--no-redact")
    replayed = run_cli("convert", logs).stdout
    assert b"MIIEv" not in replayed
    assert b"bm90" not in replayed
    assert replayed.count(b"Starting") == logs.read_bytes().count(b"Starting")


def test_a_key_goes_on_after_the_records_of_another_resource(tmp_path, convert):
    parts = [("a", KEY[:2]), ("b", ["Starting", "two words"]), ("a", KEY[2:])]
    requests = [request_of(*map(sent, lines), resource={"service.name": name}) for name, lines in parts]
    (stored := tmp_path / "logs.pb").write_bytes(b"".join(len(body).to_bytes(4) + body for body in requests))
    mask = "[REDACTED]"
    assert [record.body for record in convert(stored)[0]] == [KEY[0], mask, "Starting", "two words", mask, mask, KEY[4]]
