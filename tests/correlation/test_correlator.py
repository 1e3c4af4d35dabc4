"""The same joins in each mode: with workers, across a restart, in a live run and in the relay."""

import json
import stat

import pytest

from otelconv.correlation import correlator
from otelconv.correlation.store import IN_MEMORY
from tests.correlation.cluster import printed
from tests.correlation.requests import Run, audited, block, etcd_call, outline, reconciled, trace_id
from tests.receiver import Receiver
from tests.relay.harness import relay_to, request_of
from tests.support import decode_spans, run_cli

TREE = [("Update beds", [("Update beds", [("etcd Txn", [])])])]


def scheduler_line(time, message, more=""):
    return f'I{printed(time, "%m%d %H:%M:%S.%f")}       1 schedule_one.go:9] "{message}" pod="garden/fern"{more}'


def test_a_live_run_waits_for_the_rest_of_a_request():
    run = Run(IN_MEMORY)
    run.read("etcd", etcd_call(1.3, 1.9))
    run.read("apiserver", block(1, 1.001, 1.999))
    assert run.wait(6) == []
    run.read("audit", audited(1, 1, 2))
    run.wait(6)
    assert outline(run.spans()) == TREE
    assert len(run.finish()) == 3


def test_a_live_run_joins_late_facts_until_it_forgets():
    run = Run(IN_MEMORY)
    run.read("audit", audited(1, 1, 2), audited(2, 5, 6))
    run.wait(300)
    run.read("apiserver", block(1, 1.001, 1.999))
    assert [bool(span.parent_id) for span in run.wait(320)] == [True]
    run.read("apiserver", block(2, 5.001, 5.999))
    assert [bool(span.parent_id) for span in run.wait(12)] == [False]


def test_a_live_run_that_holds_too_much_sends_the_oldest_early(monkeypatch):
    monkeypatch.setattr(correlator, "MAX_LIVE_BYTES", 1000)
    run = Run(IN_MEMORY)
    for number in range(1, 21):
        run.read("apiserver", block(number, number, number + 0.9))
    assert 15 < len(run.wait(2)) < 20
    assert len(run.finish()) == 20


def test_a_live_run_links_a_reconcile_once_it_is_idle():
    run = Run(IN_MEMORY)
    run.read("gardener", reconciled(1, 1.000001, 1.5))
    run.read("audit", audited(2, 1.2, 1.3))
    assert run.wait(30) == []
    (span,) = run.wait(14)
    assert [trace for trace, _ in span.links] == [trace_id(2)]


def test_a_live_run_sends_a_pod_that_never_runs_once_and_after_ten_minutes():
    run = Run(IN_MEMORY)
    run.read("kube-scheduler", scheduler_line(1, "Attempting to schedule pod"))
    run.read("kube-scheduler", scheduler_line(2, "Successfully bound pod to node", ' node="n1"'))
    assert run.wait(500) == []
    assert outline(run.wait(120)) == [("Start pod", [("Schedule", [])])]
    assert len(run.finish()) == 2


def test_a_live_run_forgets_the_sent_pods_of_a_workload_that_keeps_starting_more():
    run = Run(IN_MEMORY)
    for number in range(15):
        pod, time = f"garden/fern-{number}", number * 100
        created, running = (printed(at, "%Y-%m-%d %H:%M:%S +0000 UTC") for at in (time, time + 2))
        times = f' podCreationTimestamp="{created}" observedRunningTime="{running}"'
        run.read(
            "kubelet", scheduler_line(time + 2, "Observed pod startup duration", times).replace("garden/fern", pod)
        )
        run.wait(100)
    assert sum(group.size for group in run.pipeline.correlator._joins._groups._groups.values()) <= 7
    assert [span.attributes["k8s.object.name"] for span in run.finish() if span.name == "Start pod"] == [
        f"fern-{number}" for number in range(15)
    ]


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_facts_outlive_a_kill_until_their_spans_are_acknowledged(tmp_path, is_acknowledged):
    path = tmp_path / "facts.db"
    first = Run(str(path))
    first.read("apiserver", block(1, 1.001, 1.999))
    first.read("etcd", etcd_call(1.3, 1.9))
    first.pipeline.correlator.checkpoint(lambda _: None)()
    first.pipeline.correlator.close()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600

    second = Run(str(path))
    second.read("audit", audited(1, 1, 2))
    assert outline(second.finish()) == TREE
    acknowledge = second.pipeline.correlator.checkpoint(lambda _: None)
    if is_acknowledged:
        acknowledge()
    second.pipeline.correlator.close()
    assert path.exists() != is_acknowledged
    assert len(Run(str(path)).finish()) == (0 if is_acknowledged else 2)


def test_a_restart_does_not_repeat_what_a_live_run_has_sent(tmp_path):
    first = Run(str(tmp_path / "facts.db"))
    first.read("apiserver", block(1, 1.001, 1.999))
    assert len(first.wait(12)) == 1
    first.pipeline.correlator.checkpoint(lambda _: None)()
    first.pipeline.correlator.close()
    assert Run(str(tmp_path / "facts.db")).finish() == []


def test_workers_and_a_state_folder_change_nothing(tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    numbers = range(1, 300)
    for name, entries in {
        "audit": (audited(n, n * 2, n * 2 + 1, annotations={"padding": "x" * 8000}) for n in numbers),
        "apiserver": (block(n, n * 2 + 0.001, n * 2 + 0.999) for n in numbers),
        "etcd": (etcd_call(n * 2 + 0.3, n * 2 + 0.9) for n in numbers),
        "gardener": (reconciled(1000 + n, n * 2 - 0.000001) for n in numbers),
    }.items():
        (logs / f"{name}.log").write_text("\n".join(entries) + "\n")
    run_cli("convert", logs, "--workers=1", "-o", tmp_path / "logs.json", "--traces", tmp_path / "spans.json")
    text = (tmp_path / "spans.json").read_bytes()
    spans = decode_spans(text)
    assert [tree for tree in outline(spans) if tree[1]] == TREE * len(numbers)
    assert sum(len(span.links) for span in spans) == len(numbers)
    assert all(json.loads(line) for line in text.splitlines())
    with Receiver() as backend:
        done = run_cli("send", logs, "--workers=2", "--state", tmp_path / "state", "--endpoint", backend.url)
    assert done.returncode == 0, done.stderr
    sent = {(span.span_id.hex(), span.parent_span_id.hex(), len(span.links)) for span in backend.spans()}
    assert sent == {(span.span_id, span.parent_id, len(span.links)) for span in spans}
    assert not (tmp_path / "state" / "facts.db").exists()


def test_the_relay_joins_across_requests():
    with Receiver() as backend:
        with relay_to(backend, grpc=None) as relay:
            for entry in etcd_call(1.3, 1.9), reconciled(2, 0.900001), audited(1, 1, 2), reconciled(2, 2.1):
                assert relay.send("http", request_of(entry)).meaning == "ok"
        request, call, reconcile = backend.spans()
    assert (call.name, call.parent_span_id) == ("etcd Txn", request.span_id)
    assert [link.span_id for link in reconcile.links] == [request.span_id]
    assert reconcile.end_time_unix_nano - reconcile.start_time_unix_nano == 1_199_999_000
