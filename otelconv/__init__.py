"""Turn Kubernetes control-plane and operator logs into OpenTelemetry logs and traces."""

# Every command imports this package, so the API is loaded on first use and `typing` is not imported.
TYPE_CHECKING = False

__version__ = "0.1.0"
__all__ = [
    "LogRecord",
    "Options",
    "OtelconvError",
    "Span",
    "Summary",
    "UsageError",
    "convert",
    "emit",
    "read",
    "records",
    "send",
    "spans",
]

if TYPE_CHECKING:
    from otelconv.api import Summary, convert, emit, read, records, send, spans
    from otelconv.errors import OtelconvError, UsageError
    from otelconv.formats.plain import LogRecord, Span
    from otelconv.options import Options
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from otelconv import api, errors

        return getattr(errors if name.endswith("Error") else api, name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
