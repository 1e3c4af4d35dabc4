"""The table of wrappers. To add one, write its Wrapper and give it a row here."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from otelconv.core.lines import Line
from otelconv.core.scan import SPACE, skip
from otelconv.core.wrappers import viewers
from otelconv.core.wrappers.gitlab import GITLAB
from otelconv.core.wrappers.json import DOCKER, JOURNAL_JSON
from otelconv.core.wrappers.kinds import NOT_WRAPPED, UNWRAPPED, Wrapper, WrapperState
from otelconv.core.wrappers.objects import OBJECT_RECORD
from otelconv.core.wrappers.prefixes import ACTIONS_STEP, BYTE_ORDER_MARK, KUBECTL_PREFIX, TIME_PREFIX
from otelconv.core.wrappers.syslog import JOURNAL, SYSLOG

# The first row that fits a line is taken off, and then the table is tried again on what is left.
WRAPPERS: Final[list[Wrapper]] = [
    DOCKER,
    JOURNAL_JSON,
    TIME_PREFIX,
    KUBECTL_PREFIX,
    SYSLOG,
    BYTE_ORDER_MARK,
    JOURNAL,
    GITLAB,
    viewers.AWS_TAIL,
    viewers.LOGCLI,
    viewers.GRAFANA,
    viewers.JENKINS,
    viewers.COLOURED_PREFIX,
    # This row ends the search for a line that starts with a date, which spares most lines the rows after it.
    ACTIONS_STEP,
    OBJECT_RECORD,
    viewers.COMPOSE,
    viewers.TALOSCTL,
    viewers.STERN,
]
_CANDIDATES: Final = vec[vec[Wrapper]](
    [vec[Wrapper]([wrapper for wrapper in WRAPPERS if byte in wrapper.first_bytes]) for byte in range(256)]
)
# Wrappers can be stacked, as when a CI job prints a journal.
_MAX_STACKED: Final = 4


def unwrap(state: WrapperState, line: Line) -> None:
    """Take all wrappers off a physical line."""
    indent = state.journal_indent
    if (
        indent
        and state.journal_stream is not None
        and skip(line.buf, line.start, line.end, SPACE) >= line.start + indent
    ):
        line.start += indent
        line.stream = state.journal_stream
        return
    state.journal_indent = 0
    state.previous_viewers = state.viewers
    state.viewers = 0
    layers: i64 = 0
    while layers < _MAX_STACKED and line.start < line.end and _unwrap_one(state, line) == UNWRAPPED:
        layers += 1
    if state.source_viewers & viewers.PREFIX_FIRST_LINE_ONLY and not line.time and state.writer_label:
        line.stream = line.stream.labelled(state.writer_label)


def _unwrap_one(state: WrapperState, line: Line) -> i64:
    for wrapper in _CANDIDATES[line.buf[line.start]]:
        result = wrapper.unwrap(state, line)
        if result != NOT_WRAPPED:
            return result
    return NOT_WRAPPED
