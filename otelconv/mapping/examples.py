"""Runs the examples that a mapping carries: each is a log's text and what its first record must hold."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from otelconv.core.catalogue import Catalogue
from otelconv.core.driver import Driver
from otelconv.core.resource import Attributes
from otelconv.core.scan import padded
from otelconv.core.settings import Settings
from otelconv.core.time.timestamps import DAY, EXACT, ParsedTimestamp, days_since_epoch
from otelconv.correlation.correlator import Correlator
from otelconv.formats.plain import LogRecord, Span, read_records, read_spans
from otelconv.mapping.document import MappingFile, Node
from otelconv.mapping.loader import SECTIONS

_EXPECTATIONS = "body severity scope time trace_id attributes absent resource spans dropped".split()
# Dates without a year fall in 2031, so that an example does not depend on the day on which it runs.
_FILE_TIME = days_since_epoch(2031, 12, 29) * DAY


@dataclass(frozen=True, slots=True)
class ExampleResult:
    """Where an example stands in its file, and how its result differs from what it expects."""

    place: str
    faults: list[str]


def run_examples(file: MappingFile, settings: Settings) -> Iterator[ExampleResult]:
    sections = file.root().fields(SECTIONS)
    for example in sections["examples"].items() if "examples" in sections else ():
        fields = example.fields(["line", "file", "writer", *_EXPECTATIONS], ["line"])
        text = fields.pop("line").text().encode()
        path = fields.pop("file").text() if "file" in fields else "example.log"
        pairs = fields.pop("writer").entries() if "writer" in fields else []
        if not fields:
            example.fail(f"the example expects nothing; add one of {', '.join(_EXPECTATIONS)}")
        expects_drop = "dropped" in fields and fields.pop("dropped").flag()
        if expects_drop and fields:
            example.fail("a dropped example has no record, so it can expect nothing else")
        driver = Driver(settings)
        records, spans = _convert(driver, text, path, {key.text(): value.text() for key, value in pairs})
        dropped_by = ", ".join(driver.counts.dropped)
        if records:
            faults = ["it is not dropped"] if expects_drop else list(_faults(fields, records[0], spans))
        elif dropped_by:
            faults = [] if expects_drop else [f"it is dropped by {dropped_by}"]
        else:
            faults = ["it gives no record"]
        yield ExampleResult(example.place, faults)


def _convert(driver: Driver, text: bytes, path: str, writer: Attributes) -> tuple[list[LogRecord], list[Span]]:
    start = driver.probe.examine(path, writer, "example", text, bytes, _FILE_TIME, False, Catalogue())
    converter = driver.open(start.state)
    converter.feed(text)
    converter.finish()
    with closing(Correlator(driver)) as correlator:
        correlator.add(driver.take_facts())
        correlator.close_reconciles(0)
        requests = [*driver.take_all_requests(), *correlator.join(is_end=True)]
    records = [record for request in requests if not request.traces for record in read_records(request.body)]
    return records, [span for request in requests if request.traces for span in read_spans(request.body)]


def _faults(expected: dict[str, Node], record: LogRecord, spans: list[Span]) -> Iterator[str]:
    for name, node in expected.items():
        if name in ("attributes", "resource"):
            found = getattr(record, name)
            for key, value in node.entries():
                yield from _compare(f"{name}.{key.text()}", value.value(), found.get(key.text(), _Missing()))
        elif name == "absent":
            present = [key.text() for key in node.items() if key.text() in record.attributes]
            yield from (f"{key}: expected none, got {record.attributes[key]!r}" for key in present)
        elif name == "spans":
            yield from _compare(name, [item.text() for item in node.items()], [span.name for span in spans])
        elif name == "time":
            yield from _compare("time in nanoseconds", _nanos(node), record.time_ns)
        else:
            yield from _compare(name, node.value() if name == "severity" else node.text(True), getattr(record, name))


class _Missing:
    def __repr__(self) -> str:
        return "none"


def _compare(what: str, expected: Any, found: Any) -> Iterator[str]:
    if expected != found or type(expected) is not type(found):
        yield f"{what}: expected {expected!r}, got {found!r}"


def _nanos(node: Node) -> int:
    text, stamp = node.text().encode(), ParsedTimestamp()
    if stamp.read_dated(padded(text), 0, len(text)) != len(text) or stamp.kind != EXACT:
        node.fail("expected a time such as 2031-03-09T07:41:02.25Z")
    return stamp.nanos
