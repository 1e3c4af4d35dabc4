"""The prefixes that log viewers add: stern, Compose, talosctl, `aws logs tail`, logcli, Grafana and Jenkins.

An ordinary line can have the shape of any of them, so a shape is never enough. A prefix is taken off if:

- the start of the source has shown that this viewer printed it (see `viewers_of`);
- its shape is distinctive, and a whole entry follows it or the line before had the same viewer's prefix;
- the line before had that viewer's prefix, and this one names the same writer or has a whole entry after it.
"""

import re
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import DIGITS, NO_MATCH
from otelconv.core.dialects.klog import KLOG
from otelconv.core.dialects.structured import JSON, LOGFMT
from otelconv.core.dialects.table import parse
from otelconv.core.limits import MAX_NAME_BYTES, MAX_RESOURCE_BYTES
from otelconv.core.lines import CONTAINER, UNIT, Line
from otelconv.core.scan import (
    ESCAPE,
    QUOTE,
    SPACE,
    TAB,
    ends_with,
    find,
    find_either,
    is_digit,
    is_letter,
    padded,
    same,
    skip,
    skip_digits,
    skip_letters,
    skip_one_space,
    skip_word,
    starts_with,
    text_end,
    without_colours,
)
from otelconv.core.time.timestamps import ABSENT, EXACT, ZONELESS, two_digits
from otelconv.core.wrappers.identities import AWS_STREAM, COMPOSE_CONTAINER, LOKI_LABELS
from otelconv.core.wrappers.kinds import NOT_WRAPPED, UNWRAPPED, Wrapper, WrapperState

_LOWER_CASE: Final = b"abcdefghijklmnopqrstuvwxyz"
_DATE_BYTES: Final = len(b"2031-03-09")
_SECONDS_BYTES: Final = len(b"2031-03-09T07:41:02")
_EPOCH_BYTES: Final = len(b"1930808462500")
_SHORT_TIME_BYTES: Final = len(b"03-09 07:41:02")
_RUNTIME_DIGITS: Final = 9
_SAMPLE_LINES: Final = 48
_SAMPLE_BYTES: Final = 1 << 15

# These say of each byte whether a Kubernetes name may hold it, and whether a generated suffix may.
_IN_NAME: Final = bytes([byte in _LOWER_CASE + DIGITS + b"-." for byte in range(256)])
_IN_SUFFIX: Final = bytes([byte in b"bcdfghjklmnpqrstvwxz2456789" for byte in range(256)])
_SUFFIX_BYTES: Final = 5
# These rate a word as the name of a pod.
_NO_POD: Final = 0
_POSSIBLE_POD: Final = 1
_LIKELY_POD: Final = 2
_GENERATED_POD: Final = 3

_ADDRESS: Final = re.compile(rb"\d{1,3}(?:\.\d{1,3}){3}|(?=.*::|(?:.*:){7})[0-9a-f:]{2,39}")
_HOST: Final = re.compile(rb"(?=.*[-\d])[a-z][-a-z0-9.]*")


class Viewer(Wrapper):
    """One viewer's prefix. `marker` matches a line that the viewer prints besides the logs."""

    def __init__(self, bit: i64, first_bytes: bytes, marker: bytes = b"(?!)") -> None:
        super().__init__(first_bytes)
        self.bit: Final = bit  # Checkpoints store it, so it must never change.
        self.marker: Final = re.compile(marker)

    def fit(self, state: WrapperState, line: Line) -> i64:
        """Return where the text starts if the line has the prefix's shape, else -1. Call `state.note_fit` if it has."""
        return -1

    def take_time(self, state: WrapperState, line: Line) -> None:
        """Give the line the time that its prefix prints, if any."""

    def unwrap(self, state: WrapperState, line: Line) -> i64:
        text = self.fit(state, line)
        if text < 0:
            return NOT_WRAPPED
        label = state.fitted_label
        if not state.source_viewers & self.bit:
            follows = state.previous_viewers & self.bit != 0
            if not (follows or state.is_distinctive):
                return NOT_WRAPPED
            goes_on = follows and (state.is_distinctive or label == state.writer_label)
            if not goes_on and not _is_entry(state, line.buf, text, line.end):
                return NOT_WRAPPED
        self.take_time(state, line)
        state.viewers |= self.bit
        if label:
            state.writer_label = label
            line.stream = line.stream.labelled(label)
        line.start = text
        return UNWRAPPED


