"""Converts the relay's requests, and remembers each file from one request to the next.

A request goes on with the entries that the one before has left open only if it evidently follows that one. The lines'
offsets show that, if the sender states them. Otherwise the times must fit, and the file's requests must lately have
come one at a time, since requests that are in flight together can overtake each other.
"""

from collections.abc import Callable
from typing import Any, Final, NamedTuple, final

from mypy_extensions import i64

from otelconv.core.catalogue import Catalogue
from otelconv.core.counts import Counts
from otelconv.core.driver import Driver
from otelconv.core.probe import SAMPLE_BYTES
from otelconv.core.relay.emitter import MAX_READING_GAP
from otelconv.core.relay.files import FileState, LineWriter, RelayedFile
from otelconv.core.relay.groups import GroupKey, RecordGroup
from otelconv.core.relay.maps import pod_of
from otelconv.core.relay.received import Received, read_files
from otelconv.core.resource import Attributes
from otelconv.core.scan import is_blank, padded, searchable, starts_with
from otelconv.core.settings import Settings
from otelconv.core.time.timestamps import MINUTE, SECOND
from otelconv.core.traces.facts import Facts
from otelconv.core.wire.protobuf import Cursor, size_of
from otelconv.core.wire.requests import EncodedRequest

# Files and private keys are remembered for twice as long as a Collector retries by default.
_MEMORY_TIME: Final = 10 * MINUTE
_MAX_MEMORY_BYTES: Final = 32 << 20
# An open entry's spans wait this long for further lines.
_SPAN_WAIT: Final = 5 * SECOND
_UNORDERED_TIME: Final = MINUTE
# A container runtime cuts a line into pieces of this size, and puts at most so many bytes around each.
_PIECE_BYTES: Final = 16 << 10
_MAX_WRAPPER_BYTES: Final = 80
# This many records at each end of a request are searched for the first or last line of each stream.
_EDGE_RECORDS: Final = 8
_KEY_OPENING: Final = b"-----BEGIN PRIVATE KEY-----"
_UNKNOWN_SERVICE: Final = "unknown_service"


class _FileKey(NamedTuple):
    """Each node has its own /var/log, so the sender's address is part of a file's name."""

    sender: str
    group: GroupKey
    path: bytes
    pod: bytes


