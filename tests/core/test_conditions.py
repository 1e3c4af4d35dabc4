"""`--where` gives the same answer for parsed entries, relayed records and converted files."""

import json
import random

import pytest

import otelconv
from otelconv.core.conditions import Condition, all_hold, severity_name
from otelconv.core.limits import SPLIT_BYTES
from tests.core.rig import convert, lines, zap
from tests.core.samples import RECONCILE_ID, TOKEN
from tests.core.senders import request_of, sent
from tests.core.test_relay import relayed
from tests.support import EXAMPLE_LOGS, run_cli

FIELDS = {"n": 5, "f": 1.5, "ok": True, "s": "7", "user": {"name": "é", "a.b": {"c": 1}}, "ips": ["x", "y"]}
ENTRY = zap(msg="Pod is ready", logger="gc", scope="cluster", **FIELDS)
HOLD = (
    "n=5 n=5.0 n!=6 n>4 n<5.5 n>=5 n<=5 n~^5$ f=1.5 f>1e0 ok=true s=7 s>6 user.name=é user.name~^.$ user.a.b.c=1 "
    "user=é ips=y ips!=z absent!=x absent!~x absent= body~ready body!~^ready scope=gc attribute.scope=cluster "
    "severity=info severity~warn|info trace_id= span_id= team=a resource.team=a attribute.team="
).split()
FAIL = (
    "n=6 n>5 n<5 n=five ok=1 ok>0 s=7.0 s>7 user.name=e user.absent=é ips!=x absent=x absent~. absent>0 absent<1 "
    "body=Pod body>0 scope=cluster trace_id!= team!=a resource.n=5"
).split()


@pytest.mark.parametrize("text", HOLD + FAIL)
def test_each_mode_judges_alike(text, tmp_path):
    options = {"where": (text,)}
    (tmp_path / "a.log").write_text(ENTRY + "\n")
    otelconv.convert(tmp_path / "a.log", logs=tmp_path / "a.jsonl", resource={"team": "a"})
    kept = [
        list(otelconv.records(tmp_path / "a.log", resource={"team": "a"}, **options)),
        list(otelconv.records(tmp_path / "a.jsonl", **options)),
        relayed(request_of(sent(ENTRY), resource={"team": "a"}), **options).records,
    ]
    assert [len(records) for records in kept] == [text in HOLD] * 3


@pytest.mark.parametrize("text", ["", "verb", "=x", "!=x", "n>many", "body~(", "severity>3"])
def test_a_bad_condition_is_bad_usage(text):
    with pytest.raises(otelconv.UsageError, match="where: "):
        otelconv.records(EXAMPLE_LOGS, where=[text])


def test_the_filter_keeps_what_judging_the_whole_output_would():
    everything = list(otelconv.records(EXAMPLE_LOGS))
    chance = random.Random(1)
    for record in chance.sample(everything, 25):
        key, value = chance.choice([*own_fields(record).items(), *record.attributes.items(), *record.resource.items()])
        operator = chance.choice(["=", "!=", ">", "<"] if type(value) in (int, float) else ["=", "!="])
        conditions = [Condition(text := f"{key}{operator}{value}")]
        expected = [one for one in everything if all_hold(conditions, own_fields(one), one.attributes, one.resource)]
        assert list(map(place, otelconv.records(EXAMPLE_LOGS, where=[text]))) == list(map(place, expected)), text


def own_fields(record):
    names = "body", "scope", "trace_id", "span_id"
    return {"severity": severity_name(record.severity)} | {name: getattr(record, name) for name in names}


def place(record):
    return record.attributes["log.file.path"], record.attributes["log.file.record_offset"]


def test_a_condition_cannot_probe_a_secret():
    entry, options = zap(msg=f"using {TOKEN}"), {"where": (f"body~{TOKEN[-12:]}",)}
    request = request_of(sent(entry), sent(f"plain {TOKEN}"), sent(f"{'x' * 600_000} {TOKEN}"))
    assert (convert(entry, **options).records, relayed(request, **options).records) == ([], [])
    assert len(relayed(request, redact=False, **options).records) == 3


