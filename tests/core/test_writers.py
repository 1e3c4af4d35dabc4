"""What the real Go libraries wrote (tests/writers/) comes back as it was passed to them."""

import json
from base64 import b64encode

import pytest

from tests.core.invariants import check_output
from tests.core.rig import MS, SECOND, convert, flag, said, typed
from tests.support import ROOT

OUTPUT = ROOT / "tests" / "writers" / "output"
CALLS = json.loads((OUTPUT / "expected.json").read_text(encoding="utf-8"))
SEVERITIES = {"": 0, "trace": 1, "debug": 5, "info": 9, "info+2": 11, "warn": 13, "error": 17}
# What the header or the subject rules add, which no call passed as a field.
ADDED = ("code.", "process.pid", "exception.", "k8s.", "source")
MOVED = {
    "error": "exception.message",
    "namespace": "k8s.namespace.name",
    "name": "k8s.object.name",
    "reconciler group": "controllerGroup",
}
# These keep one value for each key, the last.
MERGING = ("klog", "logrus")
LOGFMT = ("logrus-text.log", "slog-text.log", "go-kit.log")
TEXTUAL = ("klog-structured.log", *LOGFMT)


def resolution(file):
    """In nanoseconds. Floats of seconds or milliseconds have no finer step than 2**8."""
    if "nano" in file or file.startswith(("go-kit", "slog-json")):
        return 1
    if "rfc3339" in file or file.startswith(("logrus", "zapr")):
        return SECOND
    return 2**9 if "epoch" in file or "millis" in file or file == "zap-json.log" else MS


def as_printed(file, field):
    """The value, with what the writer itself does to it."""
    kind, value, textual = field["type"], field["value"], file.startswith(TEXTUAL)
    if kind == "duration":
        if "millis" in file:
            return value // MS
        if file.startswith(("klogr", "logrus-json", "slog-json")) or "nanos" in file:
            return value
        return value / SECOND if file == "zap-json.log" or "epoch" in file or "nano" in file else field["text"]
    if kind == "float" and value is None:
        return f"<internal error: json: unsupported value: {field['text']}>" if textual else field["text"]
    if kind == "float" and value > 2**63 and file.startswith("zap"):
        return "602" + "0" * 21  # zap prints no exponent, so this reads as an integer beyond int64
    if kind == "int" and value >= 2**63:
        return str(value)
    if kind == "bytes":
        return field["text"] if textual else b64encode(bytes.fromhex(value)).decode()
    if kind == "kobj" and textual:
        return field["text"]
    if kind == "kobjs" and textual:
        return [f"{item['namespace']}/{item['name']}" for item in value]
    if value in ("42", "true") and file in LOGFMT:
        return json.loads(value)  # printed without quotes, as a number or a boolean would be
    if kind == "nil" and file == "logrus-text.log":
        return "<nil>"
    return "(MISSING)" if kind == "missing" else value


def expected_fields(file, call):
    fields = {MOVED["error"]: call["error"]} if "error" in call else {}
    for field in call["fields"]:
        key, value = MOVED.get(field["key"], field["key"]), as_printed(file, field)
        if fields.get(key, value) != value and not file.startswith(MERGING):
            key = field["key"] + "_2"
        fields[key] = value
    return fields


def expected_severity(file, call):
    """Only zapr shows the verbosity: as zap's `debug`, and the levels below it."""
    verbosity = call.get("verbosity", 0) if file.startswith("zapr") else 0
    return max(6 - verbosity, 1) if verbosity else SEVERITIES[call["level"]]


def converted(file):
    result = convert((OUTPUT / file).read_bytes())
    check_output(result)
    assert len(result.records) == len(CALLS[file])
    return result


def test_every_file_is_described():
    assert {path.name for path in OUTPUT.glob("*.log")} == set(CALLS)


@pytest.mark.parametrize("file", sorted(set(CALLS) - {"trace.log", "panic.log"}))
def test_calls_are_recovered(file):
    for number, (record, call) in enumerate(zip(converted(file).records, CALLS[file], strict=True)):
        has_only_a_time = file == "go-log.log" and number < 2  # These calls use Go's default flags.
        assert (record.scope, flag(record)) == (call["logger"], "unparsed" if has_only_a_time else None)
        assert record.body == call["message"] if call["message"] else record.body.endswith("] ")
        assert record.severity == expected_severity(file, call)
        assert ("exception.stacktrace" in record.attributes) == call.get("stack", False)
        if "time_unix_nano" in call:
            assert abs(record.time_ns - call["time_unix_nano"]) < resolution(file)
        wanted = expected_fields(file, call) | ({"otelconv.flag": "unparsed"} if has_only_a_time else {})
        found = {key: value for key, value in said(record).items() if key in wanted or not key.startswith(ADDED)}
        assert typed(found) == typed(wanted)


def test_a_real_panic():
    (record,), (call,) = converted("panic.log").records, CALLS["panic.log"]
    assert record.body.startswith(call["message"])
    text = (OUTPUT / "panic.log").read_text()
    assert text == f"{record.body}\n\n{record.attributes['exception.stacktrace']}\n"


def test_real_trace_blocks_give_their_trees():
    result = converted("trace.log")

    def compare(span, traced):
        assert span.name == traced["name"] + (" pods" if traced["name"] == "Patch" else "")
        printed = {"<nil>" if field["value"] is None else str(field["value"]) for field in traced["fields"]}
        assert printed - {""} <= set(span.attributes.values())
        # Each step took 15 ms; clamping may cost the rounding.
        assert span.duration_ns >= 13 * MS
        children = [child for child in result.spans if child.parent_id == span.span_id]
        for child, traced_child in zip(children, traced.get("children", []), strict=True):
            compare(child, traced_child)

    roots = sorted((span for span in result.spans if not span.parent_id), key=lambda span: span.start_ns)
    for root, call in zip(roots, CALLS["trace.log"], strict=True):
        compare(root, call["trace"])
