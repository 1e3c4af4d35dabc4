"""Moves the fields that are a record's time, level, message, logger and caller to their places."""

from typing import Final

from mypy_extensions import i64

from otelconv.core import rules
from otelconv.core.dialects.callers import caller_colon
from otelconv.core.dialects.levels import ERROR, INFO, read_level
from otelconv.core.record import INTEGER, MAP, NULL, TEXT, Record
from otelconv.core.scan import find, number, padded, text_end
from otelconv.core.semantics.roles import Roles
from otelconv.core.time.timestamps import ABSENT, SECOND

_MILLISECOND_DIGITS: Final = 13
_INFORMATION: Final = padded(b"Information")


def take_header(record: Record, roles: Roles) -> None:
    if record.timestamp.kind == ABSENT and roles.has(rules.TIME):
        field = roles.field(rules.TIME)
        after = record.timestamp.read_any(field.buf, field.start, field.end)
        field.dropped = after == field.end or (field.kind == MAP and _take_instant(record, roles.index(rules.TIME)))
    if record.body.kind == NULL and roles.has(rules.MESSAGE):
        field = roles.field(rules.MESSAGE)
        # An unquoted message such as `msg=42` was read as a number.
        is_unquoted = not record.dialect.is_json and field.after == roles.index(rules.MESSAGE) + 1
        if field.kind == TEXT or is_unquoted or roles.text(rules.MESSAGE) is not None:
            record.set_body(field.buf, field.start, field.end)
            field.dropped = True
    elif record.body.kind == NULL and roles.has(rules.TIME | rules.LEVEL) and record.holds(record.names.event):
        # structlog calls its message `event`. The key has no role, since plain data has events too.
        field = record.fields[record.names.event.usage.field_index]
        if field.has_text():
            record.set_body(field.buf, field.start, field.end)
            field.dropped = True
    if not record.severity:
        level = roles.text(rules.LEVEL)
        if level is not None:
            level.dropped = read_level(record, level.buf, level.start, level.end) or _take_node_level(record, roles)
        elif record.dialect.is_json and not roles.has(rules.LEVEL):
            _take_implied_severity(record, roles)
    logger = roles.text(rules.LOGGER)
    if logger is not None and record.logger is record.keys.unnamed:
        logger.dropped = record.set_logger(logger.buf, logger.start, logger.end)


def take_caller(record: Record, roles: Roles) -> None:
    caller = roles.text(rules.CALLER)
    if caller is not None and not record.holds(record.names.file_path) and not record.holds(record.names.line_number):
        colon = caller_colon(caller.buf, caller.start, caller.end)
        if colon >= 0:
            record.move(roles.index(rules.CALLER), record.names.file_path)
            record.add_integer(record.names.line_number, number(caller.buf, colon + 1, caller.end))
            record.dedupe_keys(record.count - 1, record.count)
            caller.end = colon


def name_controller(record: Record, roles: Roles) -> None:
    """Whichever key has the role, queries and `inspect` find the controller as a string under `controller`."""
    controller = roles.text(rules.CONTROLLER)
    if controller is None:
        return
    if controller.key is record.names.controller:
        controller.kind = TEXT
        return
    if record.holds(record.names.controller):
        if record.fields[record.names.controller.usage.field_index].equals(controller):
            return
        record.rename_with_suffix(record.names.controller.usage.field_index)
    record.add(record.names.controller, TEXT, controller.buf, controller.start, controller.end)


def _take_instant(record: Record, index: i64) -> bool:
    """Read log4j's time, which is a map of seconds and nanoseconds."""
    seconds = record.member(index, record.keys.named(b"epochSecond"))
    nanos = record.member(index, record.keys.named(b"nanoOfSecond"))
    if seconds is None or nanos is None or nanos.kind != INTEGER or nanos.integer < 0 or nanos.integer >= SECOND:
        return False
    if record.timestamp.read_epoch(seconds.buf, seconds.start, seconds.end) < 0:
        return False
    record.timestamp.nanos += nanos.integer
    return True


def _take_node_level(record: Record, roles: Roles) -> bool:
    """Read the level of pino and bunyan, which runs from 10 for trace to 60 for fatal, and their `name`.

    Python and syslog number their levels otherwise, so the entry must have these loggers' other keys.
    """
    level = roles.field(rules.LEVEL)
    # A custom level lies between the standard ones, so fatal reaches up to 69.
    if level.kind != INTEGER or level.integer < 10 or level.integer > 69 or not record.dialect.is_json:
        return False
    time = roles.field(rules.TIME) if roles.has(rules.TIME) else level
    has_milliseconds = time.kind == INTEGER and time.end - time.start == _MILLISECOND_DIGITS
    has_host = record.holds(record.names.hostname) and record.holds(record.keys.named(b"pid"))
    has_msg = roles.has(rules.MESSAGE) and roles.field(rules.MESSAGE).key.name == b"msg"
    if not (has_host and has_msg) and not (time.key.name == b"time" and (has_milliseconds or has_msg)):
        return False
    # Each ten is one of OpenTelemetry's ranges of four, and a custom level lies within its range.
    record.severity = (level.integer - 10) * 4 // 10 + 1
    record.level = record.keys.intern(level.buf, level.start, level.end)
    name = roles.text(rules.NAME)
    if name is not None and not roles.has(rules.LOGGER | rules.RECONCILE_ROLES):
        name.dropped = record.set_logger(name.buf, name.start, name.end)
    return True


def _take_implied_severity(record: Record, roles: Roles) -> None:
    """Serilog prints no level for information. Kubernetes' JSON has none at all, and only its errors lack `v`."""
    if not roles.has(rules.TIME) or record.body.kind == NULL:
        return
    time = roles.field(rules.TIME)
    if time.key is record.names.serilog_time:
        record.set_level(_INFORMATION, 0, text_end(_INFORMATION))
        return
    whole_digits: i64 = find(time.buf, time.start, time.end, ord(".")) - time.start
    if time.kind == TEXT or whole_digits != _MILLISECOND_DIGITS or time.key.name != b"ts":
        return
    # In the releases that printed no caller, errors had `v` too.
    old_error = roles.has(rules.ERROR) and not roles.has(rules.CALLER)
    record.set_severity(INFO if roles.has(rules.VERBOSITY) and not old_error else ERROR)
