"""Parses the values of options: durations, times, zones, severities and KEY=VALUE pairs."""

import re
import time
from datetime import UTC, datetime, timedelta, tzinfo

from otelconv.core.scan import padded
from otelconv.core.time.timestamps import DAY, LAST_TIME, read_duration
from otelconv.errors import UsageError

SEVERITIES = {"trace": 1, "debug": 5, "info": 9, "warn": 13, "warning": 13, "error": 17, "fatal": 21}


def seconds(text: str) -> float:
    """Parse `90s`, `5m`, `1h30m`, `2d`, or a bare number of seconds."""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text)
    days, _, rest = text.rpartition("d")
    spelled = rest.encode() or b"0s"
    nanos = read_duration(padded(spelled), 0, len(spelled))
    if nanos < 0 or not text or ("d" in text and not re.fullmatch(r"\d{1,5}", days)):
        raise ValueError(f"{text!r} is not a duration such as 90s, 5m or 2d")
    return (int(days or 0) * DAY + int(nanos)) / 1e9


def time_bound(value: datetime | str, zone: tzinfo | None) -> int:
    """Turn a date, a time or an age into nanoseconds since the epoch, within the times that a record can have."""
    if isinstance(value, str):
        try:
            if value[-1:] in ("s", "m", "h", "d"):
                return max(time.time_ns() - int(seconds(value) * 1e9), 1)
            value = datetime.fromisoformat(value)
        except ValueError:
            raise ValueError(
                f"{value!r} is neither a time such as 2031-03-09T07:41:00Z nor an age such as 2h"
            ) from None
        value = value.replace(tzinfo=value.tzinfo or zone or UTC)
    if value.utcoffset() is None:
        raise ValueError(f"{value} has no time zone; give it a tzinfo")
    micros = (value - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
    return min(max(micros * 1000, 1), LAST_TIME)


def zone_named(name: str) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    try:
        return datetime.strptime(name, "%z").tzinfo if name[:1] in "+-" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        advice = "give a name such as Europe/Berlin, or an offset such as +02:00"
        raise UsageError(f"unknown time zone {name!r}; {advice}") from None


def severity_number(level: int | str) -> int:
    number = SEVERITIES.get(level.lower(), -1) if isinstance(level, str) else level
    if not 0 <= number <= 24:
        raise UsageError(f"min_severity takes a number from 0 to 24 or one of {', '.join(SEVERITIES)}, not {level!r}")
    return number


def key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise ValueError(f"{text!r} is not KEY=VALUE")
    return key, value
