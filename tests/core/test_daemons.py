"""The dialects of servers, of a node's own software and of Go's test runners."""

import pytest

from tests.core.rig import DEBUG, ERROR, FATAL, INFO, KLOG, WARN, at, convert, flag, lines, one, said
from tests.core.samples import CRI, DAEMON_ENTRIES, wrapped

PID = "process.pid"
# Each entry of DAEMON_ENTRIES gives this body, severity, scope, time and attributes.
EXPECTED = {
    "hclog": ("renewal failed", ERROR, "core.lease", "07:41:02.25", {"exception.message": "store is sealed", "n": 3}),
    "hclog caller": ("is up: ready", INFO, "", "07:41:02.25", {"code.file.path": "a/b.go", "code.line.number": 9}),
    "hclog blocks": ("dump", WARN, "raft", "07:41:02.25", {"one": "a\n b=1", "two": "c\nd", "n": 1}),
    "postgresql": ("syntax error", ERROR, "", "07:41:02.25", {PID: 77}),
    "postgresql prefix": ("up", INFO, "", "07:41:02", {PID: 77, "log_line_prefix": "[77] ann@shop"}),
    "postgresql statement": ("STATEMENT:  select\n\t1", 0, "", "07:41:02.25", {PID: 77}),
    "nginx": (
        "connect() failed",
        ERROR,
        "",
        "07:41:02",
        {PID: 7, "thread.id": 8, "connection": 5, "client.address": "192.0.2.4", "server": "_", "host": "a.test"}
        | {"http.request.method": "GET", "url.path": "/cart", "protocol": "HTTP/1.1"},
    ),
    "ceph": ("osd.2 no reply", ERROR, "", "07:41:02.25", {"thread": "7f00aa11b640", "verbosity": -1}),
    "ceph file": ("mon.a tick", DEBUG, "", "07:41:02.250417", {"thread": "7f00aa11b640", "verbosity": 10}),
    "ceph cluster": (
        "1 osd down",
        WARN,
        "",
        "07:41:02.25",
        {"entity": "mon.a", "rank": "mon.0", "sequence": 12, "channel": "cluster"},
    ),
    "redis": ("No config file", WARN, "", "07:41:02.25", {PID: 1, "role": "master"}),
    "redis 4": ("Saved", 10, "", "07:41:02.25", {PID: 31, "role": "child"}),
    "multus": ("ADD finished", DEBUG, "", "07:41:02", {}),
    "linkerd": (
        "Failed to connect",
        WARN,
        "linkerd_reconnect",
        None,
        {"uptime_seconds": 16.2541, "thread.id": 1, "spans": "outbound:proxy{addr=192.0.2.8:80 id=a}"}
        | {"exception.message": "connect timed out after 1s"},
    ),
    "linkerd target": ("Shutdown: soon", INFO, "linkerd2_proxy", None, {"uptime_seconds": 0.004, "thread.id": 2}),
    "kernel": ("eth0: link up", 0, "", None, {"uptime_seconds": 101.000001}),
    "kernel raw": ("I/O error", ERROR, "", None, {"uptime_seconds": 1.5}),
    "kernel decoded": ("hot", WARN, "", "07:41:02", {}),
    "kernel of talos": ("halted", FATAL, "", "07:41:02.25", {}),
    "ovs": ("port | gone", WARN, "bridge", None, {"sequence": "00042"}),
    "networkmanager": ("device (eth9): link lost", WARN, "", "07:41:02.25", {}),
    "ginkgo": ("STEP: making a claim", INFO, "", "07:41:02.25", {}),
    "ginkgo failure": ("[FAILED] in [It] - /src/a_test.go:9", ERROR, "", "07:41:02", {}),
    "ginkgo 1": ("[It] binds a claim\n  /src/a_test.go:9", INFO, "", None, {}),
    "ginkgo progress": ("PASSED binds", 0, "", None, {"total": 3}),
    "ktesting": (
        "Sync stopped",
        ERROR,
        "gc/scan",
        "07:41:02.25",
        {"code.file.path": "a.go", "code.line.number": 44, "exception.message": "one\ntwo", "n": 1},
    ),
}


@pytest.mark.parametrize("name", DAEMON_ENTRIES)
@pytest.mark.parametrize("in_container", [False, True])
def test_each_entry_gives_its_values(name, in_container):
    body, severity, scope, clock, attributes = EXPECTED[name]
    text = wrapped("cri", DAEMON_ENTRIES[name]) if in_container else DAEMON_ENTRIES[name]
    record = one(lines(text))
    assert (record.body, record.severity, record.scope) == (body, severity, scope)
    assert said(record) == attributes | ({"log.iostream": "stderr"} if in_container else {})
    if clock and (not in_container or "." in clock):
        assert record.time_ns == at(clock)


@pytest.mark.parametrize("name", DAEMON_ENTRIES)
def test_each_entry_ends_the_one_before(name):
    first, _ = convert(lines(CRI + KLOG + "before", wrapped("cri", DAEMON_ENTRIES[name]))).records
    assert first.body == "before"
    assert "exception.stacktrace" not in first.attributes


@pytest.mark.parametrize(
    "line",
    [
        "[1.5] text",
        "[Item] text",
        "user: info: text",
        "12:M is no date",
        "ovs|1 text",
        "<b> [1930808462.25] x",
        "a.go:9: x",
    ],
)
def test_a_line_that_only_starts_alike_stays_unparsed(line):
    record = one(line)
    assert (record.body, flag(record)) == (line, "unparsed")
