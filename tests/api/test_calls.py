import gzip
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

import otelconv
from tests.receiver import Receiver
from tests.support import EXAMPLE_LOGS, decode_logs, decode_spans, run_cli

OPERATOR = EXAMPLE_LOGS / "operator.log"


def timeless(records):
    return [replace(record, observed_time_ns=0) for record in records]


def numbered_lines(count):
    return "".join(f'I0309 07:41:02.000000 1 a.go:1] "line" number={number}\n' for number in range(count)).encode()


def test_importing_the_package_loads_nothing_else():
    code = "import sys, otelconv; print([name for name in sys.modules if name.startswith('otelconv.')])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_every_exported_name_exists():
    assert all(getattr(otelconv, name).__name__ == name for name in otelconv.__all__)
    assert not hasattr(otelconv, "Job")


def test_items_and_files_are_those_of_the_command(tmp_path):
    logs = timeless(decode_logs(run_cli("convert", EXAMPLE_LOGS, "--traces", tmp_path / "expected").stdout))
    spans = decode_spans((tmp_path / "expected").read_bytes())
    assert logs
    assert spans
    assert timeless(otelconv.records(EXAMPLE_LOGS)) == logs
    assert list(otelconv.spans(EXAMPLE_LOGS)) == spans
    both = list(otelconv.read(EXAMPLE_LOGS))
    assert timeless(item for item in both if isinstance(item, otelconv.LogRecord)) == logs
    assert [item for item in both if isinstance(item, otelconv.Span)] == spans

    summary = otelconv.convert(EXAMPLE_LOGS, logs=tmp_path / "logs", traces=tmp_path / "traces")
    assert (summary.records, summary.spans) == (len(logs), len(spans))
    assert timeless(decode_logs((tmp_path / "logs").read_bytes())) == logs
    assert timeless(otelconv.records(tmp_path / "logs")) == logs
    assert timeless(otelconv.records(EXAMPLE_LOGS, workers=2)) == logs


def test_options():
    since = datetime(2026, 3, 9, 9, 12, 55, tzinfo=UTC)
    late = list(otelconv.records(OPERATOR, since=since, min_severity=9, resource={"a": "b"}, original=True))
    assert [record.body for record in late] == ["Scaling StatefulSet", "Rebalanced shards"]
    assert late[0].resource["a"] == "b"
    assert late[0].attributes["log.record.original"].startswith("2026-03-09T09:12:55")
    newest = max(record.time for record in otelconv.records(OPERATOR, shift_time=True))
    assert abs(datetime.now(UTC) - newest) < timedelta(hours=1)


def test_the_calling_programs_own_service_name_is_not_used(monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "notebook")
    assert next(otelconv.records(OPERATOR)).resource["service.name"] == "operator"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"year": 31}, otelconv.UsageError),
        ({"since": datetime(2031, 3, 9)}, otelconv.UsageError),
        ({"workers": 0}, otelconv.UsageError),
        ({"sinse": None}, TypeError),
        ({"exclude": "*.gz"}, TypeError),
    ],
)
def test_a_mistake_is_raised_by_the_call_itself(options, error):
    with pytest.raises(error):
        otelconv.records(OPERATOR, **options)


@pytest.mark.parametrize("name", otelconv.Options.__annotations__)
@pytest.mark.parametrize("value", [1.5, b"x", [None], {"a": None}, object()])
def test_an_option_of_the_wrong_type_is_named(name, value):
    with pytest.raises(otelconv.UsageError, match=f"^{name} takes "):
        otelconv.records(OPERATOR, **{name: value})


@pytest.mark.parametrize(
    ("function", "arguments", "said"),
    [
        (otelconv.send, {"endpoint": 4318}, "endpoint takes str, not this int"),
        (otelconv.send, {"headers": ["a=b"]}, "headers takes a dict from str to str"),
        (otelconv.send, {"retry_for": "soon"}, "retry_for: 'soon' is not a duration"),
        (otelconv.send, {"rate": 0}, "rate must be more than 0"),
        (otelconv.convert, {"logs": None}, "logs takes str or PathLike"),
        (otelconv.emit, {"provider": None}, "provider takes LoggerProvider"),
        (otelconv.spans, {"since": "lately"}, "since: 'lately' is neither"),
        (otelconv.spans, {"min_severity": "loud"}, "min_severity takes a number"),
        (otelconv.spans, {"resource": {"run": 1 << 64}}, "64 bits"),
    ],
)
def test_other_bad_arguments_are_explained(tmp_path, function, arguments, said):
    with pytest.raises(otelconv.UsageError, match=said):
        function(tmp_path / "never-read.log", **arguments)


def test_filters_take_the_text_that_the_command_takes(tmp_path):
    now = datetime.now(UTC)
    entries = [(3, "error"), (1, "info"), (1, "error")]
    lines = [
        f'{{"level":"{level}","ts":{now.timestamp() - hours * 3600},"msg":"{hours} {level}"}}\n'
        for hours, level in entries
    ]
    (log := tmp_path / "app.log").write_text("".join(lines))
    assert [record.body for record in otelconv.records(log, since="2h", min_severity="WARN")] == ["1 error"]
    two_hours_ago_at_plus_two = now.replace(tzinfo=None).isoformat()
    early = otelconv.records(log, until=two_hours_ago_at_plus_two, timezone="+02:00")
    assert [record.body for record in early] == ["3 error"]


def test_a_cut_file_raises_after_all_that_can_be_read(tmp_path):
    packed = gzip.compress(numbered_lines(3000))
    (tmp_path / "cut.log.gz").write_bytes(packed[: len(packed) // 2])
    items = []
    with pytest.raises(otelconv.OtelconvError, match=r"cut\.log\.gz"):
        items.extend(otelconv.read(tmp_path / "cut.log.gz", OPERATOR))
    records = [item for item in items if isinstance(item, otelconv.LogRecord)]
    assert [record.attributes["number"] for record in records[:1000]] == list(range(1000))
    assert sum(record.resource["service.name"] == "operator" for record in records) == 32
    assert len(items) - len(records) == 6


def test_records_come_before_the_input_ends(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = os.open(tmp_path / "pipe", os.O_RDWR)
    os.write(writer, numbered_lines(2))
    records = otelconv.records(tmp_path / "pipe")
    assert next(records).attributes["number"] == 0
    records.close()
    os.close(writer)


def test_send_counts_what_was_acknowledged_and_stays_out_of_the_way(capfd, caplog):
    handler = signal.getsignal(signal.SIGINT)
    with Receiver(signals=["logs"]) as receiver:
        summary = otelconv.send(OPERATOR, endpoint=receiver.url, headers={"x-team": "a"})
        assert len(receiver.records()) == summary.records == 32
        assert receiver.accepted()[0].headers["x-team"] == "a"
    assert summary.spans == 0
    assert "takes no traces" in caplog.text
    assert capfd.readouterr() == ("", "")
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_refusal_raises():
    with Receiver(default=400) as receiver, pytest.raises(otelconv.OtelconvError, match="400"):
        otelconv.send(OPERATOR, endpoint=receiver.url)


def test_threads_do_not_disturb_each_other():
    expected = timeless(otelconv.records(EXAMPLE_LOGS))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda _: timeless(otelconv.records(EXAMPLE_LOGS)), range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert results == [expected] * 8
