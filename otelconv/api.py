"""The Python API. Calls share no state, install no signal handlers, print nothing, and fork only with `workers`."""

import logging
import os
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast, get_type_hints

from otelconv.arguments import check_types
from otelconv.batch import Batch, Exporter, Signal, SynchronousExporter
from otelconv.errors import UsageError
from otelconv.export.file import FileExporter, folder_output
from otelconv.formats.encodings import RequestEncoding
from otelconv.formats.names import Format
from otelconv.formats.plain import LogRecord, Span, read_records, read_spans
from otelconv.jobs.report import Report
from otelconv.jobs.run import BatchRun, Job, shifted_to_now
from otelconv.options import OPTIONS, Options, StrPath, parse_options_from
from otelconv.values import seconds

if TYPE_CHECKING:
    from opentelemetry.sdk.logs import LoggerProvider

    from otelconv.state.resume import BatchPositions


_logger = logging.getLogger("otelconv")
_logger.addHandler(logging.NullHandler())


@dataclass(frozen=True, slots=True)
class Summary:
    """The counts of a finished call, as in the summary that a command prints."""

    lines: int
    records: int
    spans: int  # Only written or acknowledged spans count, so this is 0 for a backend that takes none.
    unparsed: int
    damaged: int
    masked: int
    filtered: int
    dropped: Mapping[str, int]  # This gives the number of records that each mapping dropped.
    skipped: Mapping[str, str]  # This gives the reason for each skipped path.


def records(*paths: StrPath, **options: Unpack[Options]) -> Generator[LogRecord, None, None]:
    """Yield the log records of files, folders, archives, patterns or URLs, in input order."""
    return cast(Generator[LogRecord, None, None], _ApiCall(paths, options).items("logs"))


def spans(*paths: StrPath, **options: Unpack[Options]) -> Generator[Span, None, None]:
    """Yield the spans. A reconcile's comes some time after its last line, at the latest when the input ends."""
    return cast(Generator[Span, None, None], _ApiCall(paths, options).items("traces"))


def read(*paths: StrPath, **options: Unpack[Options]) -> Generator[LogRecord | Span, None, None]:
    """Yield both records and spans, in one pass."""
    return _ApiCall(paths, options).items("logs", "traces")


def convert(
    *paths: StrPath,
    logs: StrPath,
    traces: StrPath | None = None,
    format: Format | None = None,
    **options: Unpack[Options],
) -> Summary:
    """Write OTLP files or flat rows, as `otelconv convert` does."""
    check_types({"logs": logs, "traces": traces, "format": format}, convert.__annotations__)
    if parts := folder_output(os.fspath(logs), os.fspath(traces or ""), format, list(map(str, paths))):
        return _ApiCall(paths, options, output_folder=parts.identity).complete(parts.exporter())
    outputs = [Path(path) for path in (logs, traces) if path]
    exporter = FileExporter(Path(logs), Path(traces) if traces else None, format)
    summary = _ApiCall(paths, options, outputs).complete(exporter)
    return summary if traces else replace(summary, spans=0)


def send(
    *paths: StrPath,
    endpoint: str | None = None,
    protocol: str | None = None,
    headers: Mapping[str, str] | None = None,
    compression: str | None = None,
    ca_file: StrPath | None = None,
    cert_file: StrPath | None = None,
    key_file: StrPath | None = None,
    logs: bool = True,
    traces: bool = True,
    retry_for: float | str = 30.0,
    rate: float | None = None,
    state: StrPath | None = None,
    resume_anyway: bool = False,
    **options: Unpack[Options],
) -> Summary:
    """Send to an OTLP backend, as `otelconv send` does, and return once it has acknowledged everything."""
    check_types(
        {name: value for name, value in locals().items() if name not in ("paths", "options")}, send.__annotations__
    )
    from otelconv.export.otlp import OtlpExporter
    from otelconv.state.folder import StateFolder
    from otelconv.state.resume import BatchPositions
    from otelconv.transport.destination import resolve

    if not logs and not traces:
        raise UsageError("logs=False with traces=False leaves nothing to send")
    try:
        retry_for = seconds(retry_for) if isinstance(retry_for, str) else retry_for
    except ValueError as error:
        raise UsageError(f"retry_for: {error}") from None
    if not retry_for >= 0:
        raise UsageError("retry_for cannot be negative")
    if rate is not None and not rate > 0:
        raise UsageError("rate must be more than 0")
    if state and options.get("shift_time"):
        raise UsageError("shift_time needs all of the input at once, so it does not go with state")
    if resume_anyway and not state:
        raise UsageError("resume_anyway goes with state")
    call = _ApiCall(paths, options)
    destination = resolve(
        endpoint, protocol, headers or {}, compression, ca_file=ca_file, cert_file=cert_file, key_file=key_file
    )
    exporter = OtlpExporter(
        destination, logs=logs, traces=traces, retry_for=retry_for, rate=rate, notify=_logger.warning
    )
    if state:
        run = destination.identity, call.job.parse_options, _logger.warning
        with StateFolder.for_run(state, *run, logs=logs, traces=traces, resume_anyway=resume_anyway) as folder:
            summary = call.complete(exporter, BatchPositions(folder))
    else:
        summary = call.complete(exporter)
    return replace(summary, records=exporter.stats.delivered["logs"], spans=exporter.stats.delivered["traces"])


