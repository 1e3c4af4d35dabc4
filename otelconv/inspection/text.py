"""Builds lines of styled text for `inspect`. Log text is made printable, and is never read as markup."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from otelconv.terminal import printable

INDENT = "  "
GAP = "  "
FAINT = "dim"
BAD = "red"
DOUBTFUL = "yellow"
# client-go starts a logged Event with the object's whole reference, and a failed watch with a place in its source.
_PREAMBLE = re.compile(r"Event\(v1\.ObjectReference\{.*?\}\): type: '\w+' reason: '\w+' |\S+/\S+\.go:\d+: ")


def line(*pieces: str | tuple[str, str] | Text) -> Text:
    """Join pieces, each of which is text or a pair of text and style."""
    return Text.assemble(*map(_safe, pieces))


def _safe(piece: str | tuple[str, str] | Text) -> str | tuple[str, str] | Text:
    if isinstance(piece, tuple):
        return printable(piece[0]), piece[1]
    return printable(piece) if isinstance(piece, str) else piece


def heading(title: str, note: str = "") -> Text:
    return line((title, "bold"), (GAP + note if note else "", FAINT))


def trace_label(trace_id: str) -> Text:
    return line(("trace ", FAINT), (trace_id, "cyan")) if trace_id else Text()


def one_or_two_lines(margin: str, first: Text, second: Text, width: int) -> list[Text]:
    together = line(margin, first, GAP, second)
    return [together] if together.cell_len <= width else [line(margin, first), line(margin, second)]


def gist(message: str) -> str:
    """Leave out a start that would fill the line and is the same for unlike messages."""
    preamble = _PREAMBLE.match(message)
    return message[preamble.end() :] if preamble else message


def shortened(text: str, width: int, keep_start: float = 1.0) -> str:
    """Cut to `width` cells, of which this share is from the start and the rest from the end."""
    text = printable(text)
    if cell_len(text) <= width:
        return text
    kept = max(width - 1, 0)
    start = int(kept * keep_start)
    return set_cell_size(text, start) + "…" + set_cell_size(text[::-1], kept - start)[::-1]


def table(titles: Sequence[Text], rows: Iterable[Sequence[Text]], right: Sequence[int]) -> list[Text]:
    """Return a table's lines, one for each row. The columns numbered in `right` are aligned to the right."""
    columns = (Column(title, justify="right" if at in right else "left") for at, title in enumerate(titles))
    grid = Table(*columns, box=None, pad_edge=False, header_style=None)
    for row in rows:
        grid.add_row(*row)
    # The callers shorten the cells themselves, because a path or an error is best cut in its middle.
    rendered = Console(width=sys.maxsize).render_lines(grid, pad=False)
    return [Text.assemble(*((part.text, part.style or "") for part in parts)) for parts in rendered]


def date(nanos: int) -> str:
    return f"{datetime.fromtimestamp(nanos // 10**9, UTC):%Y-%m-%d}"


def clock(nanos: int) -> str:
    return f"{datetime.fromtimestamp(nanos // 10**9, UTC):%H:%M:%S}"


def time_range(first: int, last: int) -> str:
    text = f"{date(first)} {clock(first)}"
    if first // 10**9 == last // 10**9:
        return text
    return f"{text} to {clock(last)}" if date(first) == date(last) else f"{text} to {date(last)} {clock(last)}"


def duration(millis: float) -> str:
    for unit, size in ("h", 3_600_000), ("min", 60_000), ("s", 1000):
        if millis >= size:
            return f"{millis / size:.2f} {unit}"
    return f"{millis:.0f} ms" if millis >= 10 or not millis else f"{millis:.1f} ms"
