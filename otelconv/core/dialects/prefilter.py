"""A cheap test of whether a line can match any of the formats that the mappings declare.

Trying one regular expression costs a quarter as much as converting the line. So the patterns are turned into one
automaton that reads a byte with one table lookup, and that rejects most lines within their first few bytes. It errs
only towards "may match": assertions are ignored, and whatever it cannot model ends the test in the line's favour.
"""

from functools import lru_cache
from importlib import import_module
from re import IGNORECASE, Pattern
from typing import Any, Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

# Python has no public parser for its regular expressions.
_PARSER: Final[Any] = import_module("re._parser")
_COMPILER: Final[Any] = import_module("re._compiler")
_parse: Final[Any] = lru_cache(_PARSER.parse)

_IGNORE_CASE: Final = int(IGNORECASE)  # An operation on the enum itself takes a microsecond.
_ASCII_SIZE: Final = 128
_ASCII: Final = "".join([chr(code) for code in range(_ASCII_SIZE)])
_MAX_UNROLLED_REPEATS: Final = 8
_MAX_NODES: Final = 20_000
_MAX_STATES: Final = 2048

# The node at which a pattern has matched.
_MATCHED: Final = 0
# The first two states end the test. A state is stored as the start of its row in the table.
_REJECT: Final = 0
_ACCEPT: Final = _ASCII_SIZE
_NOT_COMPUTED: Final = -1


def _characters_of(item: Any, flags: int) -> str:
    """Return the ASCII characters that match an item of a parsed pattern that takes one character."""
    return "".join(_COMPILER.compile(_PARSER.SubPattern(_PARSER.State(), [item]), flags).findall(_ASCII))


# Patterns repeat a few classes of characters many times, and compiling each anew would delay every start.
_shared_characters_of: Final = lru_cache(_characters_of)


@final
class Prefilter:
    """The states are computed when a line first needs them, so an object serves one thread."""

    def __init__(self, patterns: list[Pattern[str]]) -> None:
        # A node takes one of its characters and then goes to its successors. One without characters takes nothing.
        self._characters: Final[list[str | None]] = [""]
        self._successors: Final[list[list[int]]] = [[]]
        starts = [self._add_sequence(_parse(each.pattern), each.flags, _MATCHED) for each in patterns]
        self.shortest: Final[i64] = min([_parse(each.pattern).getwidth()[0] for each in patterns], default=0)
        self._nodes_of_state: Final[list[frozenset[int]]] = [frozenset(), frozenset()]
        self._states: Final[dict[frozenset[int], int]] = {frozenset(): _REJECT}
        self._table = vec[i64]([_NOT_COMPUTED] * (2 * _ASCII_SIZE))
        self._start: Final = self._state_for(starts)

    def may_match(self, buf: bytes, at: i64, end: i64) -> bool:
        state = self._start
        while state > _ACCEPT and at < end:
            byte: i64 = buf[at]
            if byte >= _ASCII_SIZE:
                return True
            following = self._table[state + byte]
            state = self._compute(state, byte) if following == _NOT_COMPUTED else following
            at += 1
        return state == _ACCEPT

    def _compute(self, state: i64, byte: i64) -> i64:
        nodes = [
            node for node in self._nodes_of_state[state // _ASCII_SIZE] if chr(byte) in (self._characters[node] or "")
        ]
        following = self._state_for([successor for node in nodes for successor in self._successors[node]])
        self._table[state + byte] = following
        return following

    def _state_for(self, nodes: list[int]) -> i64:
        reached: set[int] = set()
        while nodes:
            node = nodes.pop()
            if node not in reached:
                reached.add(node)
                nodes += self._successors[node] if self._characters[node] is None else []
        state = frozenset(reached)
        if _MATCHED in reached or (state not in self._states and len(self._states) == _MAX_STATES):
            return _ACCEPT
        if state not in self._states:
            self._states[state] = len(self._table)
            self._nodes_of_state.append(state)
            for _ in range(_ASCII_SIZE):
                self._table = append(self._table, _NOT_COMPUTED)
        return self._states[state]

    def _add_sequence(self, items: Any, flags: int, following: int) -> int:
        """Add the nodes for a parsed pattern, from its end to its start, and return the first."""
        for operation, argument in reversed(items.data):
            name = str(operation)
            if len(self._characters) > _MAX_NODES:
                return _MATCHED
            if name == "LITERAL" and not flags & _IGNORE_CASE:
                following = self._add_node(chr(argument), [following])
            elif name in ("LITERAL", "NOT_LITERAL", "ANY", "IN"):
                item = operation, tuple(argument) if name == "IN" else argument
                following = self._add_node(_shared_characters_of(item, flags), [following])
            elif name == "SUBPATTERN":
                following = self._add_sequence(argument[3], (flags | argument[1]) & ~argument[2], following)
            elif name == "BRANCH":
                following = self._add_node(None, [self._add_sequence(each, flags, following) for each in argument[1]])
            elif name.endswith("_REPEAT"):
                least, most, body = argument
                if most > least or least > _MAX_UNROLLED_REPEATS:
                    choice = self._add_node(None, [following])
                    self._successors[choice].append(self._add_sequence(body, flags, following if most == 1 else choice))
                    following = choice
                for _ in range(min(least, _MAX_UNROLLED_REPEATS)):
                    following = self._add_sequence(body, flags, following)
            elif name not in ("AT", "ASSERT", "ASSERT_NOT"):
                following = _MATCHED
        return following

    def _add_node(self, characters: str | None, successors: list[int]) -> int:
        self._characters.append(characters)
        self._successors.append(successors)
        return len(self._characters) - 1