def emit(*paths: StrPath, provider: "LoggerProvider", **options: Unpack[Options]) -> Summary:
    """Pass the records, each under its writer's resource, through an SDK provider's processors."""
    from opentelemetry.sdk.logs import LoggerProvider

    from otelconv.formats.sdk import Bridge

    check_types({"provider": provider}, {"provider": LoggerProvider})
    call = _ApiCall(paths, options)
    bridge = Bridge(provider)
    with closing(call.requests("logs")) as requests:
        for request in requests:
            bridge.emit(list(read_records(request.body)))
    return replace(call.summary(), spans=0)


class _ApiCall:
    """One call of the API. It checks its arguments at once, but reads nothing until results are asked for."""

    def __init__(
        self, paths: Sequence[StrPath], options: Options, outputs: Sequence[Path] = (), output_folder: str = ""
    ) -> None:
        if unknown := options.keys() - OPTIONS.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        check_types(options, get_type_hints(Options))
        for path in paths:
            check_types({"each path": path}, {"each path": StrPath})
        if not paths:
            raise UsageError("name at least one path to read")
        if options.get("workers", 1) < 1:
            raise UsageError("workers must be at least 1")
        self.job = Job(
            [os.fspath(path) for path in paths],
            parse_options_from(options),
            include=options.get("include", ()),
            exclude=options.get("exclude", ()),
            workers=options.get("workers", 1),
            outputs=outputs,
            output_folder=output_folder,
        )
        self._shifts = options.get("shift_time", False)
        self._report = Report()

    def complete(
        self, exporter: AbstractContextManager[Exporter], positions: "BatchPositions | None" = None
    ) -> Summary:
        deque(self._steps(exporter, positions), maxlen=0)
        return self.summary()

    def requests(self, *signals: Signal) -> Generator[Batch, None, None]:
        exporter = _BufferExporter(signals)
        with closing(self._steps(exporter)) as steps:
            for _ in steps:
                while exporter.batches:
                    yield exporter.batches.popleft()

    def items(self, *signals: Signal) -> Generator[LogRecord | Span, None, None]:
        with closing(self.requests(*signals)) as requests:
            for request in requests:
                yield from read_records(request.body) if request.signal == "logs" else read_spans(request.body)

    def summary(self) -> Summary:
        counts = {each.name: getattr(self._report.counts, each.name) for each in fields(Summary) if each.type is int}
        skipped = {item.path: item.reason for item in self._report.skipped}
        return Summary(**counts, dropped=self._report.counts.dropped, skipped=skipped)

    def _steps(
        self, exporter: AbstractContextManager[Exporter], positions: "BatchPositions | None" = None
    ) -> Generator[None, None, None]:
        report = self._report
        job = shifted_to_now(self.job) if self._shifts else self.job
        with job.discover() as inventory, exporter as opened:
            yield from BatchRun(job, inventory, opened, report, positions).steps()
            report.raise_if_nothing_to_read()
        # This lets the caller take the last batches before a failure is raised.
        yield
        report.raise_if_incomplete()


class _BufferExporter(SynchronousExporter):
    """An exporter that holds protobuf requests until the caller takes them."""

    # Requests are decoded whole, and small ones stay in the processor's cache.
    _ENCODING = RequestEncoding(max_bytes=1 << 16)

    def __init__(self, signals: Sequence[Signal]) -> None:
        self.batches: deque[Batch] = deque()
        self._signals = signals

    def encoding(self, signal: Signal) -> RequestEncoding | None:
        return self._ENCODING if signal in self._signals else None

    def submit(self, batch: Batch) -> None:
        self.batches.append(batch)
