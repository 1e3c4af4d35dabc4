"""A mapping whose `when` lists conditions: it drops records, leaves lines unparsed, or is limited to some writers."""

import json
import random
import re
import subprocess
from collections import Counter

import pytest

import otelconv
from otelconv.core.redaction.checkpoints import REREAD_FROM
from otelconv.core.relay.bodies import Relay
from otelconv.options import ParseOptions
from otelconv.pipeline import Pipeline
from otelconv.relay.forwarder import identity_from_path
from otelconv.sources.model import ResourceHint
from otelconv.summary import describe_relayed
from tests.core.invariants import check_output
from tests.core.rig import ERROR, FILE_TIME, KLOG, Collected, at, convert, flag, lines, said, zap
from tests.core.samples import CRI, KLOG_ENTRIES, STRUCTURED_ENTRIES, TOKEN
from tests.core.senders import request_of, sent
from tests.core.test_relay import relayed
from tests.correlation.requests import audited, block, etcd_call, outline, reconciled, spans_of, trace_id, uid
from tests.correlation.test_links import links
from tests.jobs.support import assert_same, converted
from tests.receiver import Receiver
from tests.support import COMMAND, EXAMPLE_LOGS, ROOT, clean_environment, decode_logs, decode_spans, run_cli

REQUEST_RECEIVED = str(ROOT / "examples" / "mappings" / "request-received.yaml")
TILL = "resource.k8s.container.name=till"
TILL_FORMAT = "formats: {till: {pattern: '<(?P<level>\\w+)> (?P<message>.*)'}}"


@pytest.fixture
def mapping(tmp_path):
    def write(*conditions, rest="action: drop", name="mine"):
        (path := tmp_path / f"{name}.yaml").write_text(f"when: {json.dumps(conditions)}\n{rest}\n")
        return [str(path)]

    return write


def of(container, line):
    """The line as `kubectl logs --prefix` prints it."""
    return f"[pod/shop-0/{container}] {line}"


def requests(count):
    stages = ("RequestReceived", "ResponseComplete")
    return [audited(number, number, number + 0.5, stage=stage) for number in range(1, count + 1) for stage in stages]


def test_dropping_the_start_of_requests_changes_no_span():
    logs = {"audit": requests(2), "gardener": [reconciled(9, 0.900001, 1.6)], "etcd": [etcd_call(1.1, 1.4)]}
    spans = spans_of([REQUEST_RECEIVED], **logs)
    assert spans == spans_of(**logs)
    assert 1 in links(spans)[9]
    assert ("Update beds", [("etcd Txn", [])]) in outline(spans)


@pytest.mark.parametrize("condition", ["severity=info", "body~e", "verb!=", "scope=", "log.iostream=stderr"])
def test_a_mapping_drops_what_where_keeps(mapping, condition):
    entries = [entry for entry in KLOG_ENTRIES + STRUCTURED_ENTRIES if "\n" not in entry]
    text = lines(*(CRI.replace("err", "out" if n % 2 else "err") + entry for n, entry in enumerate(entries)))
    kept, wanted = convert(text, mappings=mapping(condition)), convert(text, where=[condition])
    assert kept.records
    assert kept.counts.dropped == {"mine": len(wanted.records)}
    assert sorted(kept.content()[0] + wanted.content()[0]) == sorted(convert(text).content()[0])


def test_each_record_is_counted_once_under_the_first_mapping_that_drops_it(mapping):
    mappings = mapping(TILL, "n>1", name="first") + mapping("n>2", name="second")
    text = lines(*(of(container, zap(n=n)) for n in range(4) for container in ("till", "web")))
    result = convert(text, mappings=mappings, where=["n!=0"])
    kept = [(each.resource["k8s.container.name"], each.attributes["n"]) for each in result.records]
    assert kept == [("till", 1), ("web", 1), ("web", 2)]
    assert (result.counts.dropped, result.counts.filtered) == ({"first": 2, "second": 1}, 2)


def test_an_entry_that_is_too_large_to_parse_is_dropped_with_its_writer(mapping):
    result = convert(lines(of("till", KLOG + "x" * 1_200_000), of("web", KLOG + "up")), mappings=mapping(TILL))
    assert (result.messages, result.counts.filtered) == (["up"], 0)


