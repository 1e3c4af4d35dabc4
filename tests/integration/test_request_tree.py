"""The tree of a request that a real webhook and a real etcd have slowed down."""

import time
from concurrent.futures import ThreadPoolExecutor

import otelconv
from tests.peers import control_plane, wait_until
from tests.peers.controller_runtime import operator

SECRET = "/api/v1/namespaces/default/secrets/licence"


def update_while_etcd_stutters(plane):
    """Return whether etcd has logged a slow write. It notices only a pause that begins while it applies one."""
    change = {"stringData": {"text": str(time.time_ns()) * 40_000}}
    with ThreadPoolExecutor(1) as pool:
        update = pool.submit(plane.request, "PATCH", SECRET, change)
        while not update.done():
            with plane.etcd_paused():
                time.sleep(0.12)
            time.sleep(0.0002)
        update.result()
    return any(
        "took too long" in line and "txn:" in line and "licence" in line for line in plane.etcd.log().splitlines()
    )


def test_a_slow_request_shows_its_block_its_webhook_and_etcd(tmp_path):
    with control_plane(tmp_path, verbosity=2) as plane, operator(plane):
        plane.request("POST", SECRET.rpartition("/")[0], {"metadata": {"name": "licence"}})
        wait_until(lambda: update_while_etcd_stutters(plane), "a slow write in etcd's log", timeout=40)

    spans = list(otelconv.spans(*tmp_path.glob("*.log")))
    last = max((span for span in spans if span.name == "Patch secrets"), key=lambda span: span.start_ns)
    tree = {span.span_id: span for span in spans if span.trace_id == last.trace_id}

    def ancestry(span):
        return [*(ancestry(tree[span.parent_id]) if span.parent_id else ()), span.name]

    (root,) = [span for span in tree.values() if not span.parent_id]
    (admit,) = [span for span in tree.values() if span.name == "Admit"]
    (write,) = [span for span in tree.values() if span.name == "etcd Txn"]
    assert root.attributes["http.response.status_code"] == 200
    assert ancestry(admit)[:2] == ancestry(write)[:2] == ["Patch secrets", "Patch secrets"]
    assert ancestry(admit)[-2] == "Call validating webhook"
    assert (admit.resource["service.name"], write.resource["service.name"]) == ("operator", "etcd")
    assert root.start_ns < admit.start_ns < admit.end_ns < write.start_ns < root.end_ns
