import json
import random

import pytest

from otelconv.errors import UsageError
from tests.core import enveloped
from tests.core.enveloped import AROUND_LINES, ENVELOPES, STAMP, as_line
from tests.core.invariants import check_log
from tests.core.rig import CONSOLE, ERROR, KLOG, at, convert, flag, lines, one, said, zap
from tests.core.samples import AUDIT_EVENT, CRI, PRIVATE_KEY, TOKEN, TOKEN_SIGNATURE, TRACE_BLOCK, ZAP_STACK

ENTRIES = [
    f'{KLOG}"Synced" pod="shop/cart-0"',
    KLOG + TRACE_BLOCK,
    f"{CONSOLE}Failed\n{ZAP_STACK}",
    zap(n=1),
    AUDIT_EVENT,
]
each_envelope = pytest.mark.parametrize("envelope", AROUND_LINES)


def wrapped(envelope, *texts):
    return lines(*(as_line(envelope(text)) for text in texts))


def shuffled(value, chance):
    if isinstance(value, dict):
        return {key: shuffled(value[key], chance) for key in chance.sample(list(value), len(value))}
    return [shuffled(item, chance) for item in value] if isinstance(value, list) else value


@each_envelope
@pytest.mark.parametrize("line_by_line", [True, False])
def test_an_entry_is_read_as_it_is_without_its_envelope(envelope, line_by_line):
    bare = convert(lines(*ENTRIES))
    result = convert(wrapped(envelope, *(lines(*ENTRIES).splitlines() if line_by_line else ENTRIES)))
    assert result.messages == bare.messages and len(result.spans) == len(bare.spans) > 0
    for record, expected in zip(result.records, bare.records, strict=True):
        assert said(record).items() >= said(expected).items() and flag(record) is None
        assert record.time_ns in (expected.time_ns, at("07:41:02.5")) and record.trace_id == expected.trace_id


@each_envelope
def test_each_writer_continues_its_own_entry(envelope):
    texts = [(f"{KLOG}one", "a"), (f"{KLOG}two", "b"), ("more of one", "a"), ("more of two", "b")]
    result = convert(lines(*(as_line(envelope(*each)) for each in texts)))
    assert result.messages == ["one\nmore of one", "two\nmore of two"]


@pytest.mark.parametrize("envelope", [each for each in ENVELOPES if each is not enveloped.k0s])
def test_neither_the_order_of_keys_nor_spacing_matters(envelope):
    document = envelope(f'{KLOG}"Synced"')
    expected = one(as_line(document))
    for seed in range(12):
        mixed = shuffled(document, random.Random(seed))
        if envelope is enveloped.cloudnative_pg:
            mixed = {"level": "info"} | mixed | {"record": mixed.pop("record")}
        record = one(json.dumps(mixed, separators=(", ", " : ")))
        assert (record.body, said(record), record.resource) == ("Synced", said(expected), expected.resource)


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_resuming_and_damage_keep_the_invariants(envelope):
    data = wrapped(envelope, *ENTRIES[:4]).encode()
    chance = random.Random(1)
    check_log(data)
    for _ in range(4):
        cut = chance.randrange(len(data))
        check_log(
            data[:cut] + chance.choice([b"", b'"', b"}", b"]", b",", b"\xff"]) + data[cut + chance.randrange(9) :]
        )


@each_envelope
def test_secrets_are_masked_inside(envelope):
    result = convert(wrapped(envelope, f"{KLOG}Sending {TOKEN} now", *PRIVATE_KEY.splitlines()))
    output = b"".join(result.bodies("logs")).decode("latin-1")
    assert TOKEN_SIGNATURE not in output and PRIVATE_KEY.splitlines()[1] not in output and "Sending" in output


@each_envelope
def test_an_escape_does_not_hide_a_secret(envelope):
    line = as_line(envelope(f"{KLOG}Using password=hunter2hunter2 now")).replace("password", "pa\\u0073sword")
    assert one(lines(line)).body == "Using password=[REDACTED] now"


def test_other_members_are_kept_and_masked():
    document = enveloped.fluent(f"{KLOG}up") | {"cluster": "eu", "password": "hunter2hunter2"}
    document["kubernetes"] |= {"labels": {"app": "cart"}, "host": TOKEN}
    record = one(as_line(document))
    assert said(record).items() >= {"cluster": "eu", "kubernetes.labels": {"app": "cart"}}.items()
    assert "hunter2" not in repr(record) and TOKEN_SIGNATURE not in repr(record)


