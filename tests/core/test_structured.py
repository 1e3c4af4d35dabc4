"""JSON, zap's console and logfmt."""

import pytest

from tests.core.rig import CONSOLE, DEBUG, ERROR, FATAL, INFO, TRACE, WARN, at, convert, flag, one, said, typed, zap

CODE = {"code.file.path": "gc/scan.go", "code.line.number": 31}


@pytest.mark.parametrize(
    "line",
    [
        '{"level":"warn","ts":1930808462.25,"logger":"gc","caller":"gc/scan.go:31","msg":"slow","n":3}',
        '{"L":"WARN","T":"2031-03-09T08:41:02.250+0100","N":"gc","C":"gc/scan.go:31","M":"slow","n":3}',
        '{"caller":"gc/scan.go:31","level":"warning","logger":"gc","msg":"slow","n":3,"time":"2031-03-09T07:41:02.25Z"}',
        '{"level":"warn","n":3,"logger":"gc","time":1930808462250000,"caller":"gc/scan.go:31","message":"slow"}',
        '{"level":"warn","time":"2031-03-09T07:41:02.250000Z","scope":"gc","caller":"gc/scan.go:31","msg":"slow","n":3}',
        '{ "n": 3, "level": "warn", "ts": 1930808462250, "logger": "gc", "caller": "gc/scan.go:31", "msg": "slow" }',
        '{\n  "file": "gc/scan.go:31",\n  "level": "warning",\n  "logger": "gc",\n  "msg": "slow",\n  "n": 3,\n'
        '  "time": "2031-03-09T07:41:02.25Z"\n}',
        '2031-03-09T07:41:02.250Z\tWARN\tgc\tgc/scan.go:31\tslow\t{"n": 3}',
        '1.93080846225e+09\t\x1b[33mwarn\x1b[0m\tgc\tgc/scan.go:31\tslow\t{"n": 3}',
        '1.93080846225e+12\tWARN\tgc\tgc/scan.go:31\tslow\t{"n": 3}',
        '2031-03-09T07:41:02.250Z\tWARN\tgc\tgc/scan.go:31\tslow\t{"n": 3}'.replace("\t", " " * 8),
        '2031-03-09T07:41:02.250Z\tWARN\tgc\tgc/scan.go:31\tslow\t{"n": 3}'.expandtabs(),
        "2031-03-09T07:41:02.250000Z\twarn\tgc\tgc/scan.go:31\tslow\tn=3",
        'time="2031-03-09T07:41:02.25Z" level=warning msg=slow file="gc/scan.go:31" logger=gc n=3',
        "time=2031-03-09T07:41:02.250Z level=WARN source=gc/scan.go:31 msg=slow logger=gc n=3",
        "n=3 caller=gc/scan.go:31 logger=gc msg=slow level=warn ts=2031-03-09T07:41:02.25Z",
    ],
)
def test_one_entry_in_every_spelling(line):
    record = one(line)
    assert (record.body, record.severity, record.scope, record.time_ns) == ("slow", WARN, "gc", at("07:41:02.25"))
    assert said(record) == CODE | {"n": 3}


@pytest.mark.parametrize(
    ("printed", "clock"),
    [
        ("1930808462", "07:41:02"),
        ("1930808462.3116765", "07:41:02.3116765"),
        ("1.9308084623116765e+09", "07:41:02.3116765"),
        ("1930808462311.6765", "07:41:02.3116765"),
        ("1930808462311676", "07:41:02.311676"),
        ("1930808462311676501", "07:41:02.311676501"),
        ('"2031-03-09T07:41:02Z"', "07:41:02"),
        ('"2031-03-09T07:41:02.000000001Z"', "07:41:02.000000001"),
        ('"2031-03-09T13:11:02.5+05:30"', "07:41:02.5"),
        ('"2031-03-08T23:41:02.500-0800"', "07:41:02.5"),
        ('"2031-03-09 07:41:02.5"', "07:41:02.5"),
    ],
)
def test_times_are_exact_to_the_printed_digit(printed, clock):
    record = one(f'{{"level":"info","ts":{printed},"msg":"m"}}')
    assert (record.time_ns, said(record)) == (at(clock), {})


@pytest.mark.parametrize(
    "printed", ["yesterday", 12, "0001-01-01T00:00:00Z", "2031-02-30T07:41:02Z", "2031-03-09T07:41:02Z!"]
)
def test_what_is_no_time_stays_a_field(printed):
    assert said(one(zap(ts=printed))) == {"ts": printed}


@pytest.mark.parametrize(
    ("level", "severity"),
    [
        ("trace", TRACE),
        ("debug", DEBUG),
        ("INFO", INFO),
        ("Warning", WARN),
        ("error", ERROR),
        ("dpanic", 18),
        ("panic", 19),
        ("fatal", FATAL),
        ("Level(-2)", 4),
        ("LEVEL(-9)", TRACE),
        ("\x1b[31mLevel(-3)\x1b[0m", 3),
        ("INFO+2", 11),
        ("DEBUG-2", 3),
        ("ERROR+99", 24),
    ],
)
def test_levels(level, severity):
    for line in zap(level=level), f"2031-03-09T07:41:02Z\t{level}\tm":
        record = one(line)
        assert (record.severity, record.body, said(record)) == (severity, "m", {})


