"""The prefixes that the container runtime, kubectl and GitHub Actions put in front of a program's line."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import DIGITS, TEXT_BYTES
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.lines import CONTAINER, IOSTREAM, STEP, Line
from otelconv.core.scan import SPACE, TAB, find, find_either, is_digit, skip_one_space, starts_with
from otelconv.core.time.timestamps import EXACT, looks_dated
from otelconv.core.wrappers.gitlab import has_gitlab_stream
from otelconv.core.wrappers.kinds import NOT_WRAPPED, UNWRAPPED, UNWRAPPED_LAST, Wrapper, WrapperState
from otelconv.core.wrappers.syslog import unwrap_journal
from otelconv.core.wrappers.viewers import is_aws_time

_MARK: Final = b"\xef\xbb\xbf"
_DATE_BYTES: Final = len(b"2031-03-09")
_IOSTREAM_BYTES: Final = len(b"stdout")
# The digits after the point tell who printed a time. Programs print six at most, and the kubelet and Docker nine.
_JOURNAL_DIGITS: Final = 6
_ACTIONS_DIGITS: Final = 7


@final
class _TimePrefix(Wrapper):
    """A leading time: that of the runtime, of the journal's ISO and Unix forms, of kubectl, or of GitHub Actions."""

    def unwrap(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        end = line.end
        timestamp = state.timestamp
        was_timestamped = state.timestamped
        state.timestamped = False
        # A tab after the time shows a line of zap's console, whose time is its own.
        if buf[find_either(buf, line.start, end, SPACE, TAB)] == TAB:
            is_own = not state.source_viewers and looks_dated(buf, line.start, end)
            return UNWRAPPED_LAST if is_own else NOT_WRAPPED
        after = timestamp.read_dated(buf, line.start, end)
        if after < 0:
            after = timestamp.read_epoch(buf, line.start, end)
            return unwrap_journal(state, line, after) if timestamp.fraction_digits == _JOURNAL_DIGITS else NOT_WRAPPED
        if (
            timestamp.kind != EXACT
            or buf[line.start + _DATE_BYTES] != ord("T")
            or (after < end and buf[after] != SPACE)
        ):
            return NOT_WRAPPED
        if _unwrap_cri(line, after + 1):
            state.set_time(line, line.stream, True)
            return UNWRAPPED_LAST
        digits = timestamp.fraction_digits
        text = min(after + 1, end)
        if digits < _ACTIONS_DIGITS:
            if has_gitlab_stream(buf, line.start, end) or (state.source_viewers and is_aws_time(buf, line.start, end)):
                return NOT_WRAPPED
            if unwrap_journal(state, line, after) == UNWRAPPED:
                return UNWRAPPED
            # Docker drops trailing zeros, so in a timestamped log a time with four to six digits is a prefix too.
            if not (was_timestamped and digits > 3) and not state.dialects.kind_of(buf, text, end).proves_prefix:
                return NOT_WRAPPED
        # A CI runner prints a line some time after it was written, and passes on other wrappers.
        state.timestamped = digits != _ACTIONS_DIGITS
        state.set_time(line, line.stream, state.timestamped)
        line.start = text
        return UNWRAPPED_LAST if state.timestamped else UNWRAPPED


def _unwrap_cri(line: Line, at: i64) -> bool:
    """Take off `stdout F `. A P in place of the F means that the stream's next piece goes on with this line."""
    buf = line.buf
    if not (starts_with(buf, at, line.end, b"stderr ") or starts_with(buf, at, line.end, b"stdout ")):
        return False
    tag = at + _IOSTREAM_BYTES + 1
    if tag >= line.end or (buf[tag] != ord("F") and buf[tag] != ord("P")):
        return False
    text = tag + 1
    if text < line.end and buf[text] != SPACE:
        # The format allows further tags, each after a colon.
        if buf[text] != ord(":"):
            return False
        text = find(buf, text, line.end, SPACE)
    line.partial = line.partial or buf[tag] == ord("P")
    line.stream = line.stream.child(IOSTREAM, buf, at, at + _IOSTREAM_BYTES)
    line.start = min(text + 1, line.end)
    return True


@final
class _KubectlPrefix(Wrapper):
    """`kubectl logs --prefix` prints `[pod/POD/CONTAINER] `."""

    def unwrap(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        if not starts_with(buf, line.start, line.end, b"[pod/"):
            return NOT_WRAPPED
        pod = line.start + len(b"[pod/")
        limit = min(line.end, pod + 2 * MAX_NAME_BYTES)
        close = find(buf, pod, limit, ord("]"))
        slash = find(buf, pod, close, ord("/"))
        if close == limit or slash == close or slash == pod or find(buf, slash + 1, close, ord("/")) < close:
            return NOT_WRAPPED
        # The label is namespace/pod/container. kubectl prints no namespace, so this one starts with the slash.
        line.stream = line.stream.child(CONTAINER, buf, pod - 1, close)
        line.start = skip_one_space(buf, close + 1, line.end)
        return UNWRAPPED


@final
class _ActionsStep(Wrapper):
    """`gh run view --log` prints the job and the step before the time, each followed by a tab."""

    def unwrap(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        start = line.start
        # Most lines come here, and one that starts with klog's date or a full one is spared the search for tabs.
        has_klog_date = is_digit(buf[start + 2]) and buf[start + 5] == SPACE and buf[start + 8] == ord(":")
        if has_klog_date or looks_dated(buf, start, line.end):
            return UNWRAPPED_LAST
        limit = min(line.end, start + MAX_NAME_BYTES)
        tab = find(buf, find(buf, start, limit, TAB) + 1, limit, TAB)
        at = tab + 1 + len(_MARK) if starts_with(buf, tab + 1, line.end, _MARK) else tab + 1
        if tab >= limit or state.timestamp.read_dated(buf, at, line.end) < 0:
            return NOT_WRAPPED
        if state.timestamp.fraction_digits != _ACTIONS_DIGITS:
            return NOT_WRAPPED
        line.stream = line.stream.child(STEP, buf, start, tab)
        line.start = at
        return UNWRAPPED


@final
class _ByteOrderMark(Wrapper):
    """Files that were joined end to end each keep their mark."""

    def unwrap(self, state: WrapperState, line: Line) -> i64:
        if not starts_with(line.buf, line.start, line.end, _MARK):
            return NOT_WRAPPED
        line.start += len(_MARK)
        return UNWRAPPED


TIME_PREFIX: Final[Wrapper] = _TimePrefix(DIGITS)
KUBECTL_PREFIX: Final[Wrapper] = _KubectlPrefix(b"[")
ACTIONS_STEP: Final[Wrapper] = _ActionsStep(TEXT_BYTES)
BYTE_ORDER_MARK: Final[Wrapper] = _ByteOrderMark(_MARK[:1])