def test_the_relay_sees_what_the_sender_set():
    request = request_of(
        sent(zap(msg="a", n=1), {"n": 2}), sent(zap(msg="b", n=1), trace_id=b"\1" * 16), sent("c", {"n": 2}), scope="in"
    )
    for text, bodies in {"n=2": "ac", "n=1": "b", "trace_id~^0101": "b", "scope=in": "abc"}.items():
        assert "".join(record.body for record in relayed(request, where=(text,)).records) == bodies


def test_a_reconcile_with_a_kept_record_keeps_its_whole_span():
    def step(second, message, reconcile):
        return zap(ts=f"2026-03-04T10:00:0{second}Z", msg=message, reconcileID=reconcile, controller="c")

    text = lines(*(step(n, message, RECONCILE_ID) for n, message in enumerate("abc")), step(4, "a", "other"))
    (span,) = convert(text, where=("body=b",)).spans
    assert (span.trace_id, span.duration_ns) == (RECONCILE_ID.replace("-", ""), 2 * 10**9)


def test_spans_are_those_of_the_kept_records(tmp_path):
    spans = list(otelconv.spans(EXAMPLE_LOGS))
    logged = {record.trace_id for record in otelconv.records(EXAMPLE_LOGS)}
    otelconv.convert(EXAMPLE_LOGS, logs=tmp_path / "logs.jsonl", traces=tmp_path / "traces.jsonl")
    for trace in {span.trace_id for span in spans[::9]} & logged:
        whole = [span for span in spans if span.trace_id == trace]
        stated = [span for span in whole if "otelconv.inferred" not in span.attributes]
        for path, expected in (EXAMPLE_LOGS, stated), (tmp_path / "traces.jsonl", whole):
            kept = otelconv.spans(path, where=[f"trace_id={trace}"])
            assert sorted(span.span_id for span in kept) == sorted(span.span_id for span in expected)
    assert not list(otelconv.spans(EXAMPLE_LOGS, where=["body=never said"]))


def test_all_parts_of_a_kept_entry_are_kept():
    entry = zap(msg="large", kind="wanted", data="x" * 15 * SPLIT_BYTES)
    assert (
        json.loads("".join(record.body for record in convert(entry, where=("kind=wanted",)).records))["msg"] == "large"
    )
    assert convert(entry, where=("kind=other",)).records == []


def test_the_summary_counts_what_was_left_out():
    done = run_cli(
        "convert", "-", "--where", "n>1", "--where", "n<3", input=lines(*(zap(n=n) for n in range(5))).encode()
    )
    assert ": 1 record." in done.stderr and "4 more left out by the filters" in done.stderr


def test_a_pod_start_with_a_kept_record_is_kept_whole(tmp_path):
    def event(pod, second, reason, message):
        about = {"kind": "Pod", "namespace": "shop", "name": pod, "uid": pod, "fieldPath": "spec.containers{app}"}
        fields = {"reason": reason, "message": message, "lastTimestamp": f"2026-03-04T10:00:0{second}Z"}
        return {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": pod + reason},
            "involvedObject": about,
        } | fields

    steps = [("Scheduled", "Successfully assigned"), ("Created", "Created container"), ("Started", "Started container")]
    events = [event(pod, 3 * n, *step) for pod in ("web-0", "web-1") for n, step in enumerate(steps)]
    (tmp_path / "events.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": events}, indent=2))
    expected = [span for span in otelconv.spans(tmp_path) if span.attributes["k8s.object.name"] == "web-1"]
    assert len(expected) > 1
    assert list(otelconv.spans(tmp_path, where=["k8s.object.name=web-1", "k8s.event.reason=Created"])) == expected