def test_an_unknown_level_stays_a_field():
    record = one(zap(level="Metadata"))
    assert (record.severity, said(record)) == (0, {"level": "Metadata"})


@pytest.mark.parametrize(
    ("fields", "severity"),
    [
        ('"caller":"a.go:1","v":0', INFO),
        ('"caller":"a.go:1","v":4,"err":"retrying"', INFO),
        ('"caller":"a.go:1","err":"refused"', ERROR),
        ('"caller":"a.go:1"', ERROR),
        ('"v":0,"err":"refused"', ERROR),
    ],
)
def test_kubernetes_json_has_no_level(fields, severity):
    record = one(f'{{"ts":1930808462250.417,"msg":"Done\\n",{fields}}}')
    assert (record.severity, record.body, record.time_ns) == (severity, "Done", at("07:41:02.250417"))


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        (r'"\ud83d\ude80 \/ \u0000"', "🚀 / \0"),
        (r'"\ud83d alone"', "\ufffd alone"),
        ("1.0", 1.0),
        ("1E3", 1000.0),
        ("-0.5", -0.5),
        ("-0.0000012345678901234567", -0.0000012345678901234567),
        ("1e999", "1e999"),
        ("18446744073709551615", "18446744073709551615"),
        ('[ 1 , { "a" : [ ] } ]', [1, {"a": []}]),
    ],
)
def test_json_values(printed, value):
    assert typed(said(one(f'{{"level":"info","msg":"m","x":{printed}}}'))) == typed({"x": value})


def test_a_message_that_is_no_text_stays_a_field():
    line = zap(msg={"event": "up"})
    record = one(line)
    assert (record.body, said(record)) == (line, {"msg": {"event": "up"}})


def test_json_without_a_header_keeps_its_fields():
    record = one('{"event":"up","n":1}')
    assert (record.body, record.severity, said(record)) == ('{"event":"up","n":1}', 0, {"event": "up", "n": 1})


@pytest.mark.parametrize(
    ("columns", "scope", "body", "fields"),
    [
        ("Starting up", "", "Starting up", {}),
        ("setup\tStarting up", "setup", "Starting up", {}),
        ("gc/scan.go:31\tStarting up", "", "Starting up", CODE),
        ("gc\tgc/scan.go:31\tgc.(*S).Run\tup", "gc", "up", CODE | {"code.function.name": "gc.(*S).Run"}),
        ('Starting up\t{"n": 1}', "", "Starting up", {"n": 1}),
        ('\t{"n": 1}', "", "", {"n": 1}),
        ('gc\tleft\tright\t{"n": 1}', "gc", "left\tright", {"n": 1}),
        ('gc\tGot {"a":1}\t{"n": 1}', "gc", 'Got {"a":1}', {"n": 1}),
        ('gc\tGot:\t{"a":1}\t{"n": 1}', "gc", 'Got:\t{"a":1}', {"n": 1}),
        ('gc\tone\ntwo\t{"n": 1}', "gc", "one\ntwo", {"n": 1}),
        ('gc\tends in a newline\n\t{"n": 1}', "gc", "ends in a newline", {"n": 1}),
        ("gc\tsize=3", "gc", "size=3", {}),
    ],
)
def test_console_columns(columns, scope, body, fields):
    record = one(CONSOLE + columns)
    assert (record.scope, record.body, said(record)) == (scope, body or CONSOLE + columns, fields)


@pytest.mark.parametrize(
    ("pairs", "fields"),
    [
        ("empty= next=1", {"empty": "", "next": 1}),
        ("last=", {"last": ""}),
        (r"path=C:\new", {"path": r"C:\new"}),
        ('a=null b="null"', {"a": None, "b": "null"}),
        ('"odd key"=1 req.id=7', {"odd key": 1, "req.id": 7}),
        ("query=a=b&c=d", {"query": "a=b&c=d"}),
        ("open=[ next=1", {"open": "[", "next": 1}),
        ("open=[a next=1 close=b]", {"open": "[a", "next": 1, "close": "b]"}),
        ("last=<", {"last": "<"}),
    ],
)
def test_logfmt_values(pairs, fields):
    assert typed(said(one(f"level=info msg=m {pairs}"))) == typed(fields)


def test_logfmt_without_a_message_has_the_line_as_its_body():
    record = one("level=info free=3")
    assert (record.body, said(record), flag(record)) == ("level=info free=3", {"free": 3}, None)


def test_the_dialect_is_decided_for_each_entry():
    result = convert("\n".join([zap(), CONSOLE + "m", "level=info msg=m", "I0309 07:41:02.000100 1 a.go:1] m"]))
    assert result.messages == ["m"] * 4
    assert result.counts.dialects() == {"json": 1, "zap console": 1, "logfmt": 1, "klog": 1}
