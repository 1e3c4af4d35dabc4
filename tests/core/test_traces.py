import json
import random

import pytest

from otelconv.core.limits import MAX_OPEN_RECONCILES
from otelconv.core.traces.seen import SeenHashes
from otelconv.pipeline import Pipeline
from otelconv.sources.model import ResourceHint
from tests.core.invariants import check_output
from tests.core.rig import FILE_TIME, KLOG, MS, Collected, at, convert, lines, ns, one, reading, said, zap
from tests.core.samples import AUDIT_EVENT, AUDIT_ID, ETCD_TRACE, HTTP_LINE, OLD_TRACE_BLOCK, RECONCILE_ID, TRACE_BLOCK

INTERNAL, SERVER = 1, 2
W3C_TRACE, W3C_SPAN = "0123456789abcdef" * 2, "fedcba9876543210"


def tree(result):
    """Each span's name, its parent's name, and its start and end in milliseconds from the root's start."""
    check_output(result)
    names = {span.span_id: span.name for span in result.spans}
    assert len(names) == len(result.spans)
    zero = result.spans[0].start_ns
    return [
        (span.name, names.get(span.parent_id), (span.start_ns - zero) / MS, (span.end_ns - zero) / MS)
        for span in result.spans
    ]


def block(first, *rest, header=KLOG):
    return header + "\n".join("Trace[5]: " + line for line in (first, *rest))


@pytest.mark.parametrize(
    "line", [KLOG + TRACE_BLOCK, zap(ts=1930808462000.1, msg=TRACE_BLOCK + "\n")], ids=["klog", "json"]
)
def test_a_block_is_one_record_and_a_tree_of_spans(line):
    result = convert(line)
    assert tree(result) == [
        ("Update pods", None, 0, 905.05),
        ("Decoded", "Update pods", 0, 100),
        ("GuaranteedUpdate etcd3", "Update pods", 105, 905),
        ("Txn call failed", "GuaranteedUpdate etcd3", 110, 750),
        ("Responded", "Update pods", 755, 905),
    ]
    (record,), (root, _, nested, failed, _) = result.records, result.spans
    assert (record.body, record.span_id, root.start_ns) == (TRACE_BLOCK, root.span_id, at("07:41:01.095"))
    assert {item.trace_id for item in [record, *result.spans]} == {AUDIT_ID.replace("-", "")}
    assert [span.kind for span in result.spans] == [SERVER] + [INTERNAL] * 4
    assert nested.attributes == {"key": "/pods/shop/cart-0", "type": "*core.Pod"}
    assert root.error == failed.error == "rpc error: code = Unavailable"
    wanted = {
        "accept": "a/b, */*",
        "auditID": AUDIT_ID,
        "client.address": "192.0.2.4",
        "url.path": "/api/v1/namespaces/shop/pods/cart-0",
        "user_agent.original": "ctl/1.2 (linux/amd64)",
        "k8s.namespace.name": "shop",
        "k8s.object.name": "cart-0",
    }
    assert (wanted | {"duration_ms": 905.05}).items() <= record.attributes.items()
    assert wanted.items() <= root.attributes.items()
    assert root.resource == record.resource


def test_the_layout_up_to_1_18():
    result = convert(KLOG + OLD_TRACE_BLOCK)
    assert tree(result) == [("Get nodes", None, 0, 900.1), ("About to write a response", "Get nodes", 12.1, 802.1)]
    assert result.spans[0].start_ns == at("07:41:01.1")


@pytest.mark.parametrize(
    ("name", "span_name"),
    [
        ('"Get /api/v1/namespaces/shop/pods/cart-0"', "Get pods"),
        ('"List etcd3: key=/pods/shop, resourceVersion=, limit: 0, continue: "', "List etcd3"),
        ('"GuaranteedUpdate etcd3: *core.Pod"', "GuaranteedUpdate etcd3: *core.Pod"),
    ],
)
def test_details_in_an_old_name_stay_out_of_the_spans(name, span_name):
    text = block(f"{name} (started: 2031-03-09 07:41:01 +0000 UTC) (total time: 1.0001s):")
    assert tree(convert(text)) == [(span_name, None, 0, 1000.1)]


