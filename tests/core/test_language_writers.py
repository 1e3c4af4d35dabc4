"""What real Java, Python, Node, .NET and Rust loggers wrote (tests/writers/languages/) comes back as it was logged."""

import pytest

from tests.core.invariants import check_output
from tests.core.rig import ERROR, FATAL, INFO, SECOND, WARN, convert, flag
from tests.core.samples import wrapped
from tests.support import ROOT

OUTPUT = ROOT / "tests" / "writers" / "languages" / "output"
NAMES = sorted(path.stem for path in OUTPUT.glob("*.log"))
CALLS = [("Order placed", INFO), ("Stock: low - 3 [café] left", WARN), ("Payment failed", ERROR), ("Stopped", INFO)]
TYPES = {
    "java": "java.lang.IllegalStateException",
    "python": "ValueError",
    "node": "RangeError",
    "dotnet": "System.InvalidOperationException",
}
# The remaining tables hold what the writers themselves leave out or change.
LOGGERS = {"java-quarkus": "sho.Cart", "rust": "shop::cart"}
WITHOUT_DATE = ("python-basic", "java-logback", "dotnet-console")
WITHOUT_CAUSE = ("python-ecs", "node-bunyan", "node-winston")
WITHOUT_STACK_TEXT = ("java-json", "rust")
MESSAGES = {"node-pino": "card declined: 51: no answer"}


def converted(name, wrapper):
    text = (OUTPUT / f"{name}.log").read_text(encoding="utf-8").rstrip("\n")
    result = convert(wrapped(wrapper, text) if wrapper else text)
    check_output(result)
    return text, result.records


def test_every_language_has_output():
    assert {name.partition("-")[0] for name in NAMES} == {*TYPES, "rust"}


@pytest.mark.parametrize("wrapper", [None, "cri", "docker pieces"])
@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith("crash")])
def test_calls_are_recovered(name, wrapper):
    language = name.partition("-")[0]
    _, records = converted(name, wrapper)
    assert [(record.body, record.severity) for record in records] == CALLS
    logger = LOGGERS.get(name, LOGGERS.get(language, "shop.Cart"))
    assert {(record.scope, flag(record)) for record in records} == {(logger, None)}
    if not wrapper and name not in WITHOUT_DATE:
        started, ended = map(int, (OUTPUT / f"{language}.times").read_text().split())
        assert all(started <= record.time_ns // SECOND <= ended for record in records)
    failure = records.pop(2).attributes
    assert failure.get("exception.type") == TYPES.get(language)
    assert failure["exception.message"] == MESSAGES.get(name, "card declined: 51")
    if not name.startswith(WITHOUT_STACK_TEXT):
        assert "pay" in failure["exception.stacktrace"].lower()
        assert ("no answer" in failure["exception.stacktrace"]) == (name not in WITHOUT_CAUSE)
    assert not [key for record in records for key in record.attributes if key.startswith("exception.")]


@pytest.mark.parametrize("wrapper", [None, "cri", "docker pieces"])
@pytest.mark.parametrize("language", [*TYPES, "rust"])
def test_a_crash_is_one_record(language, wrapper):
    text, (record,) = converted(f"{language}-crash", wrapper)
    assert record.attributes["exception.stacktrace"] == text.strip()
    assert record.attributes["exception.type"] == TYPES.get(language, "panic")
    assert record.attributes["exception.message"] == "card declined: 51"
    assert record.body.endswith("card declined: 51")
    assert record.severity == (ERROR if language == "python" else FATAL)


@pytest.mark.parametrize(
    "name", ["java-spring", "python-dashes", "python-json", "node-pino", "rust-text", "dotnet-console"]
)
def test_a_crash_is_no_part_of_the_routine_entry_before_it(name):
    crash = name.partition("-")[0] + "-crash"
    *_, stopped, crashed = convert(
        (OUTPUT / f"{name}.log").read_bytes() + (OUTPUT / f"{crash}.log").read_bytes()
    ).records
    assert (stopped.body, "exception.stacktrace" in stopped.attributes) == ("Stopped", False)
    assert (crashed.attributes["exception.message"], crashed.severity >= ERROR) == ("card declined: 51", True)
