"""Moves the fields that are a record's time, level, message, logger, caller, error and stack to their places."""

from typing import Final

from mypy_extensions import i64

from otelconv.core import rules
from otelconv.core.dialects.callers import caller_colon
from otelconv.core.dialects.levels import ERROR, INFO, read_level
from otelconv.core.record import NULL, TEXT, Record
from otelconv.core.scan import find, number
from otelconv.core.semantics.roles import Roles
from otelconv.core.time.timestamps import ABSENT

_MILLISECOND_DIGITS: Final = 13


def take_header(record: Record, roles: Roles) -> None:
    if record.timestamp.kind == ABSENT and roles.has(rules.TIME):
        field = roles.field(rules.TIME)
        after = record.timestamp.read_any(field.buf, field.start, field.end)
        field.dropped = after == field.end
    if record.body.kind == NULL and roles.has(rules.MESSAGE):
        field = roles.field(rules.MESSAGE)
        # An unquoted message such as `msg=42` was read as a number.
        is_unquoted = not record.dialect.is_json and field.after == roles.index(rules.MESSAGE) + 1
        if field.kind == TEXT or is_unquoted or roles.text(rules.MESSAGE) is not None:
            record.set_body(field.buf, field.start, field.end)
            field.dropped = True
    if not record.severity:
        level = roles.text(rules.LEVEL)
        if level is not None:
            level.dropped = read_level(record, level.buf, level.start, level.end)
        elif record.dialect.is_json and not roles.has(rules.LEVEL):
            _take_kubernetes_severity(record, roles)
    logger = roles.text(rules.LOGGER)
    if logger is not None and record.logger is record.keys.unnamed:
        logger.dropped = record.set_logger(logger.buf, logger.start, logger.end)


def take_code_and_error(record: Record, roles: Roles) -> None:
    caller = roles.text(rules.CALLER)
    if caller is not None and not record.holds(record.names.file_path) and not record.holds(record.names.line_number):
        colon = caller_colon(caller.buf, caller.start, caller.end)
        if colon >= 0:
            record.move(roles.index(rules.CALLER), record.names.file_path)
            record.add_integer(record.names.line_number, number(caller.buf, colon + 1, caller.end))
            record.dedupe_keys(record.count - 1, record.count)
            caller.end = colon
    if roles.text(rules.ERROR) is not None:
        record.move_text(roles.index(rules.ERROR), record.names.error)
    if roles.text(rules.STACK) is not None:
        record.move_text(roles.index(rules.STACK), record.names.stack)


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


def _take_kubernetes_severity(record: Record, roles: Roles) -> None:
    """Kubernetes' JSON has a time in milliseconds and no level: an entry with `v` is info, one without an error."""
    if not roles.has(rules.TIME) or record.body.kind == NULL:
        return
    time = roles.field(rules.TIME)
    whole_digits: i64 = find(time.buf, time.start, time.end, ord(".")) - time.start
    if time.kind == TEXT or whole_digits != _MILLISECOND_DIGITS or time.key.name != b"ts":
        return
    # In the releases that printed no caller, errors had `v` too.
    old_error = roles.has(rules.ERROR) and not roles.has(rules.CALLER)
    record.set_severity(INFO if roles.has(rules.VERBOSITY) and not old_error else ERROR)
