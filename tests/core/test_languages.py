"""The layouts, JSON and stacks of other languages, in the shapes that tests/writers/languages/ does not print."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.language_samples import DURING, JAVA_STACK, NODE_STACK, TRACEBACK
from tests.core.rig import DEBUG, ERROR, FATAL, INFO, KLOG, TRACE, WARN, at, convert, flag, lines, one, said, zap
from tests.core.samples import wrapped
from tests.core.strategies import seeded

TIME = "2031-03-09 07:41:02,250"
ISO = "2031-03-09T07:41:02.250Z"
RUST = "2031-03-09T07:41:02.250000Z"
IDS = "000102030405060708090a0b0c0d0e0f-0001020304050607"
MAIN = {"thread.name": "main"}
PID = {"process.pid": 1}
HEADERS = [
    (f"{ISO}  WARN 1 --- [   main] o.a.c.c.C.[Tomcat].[/]   : ", "o.a.c.c.C.[Tomcat].[/]", MAIN | PID),
    (f"{ISO}  WARN 1 --- [shop] [main] [{IDS}] .s.Cart : ", ".s.Cart", MAIN | PID | {"application": "shop"}),
    (f"{ISO}  WARN 1 --- [main] [{' ' * 49}] a.Cart : ", "a.Cart", MAIN | PID),
    (f"{TIME} [qtp[1]-7 x] WARN  Cart - ", "Cart", {"thread.name": "qtp[1]-7 x"}),
    (f"{TIME} WARN  [main] Cart:12 - ", "Cart", MAIN | {"code.line.number": 12}),
    (f"{TIME} WARN [main] a.b.Cart: ", "a.b.Cart", MAIN),
    (f"{TIME} WARN a.b.Cart [main] ", "a.b.Cart", MAIN),
    (f"{TIME} - WARNING - ", "", {}),
    (f"{TIME} - WARNING - a.cart - ", "a.cart", {}),
    (f"{TIME} WARNING a.cart: ", "a.cart", {}),
    (f"{TIME} WARNING:root:", "root", {}),
    (f"{TIME} | WARNING  | a.cart | ", "a.cart", {}),
    (
        f"{TIME} | WARNING | __main__:<module>:3 - ",
        "__main__",
        {"code.function.name": "<module>", "code.line.number": 3},
    ),
    ("[2031-03-09 07:41:02.250 +0000] [1] [WARNING] ", "", PID),
    (f"[{TIME}: WARNING/Worker-1] ", "", {"process": "Worker-1"}),
    (f"[{TIME}] kopf._core.reactor.r [WARNING ] ", "kopf._core.reactor.r", {}),
    ("[2031-03-09 07:41:02.250] WARN (cart/1): ", "cart", PID),
    ("2031-03-09 07:41:02.250 +00:00 [WRN] ", "", {}),
    ("2031-03-09 07:41:02.2500|WARN|Shop.Cart|", "Shop.Cart", {}),
    (f"{ISO} warn: Shop.Cart[12] ", "Shop.Cart", {"EventId": 12}),
    (f"{ISO} warn: ", "", {}),
    (f"{ISO} [warn]: ", "", {}),
    (f"{ISO} [cart] warn: ", "", {"label": "cart"}),
    (f"{TIME} [cart] WARNING ", "", {"label": "cart"}),
    (f"{TIME} cart     WARNING ", "cart", {}),
    (f"{TIME} root WARNING ", "root", {}),
    (f"{ISO}  WARN 1 --- [main] 2.b.Cart : ", "2.b.Cart", MAIN | PID),
    ("09-Mar-2031 07:41:02.250 WARNING [main] a.Cart.pay ", "a.Cart", MAIN | {"code.function.name": "a.Cart.pay"}),
    (f"{ISO}  WARN a::cart: ", "a::cart", {}),
    ("2031-03-09T07:41:02.250000000Z  WARN a::cart: ", "a::cart", {}),
    (f"{RUST}  WARN    main ThreadId(01) a::cart: ", "a::cart", MAIN | {"thread.id": 1}),
    (f"{RUST}  WARN cart: ", "cart", {}),
    (f"{RUST}  WARN sync: a::cart: ", "a::cart", {"spans": "sync"}),
    (f"{RUST}  WARN sync{{at=a: b}}: cart: ", "cart", {"spans": "sync{at=a: b}"}),
    (
        f"{RUST}  WARN ThreadId(02) a::cart: src/a.rs:7: ",
        "a::cart",
        {"thread.id": 2, "code.file.path": "src/a.rs", "code.line.number": 7},
    ),
]


def exception(record):
    return tuple(record.attributes.get(f"exception.{name}") for name in ("type", "message", "stacktrace"))


@pytest.mark.parametrize(("header", "logger", "fields"), HEADERS)
def test_a_header_gives_its_parts(header, logger, fields):
    record = one(header + "Low on stock")
    assert (record.body, record.severity, record.time_ns) == ("Low on stock", WARN, at("07:41:02.25"))
    assert (record.scope, said(record)) == (logger, fields)
    assert record.trace_id == (IDS[:32] if IDS in header else "")


@seeded
@given(st.sampled_from(HEADERS), st.lists(st.sampled_from([" - ", ": ", "[x] ", "(y)", " INFO ", "é", "|", "a.B"])))
def test_a_message_that_looks_like_a_header_stays_whole(row, pieces):
    message = "Low on " + "".join(pieces) + " stock"
    record = one(row[0] + message)
    assert (record.body, record.severity, record.scope) == (message, WARN, row[1])


@pytest.mark.parametrize(
    "message", ["Starting - phase 2", "Failed: no room", "Loaded (config.yaml)", "192.0.2.4: down", "Disk full: 9%"]
)
@pytest.mark.parametrize("header", [f"{TIME} WARN ", f"{RUST}  WARN ", f"[{TIME}] WARN ", f"{TIME} [WARN] "])
def test_the_start_of_a_message_is_no_logger(header, message):
    record = one(header + message)
    assert (record.body, record.scope, record.severity) == (message, "", WARN)


@pytest.mark.parametrize(
    ("line", "logger"),
    [
        ("07:41:02.250 [main] WARN  a.Cart - Low", "a.Cart"),
        ("[main] WARN a.Cart - Low", "a.Cart"),
        ("[07:41:02 WRN] Low", ""),
        ("WARNING:  Low", ""),
        (" WARN a::cart: Low", "a::cart"),
        ('{"level":"WARN","fields":{"message":"Low"},"target":"a::cart"}', "a::cart"),
    ],
)
def test_a_header_without_a_date_starts_an_entry(line, logger):
    records = convert(lines(line, line)).records
    assert [(record.body, record.scope, record.severity) for record in records] == [("Low", logger, WARN)] * 2


@pytest.mark.parametrize(
    ("header", "message", "subject"),
    [
        (f"[{TIME}] kopf.objects  [INFO    ] ", "[shop/cart-0] Up", ("shop", None, "cart-0")),
        (f"[{TIME}] kopf.objects  [INFO    ] ", "[n1] Up", (None, None, "n1")),
        (f"[{TIME}] shop.web      [INFO    ] ", "[GET/cart] Up", (None, None, None)),
        (f"{TIME} INFO  Operator:9 - ", "Reconciliation #8(timer) Kafka(shop/main): Up", ("shop", "Kafka", "main")),
    ],
)
def test_an_operators_message_names_its_object(header, message, subject):
    record = one(header + message)
    keys = ("k8s.namespace.name", "k8s.object.kind", "k8s.object.name")
    assert (record.body, tuple(map(record.attributes.get, keys))) == (message, subject)


def test_dotnet_prints_scopes_and_message_below_the_header():
    record = one(lines("dbug: Shop.Cart[0]", "      => Request:7", "      Error: low", "        on stock"))
    assert (record.body, record.severity, record.attributes["Scopes"]) == (
        "Error: low\n  on stock",
        DEBUG,
        "=> Request:7",
    )


@pytest.mark.parametrize(
    ("level", "severity"), [(10, TRACE), (20, DEBUG), (30, INFO), (35, 11), (40, WARN), (50, ERROR), (60, FATAL)]
)
def test_pinos_levels(level, severity):
    assert one(json.dumps({"level": level, "time": 1930808462250, "msg": "m"})).severity == severity


@pytest.mark.parametrize(
    "line",
    [
        '{"level":20,"timestamp":1930808462,"hostname":"a","message":"m"}',
        "time=1930808462250 level=30 msg=m",
        zap(level=30),
    ],
)
def test_other_numbers_are_no_levels(line):
    record = one(line)
    assert (record.severity, "level" in record.attributes) == (0, True)


def test_the_fields_of_tracing_move_to_the_top_and_those_of_others_stay():
    fields = {"message": "m", "target": "x", "level": 3, "map": {"a": 1}}
    record = one(json.dumps({"timestamp": RUST, "level": "INFO", "fields": fields, "target": "a::b"}))
    assert (record.body, record.scope, record.severity) == ("m", "a::b", INFO)
    assert said(record) == {"target": "x", "level_2": 3, "map": {"a": 1}}
    other = one(json.dumps({"timestamp": ISO, "level": "info", "fields": {"a": 1}, "message": "m", "target": "db"}))
    assert (other.scope, said(other)) == ("", {"fields": {"a": 1}, "target": "db"})


FRAME = '  File "a.py", line 3, in b\n    c()\n'
GROUP = """\
+ Exception Group Traceback (most recent call last):
|   File "a.py", line 3, in b
| ExceptionGroup: both (1 sub-exception)
+-+---------------- 1 ----------------
  | Traceback (most recent call last):
  |   File "a.py", line 1, in c
  | KeyError: 7
  +------------------------------------"""
STACKS = [
    (JAVA_STACK, "a.Refused", "no"),
    ("java.lang.NullPointerException\n\tat a.B.<init>(Native Method)", "java.lang.NullPointerException", None),
    ("a.B$C: one\nError: two\n\n three\n\tat java.base/a.B.c(B.java:7) ~[?:?]", "a.B$C", "one\nError: two\n\n three"),
    ("a.B: x\n\tat a.B.c(B.java:7)\nCaused by: a.C: one\ntwo\n\t... 3 more", "a.B", "x"),
    (NODE_STACK, "TypeError", "no"),
    ("Error [ERR_X]: no\n    at new Promise (<anonymous>)\n    at async Promise.all (index 0)", "Error", "no"),
    ("A.SocketException (111): no ---> A.C: x\n   at A.B.C(Int32 n) in /a.cs:line 3", "A.SocketException", "no"),
    (TRACEBACK, "KeyError", "7"),
    (f"Traceback (most recent call last):\n{FRAME}KeyboardInterrupt", "KeyboardInterrupt", None),
    (
        f"Traceback (most recent call last):\n{FRAME}k.ApiException: (404)\nReason: Gone",
        "k.ApiException",
        "(404)\nReason: Gone",
    ),
    (f"{TRACEBACK}\nmore{DURING}{TRACEBACK}1", "KeyError", "71"),
    ('Traceback (most recent call last):\n  File "a.py", line 3, in b\n    level=c(),\nOSError: no', "OSError", "no"),
    ('  File "a.py", line 3\n    b(\n     ^\nSyntaxError: no', "SyntaxError", "no"),
]


@pytest.mark.parametrize(("stack", "type_", "message"), STACKS)
@pytest.mark.parametrize("wrapper", [None, "cri"])
@pytest.mark.parametrize("before", [f"{TIME} ERROR Failed\n", zap(level="error", msg="Failed") + "\n", ""])
def test_a_stack_is_part_of_one_record(stack, type_, message, wrapper, before):
    text = f"{before}{stack}\n{TIME} INFO Next"
    record, following = convert(wrapped(wrapper, text) if wrapper else text).records
    assert (exception(record), record.severity, flag(record)) == ((type_, message, stack), ERROR, None)
    assert record.body == "Failed" if before else record.body.startswith(type_)
    assert following.body == "Next"


@pytest.mark.parametrize(("stack", "type_", "message"), STACKS)
@pytest.mark.parametrize("key", ["stack", "stack_trace", "exception", "exc_info", "@x", "error"])
def test_a_stack_in_a_field_names_its_exception(stack, type_, message, key):
    assert exception(one(zap(level="error", **{key: stack}))) == (type_, message, stack)


def test_an_exception_group():
    indented = "\n".join("  " + line for line in GROUP.split("\n"))
    assert exception(one(indented)) == ("ExceptionGroup", "both (1 sub-exception)", GROUP)
    assert exception(one(f"{TIME} ERROR Failed\n{indented}")) == ("ExceptionGroup", "both (1 sub-exception)", GROUP)


def test_a_logged_tracebacks_message_may_have_any_lines_and_a_bare_ones_may_not():
    assert exception(one(f"{TIME} ERROR Failed\n{TRACEBACK}\nand 8"))[1] == "7\nand 8"
    assert convert(f"{TRACEBACK}\nrestarting").messages == ["KeyError: 7", "restarting"]


@pytest.mark.parametrize("stack", [TRACEBACK, NODE_STACK, "java.io.IOException: no\n\tat a.B.c(B.java:7)"])
@pytest.mark.parametrize("entry", [lambda text: f"{TIME} ERROR {text}", lambda text: zap(level="error", msg=text)])
def test_a_stack_may_start_in_the_message(stack, entry):
    type_, message, text = exception(one(entry(f"Failed: {stack}")))
    assert (f"{type_}: {message}" in stack.split("\n"), text) == (True, stack)


def test_a_message_is_no_part_of_the_exception_that_quarkus_adds_to_it():
    record = one(
        f"{TIME} ERROR [a.B] (main) Error: caught IOException: java.net.BindException: in use\n\tat a.B.c(B.java:7)"
    )
    assert (record.body, *exception(record)[:2]) == ("Error: caught IOException", "java.net.BindException", "in use")


def test_a_level_inside_a_message_is_none():
    record = one(f"{TIME} Got ERROR from the server")
    assert (record.body, record.severity, record.scope) == ("Got ERROR from the server", 0, "")


def test_a_python_threads_exception():
    record = one(f"Exception in thread Thread-1 (b):\n{TRACEBACK}")
    assert (record.body, record.severity) == ("KeyError: 7", ERROR)


def test_a_rust_panic_without_a_backtrace():
    note = "note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace"
    assert exception(one(f"thread 'w' panicked at a.rs:1:2:\none\ntwo\n{note}"))[:2] == ("panic", "one\ntwo")
    assert exception(one(f"thread 'w' panicked at 'no', a.rs:1:2\n{note}"))[:2] == ("panic", "no")


@pytest.mark.parametrize(
    "text",
    ["Error: no room\nCaused by: rain", "  at least one (or two)", "  at 07:41:02", "a.B: 1\nc.D: 2", "... 3 left"],
)
def test_prose_is_no_stack(text):
    assert one(f"{KLOG}Failed\n{text}").body == f"Failed\n{text}"
    assert convert(text).messages == text.split("\n")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"error": {"type": "Quota", "message": "full"}}, (None, None, None)),
        ({"exception": "timed out"}, (None, "timed out", None)),
        ({"exception": [{"exc_type": "KeyError", "exc_value": "7", "frames": []}]}, ("KeyError", "7", None)),
        ({"error": "mine", "stack": JAVA_STACK}, ("a.Refused", "mine", JAVA_STACK)),
        ({"stacktrace": "main.HandleError\n\tapp/a.go:7"}, (None, None, "main.HandleError\n\tapp/a.go:7")),
    ],
)
def test_an_exception_is_only_what_the_fields_state(fields, expected):
    assert exception(one(zap(**fields))) == expected


@pytest.mark.parametrize("indent", ["", "  ", "    "])
@pytest.mark.parametrize("opening", [KLOG + "Up", "nd of a cut line"])
def test_a_containers_last_message_in_kubectl_describe_is_a_quotation(opening, indent):
    message = f"      Message:   {opening}\n{indent}{zap()}\n\n{indent}F{KLOG[1:]}Gave up"
    text = lines("    Last State:  Terminated", message, "", "      Exit Code:  255", KLOG + "Real")
    for cuts in ((), range(len(text))):
        records = convert(text, cuts=cuts, resume=True).records
        assert [(record.body, record.severity) for record in records[1:]] == [
            (message, 0),
            ("      Exit Code:  255", 0),
            ("Real", INFO),
        ]