def _is_entry(state: WrapperState, buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether a logger or a container runtime wrote the text. A date alone may be the end of a sentence."""
    kind = state.dialects.kind_of(buf, at, end)
    if kind is KLOG or kind is JSON or kind is LOGFMT:
        return True
    if not kind.has_header:
        return False
    record = state.scratch
    after = record.timestamp.read_dated(buf, at, end)
    if after >= 0 and after < end and record.timestamp.fraction_digits == _RUNTIME_DIGITS:
        return True
    if parse(record, kind, buf, at, end) == NO_MATCH or not (record.severity or record.count):
        return False
    return record.timestamp.kind != ABSENT or buf[at] == ord("[")


def _starts_with_level(state: WrapperState, buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether a level follows a time, which shows that the time is the program's own."""
    at = skip(buf, at, end, SPACE)
    if at < end and buf[at] == ESCAPE:
        buf = padded(without_colours(buf[at : min(end, at + MAX_NAME_BYTES)]))
        at = 0
        end = text_end(buf)
    at = skip(buf, at, end, ord("["))
    after = skip_letters(buf, at, end)
    if is_digit(buf[after]) or after == at or starts_with(buf, at, end, b"Trace["):
        return False
    return state.dialects.is_level(buf, at, after) or starts_with(buf, after, end, b"(-")


@final
class _Stern(Viewer):
    """`[NAMESPACE ]POD CONTAINER [TIME ]`. The long form of the time is left to the wrapper for kubectl's."""

    def fit(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        start = line.start
        end = line.end
        first = _name_end(buf, start, end)
        second = _name_end(buf, first + 1, end) if first >= 0 else i64(-1)
        if second < 0:
            return -1
        rating = _rate_as_pod(buf, start, first, second)
        third = _name_end(buf, second + 1, end) if _short_time_end(state, buf, second + 1, end) < 0 else i64(-1)
        rival = _rate_as_pod(buf, first + 1, second, third) if third >= 0 else i64(_NO_POD)
        if rating == _NO_POD and rival == _NO_POD:
            return -1
        stop = second
        label = CONTAINER + b"/" + buf[start:second].replace(b" ", b"/")
        if rival != _NO_POD and label != state.writer_label:
            longer = CONTAINER + buf[start:third].replace(b" ", b"/")
            is_known = longer == state.writer_label
            if rival > rating or is_known or (rival == rating and _is_entry(state, buf, min(third + 1, end), end)):
                rating = rival
                stop = third
                label = longer
        state.note_fit(label, rating >= _LIKELY_POD)
        state.time_at = stop + 1
        return min(max(_short_time_end(state, buf, stop + 1, end), stop) + 1, end)

    def take_time(self, state: WrapperState, line: Line) -> None:
        if _short_time_end(state, line.buf, state.time_at, line.end) >= 0:
            state.set_time(line, line.stream, False)


def _name_end(buf: bytes, at: i64, end: i64) -> i64:
    """Return the end of the word at `at` if it can be a Kubernetes name, else -1."""
    start = at
    limit = min(end, at + MAX_NAME_BYTES)
    in_name = _IN_NAME
    while at < limit and in_name[buf[at]]:
        at += 1
    if at == start or (at < end and buf[at] != SPACE) or buf[start] < ord("0") or buf[at - 1] < ord("0"):
        return -1
    # A date or a number is far more likely to be the start of the text.
    return at if not is_digit(buf[start]) or buf[start:at].islower() else i64(-1)


def _rate_as_pod(buf: bytes, start: i64, end: i64, container_end: i64) -> i64:
    if find(buf, end + 1, container_end, ord(".")) < container_end:
        return _NO_POD
    at = end
    while at > start and _IN_SUFFIX[buf[at - 1]]:
        at -= 1
    if end - at == _SUFFIX_BYTES and at > start and buf[at - 1] == ord("-"):
        return _GENERATED_POD
    size = container_end - end - 1
    if size <= end - start and same(buf, start, buf, end + 1, size) and buf[start + size] <= ord("-"):
        return _LIKELY_POD
    at = end
    while at > start and is_digit(buf[at - 1]):
        at -= 1
    if at < end and at > start and buf[at - 1] == ord("-"):
        return _LIKELY_POD
    return _POSSIBLE_POD if at < end or find(buf, start, end, ord("-")) < end else _NO_POD


def _short_time_end(state: WrapperState, buf: bytes, at: i64, end: i64) -> i64:
    """Read stern's `03-09 07:41:02`. Return the position after it, or -1."""
    after = at + _SHORT_TIME_BYTES
    if after > end or buf[at + 2] != ord("-") or buf[at + 5] != SPACE or (after < end and buf[after] != SPACE):
        return -1
    return state.timestamp.read_on(0, two_digits(buf, at), two_digits(buf, at + 3), buf, at + 6, after)


@final
class _Compose(Viewer):
    """The container's name, padded with spaces, and then `| `."""

    def fit(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        end = line.end
        name_end = skip_word(buf, line.start, min(end, line.start + MAX_NAME_BYTES))
        bar = skip(buf, name_end, end, SPACE)
        if bar == name_end or bar == end or buf[bar] != ord("|") or (bar + 1 < end and buf[bar + 1] != SPACE):
            return -1
        name = buf[line.start : name_end]
        if not name.strip(b"0123456789-._") or state.dialects.is_level(buf, line.start, name_end):
            return -1
        state.note_fit(COMPOSE_CONTAINER + name, True)
        return min(bar + 2, end)


@final
class _Talosctl(Viewer):
    """The node's address or host name, and a colon."""

    def fit(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        after = skip_word(buf, line.start, min(line.end, line.start + MAX_NAME_BYTES))
        if buf[after] != ord(":"):
            return -1
        space = find(buf, after, min(line.end, line.start + MAX_NAME_BYTES), SPACE)
        if buf[space - 1] != ord(":"):
            return -1
        node = buf[line.start : space - 1]
        label = UNIT + node + b" "
        if label == state.writer_label:
            state.note_fit(label, is_digit(node[0]) or node.startswith(b"talos-") or b":" in node)
        elif _ADDRESS.fullmatch(node):
            state.note_fit(label, True)
        elif _HOST.fullmatch(node):
            state.note_fit(label, node.startswith(b"talos-"))
        else:
            return -1
        return skip_one_space(buf, space, line.end)


class _TimedViewer(Viewer):
    """A prefix whose time starts at `state.time_at`."""

    def take_time(self, state: WrapperState, line: Line) -> None:
        state.timestamp.read_dated(line.buf, state.time_at, line.end)
        state.set_time(line, line.stream, False)


@final
class _AwsTail(_TimedViewer):
    """CloudWatch's time, in whole milliseconds and UTC, and the log stream. The short form has no stream."""

    def fit(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        end = line.end
        at = line.start + _SECONDS_BYTES
        if at >= end or buf[line.start + _DATE_BYTES] != ord("T"):
            return -1
        is_short = buf[at] == SPACE
        if not is_short and not is_aws_time(buf, line.start, end):
            return -1
        after = state.timestamp.read_dated(buf, line.start, end)
        if after < 0 or (is_short and after != at):
            return -1
        state.time_at = line.start
        if is_short:
            state.note_fit(b"", True)
            return i64(-1) if _starts_with_level(state, buf, after + 1, end) else after + 1
        stop = find(buf, after + 1, min(end, after + 2 * MAX_NAME_BYTES), SPACE)
        opening: i64 = buf[after + 1]
        if stop == after + 1 or (stop < end and buf[stop] != SPACE) or not (is_letter(opening) or is_digit(opening)):
            return -1
        # A stream's name holds no colon, and is not the start of a header.
        if find_either(buf, after + 1, stop, ord(":"), ord("=")) < stop or state.dialects.is_level(
            buf, after + 1, stop
        ):
            return -1
        state.note_fit(AWS_STREAM + buf[after + 1 : stop], skip_letters(buf, after + 1, stop) < stop)
        return min(stop + 1, end)


def is_aws_time(buf: bytes, at: i64, end: i64) -> bool:
    return starts_with(buf, at + _SECONDS_BYTES + len(b".500"), end, b"000+00:00 ")


@final
class _Logcli(_TimedViewer):
    """A time in whole seconds, and Loki's labels, which are padded to one width."""

    def fit(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        end = line.end
        after = state.timestamp.read_dated(buf, line.start, end)
        if after < 0 or state.timestamp.kind != EXACT or not starts_with(buf, after, end, b" {"):
            return -1
        close = _labels_end(buf, after + 2, min(end, after + MAX_RESOURCE_BYTES))
        if close < 0 or (close < end and buf[close] != SPACE):
            return -1
        state.time_at = line.start
        state.note_fit(LOKI_LABELS + buf[after + 1 : close], True)
        text = skip(buf, close, end, SPACE)
        # The padding and the text's own indent look alike, so the width is taken from the lines that have a header.
        if text > close + 1 and not state.dialects.kind_of(buf, text, end).has_header and state.label_width:
            return min(max(after + state.label_width, close + 1), text)
        state.label_width = text - after
        return text


def _labels_end(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position after the brace that closes `a="b", c="d"`, or -1."""
    while at < end and buf[at] != ord("}"):
        quote = skip_word(buf, at, end) + 1
        if quote == at + 1 or not starts_with(buf, quote - 1, end, b'="'):
            return -1
        at = find(buf, quote + 1, end, QUOTE)
        while at < end and ends_with(buf, quote, at, b"\\") and not ends_with(buf, quote, at, b"\\\\"):
            at = find(buf, at + 1, end, QUOTE)
        at += 3 if starts_with(buf, at, end, b'", ') else 1
    return at + 1 if at < end else i64(-1)


@final
class _Grafana(_TimedViewer):
    """A time in milliseconds and a tab. Some versions print the same time as a number and a tab before it."""

    def fit(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        end = line.end
        at = line.start
        if buf[at + _EPOCH_BYTES] == TAB and skip_digits(buf, at, end) == at + _EPOCH_BYTES:
            at += _EPOCH_BYTES + 1
        after = state.timestamp.read_dated(buf, at, end)
        if after < 0 or after == end or buf[after] != TAB or state.timestamp.fraction_digits != 3:
            return -1
        is_distinctive = at > line.start or state.timestamp.kind == ZONELESS
        if at == line.start and buf[after + 1] != ord("[") and _starts_with_level(state, buf, after + 1, end):
            return -1
        state.time_at = at
        state.note_fit(b"", is_distinctive)
        return after + 1


@final
class _Jenkins(_TimedViewer):
    """The Timestamper plugin's `[2031-03-09T07:41:02.500Z] `. Envoy's access log has a quote after the same."""

    def fit(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        end = line.end
        text = line.start + len(b"[2031-03-09T07:41:02.500Z] ")
        if text - 1 > end or not starts_with(buf, text - 3, end, b"Z]") or (text <= end and buf[text - 1] != SPACE):
            return -1
        text = min(text, end)
        if buf[text] == QUOTE or state.timestamp.read_dated(buf, line.start + 1, end) < 0:
            return -1
        if _starts_with_level(state, buf, text, end) and not is_digit(buf[skip_letters(buf, text, end) + 1]):
            return -1
        state.time_at = line.start + 1
        state.note_fit(b"", True)
        return text


STERN: Final[Viewer] = _Stern(1, _LOWER_CASE + DIGITS, rb"[+-] \S+ (?:\S+ )?\xe2\x80\xba \S+$")
COMPOSE: Final[Viewer] = _Compose(2, _LOWER_CASE + _LOWER_CASE.upper() + DIGITS, rb"Attaching to \S+(?:, \S+)*$")
TALOSCTL: Final[Viewer] = _Talosctl(4, _LOWER_CASE + DIGITS)
AWS_TAIL: Final[Viewer] = _AwsTail(8, DIGITS)
LOGCLI: Final[Viewer] = _Logcli(16, DIGITS)
GRAFANA: Final[Viewer] = _Grafana(32, DIGITS, rb"(?:Common labels|Line limit|Total bytes processed): ")
JENKINS: Final[Viewer] = _Jenkins(64, b"[", rb"\[Pipeline\] ")
# These print a prefix only before the first line of a message.
PREFIX_FIRST_LINE_ONLY: Final = 8 | 16
_VIEWERS: Final[list[Viewer]] = [JENKINS, GRAFANA, LOGCLI, AWS_TAIL, COMPOSE, TALOSCTL, STERN]


@final
class _Coloured(Wrapper):
    """On a terminal, most viewers colour their prefix."""

    def unwrap(self, state: WrapperState, line: Line) -> i64:
        plain = line.part(line.start, line.end)
        plain.replace(without_colours(line.text()))
        for viewer in _VIEWERS:
            if i64(plain.buf[0]) in viewer.first_bytes and viewer.unwrap(state, plain) == UNWRAPPED:
                line.replace(plain.text())
                line.stream = plain.stream
                line.time = plain.time
                line.year_assumed = plain.year_assumed
                return UNWRAPPED
        return NOT_WRAPPED


COLOURED_PREFIX: Final[Wrapper] = _Coloured(b"\x1b")


def viewers_of(state: WrapperState, head: bytes, blank: Line) -> i64:
    """Return the bit of the viewer that printed a source, judging by its first lines, or 0. `blank` is overwritten."""
    sample = without_colours(head[:_SAMPLE_BYTES])
    texts = [
        text for text in [text.rstrip(b"\r") for text in sample.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES]] if text
    ]
    for viewer in _VIEWERS:
        if _has_printed(viewer, state, texts, blank):
            return viewer.bit
    return 0


def _has_printed(viewer: Viewer, state: WrapperState, texts: list[bytes], line: Line) -> bool:
    """Tell whether nearly all lines have the viewer's prefix, and whole entries or its markers confirm that."""
    markers = fits = others = 0
    evidence = 0
    for text in texts:
        at: i64 = -1
        if text[0] in viewer.first_bytes:
            line.replace(text)
            at = viewer.fit(state, line)
        if at >= 0:
            fits += 1
            if _is_entry(state, line.buf, at, line.end):
                evidence += 2 if state.is_distinctive else 1
            elif _names_itself(viewer, state.fitted_label, text):
                evidence += 1
        elif viewer.marker.match(text):
            markers += 1
        elif not (fits and viewer.bit & PREFIX_FIRST_LINE_ONLY and not is_digit(text[0])):
            others += 1
            if others > len(texts) // 4 + 2 * markers or (others > 4 and not fits):
                return False
    return fits > 0 and (markers > 0 or evidence >= 2)


_SELF_EVIDENT: Final = re.compile(
    COMPOSE_CONTAINER + rb".*[-_]\d+|" + AWS_STREAM + rb".*[0-9a-f]{16}.*|" + LOKI_LABELS + rb".*"
)


def _names_itself(viewer: Viewer, label: bytes, text: bytes) -> bool:
    """Tell whether only this viewer prints such a name. Ansible pads less, and a table has more bars."""
    if viewer is COMPOSE and (b"  |" not in text or text.count(b" | ") > 1):
        return False
    return _SELF_EVIDENT.fullmatch(label) is not None
