"""Links from reconciles to requests, against a real operator's own notes of which reconcile made which write."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import otelconv
from tests.peers import control_plane
from tests.peers.controller_runtime import KINDS, operator

# One name extends another, and each exists in both namespaces and for each kind, beside one that a kind has alone.
NAMES = ("cart", "cart-eu", "search")
NAMESPACES = ("shop", "staging")


def change_objects(plane, collection, name):
    """Create an object, and change it now and then: sometimes once, and sometimes in a burst."""
    chance = random.Random(collection + name)
    time.sleep(chance.uniform(0, 2))
    kind = collection.rpartition("/")[2][:-1].title()
    plane.request("POST", collection, {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": name}})
    for _ in range(6):
        time.sleep(chance.uniform(0, 3))
        for _ in range(chance.choice([1, 1, 4])):
            plane.request("PATCH", f"{collection}/{name}", {"spec": {"size": chance.randrange(10**6)}})


def measure(log, folder):
    """Return the share of links that are true, and the share of writes to the reconciled object that are linked."""
    spans = [span for span in otelconv.spans(log, folder / "audit.log") if span.name.startswith("Reconcile")]
    links = {(span.trace_id, request) for span in spans for request, _ in span.links}
    notes = (folder / "writes.txt").read_text().splitlines()
    writes = {(one, request): path for one, request, path in map(str.split, notes)}
    own = {write for write, path in writes.items() if path.startswith("/apis/example.com/")}
    true, found = len(links & writes.keys()), len(links & own)
    print(f"{log.name}: {true} of {len(links)} links are true, of {len(writes)} writes;", end=" ")
    print(f"{found} of {len(own)} writes to the reconciled object are linked")
    assert len(own) > 100
    return true / max(len(links), 1), found / len(own)


def test_links_are_true_and_cover_the_writes_to_the_reconciled_object(tmp_path):
    with control_plane(tmp_path, verbosity=0) as plane, operator(plane), ThreadPoolExecutor(32) as pool:
        for namespace in NAMESPACES:
            plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        changes = [
            pool.submit(change_objects, plane, f"/apis/example.com/v1/namespaces/{namespace}/{kind.lower()}s", name)
            for namespace in NAMESPACES
            for kind in KINDS
            for name in (*NAMES, f"lone{KINDS.index(kind)}")
        ]
        for change in changes:
            change.result()

    bare = tmp_path / "bare.log"
    lines = (tmp_path / "operator.log").read_text().splitlines(keepends=True)
    bare.write_text("".join(line.split(" ", 3)[3] for line in lines))
    measure(bare, tmp_path)  # Whole seconds have no target, but `pytest -s` shows their figures.
    precision, recall = measure(tmp_path / "operator.log", tmp_path)
    assert precision >= 0.95
    assert recall >= 0.90