def test_steps_whose_seconds_are_printed_as_zero():
    text = block(
        '"Op" (09-Mar-2031 07:40:58.500) (total time: 3500ms):',
        '---"First" 1200ms (07:40:00.700)',
        '---"Second" 2200ms (07:41:00.900)',
        "[3.5s] [3.5s] END",
    )
    assert tree(convert(text)) == [("Op", None, 0, 3500), ("First", "Op", 0, 1200), ("Second", "Op", 1200, 3400)]


def test_steps_across_midnight():
    header = "I0101 00:00:00.500000       7 trace.go:1] "
    text = block(
        '"Op" (31-Dec-2030 23:59:59.500) (total time: 1000ms):',
        '---"Late" 300ms (00:00:00.400)',
        "[1s] [1s] END",
        header=header,
    )
    result = convert(text)
    assert tree(result) == [("Op", None, 0, 1000), ("Late", "Op", 600, 900)]
    assert result.spans[0].start_ns == ns("2030-12-31 23:59:59.5")


def test_times_are_clamped_into_the_parent():
    text = block(
        '"Op" (09-Mar-2031 07:41:01.000) (total time: 1000ms):',
        '---"Early" 500ms (07:41:01.100)',
        '["Long" 5000ms (07:41:01.200)',
        ' ["Inner" 5000ms (07:41:01.100)]]',
        '---"Negative" -612ms (07:41:01.300)',
        "[1s] [1s] END",
    )
    assert tree(convert(text))[1:] == [
        ("Early", "Op", 0, 100),
        ("Long", "Op", 200, 1000),
        ("Inner", "Long", 200, 1000),
        ("Negative", "Op", 300, 300),
    ]


def test_a_field_of_a_block_can_hold_a_newline():
    text = block(
        '"Op" (09-Mar-2031 07:41:01.000) (total time: 1000ms):',
        '---"Failed" err:one, (two)\nthree,four:4 500ms (07:41:01.500)',
        "[1s] [1s] END",
    )
    assert convert(text).spans[1].error == "one, (two)\nthree,four:4"


def test_a_block_is_in_the_zone_of_its_line():
    result = convert(KLOG + TRACE_BLOCK, timezone="+02:00")
    assert (result.records[0].time_ns, result.spans[0].start_ns) == (at("05:41:02.0001"), at("05:41:01.095"))


def test_a_block_ends_at_its_end():
    assert convert(lines(KLOG + TRACE_BLOCK, "stray")).messages == [TRACE_BLOCK, "stray"]


def test_a_block_cut_short_gives_the_spans_that_it_has():
    result = convert(KLOG + "\n".join(TRACE_BLOCK.split("\n")[:2]))
    assert tree(result) == [("Update pods", None, 0, 905), ("Decoded", "Update pods", 0, 100)]


def test_blocks_with_one_number_are_different_traces():
    first = '"Op" (09-Mar-2031 07:41:01.000) (total time: 1000ms):'
    result = convert(lines(block(first), block(first.replace("01.000", "01.001"))))
    assert len({span.trace_id for span in result.spans}) == 2
    assert convert(block(first), writer=ResourceHint("other")).spans[0].trace_id == result.spans[0].trace_id


@pytest.mark.parametrize("audit_id", [AUDIT_ID, "r-17", "00000000-0000-0000-0000-000000000000", "x" * 80])
def test_a_block_its_request_line_and_its_audit_event_share_a_trace(audit_id):
    cut = lines(KLOG + TRACE_BLOCK, HTTP_LINE).replace(AUDIT_ID, audit_id[:64])
    result = convert(cut + AUDIT_EVENT.replace(AUDIT_ID, audit_id))
    check_output(result)
    assert {record.trace_id for record in result.records} == {result.spans[0].trace_id}
    assert [bool(record.span_id) for record in result.records] == [True, False, True]


