"""The choices that hold for a whole run."""

from datetime import tzinfo
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.filter import RecordFilter
from otelconv.core.pods import NO_PODS, Pods
from otelconv.core.resource import Attributes
from otelconv.core.rules import Rules
from otelconv.core.time.timestamps import LAST_TIME


@final
class Settings:
    """The user's options and the exporter's requirements, as the core reads them. It is immutable."""

    def __init__(
        self,
        rules: Rules,
        *,
        year: int = 0,
        zone: tzinfo | None = None,
        resource: Attributes | None = None,
        original: bool = False,
        redact: bool = True,
        record_filter: RecordFilter | None = None,
        shift: int = 0,
        shift_limit: int = LAST_TIME,
        pods: Pods = NO_PODS,
        webhook_calls: dict[bytes, bytes] | None = None,
        logs: bool = True,
        traces: bool = True,
        request_bytes: int = 900_000,
    ) -> None:
        self.rules: Final = rules
        self.year: Final[i64] = year
        self.zone: Final = zone
        self.resource: Final[Attributes] = resource or {}  # These override what the path or the log says.
        self.original: Final = original
        self.secrets: Final = list(rules.secrets) if redact else []
        self.filter: Final = record_filter or RecordFilter()
        self.shift: Final[i64] = shift
        self.shift_limit: Final[i64] = shift_limit
        self.pods: Final = pods
        self.webhook_calls: Final = webhook_calls or {}  # This has the audit id for the UID of each known call.
        self.logs: Final = logs
        self.traces: Final = traces
        self.request_bytes: Final[i64] = request_bytes