def test_a_span_is_kept_whole_while_one_of_its_records_is(mapping):
    log = [reconciled(1, 1), reconciled(1, 3).replace("Watering", "Done"), reconciled(2, 5)]
    (span,) = spans_of(mapping("body=Watering"), gardener=log)
    assert (span.trace_id, span.duration_ns) == (trace_id(1), 2 * 10**9)


def test_what_belongs_to_a_dropped_request_is_given_to_no_other(mapping):
    dropping = mapping(f"auditID={uid(1)}", "stage!=")
    assert outline(spans_of(dropping, audit=[audited(1, 1, 2)], etcd=[etcd_call(1.1, 1.9)])) == []
    rivals = [audited(1, 1, 2), audited(2, 0.9, 2.1)]
    assert outline(spans_of(dropping, audit=rivals, etcd=[etcd_call(1.1, 1.9)])) == [("Update beds", [])]
    (root,) = spans_of(dropping, audit=[audited(1, 1, 2)], apiserver=[block(1, 1.001, 1.999)])
    assert not root.parent_id


def test_a_dropped_caller_does_not_make_another_the_operator(mapping):
    other = {"user": {"username": "system:serviceaccount:tools:backup"}}
    writes = [audited(2, 1.1, 1.2), audited(3, 1.2, 1.3), audited(4, 1.3, 1.4, **other)]
    logs = {"gardener": [reconciled(1, 1.000001, 1.5)], "audit": writes}
    assert links(spans_of(mapping("user.name~gardener"), **logs)) == {}
    assert links(spans_of(mapping(f"auditID={uid(2)}"), **logs)) == {1: [3]}


def test_the_write_of_a_dropped_reconcile_is_not_linked_to_its_neighbour(mapping):
    logs = {"gardener": [reconciled(1, 1.000001, 1.1), reconciled(2, 1.200001, 1.5)], "audit": [audited(3, 1.3, 1.4)]}
    assert links(spans_of(**logs)) == {2: [3]}
    spans = spans_of(mapping(f"reconcileID={uid(2)}"), **logs)
    assert ({span.trace_id for span in spans}, links(spans)) == ({trace_id(1), trace_id(3)}, {})


def test_unparsed_lines_stay_as_they_were_printed_but_for_their_secrets(mapping):
    printed = [*KLOG_ENTRIES, *STRUCTURED_ENTRIES, zap(password="hunter2hunter2")]
    printed = [entry for entry in printed if "PRIVATE KEY" not in entry]
    printed = [line for entry in printed for line in entry.split("\n") if line.strip() and "\x1b" not in line]
    text = lines(*(CRI + line for line in printed))
    result = convert(text, mappings=mapping("log.iostream=stderr", rest="action: unparsed"))
    check_output(result)
    assert result.messages == [re.sub(f"{TOKEN}|hunter2hunter2", "[REDACTED]", line) for line in printed]
    assert {(each.time_ns, each.severity, each.trace_id) for each in result.records} == {(at("07:41:02.5"), 0, "")}
    assert all(said(each) == {"log.iostream": "stderr", "otelconv.flag": "unparsed"} for each in result.records)
    assert result.spans == []


PASSWORD = "correcthorsebatterystaple"


@pytest.fixture
def unparsed(mapping):
    return mapping("service.name~.", rest="action: unparsed")


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        (zap(password=PASSWORD, who="ann"), PASSWORD),
        (zap(value=TOKEN, who="ann"), TOKEN),
        (f'{KLOG}"m" error="refused password={PASSWORD}" who="ann"', PASSWORD),
        (f'level=info msg=m password="{PASSWORD}" who="ann"', PASSWORD),
    ],
    ids=["json", "token", "klog", "logfmt"],
)
def test_a_secret_stays_masked_in_unparsed_lines_that_a_terminal_has_wrapped(unparsed, line, secret):
    start = line.index(secret)
    for column in range(start, start + len(secret) - 8, 3):
        pieces = [line[:column], line[column : column + 8], line[column + 8 :], "next"]
        text = lines(*pieces)
        results = [
            convert(text, mappings=unparsed, cuts=range(0, len(text), 40), resume=True),
            relayed([request_of(sent(piece, {"log.file.name": "a.log"})) for piece in pieces], mappings=unparsed),
            relayed(request_of(*map(sent, pieces)), mappings=unparsed),
        ]
        for result in results:
            *_, tail, following = bodies = [record.body for record in result.records]
            assert (len(bodies), following) == (4, "next")
            assert tail.startswith("[REDACTED]")
            assert "ann" in tail
            assert secret[-4:] not in "".join(bodies)