@final
class _Memory:
    """A file's state after a request, and what shows whether another request follows that one."""

    def __init__(self, key: _FileKey, state: FileState, now: i64, earlier: "_Memory | None") -> None:
        self.key: Final = key
        self.state: Final = state
        self.size: Final[i64] = state.size + sum([len(part) for part in (*key.group, key.path, key.pod)]) * 3
        self.arrived: Final = now
        self.is_delivered = False
        self.earlier = earlier  # This is put back if the request fails.
        self.unordered_until: i64 = 0
        self._read_at: dict[bytes, int] = {}  # These are the times of the last lines of stdout and of stderr.
        self._last_offset: i64 = -1
        self._last_bytes: i64 = 0

    def note_end(self, records: list[Received], now: i64) -> None:
        self._read_at = {each.iostream: _read_at(each, now) for each in records[-_EDGE_RECORDS:]}
        self._last_offset = records[-1].file_offset()
        self._last_bytes = records[-1].text_end - records[-1].text_start

    def overlaps(self, first: Received, now: i64) -> bool:
        """Tell whether a request that starts with this record has come too early, or too late."""
        return not self.is_delivered or _read_at(first, now) < self._read_at.get(first.iostream, 0)

    def is_followed_by(self, first: Received, now: i64) -> bool:
        # After a rotation the offsets start again, and show nothing.
        if self._last_offset >= 0 and (offset := first.file_offset()) > 0:
            gap = offset - self._last_offset - self._last_bytes
            return gap > 0 and gap <= _MAX_WRAPPER_BYTES * (1 + self._last_bytes // _PIECE_BYTES)
        if now < self.unordered_until or self.overlaps(first, now):
            return False
        return _read_at(first, now) - max(self._read_at.values()) <= MAX_READING_GAP


@final
class Conversion:
    """What one request has given. `Relay.conclude` has to be told whether it was delivered."""

    def __init__(self) -> None:
        self.requests: Final[list[EncodedRequest]] = []
        self.facts: Final[list[Facts]] = []
        self.memories: Final[list[_Memory]] = []
        self.memory_bytes: i64 = 0


@final
class Relay:
    """Converts requests for one thread at a time.

    `identify` gives the resource attributes that a path shows, and the service's name if nothing else shows one.
    """

    def __init__(
        self, settings: Settings, identify: Callable[[str], tuple[Attributes, str]] = lambda _: ({}, "")
    ) -> None:
        self.counts: Final = Counts()
        self.settings: Final = settings
        self._identify: Final = identify
        self._driver = Driver(settings)
        self._key_block: Final = self._block_named_in(padded(_KEY_OPENING), len(_KEY_OPENING))
        self._recent_block: i64 = -1
        self._recent_until: i64 = 0
        # In both of these, the file that has been idle longest comes first.
        self._files: Final[dict[_FileKey, _Memory]] = {}
        self._withholding: Final[dict[_FileKey, _Memory]] = {}
        self._size: i64 = 0

    def convert(self, request: bytes, now: int, sender: str = "") -> Conversion:
        """Raise ValueError, and convert nothing, if `request` is not an ExportLogsServiceRequest."""
        conversion, counts = Conversion(), Counts()
        try:
            self._convert(request, now, sender, conversion, counts)
        except BaseException:
            # A failure can leave a half-written record in any of the driver's buffers.
            self._driver = Driver(self.settings)
            raise
        for memory in conversion.memories:
            self._remember(memory)
        counts.size = len(request)
        self.counts.add(counts)
        return self._completed(conversion)

    def conclude(self, conversion: Conversion, is_delivered: bool) -> None:
        """A request that was not delivered comes again, and must then find its files as it did the first time."""
        for memory in conversion.memories:
            earlier, memory.earlier = memory.earlier, None
            memory.is_delivered = is_delivered
            if not is_delivered and self._files.get(memory.key) is memory:
                self._forget(memory.key)
                if earlier is not None and earlier.is_delivered:
                    self._remember(earlier)

    def expire(self, now: int, is_end: bool = False) -> Conversion:
        """Make the spans of the open entries that have waited long enough, and forget the files that are idle."""
        for memory in list(self._withholding.values()):
            if memory.is_delivered and (is_end or now - memory.arrived >= _SPAN_WAIT):
                self._make_withheld_spans(memory)
        expired: list[_Memory] = []
        size = self._size
        for memory in self._files.values():
            if size <= _MAX_MEMORY_BYTES and now - memory.arrived < _MEMORY_TIME:
                break
            expired.append(memory)
            size -= memory.size
        for memory in expired:
            if memory.key in self._withholding:
                self._make_withheld_spans(memory)
            self._forget(memory.key)
        return self._completed(Conversion())

    def _completed(self, conversion: Conversion) -> Conversion:
        conversion.requests.extend(self._driver.take_all_requests())
        conversion.facts.extend(self._driver.take_facts())
        return conversion

    def _remember(self, memory: _Memory) -> None:
        self._forget(memory.key)
        self._files[memory.key] = memory
        self._size += memory.size
        if memory.state.has_withheld_spans:
            self._withholding[memory.key] = memory

    def _forget(self, key: _FileKey) -> None:
        self._withholding.pop(key, None)
        if (memory := self._files.pop(key, None)) is not None:
            self._size -= memory.size

    def _make_withheld_spans(self, memory: _Memory) -> None:
        del self._withholding[memory.key]
        group = RecordGroup(memory.key.group, self._driver.context.keys.unnamed, self.settings.resource)
        RelayedFile(self._driver, group, memory.state, self.counts).make_withheld_spans()

    def _block_named_in(self, buf: bytes, end: i64) -> i64:
        return self._driver.context.redactor.block_named_in(buf, searchable(buf), end)

    def _convert(self, request: bytes, now: int, sender: str, conversion: Conversion, counts: Counts) -> None:
        context = self._driver.context
        self._driver.set_observed_time(now)
        buf = padded(request)
        if (block := self._block_named_in(buf, len(request))) >= 0:
            self._recent_block, self._recent_until = block, now + _MEMORY_TIME
        elif now > self._recent_until:
            self._recent_block = -1
        for group_key, files in read_files(Cursor(buf), context, counts, self._recent_block).items():
            group = RecordGroup(group_key, context.keys.unnamed, self.settings.resource)
            for (path, pod), records in files.items():
                self._convert_file(_FileKey(sender, group_key, path, pod), group, records, now, conversion, counts)

    def _convert_file(
        self, key: _FileKey, group: RecordGroup, records: list[Received], now: i64, out: Conversion, counts: Counts
    ) -> None:
        earlier = self._files.get(key)
        read_at = _read_at(records[0], now)
        is_adjacent = earlier is not None and earlier.is_followed_by(records[0], now)
        unordered_until = i64(0) if earlier is None else earlier.unordered_until
        if earlier is not None and earlier.overlaps(records[0], now):
            unordered_until = now + _UNORDERED_TIME
        state = self._first_state(key, group, records, read_at) if earlier is None else earlier.state
        file = RelayedFile(self._driver, group, state, counts)
        is_named = bool(key.path) or "k8s.pod.name" in state.snapshot["identity"]
        if not is_adjacent or not (is_named or _starts_inside_entry(records)):
            file.close_entries()
        if self._recent_block >= 0:
            file.presume_key(records, self._recent_block, True)
        elif self._key_block >= 0 and not is_adjacent:
            file.presume_key(records[:_EDGE_RECORDS], self._key_block, False)
        file.take(records)
        # `expire` brings the memory back to its limit, and until then it may grow to twice that.
        has_room = self._size + out.memory_bytes < 2 * _MAX_MEMORY_BYTES
        memory = _Memory(key, file.finish(has_room), now, earlier)
        memory.unordered_until = unordered_until
        memory.note_end(records, now)
        if has_room or earlier is not None:
            out.memories.append(memory)
            out.memory_bytes += memory.size
        out.requests.extend(file.requests)

    def _first_state(self, key: _FileKey, group: RecordGroup, records: list[Received], read_at: i64) -> FileState:
        """Examine the first lines of a file as `send` does, for its writer, its year and its zone."""
        path = key.path.decode("utf-8", "replace")
        from_path, stem = self._identify(path)
        identity = group.identity(from_path, pod_of(key.pod))
        lines = LineWriter()
        for received in records:
            if received.is_line and size_of(lines.out) < SAMPLE_BYTES:
                lines.write(received)
        stem = stem or _UNKNOWN_SERVICE
        snapshot: dict[str, Any] = {"path": "", "offset": 0, "day": 0, "previous": read_at, "between_logs": False}
        snapshot["identity"] = {"service.name": stem, **identity}
        if head := lines.take()[:SAMPLE_BYTES]:
            snapshot = self._driver.probe.examine(path, identity, stem, head, bytes, read_at, True, Catalogue()).state
        state = FileState(snapshot)
        state.timed_at = read_at if snapshot["previous"] != read_at else i64(0)
        return state


def _read_at(received: Received, now: i64) -> i64:
    return received.time or received.observed or now


def _starts_inside_entry(records: list[Received]) -> bool:
    """Tell whether the first records are evidently the rest of a stack or a Trace block.

    Nothing less is joined to the last request if the sender names no file or pod, since it may be mixing several.
    """
    first = records[0]
    is_indented = any(each.text_end > each.text_start and is_blank(each.text[each.text_start]) for each in records[:2])
    return is_indented or starts_with(first.text, first.text_start, first.text_end, b"Trace[")
