"""Counts what became of every line, so that the summary can account for all of them."""

from typing import Any, Final, final

from mypy_extensions import i64

from otelconv.core.record import NO_DIALECT, Dialect

_SUMS: Final = (
    "size lines unpacked blank not_log continuing glued entries "
    "records spans unparsed damaged split masked filtered year_assumed"
).split()
_OTHERS: Final = "first_assumed_year oldest newest newest_printed unknown_zone by_dialect dropped".split()


@final
class Counts:
    """The counts of a run, a source or a part of one."""

    def __init__(self) -> None:
        self.size: i64 = 0  # The size is in bytes of text.
        self.lines: i64 = 0
        self.unpacked: i64 = 0  # This counts the lines that envelopes held beyond their first.
        self.blank: i64 = 0  # This counts the empty lines that are part of no entry.
        self.not_log: i64 = 0  # This counts the lines of a dump's markers and API objects.
        self.continuing: i64 = 0  # This counts lines after the first of an entry, and pieces after the first of a line.
        self.glued: i64 = 0  # This counts the entries that started in the middle of a line.
        self.entries: i64 = 0
        self.records: i64 = 0
        self.spans: i64 = 0
        self.unparsed: i64 = 0
        self.damaged: i64 = 0
        self.split: i64 = 0
        self.masked: i64 = 0
        self.filtered: i64 = 0
        self.dropped: dict[str, int] = {}  # This has the number of records that each mapping has dropped.
        self.year_assumed: i64 = 0  # This counts the entries for which neither line nor wrapper prints a year.
        self.first_assumed_year: i64 = 0
        self.oldest: i64 = 0  # The oldest record's time is 0 while there is no record.
        self.newest: i64 = 0
        # Only a time that a line or its wrapper prints counts here, unless it is in the future.
        self.newest_printed: i64 = 0
        self.unknown_zone = b""  # This zone abbreviation did not tell the offset, so its times were read as UTC.
        self.by_dialect: dict[str, int] = {}
        # Consecutive entries in one dialect are counted here first, which is cheaper than a lookup for each.
        self._dialect = NO_DIALECT
        self._in_dialect: i64 = 0

    def note_entry(self, dialect: Dialect) -> None:
        if dialect is not self._dialect:
            self.dialects()
            self._dialect = dialect
        self.entries += 1
        self._in_dialect += 1

    def note_left_out(self, mapping: str) -> None:
        """Count a record that this mapping has dropped, or that the filters left out if the name is empty."""
        if mapping:
            self.dropped[mapping] = self.dropped.get(mapping, 0) + 1
        else:
            self.filtered += 1

    def note_time(self, time: i64) -> None:
        if time > self.newest:
            self.newest = time
        if time < self.oldest or self.oldest == 0:
            self.oldest = time

    def dialects(self) -> dict[str, int]:
        """Return the number of entries in each dialect."""
        if self._in_dialect:
            self.by_dialect[self._dialect.name] = self.by_dialect.get(self._dialect.name, 0) + self._in_dialect
            self._in_dialect = 0
        return self.by_dialect

    def add(self, other: "Counts") -> None:
        for name in _SUMS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.first_assumed_year = self.first_assumed_year or other.first_assumed_year
        self.newest_printed = max(self.newest_printed, other.newest_printed)
        self.unknown_zone = self.unknown_zone or other.unknown_zone
        if other.newest:
            self.note_time(other.oldest)
            self.note_time(other.newest)
        for name, records in other.dropped.items():
            self.dropped[name] = self.dropped.get(name, 0) + records
        for name, entries in other.dialects().items():
            self.by_dialect[name] = self.by_dialect.get(name, 0) + entries

    def __reduce__(self) -> tuple[Any, ...]:
        self.dialects()
        return _restored, ([getattr(self, name) for name in _SUMS + _OTHERS],)


def _restored(values: list[object]) -> Counts:
    counts = Counts()
    for name, value in zip(_SUMS + _OTHERS, values, strict=True):
        setattr(counts, name, value)
    return counts
