"""Holds the rules of a mapping's `secrets` section in the form that the redactor applies."""

import re
from typing import Final, final


@final
class LazyPattern:
    """A regular expression that is compiled on first use, since most runs need few and each takes a millisecond."""

    def __init__(self, source: bytes) -> None:
        self._source: Final = source
        self._compiled: re.Pattern[bytes] | None = None

    def get(self) -> re.Pattern[bytes]:
        if self._compiled is None:
            self._compiled = re.compile(self._source)
        return self._compiled

    def end_of(self, text: bytes, at: int, end: int) -> int:
        """Return the end of the match that starts at `at`, or `at` if there is none."""
        match = self.get().match(text, at, end)
        return match.end() if match else at


@final
class SecretRule:
    """The description of one kind of secret.

    It has either `pattern`, which is tried on lines that hold a keyword, or `name`, which is tried on the word around
    one. With `until`, `pattern` opens a block of base64 that may span lines. The values of a name that match `unless`
    are not masked, and neither is the start of a value that matches `after`. With `only`, a value must hold a match.
    """

    def __init__(self, keywords: list[bytes], patterns: dict[str, LazyPattern]) -> None:
        self.keywords: Final = keywords
        self.pattern: Final = patterns.get("pattern")
        self.until: Final = patterns.get("until")
        self.name: Final = patterns.get("name")
        self.unless: Final = patterns.get("unless")
        self.after: Final = patterns.get("after")
        self.only: Final = patterns.get("only")