@pytest.mark.parametrize("file_is_there", [True, False])
def test_a_checkpoint_inside_a_wrapped_unparsed_line_holds_no_secret(unparsed, file_is_there):
    first, second = (zap(password=PASSWORD).replace("horse", "horse\n") + "\n").encode().splitlines(keepends=True)
    start = b"up\n" + first
    pipeline = Pipeline(ParseOptions(mappings=unparsed), result := Collected())
    converter = pipeline.start(ResourceHint("app"), "logs/app.log", start, b"", FILE_TIME)
    pipeline.feed(converter, start)
    checkpoint = converter.checkpoint()
    assert "correct" not in json.dumps(checkpoint)
    if file_is_there:
        checkpoint = pipeline.reread(checkpoint, start[checkpoint[REREAD_FROM] :])
    pipeline.feed(converter := pipeline.resume(checkpoint), second)
    converter.finish()
    pipeline.ship(0)
    assert result.messages[-1] == ('[REDACTED]"}' if file_is_there else "[REDACTED]")


def test_an_unparsed_line_after_a_whole_one_with_a_secret_stays(unparsed):
    text = lines(f"level=info password={PASSWORD}", "Starting up", zap(password=PASSWORD), "Starting up")
    assert convert(text, mappings=unparsed).messages[1::2] == ["Starting up"] * 2


def test_the_records_of_api_objects_are_dropped_but_never_left_unparsed(mapping, tmp_path):
    event = {"apiVersion": "v1", "kind": "Event", "message": "Pulled", "source": {"component": "kubelet"}}
    event |= {"involvedObject": {"kind": "Pod", "name": "till"}, "lastTimestamp": "2031-03-09T07:41:02Z"}
    (path := tmp_path / "events.json").write_text(json.dumps(event, indent=2))
    (record,) = otelconv.records(path, mappings=mapping("service.name=kubelet", rest="action: unparsed"))
    assert record.body == "Pulled"
    assert list(otelconv.records(path, mappings=mapping("service.name=kubelet"))) == []


RULES = """
keys: {who: {rename: user.name}}
message: {derive: {item: {pattern: 'Sold (\\w+)'}}}
logger: {derive: {desk: {pattern: 'desk-(\\w+)'}}}
"""
SALE = zap(msg="Sold tea", logger="desk-a", who="ann")
WITH_RULES = {"user.name": "ann", "item": "tea", "desk": "a"}


@pytest.mark.parametrize("condition", [TILL, "k8s.container.name=till", "resource.k8s.container.name!~^w"])
def test_rules_apply_only_to_the_writers_that_meet_the_conditions(mapping, condition):
    text = lines(*(of(container, SALE) for container in ("web", "till", "web", "till")))
    result = convert(text, mappings=mapping(condition, rest=RULES))
    assert list(map(said, result.records)) == [{"who": "ann"}, WITH_RULES] * 2


def test_the_writers_namespace_counts_for_rules_and_not_that_of_the_subject(mapping):
    mappings = mapping("k8s.namespace.name=shop", rest=RULES)
    for writer, subject, key in ("shop", "garden", "user.name"), ("garden", "shop", "who"):
        hint = ResourceHint("app", {"k8s.namespace.name": writer})
        (record,) = convert(zap(who="ann", pod=f"{subject}/a"), mappings=mappings, writer=hint).records
        assert key in record.attributes


@pytest.mark.parametrize("condition", ["scope=desk-a", "body~^Sold", "who=ann"])
def test_other_conditions_see_the_record_as_it_is_without_the_mapping(mapping, condition):
    result = convert(lines(SALE, zap(who="bob"), SALE), mappings=mapping(condition, rest=RULES))
    assert list(map(said, result.records)) == [WITH_RULES, {"who": "bob"}, WITH_RULES]
    assert result.counts.entries == 3


