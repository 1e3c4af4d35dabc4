"""A first look at a source, from samples of its start and end: its anchor date, its first time, its writer."""

from functools import lru_cache
from typing import Any, Final, final

from mypy_extensions import i64

from otelconv.core.calendar import (
    MAX_DAYS_BACK,
    Calendar,
    day_in_sequence,
    first_day_from,
    last_possible_day,
    nearest_day,
    year_up_to,
)
from otelconv.core.dialects import shapes
from otelconv.core.dialects.klog_header import read_klog_time
from otelconv.core.dialects.outcome import NO_MATCH
from otelconv.core.lines import File, Line, Stream
from otelconv.core.meaning.header import take_header
from otelconv.core.resource import Attributes, Resource
from otelconv.core.rules import Rules
from otelconv.core.scan import (
    NEWLINE,
    find,
    find_text,
    padded,
    skip,
    starts_with,
    text_end,
    trim_line_ends,
    word_start,
)
from otelconv.core.settings import Settings
from otelconv.core.times import ABSENT, DAY, FIRST_YEAR, YEARLESS, Stamp, days_since_epoch, is_leap, year_of
from otelconv.core.toolkit import Toolkit
from otelconv.core.wrappers.prefixes import Wrappers
from otelconv.core.wrappers.sections import is_dump

SAMPLE_BYTES: Final = 1 << 20
_WRITER_CALLERS: Final = 300
# Dates without a year are laid on these years first: the first is a leap year, so every date exists.
_TRIAL_YEAR: Final = 2000
_PREAMBLES: Final = [b"Log file created at: ", b"-- Logs begin at ", b"-- Journal begins at "]


@final
class Survey:
    def __init__(self, state: dict[str, Any], year_basis: str) -> None:
        self.state: Final = state  # what a Converter starts from
        self.year_basis: Final = year_basis  # "option", "log", "file time" or "now"