@pytest.mark.parametrize(
    "fields",
    [
        {"message": "Evicted", "pod": "cart-0", "container": "web", "time": STAMP},
        {"message": "Evicted", "podName": "cart-0", "containerName": "web", "nodeName": "n1", "level": "info"},
        {"timestamp": STAMP, "line": "12", "message": "Evicted"},
        {"time": STAMP, "log": "audit", "stream": "stdout", "message": "Evicted"},
        {"time": STAMP, "msg": "Evicted", "events": [{"message": "x", "timestamp": 1}]},
        {"time": STAMP, "msg": "Evicted", "logger": "db", "record": {"error_severity": "ERROR", "message": "x"}},
        {"time": STAMP, "msg": "Evicted", "Action": "delete", "Output": "ok", "Package": "cart"},
        {"time": STAMP, "msg": "Evicted", "kubernetes": {"pod_name": "cart-0", "namespace_name": "shop"}},
        {"time": STAMP, "msg": "Evicted", "hit": {"_index": "a", "_source": {"msg": "x"}}},
        {"time": STAMP, "msg": "Evicted", "_index": "a", "_source": {"msg": "x"}},
        {"time": STAMP, "msg": "Evicted", "logEvents": [{"message": "x", "timestamp": 1}]},
    ],
)
def test_a_programs_own_json_is_no_envelope(fields):
    record = one(as_line(fields))
    assert (record.body, record.resource["service.name"]) == (
        "Evicted",
        "app",
    ) and "k8s.pod.name" not in record.resource


def test_a_programs_own_logfmt_is_no_envelope():
    record = one('time="2031-03-09 07:41:02" level=info msg=Attached component=exec id=4 stream=stdout')
    assert said(record) == {"component": "exec", "id": 4, "stream": "stdout"}


def test_a_line_does_not_continue_an_entry_that_was_written_after_it():
    older = enveloped.google("the end of an older entry") | {"timestamp": "2031-03-09T07:41:02.4Z"}
    assert convert(wrapped(enveloped.google, f"{KLOG}newer") + as_line(older)).messages[0] == "newer"


def test_pieces_are_joined():
    first, second = enveloped.fluent(f'{KLOG}"Syn') | {"_p": "P"}, enveloped.fluent('ced" n=1')
    assert one(lines(as_line(first), as_line(second))).body == "Synced"
    first, second = enveloped.go_test("") | {"Output": f"{KLOG}Syn"}, enveloped.go_test("ced")
    assert one(lines(as_line(first), as_line(second))).body == "Synced"
    text = KLOG + "x" * 20_000
    pieces = [enveloped.k0s(text[:16384]), enveloped.k0s(text[16384:])]
    pieces = [piece.replace(" component=", f" chunk={n} component=") for n, piece in enumerate(pieces, 1)]
    assert one(lines(*pieces)).body == "x" * 20_000


def test_an_envelope_in_a_containers_log_and_in_another_envelope():
    assert one(CRI + as_line(enveloped.cloudnative_pg("ready"))).body == "ready"
    record = one(as_line(enveloped.firehose(as_line(enveloped.fluent(f"{KLOG}up")), "fluent-bit")))
    names = [record.resource[key] for key in ("k8s.cluster.name", "k8s.pod.name", "service.name")]
    assert (record.body, names) == ("up", ["shop", "cart-0", "cart"])


def test_a_control_message_gives_no_record():
    result = convert(as_line(enveloped.firehose("health check") | {"messageType": "CONTROL_MESSAGE"}))
    assert (result.records, result.counts.blank) == ([], 1)


def test_json_that_azure_cut_short_keeps_its_text():
    record = one(as_line(enveloped.azure(AUDIT_EVENT[:200])))
    assert (flag(record), record.attributes["log.record.original"]) == ("damaged", AUDIT_EVENT[:200])


def test_a_user_declares_an_envelope(tmp_path):
    mapping = tmp_path / "own.yaml"
    mapping.write_text(
        "envelopes:\n  bus:\n    has: ['batch[].text', origin]\n    line: batch[].text\n    time: ts\n"
        "    resource: {service.name: {from: origin, pattern: '/(.+)'}}\n"
    )
    document = {"ts": STAMP, "origin": "eu/cart", "batch": [{"text": zap(level="error")}, {"text": "plain", "n": 2}]}
    first, second = convert(as_line(document), mappings=[str(mapping)]).records
    assert (first.severity, first.resource["service.name"]) == (ERROR, "cart")
    assert (second.body, second.time_ns, second.attributes["n"]) == ("plain", at("07:41:02.5"), 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("{line: a}", "`has` is missing"),
        ("{has: a}", "say where the entry is"),
        ("{has: a..b, line: a}", "expected a path"),
        ("{like: fluentt}", "did you mean `fluent`"),
        ("{has: a, line: a, resource: {x: {from: a, pattern: b}}}", "put the value in parentheses"),
    ],
)
def test_a_mistake_in_an_envelope_is_pointed_at(tmp_path, settings, message):
    (tmp_path / "own.yaml").write_text(f"envelopes:\n  bus: {settings}\n")
    with pytest.raises(UsageError, match=f"own.yaml:2: .*{message}"):
        convert("", mappings=[str(tmp_path / "own.yaml")])