@pytest.mark.parametrize(
    "text",
    [
        "GET /healthz?verbose=1: (1.5ms) 200 [probe/1.0 (linux) 192.0.2.4:4242]",
        'verb="GET" URI="/healthz?verbose=1" latency=1.5ms resp=200 UserAgent="probe/1.0 (linux)" '
        'srcIP="192.0.2.4:4242": ',
        '"HTTP" verb="GET" URI="/healthz?verbose=1" latency="1500µs" userAgent="probe/1.0 (linux)" '
        'srcIP="192.0.2.4:4242" resp=200',
    ],
)
def test_request_lines_of_every_version(text):
    fields = said(one("I0309 07:41:02.000100       7 httplog.go:90] " + text))
    assert {key: value for key, value in fields.items() if not key.startswith(("code.", "process."))} == {
        "verb": "GET",
        "url.path": "/healthz",
        "url.query": "verbose=1",
        "duration_ms": 1.5,
        "http.response.status_code": 200,
        "user_agent.original": "probe/1.0 (linux)",
        "client.address": "192.0.2.4",
        "client.port": 4242,
    }


def test_an_audit_event():
    record = one(AUDIT_EVENT)
    wanted = {
        "level": "Metadata",
        "user.name": "deployer",
        "user": {"username": "deployer", "groups": ["ci"]},
        "client.address": "192.0.2.4",
        "http.response.status_code": 201,
        "duration_ms": 905.5,
    }
    assert (record.body, record.severity, record.time_ns) == (
        "create /api/v1/namespaces/shop/pods",
        9,
        at("07:41:02.0005"),
    )
    assert wanted.items() <= record.attributes.items()


@pytest.mark.parametrize("changes", [{}, {"msg": "trace", "trace_id": 41, "operation": "range"}], ids=["3.5", "3.7"])
def test_an_etcd_trace_is_one_span(changes):
    result = convert(json.dumps(json.loads(ETCD_TRACE) | changes))
    (record,), (span,) = result.records, result.spans
    assert (span.name, span.start_ns, span.end_ns) == ("range", at("07:41:02.13"), at("07:41:02.25"))
    assert (record.trace_id, record.span_id) == (span.trace_id, span.span_id)


@pytest.mark.parametrize(
    ("fields", "ids"),
    [
        ({"trace_id": W3C_TRACE, "span_id": W3C_SPAN}, (W3C_TRACE, W3C_SPAN)),
        ({"traceID": W3C_TRACE, "spanID": W3C_SPAN}, (W3C_TRACE, W3C_SPAN)),
        ({"traceId": W3C_TRACE}, (W3C_TRACE, "")),
        ({"traceparent": f"00-{W3C_TRACE}-{W3C_SPAN}-01"}, (W3C_TRACE, W3C_SPAN)),
        ({"trace_id": W3C_TRACE, "span_id": "0" * 16}, (W3C_TRACE, "")),
        ({"trace_id": W3C_TRACE, "reconcileID": RECONCILE_ID, "auditID": AUDIT_ID}, (W3C_TRACE, "")),
    ],
)
def test_a_logged_w3c_id_wins_and_gives_no_span(fields, ids):
    result = convert(zap(**fields))
    assert ((result.records[0].trace_id, result.records[0].span_id), result.spans) == (ids, [])


@pytest.mark.parametrize(
    "fields",
    [
        {"trace_id": "0" * 32},
        {"trace_id": "g" * 32},
        {"trace_id": "abc"},
        {"span_id": W3C_SPAN},
        {"traceparent": "a" * 55},
    ],
)
def test_an_invalid_w3c_id_stays_a_field(fields):
    record = one(zap(**fields))
    assert (record.trace_id, record.span_id, said(record)) == ("", "", fields)


def step(reconcile, second=0, **fields):
    return zap(
        ts=1930808460 + second, controller="cart", namespace="shop", name="main", reconcileID=reconcile, **fields
    )


