import json
from itertools import permutations

import pytest

import otelconv
from tests.core.rig import ERROR, INFO, MS, WARN, convert, lines, one
from tests.correlation.cluster import nanos, printed
from tests.correlation.requests import Run, audited, block, etcd_call, outline, spans_of, trace_id, uid

WEBHOOK_CALL = f'["Call validating webhook" webhook:beds.plants.test,UID:{uid(9)} 200ms (07:00:01.010)]'


def admitted(time, message, level="info"):
    fields = {"logger": "admission", "webhookKind": "Bed", "namespace": "garden", "name": "north", "requestID": uid(9)}
    return json.dumps({"level": level, "ts": printed(time), "msg": message, **fields})


def test_a_finished_request_is_a_server_span_that_its_record_belongs_to():
    latencies = {"apiserver.latency.k8s.io/etcd": "510ms", "authorization.k8s.io/decision": "allow"}
    user = {"username": "ci", "extra": {"authentication.kubernetes.io/pod-name": ["runner-0"]}}
    result = convert(lines(audited(1, 1, 1.6, "patch", "beds/north/status", annotations=latencies, user=user)))
    (record,), (span,) = result.records, result.spans
    assert (span.name, span.kind, span.start_ns, span.duration_ns) == ("Patch beds", 2, nanos(1), 600 * MS)
    assert (span.trace_id, span.span_id, span.error) == (record.trace_id, record.span_id, None)
    assert span.attributes == {
        "http.request.method": "PATCH",
        "url.scheme": "https",
        "url.path": "/apis/plants.test/v1/namespaces/garden/beds/north/status",
        "http.response.status_code": 200,
        "user.name": "ci",
        "user_agent.original": "manager/v0.0.0 (linux/amd64)",
        "authentication.kubernetes.io/pod-name": "runner-0",
        "apiserver.latency.k8s.io/etcd": "510ms",
        "verb": "patch",
        **{key: value for key, value in record.attributes.items() if key.startswith("k8s.")},
    }
    assert b"https://opentelemetry.io/schemas/" in result.bodies("traces")[0]


@pytest.mark.parametrize(("code", "severity"), [(201, INFO), (404, INFO), (403, WARN), (429, WARN), (503, ERROR)])
def test_the_status_gives_the_severity_and_from_500_an_error(code, severity):
    event = audited(1, 1, 2, responseStatus={"code": code, "message": "why"})
    (span,) = spans_of(audit=[event])
    assert one(event).severity == severity
    assert (span.error, span.attributes.get("error.type")) == (("why", "503") if code == 503 else (None, None))


@pytest.mark.parametrize("more", [{"verb": "watch"}, {"stage": "RequestReceived"}, {"stage": "ResponseStarted"}])
def test_a_watch_and_an_unfinished_request_have_no_span(more):
    assert spans_of(audit=[audited(1, 1, 2, **more)]) == []


def test_a_request_for_no_resource_is_named_by_its_method():
    (span,) = spans_of(audit=[audited(1, 1, 2, "get", requestURI="/readyz", objectRef=None)])
    assert span.name == "GET"


def test_one_request_is_one_tree_in_any_order_of_files():
    logs = {
        "audit": [audited(1, 1, 2)],
        "apiserver": [block(1, 1.001, 1.999, WEBHOOK_CALL)],
        "etcd": [etcd_call(1.3, 1.9)],
        "guard": [admitted(1.05, "Checking"), admitted(1.15, "Too dry", "error")],
    }
    results = [spans_of(**dict(order)) for order in permutations(logs.items())]
    spans = results[0]
    assert all(sorted(map(repr, other)) == sorted(map(repr, spans)) for other in results)
    steps = [("Call validating webhook", [("Admit", [])]), ("etcd Txn", [])]
    assert outline(spans) == [("Update beds", [("Update beds", steps)])]
    assert {span.trace_id for span in spans} == {trace_id(1)}
    assert [span.parent_id for span in spans if span.kind == 2] == [""]
    by_service = {span.resource["service.name"]: span for span in spans}
    assert (by_service["etcd"].duration_ns, by_service["etcd"].attributes["otelconv.inferred"]) == (600 * MS, True)
    assert (by_service["guard"].duration_ns, by_service["guard"].error) == (100 * MS, "Too dry")


def test_copies_of_the_logs_give_every_span_the_same_parent():
    logs = {"audit": [audited(1, 1.0004, 2)], "apiserver": [block(1, 1, 1.9)], "etcd": [etcd_call(1.3, 1.8)]}
    twice = spans_of(**{service: entries * 2 for service, entries in logs.items()})
    assert outline(spans_of(**logs)) == [("Update beds", [("Update beds", [("etcd Txn", [])])])]
    assert set(map(repr, twice)) == set(map(repr, spans_of(**logs)))


