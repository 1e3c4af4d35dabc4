"""JSON exports in each shape, through folders, pipes, workers, state folders, --follow and the relay."""

import gzip
import json
import time

import pytest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

import otelconv
from otelconv.sources import json_splitter
from tests.cli.support import started
from tests.core import enveloped
from tests.core.enveloped import ENVELOPES, as_line
from tests.core.rig import KLOG, convert, said
from tests.core.senders import request_of, sent
from tests.core.test_relay import relayed
from tests.follow.rig import Rig, append
from tests.jobs.support import assert_same, converted
from tests.receiver import Receiver
from tests.support import EXAMPLE_LOGS, decode_logs, run_cli

MESSAGES = [f"line {number}" for number in range(30)]
SHAPES = {
    "lines": lambda documents: "".join(as_line(each) + "\n" for each in documents),
    "indented": lambda documents: "".join(json.dumps(each, indent=4) + "\n" for each in documents),
    "together": lambda documents: "".join(map(as_line, documents)),
    "array": lambda documents: json.dumps(documents, indent=2).replace("\n", "\r\n"),
    "compact-array": as_line,
}
IN_JSON = [envelope for envelope in ENVELOPES if envelope is not enveloped.k0s]


def export(envelope, shape, messages=MESSAGES):
    return SHAPES[shape]([envelope(KLOG + message) for message in messages]).encode()


def one_search(messages):
    events = [enveloped.cloudwatch(KLOG + message)["events"][0] for message in messages]
    return json.dumps({"events": events, "searchedLogStreams": []}, indent=4).encode()


def bodies(kept):
    return [LogRecord.FromString(record).body.string_value for *_, record in kept.logs]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_folder_has_each_envelope_as_a_log_and_no_other_json(tmp_path, shape):
    for number, envelope in enumerate(IN_JSON):
        text = export(envelope, shape, MESSAGES[:2])
        (tmp_path / envelope.__name__).write_bytes(gzip.compress(text) if number % 2 else text)
    (tmp_path / "users.json").write_text(SHAPES[shape]([{"time": enveloped.STAMP, "password": "hunter2hunter2"}] * 2))
    (tmp_path / "pods.json").write_text(SHAPES[shape]([{"kind": "ConfigMap", "apiVersion": "v1", "metadata": {}}] * 2))
    assert bodies(converted(tmp_path)) == MESSAGES[:2] * len(IN_JSON)


def test_a_large_document_gives_the_same_in_any_number_of_tasks(tmp_path, monkeypatch):
    monkeypatch.setattr(json_splitter, "MAX_DOCUMENT_BYTES", 2000)
    monkeypatch.setattr(json_splitter, "_LINE_BYTES", 700)
    (tmp_path / "events.json").write_bytes(one_search(MESSAGES))
    whole = converted(tmp_path)
    assert bodies(whole) == MESSAGES
    assert_same(whole, converted(tmp_path, workers=2, task_bytes=1000))


def test_an_envelope_on_one_long_line_is_found(tmp_path):
    document = enveloped.loki("")
    document["data"]["result"][0]["values"] = [[f"{enveloped.MILLIS}000000", KLOG + "x" * 9000]] * 9
    (tmp_path / "result.json").write_text(as_line(document) + "\n")
    assert bodies(converted(tmp_path)) == ["x" * 9000] * 9


def test_an_export_may_have_a_title_and_start_with_an_odd_item(tmp_path):
    (tmp_path / "pasted").write_bytes(b"$ aws logs\n" + one_search(MESSAGES).replace(b'"message"', b'"text"', 1))
    title, odd, *rest = bodies(converted(tmp_path))
    assert (title, rest) == ("$ aws logs", MESSAGES[1:]) and "line 0" in odd


def test_an_export_that_is_cut_short_keeps_its_text_and_fails(tmp_path):
    text = one_search(MESSAGES)
    (tmp_path / "events.json").write_bytes(text[: text.index(b"line 29") + len(b"line 29")])
    done = run_cli("convert", tmp_path)
    found = [record.body for record in decode_logs(done.stdout)]
    assert found[:29] == MESSAGES[:29] and "line 29" in found[-1]
    assert done.returncode == 1 and "events.json: it is cut short" in " ".join(done.stderr.split())


def test_a_pipe_is_converted_while_its_array_is_open():
    with Receiver() as receiver, started("send", "-", "--endpoint", receiver.url) as process:
        process.stdin.write(export(enveloped.google, "array").removesuffix(b"]"))
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while len(receiver.bodies()) < len(MESSAGES) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert receiver.bodies() == MESSAGES


def test_a_state_folder_remembers_an_export(tmp_path):
    (tmp_path / "events.json").write_bytes(one_search(MESSAGES))
    with Receiver() as receiver:
        for _ in range(2):
            done = run_cli("send", tmp_path / "events.json", "--endpoint", receiver.url, "--state", tmp_path / "state")
            assert (done.returncode, receiver.bodies()) == (0, MESSAGES)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_growing_export_is_followed_across_restarts(tmp_path, shape):
    (logs := tmp_path / "logs").mkdir()
    text = export(enveloped.firehose, shape)
    with Rig(tmp_path / "state", logs) as rig:
        for start in range(0, len(text), 1777):
            append(logs / "export.json", text[start : start + 1777])
            rig.step(11)
            rig.settle()
            if start % 2:
                rig.kill()
                rig.start()
        assert (rig.settle(), rig.notices) == (MESSAGES, [])


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_the_relay_opens_an_envelope(envelope):
    line = as_line(envelope(f'{KLOG}"Synced" n=1'))
    (record,), (expected,) = relayed(request_of(sent(line))).records, convert(line).records
    assert (record.body, record.time_ns, said(record)) == ("Synced", expected.time_ns, said(expected))
    assert record.resource.get("k8s.pod.name") == expected.resource.get("k8s.pod.name")


def test_an_array_of_ordinary_entries_is_a_log(tmp_path):
    (tmp_path / "saved.json").write_text('[\n {"level": "error", "ts": 1.9308084625E+09, "msg": "one"}\n]')
    (record,) = decode_logs(run_cli("convert", tmp_path).stdout)
    assert (record.body, record.time_ns) == ("one", enveloped.MILLIS * 10**6)


@pytest.mark.parametrize("name", ["saved.json", "audit.log"])
@pytest.mark.parametrize("style", [{}, {"sort_keys": True}, {"indent": 2}, {"sort_keys": True, "indent": 2}])
@pytest.mark.parametrize("as_array", [False, True])
def test_audit_events_that_were_printed_again_are_a_log(tmp_path, name, style, as_array):
    events = list(map(json.loads, (EXAMPLE_LOGS / "audit.log").read_text().splitlines()))
    events[1]["requestObject"] = {"kind": "Secret", "apiVersion": "v1", "data": {"entry": "cGxhbnRlZC12YWx1ZQ=="}}
    documents = [events] if as_array else events
    (tmp_path / name).write_text("".join(json.dumps(document, **style) + "\n" for document in documents))
    records = list(otelconv.records(tmp_path))
    assert [record.attributes["auditID"] for record in records] == [event["auditID"] for event in events]
    assert "cGxhbnRlZC12YWx1ZQ" not in repr(records)
