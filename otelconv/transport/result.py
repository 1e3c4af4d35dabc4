"""The result of one attempt to send a request, in the same terms for HTTP and gRPC."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from otelconv.terminal import printable
from otelconv.transport.headers import mask_secrets
from otelconv.transport.target import Target

MAX_QUOTE_CHARACTERS = 400
MAX_MASKED_CHARACTERS = 4 * MAX_QUOTE_CHARACTERS  # More is masked than shown, since runs of white space shrink.


class ExportStatus(Enum):
    """The kinds of result that call for different handling."""

    ACCEPTED = auto()
    PARTIAL = auto()  # Some records were rejected. Nothing says which, and the request must not be repeated.
    RETRY = auto()
    TOO_LARGE = auto()
    UNSUPPORTED = auto()  # The receiver does not take this signal.
    MISCONFIGURED = auto()  # The credentials, TLS or the address are at fault, so no other request would succeed.
    REFUSED = auto()


@dataclass(frozen=True, slots=True)
class ExportResult:
    """A status, with what the user needs to understand it."""

    status: ExportStatus
    summary: str = ""  # These are otelconv's words, such as "HTTP 503 Service Unavailable".
    quote: str = ""  # These are the server's words, which may echo a secret.
    hint: str = ""  # This tells the user what to do.
    retry_after: float | None = None  # The server asked for a pause of this many seconds.
    rejected: int = 0
    blames_data: bool = False  # The receiver refused the request for its content, so it would never take it.

    def describe(self, target: Target) -> str:
        """Return the cause and the remedy as one line that is safe to print."""
        quote = " ".join(mask_secrets(self.quote[:MAX_MASKED_CHARACTERS], target).split())
        if len(quote) > MAX_QUOTE_CHARACTERS or len(self.quote) > MAX_MASKED_CHARACTERS:
            quote = quote[:MAX_QUOTE_CHARACTERS] + "..."
        return self.summary + (f" ({printable(quote)})" if quote else "") + (f"; {self.hint}" if self.hint else "")


ACCEPTED = ExportResult(ExportStatus.ACCEPTED)
retryable = partial(ExportResult, ExportStatus.RETRY)
misconfigured = partial(ExportResult, ExportStatus.MISCONFIGURED)
