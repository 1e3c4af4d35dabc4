"""Request spans from the audit log, against the spans of the apiserver's own tracing."""

import json
import os

import otelconv
from tests.peers import control_plane, recording_collector, wait_until

SERVER = 2
TOLERANCE_NS = 2_000_000


def own_spans(requests):
    """Return the start and end of each of the apiserver's server spans, by audit id."""
    return {
        attribute["value"]["stringValue"].replace("-", ""): (
            int(span["startTimeUnixNano"]),
            int(span["endTimeUnixNano"]),
        )
        for request in requests
        for resource in request["resourceSpans"]
        for scope in resource["scopeSpans"]
        for span in scope["spans"]
        for attribute in span.get("attributes", ())
        if span["kind"] == SERVER and attribute["key"] == "audit-id"
    }


def test_request_spans_start_and_end_with_the_apiservers_own(tmp_path):
    with recording_collector(tmp_path / "collector") as collector:
        tracing = {
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "TracingConfiguration",
            "endpoint": collector.grpc_address,
            "samplingRatePerMillion": 1_000_000,
        }
        (tmp_path / "tracing.json").write_text(json.dumps(tracing))
        flags = [f"--tracing-config-file={tmp_path / 'tracing.json'}"]
        with control_plane(tmp_path / "node", verbosity=0, apiserver_flags=flags) as plane:
            maps = "/api/v1/namespaces/default/configmaps"
            for number in range(100):
                plane.request("POST", maps, {"metadata": {"name": f"map-{number}"}})
                plane.request("PATCH", f"{maps}/map-{number}", {"data": {"size": "1"}})
                plane.request("GET", maps)
                plane.request("DELETE", f"{maps}/map-{number}")
            plane.provoke_traces(stall=0.6)
            plane.request("POST", maps, {"metadata": {"name": "the-last"}})
            plane.request("GET", f"{maps}/the-last")
            wait_until(lambda: b"the-last" in (collector.directory / "traces.jsonl").read_bytes(), "the last span")
        truth = own_spans(collector.traces())

    spans = list(otelconv.spans(plane.directory / "audit.log"))
    pairs = [(span, *truth[span.trace_id]) for span in spans if span.trace_id in truth]
    changes = [span for span, *_ in pairs if "/configmaps/map-" in span.attributes["url.path"]]
    assert len(changes) == 200
    close = sum(max(abs(span.start_ns - start), abs(span.end_ns - end)) <= TOLERANCE_NS for span, start, end in pairs)
    print(f"{close} of {len(pairs)} spans are within 2 ms; {len(spans) - len(pairs)} have no counterpart")
    # An overloaded machine suspends the apiserver between the two readings of its clock, which no converter can undo.
    is_overloaded = os.getloadavg()[0] > os.cpu_count()
    assert close >= (0.9 if is_overloaded else 0.98) * len(pairs)
