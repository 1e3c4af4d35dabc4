"""Dialects of loose text, panics and stacks."""

import pytest

from tests.core.rig import CONSOLE, ERROR, FATAL, FILE_TIME, INFO, KLOG, WARN, at, convert, flag, lines, one, said
from tests.core.samples import GOROUTINES, ZAP_STACK

CODE = {"code.file.path": "a.go", "code.line.number": 9}
STAMP = at("07:41:02.25")


@pytest.mark.parametrize(
    ("line", "time", "severity", "scope", "fields"),
    [
        ("2031/03/09 07:41:02 low disk", at("07:41:02"), 0, "", {"otelconv.flag": "unparsed"}),
        ("2031/03/09 07:41:02.250000 a.go:9: low disk", STAMP, 0, "", CODE),
        ("[cart] 2031/03/09 07:41:02.250000 low disk", STAMP, 0, "cart", {}),
        ("ERROR: 2031/03/09 07:41:02.250000 a.go:9: low disk", STAMP, ERROR, "", CODE),
        ("2031/03/09 07:41:02.250000 [WARN] low disk", STAMP, WARN, "", {}),
        (
            "[2031-03-09 07:41:02.250][17][warning][main] [a.cc:9] low disk",
            STAMP,
            WARN,
            "main",
            CODE | {"thread.id": 17, "code.file.path": "a.cc"},
        ),
        ("[ERROR] plugin/errors: low disk", FILE_TIME, ERROR, "plugin/errors", {}),
        ("[WARNING] low disk", FILE_TIME, WARN, "", {}),
        ("2031-03-09 07:41:02.250000 W | etcdserver: low disk", STAMP, WARN, "etcdserver", {}),
        (
            "2031-03-09 07:41:02.250 [INFO][61] a.go 9: low disk free=3",
            STAMP,
            INFO,
            "",
            CODE | {"process.pid": 61, "free": 3},
        ),
        ("WARN[0012] low disk      free=3", FILE_TIME, WARN, "", {"elapsed_seconds": 12, "free": 3}),
        (
            "\x1b[31mERRO\x1b[0m[2031-03-09T07:41:02.25Z] low disk    \x1b[31mfree\x1b[0m=3",
            STAMP,
            ERROR,
            "",
            {"free": 3},
        ),
        ("7:41AM WRN a.go:9 > low disk free=3", FILE_TIME, WARN, "", CODE | {"time": "7:41AM", "free": 3}),
        ("2031-03-09T07:41:02.250000Z\tinfo\tlow disk", STAMP, INFO, "", {}),
    ],
)
def test_headers(line, time, severity, scope, fields):
    record = one(line)
    assert (record.body, record.time_ns, record.severity, record.scope) == ("low disk", time, severity, scope)
    assert said(record) == fields


@pytest.mark.parametrize("text", ["error reading body", "[cart] started", "http: TLS handshake error", "count=3 left"])
def test_the_first_word_of_a_go_log_message_is_no_header(text):
    record = one("2031/03/09 07:41:02 " + text)
    assert (record.body, record.severity, said(record)) == (text, 0, {"otelconv.flag": "unparsed"})


def test_a_coredns_query():
    text = '192.0.2.4:5353 - 41 "A IN a.test. udp 30 false 512" NXDOMAIN qr,rd 62 0.0004s'
    record = one("[INFO] " + text)
    wanted = {"client.address": "192.0.2.4", "dns.question.name": "a.test.", "rcode": "NXDOMAIN"}
    wanted |= {"type": "A", "proto": "udp", "rflags": "qr,rd", "rsize": 62, "duration_ms": 0.4}
    wanted |= {"id": 41, "class": "IN", "size": 30, "do": "false", "bufsize": 512}
    assert (record.body, record.severity) == (text, INFO)
    assert wanted.items() <= record.attributes.items()


def test_an_envoy_access_line():
    record = one('[2031-03-09T07:41:02.250Z] "GET /cart?id=1 HTTP/1.1" 503 UF 0 91 3 - "-" "curl/8"')
    wanted = {"http.request.method": "GET", "url.path": "/cart", "url.query": "id=1", "http.response.status_code": 503}
    assert record.time_ns == STAMP
    assert wanted.items() <= record.attributes.items()


