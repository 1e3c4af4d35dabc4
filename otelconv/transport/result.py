"""What one attempt came to."""

from dataclasses import dataclass
from enum import Enum, auto


class ExportStatus(Enum):
    ACCEPTED = auto()
    PARTIAL = auto()  # some records were rejected; nothing says which, and the request must not be repeated
    RETRY = auto()
    TOO_LARGE = auto()
    UNSUPPORTED = auto()  # the receiver does not take this signal
    MISCONFIGURED = auto()  # credentials, TLS or the address are at fault, so no other request would fare better
    REFUSED = auto()


@dataclass(frozen=True, slots=True)
class ExportResult:
    verdict: ExportStatus
    what: str = ""  # in otelconv's words, such as "HTTP 503 Service Unavailable"
    quote: str = ""  # the server's own words, which may echo a secret
    hint: str = ""  # what to do
    retry_after: float | None = None  # seconds
    rejected: int = 0
    blames_data: bool = False  # the receiver refused the request for its content, so it would never take it


ACCEPTED = ExportResult(ExportStatus.ACCEPTED)
