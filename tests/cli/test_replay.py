"""Files that `convert` wrote, as input."""

import time
from dataclasses import replace

import pytest

from tests.core.rig import zap
from tests.core.samples import RECONCILE_ID, TOKEN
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