def test_without_an_audit_log_the_block_is_the_root():
    spans = spans_of(apiserver=[block(1, 1, 2), block(1, 1.2, 1.8)], etcd=[etcd_call(1.3, 1.7)])
    assert outline(spans) == [("Update beds", [("Update beds", [("etcd Txn", [])])])]


@pytest.mark.parametrize(
    ("call", "requests", "owner"),
    [
        (etcd_call(1.2, 1.8), [audited(1, 1, 2), audited(2, 1.1, 1.9)], None),
        (etcd_call(1.2, 1.8), [audited(1, 1, 2), audited(2, 1.5, 1.9)], 1),
        (etcd_call(1.2, 1.8), [audited(1, 1, 2), audited(2, 1, 2, "get")], 1),
        (etcd_call(1.2, 1.8), [audited(1, 1, 2, target="beds/south")], None),
        (etcd_call(1.2, 1.8), [audited(1, 1, 2, target="pots/north")], None),
        (etcd_call(1.2, 1.8, "plants.test/beds/yard/north"), [audited(1, 1, 2)], None),
        (etcd_call(1.2, 1.8, "pods/garden/fern-x7k2p"), [audited(1, 1, 2, "create", "pods/")], 1),
        (etcd_call(1.2, 1.8, "services/specs/garden/tap"), [audited(1, 1, 2, target="services/tap")], 1),
        (etcd_call(1.2, 1.8, "pods/garden/", is_write=False), [audited(1, 1, 2, "list", "pods/")], 1),
        (
            f"{printed(1.8, '%Y-%m-%d %H:%M:%S.%f')} W | etcdserver: read-only range request "
            '"key:\\"/registry/pods/garden/fern\\" " with result "size:5" took too long (600ms) to execute',
            [audited(1, 1, 2, "get", "pods/fern")],
            1,
        ),
    ],
)
def test_an_etcd_call_goes_to_the_one_request_that_fits(call, requests, owner):
    found = [span.trace_id for span in spans_of(audit=requests, etcd=[call]) if span.name.startswith("etcd")]
    assert found == ([trace_id(owner)] if owner else [])


@pytest.mark.parametrize(
    ("rivals", "period", "count"),
    [
        ([audited(2, 1.1, 30)], {"until": nanos(20)}, 0),
        ([audited(2, 1.1, 1.795)], {"since": nanos(1.798)}, 0),
        ([], {"since": nanos(1), "until": nanos(70)}, 1),
    ],
)
def test_a_period_that_can_hide_a_rival_gives_an_etcd_call_no_span(rivals, period, count):
    run = Run(**period)
    run.read("audit", audited(1, 1, 2), *rivals)
    run.read("etcd", etcd_call(1.2, 1.8))
    assert sum(span.name == "etcd Txn" for span in run.finish()) == count


def test_a_block_does_not_start_before_its_request_for_lack_of_digits():
    spans = spans_of(audit=[audited(1, 1.0004, 2.1)], apiserver=[block(1, 1, 2, WEBHOOK_CALL)])
    request, root, step = sorted(spans, key=lambda span: -span.duration_ns)
    assert (request.start_ns, root.start_ns, root.duration_ns) == (nanos(1.0004), nanos(1.0004), 1000 * MS)
    assert (step.start_ns, step.duration_ns) == (nanos(1.0104), 200 * MS)


def test_a_shift_moves_the_whole_tree():
    run = Run(shift_ns=7 * MS)
    run.read("audit", audited(1, 1, 2))
    run.read("etcd", etcd_call(1.002, 1.998))
    assert [span.start_ns for span in run.finish()] == [nanos(1.007), nanos(1.009)]


@pytest.mark.parametrize("webhook_log", ["a-guard.log", "z-guard.log"])
def test_a_webhooks_records_have_the_ids_of_its_span(tmp_path, webhook_log):
    (tmp_path / "kube-apiserver.log").write_text(lines(block(2, 0, 0.9), block(1, 1.001, 1.999, WEBHOOK_CALL)))
    (tmp_path / webhook_log).write_text(lines(admitted(1.05, "Checking")))
    (span,) = (span for span in otelconv.spans(tmp_path) if span.name == "Admit")
    (record,) = otelconv.records(tmp_path, where=["body=Checking"])
    assert (record.trace_id, record.span_id) == (trace_id(1), span.span_id)


def test_a_webhooks_call_ends_with_its_answer():
    call = WEBHOOK_CALL.replace("200ms", "980ms").removesuffix("]")
    spans = spans_of(apiserver=[block(1, 1, 2, call, ' ---"Request completed" 300ms (07:00:01.310)]')])
    assert [span.duration_ns // MS for span in spans] == [1000, 300, 300]
