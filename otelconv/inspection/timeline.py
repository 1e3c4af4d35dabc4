"""Records over time, by severity. Only the stretches that have records take memory, or space on the screen."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from otelconv.core.digests.digest import SEVERITY_NAMES, SEVERITY_SLOTS

MINUTE, HOUR, DAY = 60, 3600, 86400
# More empty columns in a row than this are drawn as a break.
MAX_EMPTY_COLUMNS = 20
BREAK_COLUMNS = 3
_MAX_CELLS = 50_000
_RESOLUTIONS = (1, 10, MINUTE, 10 * MINUTE, HOUR, DAY, 30 * DAY)
_STEPS = (
    *(count * unit for unit in (1, MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
    *(count * DAY for count in (1, 2, 7, 30, 90, 360, 3600, 36000)),
)


class Timeline:
    """Counts records in cells, whose key is `second * SEVERITY_SLOTS + severity`. Cells widen to bound memory."""

    def __init__(self) -> None:
        self._resolution = 1
        self._cells: Counter[int] = Counter()

    def add(self, cells: Mapping[int, int]) -> None:
        self._cells.update(cells if self._resolution == 1 else _coarsened(cells, self._resolution))
        while len(self._cells) > _MAX_CELLS:
            self._resolution = _RESOLUTIONS[_RESOLUTIONS.index(self._resolution) + 1]
            self._cells = _coarsened(self._cells, self._resolution)

    def columns(self, width: int) -> tuple[int, dict[int, dict[str, int]]]:
        """Return the finest step in seconds that fits `width`, and each column's records by severity."""
        seconds = {cell // SEVERITY_SLOTS for cell in self._cells}
        steps = (step for step in _STEPS if step % self._resolution == 0)
        step = next((step for step in steps if _width({second // step for second in seconds}) <= width), _STEPS[-1])
        columns: dict[int, dict[str, int]] = {}
        for cell, count in sorted(_coarsened(self._cells, step).items()):
            second, severity = divmod(cell, SEVERITY_SLOTS)
            columns.setdefault(second, {})[SEVERITY_NAMES[severity]] = count
        return step, columns


def _coarsened(cells: Mapping[int, int], seconds: int) -> Counter[int]:
    coarse: Counter[int] = Counter()
    size = seconds * SEVERITY_SLOTS
    for cell, count in cells.items():
        coarse[cell - cell % size + cell % SEVERITY_SLOTS] += count
    return coarse


def _width(columns: set[int]) -> int:
    gaps = (right - left - 1 for left, right in pairwise(sorted(columns)))
    return len(columns) + sum(BREAK_COLUMNS if gap > MAX_EMPTY_COLUMNS else gap for gap in gaps)
