"""What the user is told while delivery goes on."""

import threading
import time
from collections.abc import Callable

from otelconv.terminal import printable
from otelconv.transport.headers import mask_secrets
from otelconv.transport.result import ExportResult
from otelconv.transport.target import Target

MAX_QUOTE = 400  # characters of a server's text
REPEAT_AFTER = 60.0  # seconds between notices on one topic


def describe(answer: ExportResult, target: Target) -> str:
    """Return the cause and the remedy as one line that is safe to print."""
    quote = " ".join(mask_secrets(answer.quote[: 4 * MAX_QUOTE], target).split())
    if len(quote) > MAX_QUOTE or len(answer.quote) > 4 * MAX_QUOTE:
        quote = quote[:MAX_QUOTE] + "..."
    return answer.what + (f" ({printable(quote)})" if quote else "") + (f"; {answer.hint}" if answer.hint else "")


class RateLimitedLog:
    """Passes on the first notice of each topic at once, and then one a minute."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._lock = threading.Lock()
        self._told_at: dict[str, float] = {}  # topics are constants of the code

    def tell(self, topic: str, text: str, repeat_after: float = REPEAT_AFTER) -> bool:
        now = time.monotonic()
        with self._lock:
            if topic in self._told_at and now - self._told_at[topic] < repeat_after:
                return False
            self._told_at[topic] = now
            self._notify(text)
        return True