@pytest.mark.parametrize("line", ["just some words", "$ kubectl logs cart-0", "[1, 2]", "{not json}", "12345", "a=1"])
def test_a_line_that_no_dialect_knows_is_kept(line):
    record = one(line)
    assert (record.body, record.severity, said(record)) == (line, 0, {"otelconv.flag": "unparsed"})


@pytest.mark.parametrize(
    "heading",
    ["panic: no cart", "fatal error: no cart", "panic: no cart\n\tpanic: again\n[signal SIGSEGV: code=0x1 addr=0x0]"],
)
def test_a_runtime_dump_is_one_fatal_entry(heading):
    before, dump = convert(lines(KLOG + "last words", heading, "", GOROUTINES)).records
    assert (before.body, dump.body, dump.severity, dump.time_ns) == ("last words", heading, FATAL, before.time_ns)
    assert said(dump) == {"exception.message": "no cart", "exception.stacktrace": GOROUTINES}


@pytest.mark.parametrize("tab", ["\t", " " * 8])
@pytest.mark.parametrize("stack", [ZAP_STACK, GOROUTINES], ids=["zap", "goroutines"])
@pytest.mark.parametrize(
    "line", [KLOG + "Failed", KLOG + '"Failed" n=1', CONSOLE + "Failed", CONSOLE + 'Failed\t{"n": 1}']
)
def test_a_stack_belongs_to_the_line_before_it(line, stack, tab):
    stack = stack.replace("\t", tab)
    record, following = convert(lines(line, stack, KLOG + "next")).records
    assert (record.body, record.attributes["exception.stacktrace"], following.body) == ("Failed", stack, "next")


def test_a_glog_check_failure():
    stack = "*** Check failure stack trace: ***\n    @     0x55d0  Fail()\n    @     0x55e0  main"
    record = one(lines("F20310309 07:41:02.004417 14021 raft.cc:77] Check failed", stack))
    assert (record.body, record.attributes["exception.stacktrace"]) == ("Check failed", stack)


def test_the_bare_locations_of_an_old_panic_stay_with_it():
    text = 'Observed a panic: "no cart" (no cart)\n/src/runtime.go:76\n/src/cart.go:12'
    assert one(KLOG + text).body == text


def test_a_stack_that_follows_no_line_is_one_entry():
    record = one(GOROUTINES)
    assert (record.attributes["exception.stacktrace"], flag(record)) == (GOROUTINES, None)


def test_controller_runtimes_setlogger_notice_is_one_entry():
    notice = "[controller-runtime] log.SetLogger(...) was never called"
    stack = ["Detected at:", "\t>  goroutine 1 [running]:", "\t>  main.main()", "\t>  \t/src/main.go:9 +0x5e"]
    before, record = convert(lines(KLOG + "before", notice, *stack)).records
    assert (before.body, "log.SetLogger" in record.body) == ("before", True)


def test_an_access_line_starts_an_entry_and_names_no_kubernetes_object():
    access = '192.0.2.4 - - [09/Mar/2031:08:41:03 +0100] "GET /api/v1/events/5?full=1 HTTP/1.1" 404 61 "-" "curl"'
    before, record = convert(lines(KLOG + "reloading", access)).records
    assert (before.body, record.body, record.time_ns) == ("reloading", access, at("07:41:03"))
    wanted = {"client.address": "192.0.2.4", "url.path": "/api/v1/events/5", "http.response.status_code": 404}
    assert wanted.items() <= record.attributes.items()
    assert "k8s.object.name" not in record.attributes


@pytest.mark.parametrize(
    ("line", "scope"),
    [("2031-03-09T07:41:02.250Z|00012|bridge|WARN|port a|b", "bridge"), ("[2031/03/09 07:41:02] [ warn] port a|b", "")],
)
def test_levels_between_bars_or_in_padded_brackets(line, scope):
    (record,) = convert(line).records
    assert (record.body, record.severity, record.scope) == ("port a|b", 13, scope)
