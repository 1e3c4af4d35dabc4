"""The table of dialects, and the choice among them. To add one, write its LineKind and give it a row here."""

import re
from typing import Final, final

from librt.strings import read_u64_le
from librt.vecs import vec
from mypy_extensions import i64

from otelconv.core.dialects.access import ACCESS
from otelconv.core.dialects.columns import LEVEL_FIRST, TIME_FIRST
from otelconv.core.dialects.declared import DeclaredKind
from otelconv.core.dialects.described import DESCRIBED_MESSAGE
from otelconv.core.dialects.exceptions import CRASH, EXCEPTION
from otelconv.core.dialects.gotest import GINKGO, KTESTING
from otelconv.core.dialects.kinds import BLANK, LONG_LINE_REST, LONG_LINE_START, NO_MATCH, OVERFLOW, PLAIN, LineKind
from otelconv.core.dialects.klog import KLOG
from otelconv.core.dialects.klog_header import TIME_BYTES
from otelconv.core.dialects.layouts import LAYOUT
from otelconv.core.dialects.message import MESSAGE
from otelconv.core.dialects.node import KERNEL, LINKERD, NETWORK_MANAGER, OPEN_VSWITCH
from otelconv.core.dialects.prefilter import Prefilter
from otelconv.core.dialects.servers import CEPH, REDIS
from otelconv.core.dialects.standalone import GOROUTINE, PANIC, STANDALONE
from otelconv.core.dialects.structured import INDENTED_JSON, JSON, JSON_DATA, LOGFMT
from otelconv.core.dialects.tracing import TIMELESS_TRACING
from otelconv.core.lines import Line
from otelconv.core.record import NULL, Record
from otelconv.core.rules import LineFormat
from otelconv.core.scan import (
    ESCAPE,
    SPACE,
    equal_lanes,
    find,
    first_lane,
    padded,
    skip,
    skip_blanks,
    starts_with,
    without_colours,
)

# The first row that matches a line gives its kind. Formats that a mapping declares come before all of these.
DIALECTS: Final[list[LineKind]] = [
    KLOG,
    JSON,
    JSON_DATA,
    INDENTED_JSON,
    TIME_FIRST,
    LOGFMT,
    CEPH,
    REDIS,
    LINKERD,
    KERNEL,
    OPEN_VSWITCH,
    NETWORK_MANAGER,
    GINKGO,
    KTESTING,
    LEVEL_FIRST,
    ACCESS,
    PANIC,
    GOROUTINE,
    LAYOUT,
    TIMELESS_TRACING,
    CRASH,
    EXCEPTION,
    DESCRIBED_MESSAGE,
    STANDALONE,
    MESSAGE,
]
_BY_NAME: Final = {kind.name: kind for kind in [PLAIN, BLANK, OVERFLOW, LONG_LINE_START, LONG_LINE_REST, *DIALECTS]}

# Test runners indent the logs that they pass on. The journal's eight spaces for a tab are more than this.
_MAX_INDENT: Final = 4
_MAX_HEADER_BYTES: Final = 48
# A web page keeps a log's spacing with no-break spaces, and so a copy from the page has them.
_NO_BREAK_SPACE: Final = b"\xc2\xa0"
_ANY_SPACE: Final = re.compile(b" |" + _NO_BREAK_SPACE)
_GAP_BEFORE_FIELDS: Final = re.compile(_NO_BREAK_SPACE + rb'(?=(?: |\xc2\xa0){0,8}\{")')


def _by_first_byte() -> list[list[LineKind]]:
    candidates: list[list[LineKind]] = [[] for _ in range(256)]
    for kind in DIALECTS:
        for byte in kind.first_bytes:
            candidates[byte].append(kind)
    return candidates


_CANDIDATES: Final = vec[vec[LineKind]]([vec[LineKind](kinds) for kinds in _by_first_byte()])


