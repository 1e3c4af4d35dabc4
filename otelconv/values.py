"""The kinds of value that the options of the commands and of the Python API take."""

import re
import time
from datetime import UTC, datetime, tzinfo

from otelconv.core.scan import padded
from otelconv.core.time.timestamps import DAY, read_duration
from otelconv.errors import UsageError
from otelconv.options import time_bound

SEVERITIES = {"trace": 1, "debug": 5, "info": 9, "warn": 13, "warning": 13, "error": 17, "fatal": 21}


def seconds(text: str) -> float:
    """`90s`, `5m`, `1h30m`, `2d`, or a bare number of seconds."""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text)
    days, _, rest = text.rpartition("d")
    spelled = rest.encode() or b"0s"
    nanos = read_duration(padded(spelled), 0, len(spelled))
    if nanos < 0 or not text or ("d" in text and not re.fullmatch(r"\d{1,5}", days)):
        raise ValueError(f"{text!r} is not a duration such as 90s, 5m or 2d")
    return (int(days or 0) * DAY + int(nanos)) / 1e9


def nanos_since_epoch(text: str | None, zone: tzinfo | None, option: str) -> int | None:
    """A date, a time, or how long ago."""
    if text is None:
        return None
    try:
        if text[-1:] in ("s", "m", "h", "d"):
            return max(time.time_ns() - int(seconds(text) * 1e9), 1)
        moment = datetime.fromisoformat(text)
    except ValueError:
        message = f"{option}: {text!r} is neither a time such as 2031-03-09T07:41:00Z nor an age such as 2h"
        raise UsageError(message) from None
    return time_bound(moment.replace(tzinfo=moment.tzinfo or zone or UTC))


def key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise ValueError(f"{text!r} is not KEY=VALUE")
    return key, value
