"""Writes the log of a long-running otelconv in such a way that collecting that log cannot cause an endless loop.

Every line carries OWN_LOG_MARK, by which `send --follow` recognises it. If the log comes back another way, such as
through the relay, a notice can only cause the same notice again, and the rate limit holds that one back.
"""

import sys
import time
from contextlib import suppress

from otelconv.export.rate_limited_log import RateLimitedLog
from otelconv.terminal import printable

# No container runtime escapes any of these characters.
OWN_LOG_MARK = b"[otelconv-log]"
MAX_LINE_CHARACTERS = 2000  # A runtime cuts lines at 16 KiB, and only the first piece would have the mark.


def announce(text: str) -> None:
    """Write to standard error without a rate limit. This suits what is said once, such as the closing summary."""
    prefix = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {OWN_LOG_MARK.decode()}"
    lines = "".join(f"{prefix} {printable(line)[:MAX_LINE_CHARACTERS]}\n" for line in text.split("\n") if line)
    with suppress(OSError):  # A full disk or a closed pipe under the log must not stop the deliveries.
        sys.stderr.write(lines)
        sys.stderr.flush()


notify = RateLimitedLog(announce)
