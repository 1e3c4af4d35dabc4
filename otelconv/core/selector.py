"""Decides which mappings apply to a stream, as far as their conditions on the writer tell."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.lines import Selection, SourceFile
from otelconv.core.matcher import RecordMatcher
from otelconv.core.rules import DROP, UNPARSED_LINES, When


@final
class MappingSelector:
    """Selects for one thread. A set of mappings is the sum of their bits."""

    def __init__(self, whens: tuple[When, ...], matcher: RecordMatcher) -> None:
        self.has_conditions: Final = len(whens) > 0
        self._whens: Final = whens
        self._matcher: Final = matcher

    def select(self, file: SourceFile | None, is_log_text: bool) -> Selection:
        """Judge the origin that the matcher was last given.

        The records of API objects pass through the core in a form of otelconv's own, so they can only be dropped.
        """
        selection = Selection(file)
        for when in self._whens:
            if (is_log_text or when.action == DROP) and self._matcher.origin_meets(when.of_writer):
                if when.action == DROP:
                    selection.dropping |= when.bit
                elif when.action == UNPARSED_LINES:
                    selection.is_unparsed = True
                elif when.of_record:
                    selection.undecided |= when.bit
                else:
                    selection.applying |= when.bit
        return selection

    def every_mapping(self) -> i64:
        return sum(when.bit for when in self._whens)