def test_a_when_with_keys_limits_only_the_rules_for_keys(tmp_path):
    (path := tmp_path / "old.yaml").write_text(f"version: 1\nwhen: {{keys: [cart]}}\n{RULES}{TILL_FORMAT}")
    sale, declared = convert(lines(SALE, "<error> Jam"), mappings=[str(path)]).records
    assert (said(sale), declared.severity) == ({"who": "ann", "item": "tea", "desk": "a"}, ERROR)


def test_a_format_applies_only_to_its_writers(mapping):
    text = lines(of("till", "<error> Jam"), of("web", "<error> Jam"), of("till", "in tray 2"))
    till, web = convert(text, mappings=mapping(TILL, rest=TILL_FORMAT)).records
    assert (till.body, till.severity, web.body, flag(web)) == ("Jam\nin tray 2", ERROR, "<error> Jam", "unparsed")


def test_a_limited_format_gets_the_year_that_it_gets_without_the_limit(mapping):
    rest = "formats: {a: {pattern: '@(?P<time>\\S+) (?P<message>.*)', time_format: '%d.%m.%H:%M'}}"
    text = lines("@30.11.08:00 old", "@09.03.08:00 new")
    result = convert(text, mappings=mapping("service.name=app", rest=rest))
    assert result.records[1].time_ns == at("08:00:00")
    assert result.records[0].time_ns < at("08:00:00")


@pytest.fixture
def all_kinds(mapping):
    return [
        *mapping(TILL, rest=TILL_FORMAT + RULES, name="till"),
        *mapping("resource.k8s.container.name=old", rest="action: unparsed", name="old"),
        *mapping("resource.k8s.container.name=web", "who=ann", name="web"),
    ]


def mixed(count, seed):
    choose = random.Random(seed).choice
    texts = [SALE, "<error> Jam", "in tray 2", KLOG + "up"]
    return lines(*(of(choose(["till", "old", "web"]), choose(texts)) for _ in range(count)))


def test_the_result_does_not_depend_on_checkpoints(all_kinds):
    text = mixed(80, 1)
    whole = convert(text, mappings=all_kinds)
    resumed = convert(text, mappings=all_kinds, cuts=random.Random(1).sample(range(len(text)), 25), resume=True)
    assert resumed.content() == whole.content()
    assert resumed.counts.dropped == whole.counts.dropped != {}


def test_the_result_does_not_depend_on_workers(all_kinds, tmp_path):
    (path := tmp_path / "shop.log").write_text(mixed(1500, 2))
    options = {"parse_options": ParseOptions(mappings=all_kinds)}
    spread = converted(path, workers=2, task_bytes=20_011, **options)
    assert_same(spread, converted(path, workers=1, **options))
    assert spread.report.tasks > 2
    assert spread.report.counts.dropped["web"] > 0


@pytest.mark.parametrize("container", ["till", "old", "web"])
def test_the_relay_applies_them_as_a_file_run_does(all_kinds, container):
    texts = [SALE, KLOG + "up", zap(), "<error> Jam", zap(password="hunter2hunter2")]
    resource = {"k8s.pod.name": "shop-0", "k8s.container.name": container}
    found = relayed(request_of(*map(sent, texts), resource=resource), mappings=all_kinds).records
    expected = convert(lines(*(of(container, text) for text in texts)), mappings=all_kinds).records
    assert [(each.body, each.severity, each.attributes.get("item")) for each in found] == [
        (each.body, each.severity, each.attributes.get("item")) for each in expected
    ]


@pytest.mark.parametrize("container", ["till", "old", "web"])
def test_the_relay_applies_them_to_a_file_that_spans_requests(all_kinds, container):
    texts = ["<error> Jam", SALE, KLOG + "up", "in tray 2", "<error> Jam", "in tray 3", SALE, reconciled(1, 1, 2)]
    records = [sent(line, {"log.file.path": "/logs/0.log"}) for line in lines(*texts).splitlines()]
    resource = {"k8s.pod.name": "shop-0", "k8s.container.name": container}
    apart = relayed([request_of(record, resource=resource) for record in records], mappings=all_kinds)
    together = relayed(request_of(*records, resource=resource), mappings=all_kinds)
    # An entry that goes on in a later request is sent again, whole.
    assert set(together.messages) <= set(apart.messages)
    assert ("Jam\nin tray 3" in apart.messages) == (container == "till")
    assert ("Sold tea" in apart.messages) == (container == "till")
    assert [span.duration_ns for span in apart.spans] == ([] if container == "old" else [10**9])


