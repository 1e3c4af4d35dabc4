"""Flat rows, the formats that names choose, and the manual's lines for DuckDB, pandas and jq."""

import gzip
import json
import re
import shlex
import shutil
import subprocess
from datetime import datetime

import duckdb
import pytest

import otelconv
from otelconv.core.wire.rows import FlatRows
from tests.core.senders import request_of, sent
from tests.support import EXAMPLE_LOGS, ROOT, run_cli

MANUAL = (ROOT / "docs" / "tables.md").read_text()


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """The manual's files in the current folder. A rare column comes last, beyond what DuckDB samples by default."""
    monkeypatch.chdir(tmp_path)
    otelconv.convert(EXAMPLE_LOGS, logs="rows.jsonl", traces="spans.jsonl", format="flat")
    text = (tmp_path / "rows.jsonl").read_text()
    filler = '{"time":"2026-03-09T00:00:00.000000000Z","body":"filler"}\n'
    (tmp_path / "rows.jsonl").write_text(text + filler * 21_000 + filler.replace("}", ',"rare":1}'))
    return [json.loads(row) for row in text.splitlines()]


def test_rows_hold_what_the_records_do(rows):
    for row, record in zip(rows, otelconv.records(EXAMPLE_LOGS), strict=True):
        assert list(row)[:6] == ["time", "severity", "body", "scope", "trace_id", "span_id"]
        time, _, *own = (row.pop(name) for name in list(row)[:6])
        assert datetime.fromisoformat(time) == record.time and int(time[20:-1]) == record.time_ns % 10**9
        assert own == [record.body, record.scope or None, record.trace_id or None, record.span_id or None]
        resource = {f"resource.{key}": value for key, value in record.resource.items()}
        assert {key.removeprefix("attribute."): value for key, value in row.items()} == record.attributes | resource


def test_rows_hold_what_the_spans_do(rows, tmp_path):
    names = "name", "trace_id", "span_id", "error"
    written = map(json.loads, (tmp_path / "spans.jsonl").read_text().splitlines())
    for row, span in zip(written, otelconv.spans(EXAMPLE_LOGS), strict=True):
        assert [row[name] for name in names] == [getattr(span, name) for name in names]
        assert (row["duration_ms"], row["parent_id"]) == (span.duration_ns / 1e6, span.parent_id or None)


def test_no_attribute_takes_another_column_and_all_values_are_json():
    attributes = {"time": 1, "resource.a": 2, "attribute.time": 3, "nan": float("nan"), "raw": b"\xff", "l": [{}, None]}
    record = sent({"k": True}, attributes, observed_time_unix_nano=5, severity_number=18)
    assert json.loads(FlatRows(request_of(record, resource={"a": 4}), False).joined()) == {
        "time": "1970-01-01T00:00:00.000000005Z",
        "severity": "ERROR",
        "body": {"k": True},
        **dict.fromkeys(["scope", "trace_id", "span_id", "nan"]),
        "attribute.time": 1,
        "attribute.resource.a": 2,
        "attribute.attribute.time": 3,
        "resource.a": 4,
        "raw": "/w==",
        "l": [{}, None],
    }


def errors_by_service(rows):
    services = [row["resource.service.name"] for row in rows if row["severity"] == "ERROR"]
    assert services
    return {service: services.count(service) for service in services}


def test_the_duckdb_example(rows):
    assert dict(duckdb.connect().execute(example("sql")).fetchall()) == errors_by_service(rows)


def test_the_pandas_example(rows):
    exec(example("python"), names := {})
    assert names["errors"].to_dict() == errors_by_service(rows)
    assert names["logs"]["time"][0].year == 2026


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_jq_example(rows):
    printed = subprocess.check_output(re.search(r"^jq .*", MANUAL, re.MULTILINE)[0], shell=True, text=True)
    assert len(printed.splitlines()) == sum(errors_by_service(rows).values())


@pytest.mark.parametrize("name", ["logs.parquet", "logs.csv", "it's $HOME.csv.gz", "logs.tsv"])
def test_a_table_is_refused_with_the_line_that_makes_it(rows, tmp_path, name):
    done = run_cli("convert", EXAMPLE_LOGS, "-o", name)
    assert done.returncode == 2 and not (tmp_path / name).exists()
    command = done.stderr.splitlines()[-1].strip()
    assert name != "logs.parquet" or command in MANUAL
    database = duckdb.connect()
    database.execute(shlex.split(command)[2])
    table = database.read_parquet(name) if name.endswith(".parquet") else database.read_csv(name, all_varchar=True)
    assert len(table) == len(rows) + 21_001 and {"time", "rare", "resource.service.name"} <= set(table.columns)


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [("a.binpb", [], b"\0"), ("a.PB.gz", [], b"\0"), ("a.pb", ["--format", "json"], b'{"res'), ("a.out", [], b'{"res')],
)
def test_the_name_chooses_the_format_unless_it_is_given(tmp_path, name, options, start):
    run_cli("convert", EXAMPLE_LOGS / "operator.log", "-o", tmp_path / name, *options)
    data = (tmp_path / name).read_bytes()
    assert (gzip.decompress(data) if name.endswith(".gz") else data).startswith(start)