@final
class Dialects:
    """Tells the kind of each line, for one thread."""

    def __init__(self, formats: tuple[LineFormat, ...], record: Record) -> None:
        self._declared: Final = [DeclaredKind(line_format) for line_format in formats]
        self._prefilter: Final = Prefilter([each.pattern for each in formats]) if formats else None
        self._scratch: Final = record.sibling()
        self._selected: i64 = 0

    def classify(self, line: Line) -> None:
        """Set the line's kind and indent. Colours and no-break spaces in its header are taken out."""
        kind = self.kind_of(line.buf, line.start, line.end)
        if kind is PLAIN or kind is TIME_FIRST or kind is LEVEL_FIRST or (kind is KLOG and _has_odd_padding(line)):
            kind = self._classify_repaired(line, kind)
        line.kind = kind

    def classify_for(self, line: Line, mappings: i64) -> None:
        """Classify a line, with the formats of these mappings too, which are limited to some writers."""
        self._selected = mappings
        self.classify(line)
        self._selected = 0

    def kind_of(self, buf: bytes, at: i64, end: i64) -> LineKind:
        if at == end:
            return BLANK
        if self._prefilter is not None and self._prefilter.may_match(buf, at, end):
            for declared in self._declared:
                if not declared.requires & ~self._selected and declared.matches(self._scratch, buf, at, end):
                    return declared
        for kind in _CANDIDATES[buf[at]]:
            if kind.matches(self._scratch, buf, at, end):
                return kind
        return BLANK if skip_blanks(buf, at, end) == end else PLAIN

    def kind_named(self, name: str, line: Line, mappings: i64) -> LineKind:
        """Find the kind of a stored line. One in a declared format is matched again, as the mappings may differ."""
        self._selected = mappings
        kind = _BY_NAME.get(name) or self.kind_of(line.buf, line.start + line.indent, line.end)
        self._selected = 0
        return kind

    def is_level(self, buf: bytes, start: i64, end: i64) -> bool:
        return self._scratch.is_level(buf, start, end)

    def _classify_repaired(self, line: Line, kind: LineKind) -> LineKind:
        """Try the line without its colours, no-break spaces and indent. It stays as it was if that shows no header."""
        buf = line.buf
        start = line.start
        end = line.end
        header_end = min(end, start + _MAX_HEADER_BYTES)
        odd = _find_odd_byte(buf, start, header_end)
        if odd < header_end and (buf[odd] == ESCAPE or starts_with(buf, odd, end, _NO_BREAK_SPACE)):
            text = buf[start:end]
            line.replace(without_colours(text) if buf[odd] == ESCAPE else self._with_plain_header(text))
            kind = self.kind_of(line.buf, line.start, line.end)
        if kind is PLAIN:
            indented = skip(line.buf, line.start, line.end, SPACE)
            if indented > line.start and indented - line.start <= _MAX_INDENT:
                kind = self.kind_of(line.buf, indented, line.end)
                line.indent = indented - line.start
            if not kind.has_header:
                line.point_at(buf, start, end)
                line.indent = 0
                return PLAIN
        return kind

    def _with_plain_header(self, text: bytes) -> bytes:
        """Turn the no-break spaces of the header into spaces.

        The message keeps its own, unless the line has no ordinary space, which shows that a web page replaced them all.
        """
        spaced = text.replace(_NO_BREAK_SPACE, b" ")
        buf = padded(spaced)
        end = i64(len(spaced))
        start = skip(buf, 0, end, SPACE)
        kind = self.kind_of(buf, start, end)
        record = self._scratch
        if kind is KLOG:
            start = min(find(buf, start, end, ord("]")) + 2, end)
        elif parse(record, kind, buf, start, end) != NO_MATCH and record.body.kind != NULL and record.body.buf is buf:
            start = record.body.start
        header_spaces = spaced.count(b" ", 0, start)
        repaired = _ANY_SPACE.sub(b" ", text, header_spaces) if header_spaces else text
        if repaired == text:
            return text
        return _GAP_BEFORE_FIELDS.sub(b" ", repaired) if b" " in text else spaced


def parse(record: Record, kind: LineKind, buf: bytes, start: i64, end: i64) -> i64:
    record.clear()
    return kind.parse(record, buf, start, end)


def _has_odd_padding(line: Line) -> bool:
    """Tell whether a klog header has bytes other than ASCII in the padding before its process id."""
    at = line.start + TIME_BYTES
    return i64(line.buf[at]) | i64(line.buf[at + 1]) > 0x7F and at + 1 < line.end


def _find_odd_byte(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position of the first escape or first byte of a no-break space, or `end`."""
    while at < end:
        word = read_u64_le(buf, at)
        if lanes := equal_lanes(word, ESCAPE) | equal_lanes(word, 0xC2):
            return min(at + first_lane(lanes), end)
        at += 8
    return end