def test_the_relay_drops_and_counts_what_it_does_not_parse(mapping):
    relay = Relay(ParseOptions(mappings=mapping("shelf=7")).settings(), identity_from_path)
    bodies = ["words", 7, zap(), "x" * 600_000]
    assert relay.convert(request_of(*(sent(body, {"shelf": 7}) for body in bodies)), FILE_TIME).requests == []
    assert describe_relayed(relay.counts).endswith("Dropped 4 records by the mapping mine.")


@pytest.fixture
def audit_log(tmp_path):
    (path := tmp_path / "audit.log").write_text(lines(*requests(3)))
    return path


@pytest.mark.parametrize("command", ["convert", "show", "inspect"])
def test_the_summary_counts_the_drops(audit_log, command):
    done = run_cli(command, audit_log, "--mapping", REQUEST_RECEIVED)
    assert ": 3 records" in done.stderr
    assert "Dropped: 3 records by the mapping request-received." in done.stderr


def test_the_api_counts_the_drops(audit_log, tmp_path):
    summary = otelconv.convert(audit_log, logs=tmp_path / "out.jsonl", mappings=[REQUEST_RECEIVED])
    assert (summary.records, summary.filtered, summary.dropped) == (3, 0, {"request-received": 3})


def test_a_follower_drops(audit_log, tmp_path):
    with Receiver() as receiver:
        options = ["--follow", "--state", tmp_path / "state", "--endpoint", receiver.url, "--mapping", REQUEST_RECEIVED]
        with subprocess.Popen(
            [*COMMAND, "send", audit_log, *options], stderr=subprocess.PIPE, text=True, env=clean_environment()
        ) as process:
            try:
                receiver.wait_until(lambda: len(receiver.bodies()) >= 2)
            finally:
                process.terminate()
            assert "Dropped: 3 records by the mapping request-received." in process.communicate()[1]


def test_converted_files_lose_the_records_and_a_dropped_writers_spans(mapping, tmp_path):
    logs, traces = tmp_path / "logs.jsonl", tmp_path / "traces.jsonl"
    run_cli("convert", EXAMPLE_LOGS, "-o", logs, "--traces", traces)
    mappings = [*mapping("resource.service.name=etcd"), *mapping("stage!=ResponseComplete", name="other")]
    outputs = tmp_path / "kept.jsonl", tmp_path / "kept-traces.jsonl"
    options = [f"--mapping={path}" for path in mappings]
    done = run_cli("convert", logs, traces, "-o", outputs[0], "--traces", outputs[1], *options)
    records = decode_logs(logs.read_bytes())
    assert {each.attributes["stage"] for each in decode_logs(outputs[0].read_bytes())} == {"ResponseComplete"}
    assert (
        f"{sum(each.resource['service.name'] == 'etcd' for each in records)} records by the mapping mine" in done.stderr
    )
    assert "filters" not in done.stderr
    before, after = (
        Counter(span.resource["service.name"] for span in decode_spans(path.read_bytes()))
        for path in (traces, outputs[1])
    )
    assert before.pop("etcd")
    assert after == before


def test_the_shipped_mapping_and_those_of_the_docs_pass_their_examples(tmp_path):
    page = (ROOT / "docs" / "mappings.md").read_text(encoding="utf-8")
    for number, text in enumerate(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)):
        if "when:" in text:
            (tmp_path / f"{number}.yaml").write_text(text)
    assert run_cli("mappings", "test", REQUEST_RECEIVED, tmp_path).stdout == b"3 examples passed\n"


def test_an_example_fails_if_it_is_wrong_about_being_dropped(mapping):
    examples = "examples:\n- {line: a, dropped: true}\n- {line: a, file: x/old.log, body: a}"
    (path,) = mapping("log.file.name=old.log", rest=f"action: drop\n{examples}")
    assert run_cli("mappings", "test", path).stdout.decode().splitlines() == [
        f"{path}:4: it is not dropped",
        f"{path}:5: it is dropped by mine",
    ]
