"""What a mapping says about one kind of secret."""

import re
from re import Pattern
from typing import Final, final


@final
class LazyPattern:
    """Is compiled when it is first used, since most runs need few of the patterns and each takes a millisecond."""

    def __init__(self, source: bytes) -> None:
        self._source: Final = source
        self._compiled: Pattern[bytes] | None = None

    def get(self) -> Pattern[bytes]:
        compiled = self._compiled
        if compiled is None:
            compiled = self._compiled = re.compile(self._source)
        return compiled

    def end_of(self, text: bytes, at: int, end: int) -> int:
        """The end of the match that starts at `at`; without one, `at`."""
        match = self.get().match(text, at, end)
        return match.end() if match else at


@final
class SecretRule:
    """Has either `pattern`, which is tried on lines that hold a clue, or `name`, which is tried on the word around one.

    With `until`, `pattern` opens a block of base64 that may span lines. The values of a name that match `unless` stay,
    and so does the start of a value that matches `after`.
    """

    def __init__(self, keywords: list[bytes], patterns: dict[str, LazyPattern]) -> None:
        self.keywords: Final = keywords
        self.pattern: Final = patterns.get("pattern")
        self.until: Final = patterns.get("until")
        self.name: Final = patterns.get("name")
        self.unless: Final = patterns.get("unless")
        self.after: Final = patterns.get("after")