def test_a_reconcile_is_one_span_from_its_first_line_to_its_last():
    text = lines(
        step(RECONCILE_ID, 1),
        step("b", 2),
        step(RECONCILE_ID, 3, level="error", error="refused"),
        step(RECONCILE_ID, 4),
    )
    result = convert(text)
    failed, other = result.spans
    assert (failed.name, failed.trace_id, failed.error) == ("Reconcile cart", RECONCILE_ID.replace("-", ""), "refused")
    assert (failed.start_ns, failed.end_ns, other.duration_ns, other.error) == (at("07:41:01"), at("07:41:04"), 0, None)
    assert {
        "controller": "cart",
        "k8s.namespace.name": "shop",
        "k8s.object.name": "main",
    }.items() <= failed.attributes.items()
    assert [record.span_id for record in result.records] == [span.span_id for span in (failed, other, failed, failed)]


def test_lines_of_a_reconcile_can_be_out_of_order():
    (span,) = convert(lines(step("a", 5), step("a", 7), step("a", 2))).spans
    assert (span.start_ns, span.end_ns) == (at("07:41:02"), at("07:41:07"))


def test_an_empty_reconcile_id_is_no_trace():
    result = convert(step(""))
    assert (result.records[0].trace_id, result.spans) == ("", [])


@pytest.mark.parametrize("count", [MAX_OPEN_RECONCILES, 4 * MAX_OPEN_RECONCILES + 1])
def test_the_oldest_reconcile_closes_for_room_and_returns_as_another_span(count):
    others = [f'{{"msg":"m","reconcileID":"{number}"}}' for number in range(count)]
    result = convert(lines(step("a", 1), *others, step("a", 9)))
    first, second = (span for span in result.spans if span.trace_id == result.records[0].trace_id)
    assert (first.end_ns, second.start_ns) == (at("07:41:01"), at("07:41:09"))
    assert first.span_id == result.records[0].span_id != second.span_id
    assert len(result.spans) == count + 2


@pytest.mark.parametrize("capacity", [64, 256])
def test_the_last_hashes_are_kept(capacity):
    chance = random.Random(1)
    ids = [chance.randrange(-(1 << 63), 1 << 63) | 1 for _ in range(500)]
    seen = SeenHashes(capacity)
    for count, span in enumerate(ids, 1):
        assert not seen.holds(span)
        seen.add(span)
        assert all(map(seen.holds, ids[:count][-capacity:]))


def test_a_live_run_closes_only_idle_reconciles():
    exporter = Collected()
    pipeline = Pipeline(reading(), exporter)
    converter = pipeline.start(ResourceHint("app"), "app.log", b"", b"", FILE_TIME)
    for _ in range(2):
        pipeline.feed(converter, lines(step("a")).encode())
        converter.finish()
        before = len(exporter.bodies("traces"))
        pipeline.ship(reconcile_idle=3600)
        assert len(exporter.bodies("traces")) == before
        pipeline.ship(reconcile_idle=0)
    assert len({span.span_id for span in exporter.spans}) == 2


@pytest.mark.parametrize(
    ("last_step", "error"),
    [
        ('"Write to database call failed" len:3,err:no quorum', "no quorum"),
        ('"Write to database call finished" len:3,err:<nil>', "key exists"),
        ('"Write to database call succeeded" len:3', None),
    ],
)
def test_a_request_fails_with_its_step_unless_a_retry_stores_the_object(last_step, error):
    root, *_ = convert(
        lines(
            KLOG + 'Trace[5]: "Create" url:/api/v1/nodes (09-Mar-2031 07:41:01.000) (total time: 900ms):',
            'Trace[5]: ["Create etcd3" key:/nodes/a 400ms (07:41:01.000)',
            'Trace[5]:  ---"Txn call failed" err:key exists 400ms (07:41:01.400)]',
            f"Trace[5]: ---{last_step} 500ms (07:41:01.900)",
            "Trace[5]: [900ms] [900ms] END",
        )
    ).spans
    assert (root.name, root.error) == ("Create nodes", error)
