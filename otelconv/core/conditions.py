"""A condition on a record, such as `verb=delete` or `duration_ms>500`, and how its key is looked up.

It works on plain Python values, so that it serves parsed entries, encoded records and spans alike. A missing key counts
as empty text, and a list or a map matches if any value in it does.
"""

import re
from typing import Any, Final, final

Values = dict[str, Any]

# These keys name a record's own fields, as in a flat row. An attribute of the same name takes ATTRIBUTE_PREFIX.
OWN_FIELDS: Final = ("severity", "body", "scope", "trace_id", "span_id")
ATTRIBUTE_PREFIX: Final = "attribute."
RESOURCE_PREFIX: Final = "resource."

_SYNTAX: Final = re.compile(r"([^=~<>]+?)(!?[=~]|[<>]=?)(.*)", re.DOTALL)
_NUMBER: Final = re.compile(r"[-+]?(?:(\d{1,30})|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)", re.ASCII)
_FORMS: Final = "KEY=TEXT, KEY!=TEXT, KEY~REGEX, KEY!~REGEX, KEY>NUMBER or KEY<NUMBER"
_SEVERITY_NAMES: Final = ("", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")


def severity_name(number: int) -> str:
    """OpenTelemetry gives each name four numbers. A record that states no severity has no name for it."""
    return _SEVERITY_NAMES[(number + 3) // 4] if 0 < number <= 24 else ""


@final
class Condition:
    """One parsed condition, which is immutable. Text that is not a condition raises ValueError."""

    def __init__(self, text: str) -> None:
        parts = _SYNTAX.fullmatch(text)
        if parts is None or not parts[1].strip(" !"):
            raise ValueError(f"{text!r} is not {_FORMS}")
        key, operator, operand = parts[1].strip(), parts[2], parts[3]
        # Blanks on both sides of the operator are layout, and no part of the text.
        operand = operand.lstrip(" ") if parts[1].endswith(" ") else operand
        self.key: Final[str] = key
        self.is_own_field: Final[bool] = key in OWN_FIELDS
        self.attribute: Final[str] = key.removeprefix(ATTRIBUTE_PREFIX)
        self._resource_key: Final[str] = "" if self.attribute != key else key.removeprefix(RESOURCE_PREFIX)
        self._is_negated: Final[bool] = operator.startswith("!")
        self._operator: Final[str] = operator.removeprefix("!")
        self._number: Final[Any] = _number_in(operand)
        self._text: Final[str] = operand.upper() if key == "severity" else operand
        self._search: Final[Any] = _compiled(operand, key == "severity").search if self._operator == "~" else None
        if self._operator[0] in "<>" and (self._number is None or key == "severity"):
            raise ValueError(f"{text!r} must compare numbers; for a severity, give the minimum severity instead")

    def holds_in(self, attributes: Values, resource: Values) -> bool:
        """Judge a record by a key that is not one of its own fields."""
        value = _value_at(attributes, self.attribute)
        return self.holds_for(_value_at(resource, self._resource_key) if value is None else value)

    def holds_for(self, value: object) -> bool:
        return self._matches(value) != self._is_negated

    def _matches(self, value: object) -> bool:
        if isinstance(value, str):
            return self._matches_text(value)
        if isinstance(value, bool):
            return self._matches_text("true" if value else "false")
        if isinstance(value, (int, float)):
            return self._matches_number(value) if self._search is None else self._matches_text(str(value))
        if isinstance(value, bytes):
            return self._matches_text(value.decode("utf-8", "replace"))
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list) and value:
            return any(self._matches(item) for item in value)
        return self._matches_text("")

    def _matches_text(self, text: str) -> bool:
        if self._search is not None:
            return self._search(text) is not None
        if self._operator == "=":
            return text == self._text
        return len(text) > 0 and self._matches_number(_number_in(text))

    def _matches_number(self, number: Any) -> bool:
        if number is None or self._number is None:
            return False
        if number == self._number:
            return self._operator.endswith("=")
        if number > self._number:
            return self._operator.startswith(">")
        return self._operator.startswith("<") and bool(number < self._number)


def all_hold(conditions: list[Condition], own: Values, attributes: Values, resource: Values) -> bool:
    """`own` has those of OWN_FIELDS that the record has."""
    for condition in conditions:
        if condition.is_own_field:
            if not condition.holds_for(own.get(condition.key)):
                return False
        elif not condition.holds_in(attributes, resource):
            return False
    return True


def _value_at(values: Values, key: str) -> object:
    """Look up a name, or else a path into maps, such as `user.username`. Names may have dots too."""
    value = values.get(key)
    if value is not None or not values:
        return value
    dot = key.find(".")
    while dot >= 0 and value is None:
        members = values.get(key[:dot])
        if isinstance(members, dict):
            value = _value_at(members, key[dot + 1 :])
        dot = key.find(".", dot + 1)
    return value


def _number_in(text: str) -> object:
    number = _NUMBER.fullmatch(text)
    if number is None:
        return None
    if number[1]:
        return int(text)
    return float(text)


def _compiled(pattern: str, ignores_case: bool) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.IGNORECASE if ignores_case else 0)
    except (re.error, OverflowError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
