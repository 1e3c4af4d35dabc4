"""Lines of styled text. All text goes through `printable`, and none is read as markup."""

from collections.abc import Sequence
from datetime import UTC, datetime

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from otelconv.terminal import printable

INDENT = "  "
GAP = "  "
FAINT = "dim"
BAD = "red"
DOUBTFUL = "yellow"


def line(*pieces: str | tuple[str, str] | Text) -> Text:
    """A piece is text, or text and its style."""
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


def shortened(text: str, width: int, keep_start: float = 1.0) -> str:
    """Cut to `width` cells, of which this share is from the start and the rest from the end."""
    text = printable(text)
    if cell_len(text) <= width:
        return text
    room = max(width - 1, 0)
    start = int(room * keep_start)
    return set_cell_size(text, start) + "…" + set_cell_size(text[::-1], room - start)[::-1]


def table(rows: Sequence[Sequence[Text]], right: Sequence[int] = ()) -> list[Text]:
    """Line up the cells. The columns numbered in `right` are aligned to the right."""
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        text = Text()
        for number, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell.cell_len)
            text += line(GAP, padding, cell) if number in right else line(GAP, cell, padding)
        lines.append(text)
    return lines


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