@final
class Surveyor:
    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit: Final = toolkit
        self._stamp: Final = Stamp()
        self._file: Final = File("")
        self._no_resource: Final = Resource(b"")
        self._calendar: Final = Calendar(None, days_since_epoch(_TRIAL_YEAR, 1, 1), 0, 0)
        self._wrappers: Final = Wrappers(toolkit.dialects, toolkit.json_wrappers, self._calendar)
        # What the walk through the samples has found.
        self._first: Final = Stamp()
        self._first_date: Final = Stamp()  # the first without a year
        self._last_day: i64 = 0  # of the last date without a year, on the trial years
        self._last_date: i64 = 0  # its month and day
        self._leap_day: i64 = 0  # likewise, of a 29 February
        self._anchor: i64 = 0  # a full date, in days since the epoch

    def survey(
        self, path: str, identity: Attributes, stem: str, head: bytes, tail: bytes, latest: i64, live: bool
    ) -> Survey:
        """`latest` is the file's modification time, or the present for a live stream."""
        settings = self._toolkit.settings
        self._first.kind = self._first_date.kind = ABSENT
        self._last_day = self._leap_day = self._anchor = 0
        buf = padded(head)
        self._walk(buf, 0)
        if tail and not self._anchor and not settings.year:
            self._walk(padded(tail), tail.find(b"\n") + 1)
        day, basis = self._first_day(latest, live)
        previous = Calendar(settings.zone, day, 0, 0).resolve(self._first, 0, False) if self._first.kind else i64(0)
        if "service.name" not in identity:
            identity = {"service.name": self._writer(buf) or stem, **identity}
        state = {
            "identity": identity,
            "path": path,
            "offset": 0,
            "day": day,
            "previous": previous or max(latest, 1),
            "zone_offset": 0,
            "between_logs": not self._opens_with_entry(buf) and is_dump(head),
        }
        return Survey(state, basis)

    def count_entries(self, sample: bytes) -> tuple[int, int]:
        """How many lines have a log's header or wrapper, and how many are not blank."""
        buf = padded(sample)
        root = self._new_stream()
        known = total = 0
        at: i64 = 0
        while at < text_end(buf):
            end = find(buf, at, text_end(buf), NEWLINE)
            line = self._unwrapped(root, buf, at, end)
            at = end + 1
            if line.shape != shapes.BLANK or line.time:
                total += 1
            if line.time or line.stream is not root or (line.shape > shapes.NOTE and self._has_header(line)):
                known += 1
        return known, total

    def _opens_with_entry(self, buf: bytes) -> bool:
        line = self._unwrapped(self._new_stream(), buf, 0, find(buf, 0, text_end(buf), NEWLINE))
        return line.time != 0 or line.shape > shapes.NOTE

    def _has_header(self, line: Line) -> bool:
        record = self._toolkit.reader.record
        return line.shape == shapes.PANIC or (
            self._parse(line) and (record.severity != 0 or record.stamp.kind != ABSENT)
        )

    def _new_stream(self) -> Stream:
        self._wrappers.timestamped = False
        self._wrappers.journal_indent = 0
        return Stream([], {}, {}, self._no_resource)

    def _unwrapped(self, root: Stream, buf: bytes, start: i64, end: i64) -> Line:
        start = skip(buf, start, end, 0)
        line = Line(buf, start, trim_line_ends(buf, start, end), root, self._file, 0)
        self._wrappers.unwrap(line)
        line.end = trim_line_ends(line.buf, line.start, line.end)
        self._toolkit.dialects.classify(line)
        return line

    def _parse(self, line: Line) -> bool:
        toolkit = self._toolkit
        record = toolkit.reader.record
        if toolkit.dialects.parse(record, line.shape, line.buf, line.start + line.indent, line.end) == NO_MATCH:
            return False
        toolkit.roles.assign()
        take_header(record, toolkit.roles)
        toolkit.settings.rules.keys.tidy()
        return True

    def _walk(self, buf: bytes, at: i64) -> None:
        """Read times until one has a year."""
        root = self._new_stream()
        while at < text_end(buf) and not self._anchor:
            end = find(buf, at, text_end(buf), NEWLINE)
            line = self._unwrapped(root, buf, at, end)
            at = end + 1
            if line.time and not line.year_assumed:
                self._stamp.set_exact(line.time)
                self._note(self._stamp)
            elif line.shape == shapes.KLOG:
                self._read_klog(line)
            elif line.shape == shapes.NOTE:
                self._read_preamble(line)
            else:
                if line.time:
                    self._note(self._wrappers.stamp)
                if line.shape > shapes.NOTE and self._parse(line):
                    self._note(self._toolkit.reader.record.stamp)

    def _read_klog(self, line: Line) -> None:
        buf = line.buf
        at = read_klog_time(self._stamp, buf, line.start + line.indent, line.end)
        if at < 0:
            return
        self._note(self._stamp)
        if starts_with(buf, find(buf, at, line.end, ord("]")), line.end, b"] Trace[") and self._parse(line):
            block = self._toolkit.block
            if block.read(self._toolkit.reader.record):
                self._anchor = block.printed_start // DAY

    def _read_preamble(self, line: Line) -> None:
        for opening in _PREAMBLES:
            at = line.start + len(opening) + (0 if opening[0] == ord("L") else len(b"Fri "))
            if (
                starts_with(line.buf, line.start, line.end, opening)
                and self._stamp.read_dated(line.buf, at, line.end) >= 0
            ):
                self._anchor = self._stamp.nanos // DAY
                if self._first.kind == ABSENT:
                    self._first.copy(self._stamp)

    def _note(self, stamp: Stamp) -> None:
        if stamp.kind == ABSENT:
            return
        if self._first.kind == ABSENT:
            self._first.copy(stamp)
        if stamp.kind != YEARLESS:
            self._anchor = stamp.nanos // DAY
            return
        if self._first_date.kind == ABSENT:
            self._first_date.copy(stamp)
            self._last_day = days_since_epoch(_TRIAL_YEAR, stamp.month, stamp.day)
        elif stamp.month * 32 + stamp.day != self._last_date:
            self._last_day = day_in_sequence(self._last_day, stamp.month, stamp.day)
        self._last_date = stamp.month * 32 + stamp.day
        if stamp.month == 2 and stamp.day == 29:
            self._leap_day = self._last_day

    def _first_day(self, latest: i64, live: bool) -> tuple[i64, str]:
        """The day of the first date without a year, and what decided it."""
        year = self._toolkit.settings.year
        first = self._first_date
        latest_day = last_possible_day(latest)
        basis = "option" if year else "log" if self._anchor else "now" if live else "file time"
        if first.kind == ABSENT:
            # No such date was seen, so start the sequence where any later one gets its year by the same rules.
            earliest = (
                days_since_epoch(year, 1, 1) if year else self._anchor - 183 if self._anchor else year_up_to(latest)
            )
            return earliest + MAX_DAYS_BACK, basis
        if not year:
            month = self._last_date // 32
            day = self._last_date % 32
            last = (
                nearest_day(self._anchor, month, day) if self._anchor else first_day_from(latest_day - 365, month, day)
            )
            if not self._anchor and first_day_from(last + 1, month, day) <= latest_day:
                last = first_day_from(last + 1, month, day)
            year = year_of(last * DAY) - (year_of(self._last_day * DAY) - _TRIAL_YEAR)
            while (
                self._leap_day and not self._anchor and not is_leap(year + year_of(self._leap_day * DAY) - _TRIAL_YEAR)
            ):
                year -= 1
        return days_since_epoch(max(year, FIRST_YEAR), first.month, first.day), basis

    def _writer(self, buf: bytes) -> str:
        """The first program of which the callers name two source files. One name alone could be any program's."""
        end = text_end(buf)
        if find_text(buf, 0, min(end, 200), b'"audit.k8s.io/') < min(end, 200):
            return "kube-apiserver"
        keys = self._toolkit.settings.rules.keys
        first_files: dict[str, bytes] = {}
        previous = b""
        at: i64 = 0
        callers: i64 = 0
        while at < end and callers < _WRITER_CALLERS:
            line_end = find(buf, at, end, NEWLINE)
            limit = min(line_end, at + 200)
            suffix = find_text(buf, at, limit, b".go:")
            start = word_start(buf, at, suffix)
            file = buf[start : suffix + 3] if suffix < limit else b""
            # Hundreds of lines from one file, such as the flags, count once.
            if file != previous or not file:
                previous = file
                callers += 1
                folder_end = start - 1 if start > at and buf[start - 1] == ord("/") else start
                folder = keys.known(buf, word_start(buf, at, folder_end), folder_end)
                sign = folder if folder.writer else keys.known(buf, start, suffix + 3)
                if file and sign.writer and (sign.is_only_sign or first_files.setdefault(sign.writer, file) != file):
                    return sign.writer
            at = line_end + 1
        return ""


def count_entries(sample: bytes, rules: Rules) -> tuple[int, int]:
    return _surveyor_for(rules).count_entries(sample)


@lru_cache(maxsize=1)
def _surveyor_for(rules: Rules) -> Surveyor:
    return Surveyor(Toolkit(Settings(rules)))
