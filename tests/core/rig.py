"""Runs the core in this process, and gives what it wrote as plain values."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import pairwise

import pytest

from otelconv.core import converter as converter_module
from otelconv.core.counts import Counts
from otelconv.core.traces.facts import Facts
from otelconv.formats.encodings import RequestEncoding
from otelconv.formats.plain import read_records, read_spans
from otelconv.options import ParseOptions
from otelconv.pipeline import Pipeline
from otelconv.sources.model import ResourceHint

COMPILED = not converter_module.__file__.endswith(".py")
compiled_only = pytest.mark.skipif(not COMPILED, reason="too large for the uncompiled core")

TRACE, DEBUG, INFO, WARN, ERROR, FATAL = 1, 5, 9, 13, 17, 21
MS = 1_000_000
SECOND = 1000 * MS


def ns(text):
    """`2031-03-09 07:41:02.25`, in UTC, as nanoseconds since the epoch."""
    whole, _, fraction = text.partition(".")
    return int(datetime.fromisoformat(whole).replace(tzinfo=UTC).timestamp()) * SECOND + int(fraction.ljust(9, "0"))


def at(clock):
    """That time on the day of most test lines."""
    return ns(f"2031-03-09 {clock}")


FILE_TIME = ns("2031-06-01 00:00:00")
KLOG = "I0309 07:41:02.000100       7 sync.go:51] "
CONSOLE = "2031-03-09T07:41:02.250Z\tINFO\t"
KLOG_HEADER = {"process.pid": 7, "code.file.path": "sync.go", "code.line.number": 51}


def zap(**fields):
    return json.dumps({"level": "info", "ts": 1930808462, "msg": "m"} | fields, separators=(",", ":"))


def lines(*texts):
    return "".join(text + "\n" for text in texts)


def said(record):
    """The attributes, without those that say where the entry was read."""
    return {key: value for key, value in record.attributes.items() if not key.startswith("log.file.")}


def flag(record):
    return record.attributes.get("otelconv.flag")


def typed(value):
    """A form in which 1, 1.0 and True differ."""
    if isinstance(value, dict):
        return {key: typed(member) for key, member in value.items()}
    return [typed(item) for item in value] if isinstance(value, list) else repr(value)


class Collected:
    """An exporter that keeps the requests."""

    def __init__(self, request_bytes=1_000_000, signals=("logs", "traces")):
        self.batches = []
        self.counts = Counts()
        self._encodings = dict.fromkeys(signals, _AsWritten(max_bytes=request_bytes))

    def encoding(self, signal):
        return self._encodings.get(signal)

    def submit(self, batch):
        self.batches.append(batch)

    def bodies(self, signal):
        return [batch.body for batch in self.batches if batch.signal == signal]

    @cached_property
    def records(self):
        return [record for body in self.bodies("logs") for record in read_records(body)]

    @cached_property
    def spans(self):
        return [span for body in self.bodies("traces") for span in read_spans(body)]

    @property
    def messages(self):
        return [record.body for record in self.records]

    def content(self):
        """All that must not depend on the clock or on where requests end."""
        records = [repr(replace(record, observed_time_ns=0)) for record in self.records]
        return records, sorted(map(repr, self.spans))


@dataclass(frozen=True)
class _AsWritten(RequestEncoding):
    def encode(self, request):
        return [request]


@lru_cache(maxsize=64)
def _reading(options):
    return ParseOptions(**json.loads(options))


def reading(**options):
    """Loading the mappings takes longer than most tests, so equal options share them."""
    return ParseOptions(**options) if "mappings" in options else _reading(json.dumps(options))


def convert(text, *, cuts=(), resume=False, modified=FILE_TIME, head=None, tail=b"", writer=None, into=None, **options):
    """Feed `text`, cut at the offsets `cuts`. With `resume`, a new pipeline takes over from a snapshot at each."""
    data = text.encode() if isinstance(text, str) else text
    result = into or Collected()
    settings = reading(**options)
    pipeline = Pipeline(settings, result)
    waiting = []
    head = data[: 1 << 20] if head is None else head
    converter = pipeline.start(writer or ResourceHint("app"), "logs/app.log", head, tail, modified)
    for start, end in pairwise([0, *sorted(cuts), len(data)]):
        pipeline.feed(converter, data[start:end])
        if resume:
            pipeline.ship()
            waiting += waiting_facts(pipeline)
            source, reconciles = json.loads(json.dumps([converter.snapshot(), open_reconciles(pipeline)]))
            result.counts.add(pipeline.counts)
            pipeline = Pipeline(settings, result, reconciles)
            converter = pipeline.resume(source)
    pipeline.correlator.add(waiting)
    converter.finish()
    pipeline.ship(reconcile_idle=0)
    result.counts.add(pipeline.counts)
    return result


def waiting_facts(pipeline):
    """What a state folder would hand to the next run. A database file at every cut would be too slow."""
    store = pipeline.correlator._store
    return [Facts(batch.kind, store.read(batch), batch.items) for batch in store.batches]


def open_reconciles(pipeline):
    saved = []
    pipeline.correlator.checkpoint(saved.append)()
    return saved[0]


def one(text, **options):
    records = convert(text, **options).records
    assert len(records) == 1, [record.body for record in records]
    return records[0]
