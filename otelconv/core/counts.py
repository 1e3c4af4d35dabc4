"""What became of every line."""

from typing import Any, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from otelconv.core.dialects.outcome import DIALECT_NAMES


@final
class Counts:
    def __init__(self) -> None:
        self.size: i64 = 0  # bytes of text
        self.lines: i64 = 0
        self.blank: i64 = 0  # lines that are empty and part of no entry
        self.not_log: i64 = 0  # a dump's markers and API objects
        self.continuing: i64 = 0  # lines after the first of an entry, and pieces after the first of a line
        self.glued: i64 = 0  # entries that started in the middle of a line
        self.entries: i64 = 0
        self.records: i64 = 0
        self.spans: i64 = 0
        self.unparsed: i64 = 0
        self.damaged: i64 = 0
        self.split: i64 = 0
        self.masked: i64 = 0
        self.filtered: i64 = 0
        self.year_assumed: i64 = 0  # entries whose year came from the source's anchor
        self.first_assumed_year: i64 = 0
        self.oldest: i64 = 0  # of the records' times; 0 while there is none
        self.newest: i64 = 0
        self.newest_printed: i64 = 0  # among the times that a line or its wrapper prints, and that are not yet to come
        self.unknown_zone = b""  # an abbreviation that did not tell the offset, so that its times were read as UTC
        self.by_dialect = vec[i64]([0] * len(DIALECT_NAMES))

    def note_time(self, time: i64) -> None:
        if time > self.newest:
            self.newest = time
        if time < self.oldest or self.oldest == 0:
            self.oldest = time

    def add(self, other: "Counts") -> None:
        self.size += other.size
        self.lines += other.lines
        self.blank += other.blank
        self.not_log += other.not_log
        self.continuing += other.continuing
        self.glued += other.glued
        self.entries += other.entries
        self.records += other.records
        self.spans += other.spans
        self.unparsed += other.unparsed
        self.damaged += other.damaged
        self.split += other.split
        self.masked += other.masked
        self.filtered += other.filtered
        self.year_assumed += other.year_assumed
        self.first_assumed_year = self.first_assumed_year or other.first_assumed_year
        self.newest_printed = max(self.newest_printed, other.newest_printed)
        self.unknown_zone = self.unknown_zone or other.unknown_zone
        if other.newest:
            self.note_time(other.oldest)
            self.note_time(other.newest)
        for dialect in range(len(self.by_dialect)):
            self.by_dialect[dialect] += other.by_dialect[dialect]

    def dialects(self) -> dict[str, int]:
        return {name: self.by_dialect[index] for index, name in enumerate(DIALECT_NAMES) if self.by_dialect[index]}

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, ([getattr(self, name) for name in _TOTALS], list(self.by_dialect))


_TOTALS: Final = (
    "size lines blank not_log continuing glued entries records spans unparsed damaged split masked filtered "
    "year_assumed first_assumed_year oldest newest newest_printed unknown_zone"
).split()


def _restored(totals: list[object], by_dialect: list[int]) -> Counts:
    counts = Counts()
    for name, total in zip(_TOTALS, totals, strict=True):
        setattr(counts, name, total)
    for dialect, total in enumerate(by_dialect):
        counts.by_dialect[dialect] = total
    return counts
