"""Opens each file that was found, keeps the logs, descends into archives, and records why the rest are skipped."""

import re
from collections.abc import Collection, Hashable
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike

from otelconv.core.objects.documents import may_be_read
from otelconv.core.wrappers.sections import is_dump
from otelconv.errors import UsageError
from otelconv.formats.manifest import MANIFEST_NAME
from otelconv.packed import PackedList
from otelconv.sources import triage
from otelconv.sources.archives import ZIP_MAGIC, OpenArchives, contents, is_tar
from otelconv.sources.found import COPY, FindDates, Found, Log, SplitJson, WithLineFeeds, sample_while_listing, text_of
from otelconv.sources.json_splitter import MAX_DOCUMENT_BYTES, JsonSplitter
from otelconv.sources.layouts import DUMP_MARKER, writer_of
from otelconv.sources.local import EXCLUDED
from otelconv.sources.manifests import folder_identity, is_output_in
from otelconv.sources.model import ResourceHint, Skipped
from otelconv.sources.objects.reader import LiveRecords, ObjectReader, RunObjects, is_watched, opens_with_objects
from otelconv.sources.pipes import LatePipe, Piped, is_piped_objects, live_head
from otelconv.sources.policy import LogPolicy, regular_files
from otelconv.sources.storage import Spool
from otelconv.sources.streams import STEP_BYTES, ByteStream, ReadError
from otelconv.sources.triage import CONVERTED, CREDENTIAL, MANIFEST, OTHER, SAMPLE_BYTES

MAX_ARCHIVE_DEPTH = 4
MAX_MEMBERS = 1_000_000  # The limit covers one archive and those inside it.

REPEATED = "objects that another file has too"

_OWN_OUTPUT = "this run's own output"
_MANIFEST_ENDING = f"/{MANIFEST_NAME}"
_DOCUMENTS = (".yaml", ".yml", ".json")
_PIPE_TIMEOUT_SECONDS = 1.0
_ZIPS_BUT_NO_ARCHIVES = (".jar", ".war", ".whl", ".apk", ".docx", ".xlsx", ".pptx", ".odt", ".ods")


def _contains(text: ByteStream, pattern: bytes) -> bool:
    overlap = b""
    while text.peek():
        piece = overlap + text.read1(STEP_BYTES)
        if re.search(pattern, piece):
            return True
        overlap = piece[-64:]
    return False


def _holds_only_objects(found: Found, verdict: str | None, head: bytes) -> bool:
    """A list with a Secret, or with an Event about one, counts as a credential. Its other objects are safe to read."""
    if verdict not in (MANIFEST, OTHER, CREDENTIAL) or not opens_with_objects(head):
        return False
    paths = filter(None, (found.location, found.link_target))
    return not (verdict == CREDENTIAL and any(map(triage.is_named_as_credential, paths)))


def _is_dump_with_objects(head: bytes) -> bool:
    return (opens_with_objects(head) and triage.may_open_dump(head)) or (
        is_dump(head) and not head.startswith(DUMP_MARKER)
    )


class FileClassifier:
    """Sorts the files that are passed to `add` into logs and `skipped`. Each file is kept at most once."""

    def __init__(
        self,
        policy: LogPolicy,
        find_dates: FindDates,
        outputs: Collection[PathLike[str]],
        output_folder: str,
        cleanup: ExitStack,
    ) -> None:
        self._logs: list[Log] = []
        self.skipped: list[Skipped] = []
        self.manifests: dict[str, Found] = {}  # These are the manifests of converted folders, by the folder's location.
        self.spool = cleanup.enter_context(closing(Spool()))
        self.objects = RunObjects(policy.count_entries)
        self.policy = policy
        self._find_dates = find_dates
        self._outputs = regular_files(outputs)
        self._output_folder = output_folder and folder_identity(output_folder)
        self._cleanup = cleanup
        self._open_archives = cleanup.enter_context(closing(OpenArchives()))
        self._kept: dict[Hashable, Log] = {}
        self._archives: set[tuple[Hashable, str]] = set()
        self._object_files: set[Hashable] = set()
        self._pipes: set[Hashable] = set()
        self._members_left = MAX_MEMBERS
        self._order = 0
        self._writers = PackedList[ResourceHint]()

    def add(self, found: Found | Skipped, depth: int = 0) -> None:
        """Classify one file. `depth` is the number of archives around it."""
        if isinstance(found, Skipped):
            if found.failed and self.policy.is_excluded(found.path):
                found = Skipped(found.path, EXCLUDED)
            self.skipped.append(found)
        elif found.named and found.identity in self._outputs:
            raise _overwrites_input(found)
        elif self._output_folder and is_output_in(self._output_folder, found):
            if found.named:
                raise _overwrites_input(found)
            self.skipped.append(found.skipped(_OWN_OUTPUT))
        elif found.identity in self.policy.own_streams:
            self.skipped.append(found.skipped(_OWN_OUTPUT))
        elif found.location.endswith(_MANIFEST_ENDING):
            # An archive's member may not open a second time, so there all parts are read.
            if not (depth or found.named):
                self.manifests[found.location.removesuffix(_MANIFEST_ENDING)] = found
        elif self.policy.is_excluded(found.path):
            self.skipped.append(Skipped(found.path, EXCLUDED))
        elif found.identity in self._kept and not found.member:
            self._add_again(found, self._kept[found.identity])
        elif (found.identity, found.member) not in self._archives and found.identity not in self._pipes:
            try:
                self._open(found, depth)
            except ReadError as error:
                is_wanted = not triage.is_named_as_credential(found.location)
                self.skipped.append(found.skipped(error.cause if is_wanted else CREDENTIAL, failed=is_wanted))

    def end_path(self) -> list[Log]:
        """Return the logs that the files of one PATH have given."""
        logs, self._logs = self._logs, []
        self.objects.pods.end_path(logs)
        return logs

    def end_paths(self) -> None:
        """Forget which files have been seen, which frees memory."""
        self._kept.clear()

    def _add_again(self, found: Found, log: Log) -> None:
        """Of two paths to one file, keep the one that tells more about its writer, else the one that is no link."""
        if found.location == log.found.location:
            log.found.named |= found.named
            return
        again = self._log(found, b"", plain=log.plain)
        is_better = len(again.writer.resource), not found.link_target
        if is_better > (len(log.writer.resource), not log.found.link_target):
            found, log.found = log.found, replace(found, stored=log.found.stored)
            log.writer, log.place = again.writer, again.place
        self.skipped.append(Skipped(found.path, COPY))

    def _open(self, found: Found, depth: int) -> None:
        opened, found.opened = found.opened or found.stored.open(found.path), None
        if found.modified_ns is None:
            self._open_pipe(found, opened)
            return
        with text_of(found.stored, found.path, opened) as text:
            plain = text is opened
            # Asking a small file for more than its size would take another read, to find its end.
            head = text.peek(min(found.stored.size or SAMPLE_BYTES, SAMPLE_BYTES) if plain else SAMPLE_BYTES)
            self._classify(found, text, head, plain=plain, depth=depth)

    def _open_pipe(self, found: Found, pipe: ByteStream) -> None:
        self._cleanup.enter_context(pipe)
        judge = partial(self.policy.why_not_log, found.location, None)
        split = self.policy.exports.split_pipe
        is_first = not self._pipes
        self._pipes.add(found.identity)
        # One writer may feed several pipes in turn, and not start on this one until an earlier one has been read.
        if not is_first and not pipe.wait(_PIPE_TIMEOUT_SECONDS):
            self._keep(replace(found, stored=LatePipe(pipe, judge, self.objects, split)), b"", plain=True)
            return
        text = split(text_of(found.stored, found.path))
        judge = partial(judge, is_export=isinstance(text, JsonSplitter))
        head = live_head(text, judge)
        if triage.may_open_dump(head) and opens_with_objects(head) and not is_watched(head):
            # A dump soon ends, and is read twice: for its objects, and for its logs.
            found = replace(found, stored=self.spool.keep(text))
            text = found.stored.open(found.path)
            self._classify(found, text, text.peek(SAMPLE_BYTES), plain=True, depth=0)
        elif is_piped_objects(judge(head), head):
            self._keep(replace(found, stored=Piped(LiveRecords(text, self.objects))), b"", plain=True)
        else:
            self._classify(replace(found, stored=Piped(text)), text, head, plain=True, depth=0)

    def _classify(self, found: Found, text: ByteStream, head: bytes, *, plain: bool, depth: int) -> None:
        """Treat an opened file as an archive, a log or neither. `plain` says that `text` is the stored bytes."""
        is_zip = head.startswith(ZIP_MAGIC) and (found.named or not found.path.endswith(_ZIPS_BUT_NO_ARCHIVES))
        if is_zip or is_tar(head):
            self._open_archive(found, text, is_zip=is_zip, plain=plain, depth=depth)
            return
        if not head and text.failure:
            raise ReadError(found.path, text.failure)
        if found.member:
            raise UsageError(f"{found.path} is not an archive, so it holds no {found.member}")
        if found.modified_ns is not None and self._add_export(found, text, head):
            return
        ends_lines_with_cr = triage.ends_lines_with_cr(head, self.policy.count_entries)
        if ends_lines_with_cr:
            head = head.replace(b"\r", b"\n")
        wanted = found.named or self.policy.is_included(found.path)
        verdict = self.policy.why_not_log(found.location, found.link_target, head, isinstance(text, JsonSplitter))
        is_stored = not isinstance(found.stored, Piped)
        deep_scan = is_stored and triage.deep_scan_for(verdict, found.location, head, wanted=wanted)
        is_read = self.policy.is_read(verdict, wanted=wanted, growing=False)
        if isinstance(found.stored, contents.UnseekableMember) and (is_read or deep_scan):
            found.stored, plain = self.spool.keep(text), True
            text = found.stored.open(found.path)  # The spool closes the descriptor.
        if deep_scan and _contains(text, deep_scan.pattern):
            verdict, is_read = deep_scan.verdict, deep_scan.verdict is None
        if is_stored and _holds_only_objects(found, verdict, head):
            if found.identity not in self._object_files:
                with text_of(found.stored, found.path) if deep_scan else nullcontext(text) as objects:
                    self._read_objects(found, objects, head, verdict, wanted=wanted)
            return
        if ends_lines_with_cr:
            found.stored, plain = WithLineFeeds(found.stored, found.stored.size), False
        if verdict == CONVERTED and found.identity in self._outputs:
            self.skipped.append(found.skipped(_OWN_OUTPUT))
        elif is_read:
            self._keep(found, head, plain=plain, converted=verdict == CONVERTED)
            if verdict != CONVERTED and found.modified_ns is not None:
                self._note_dates(self._logs[-1], text, head)
            if is_stored and verdict is None and _is_dump_with_objects(head):
                with text_of(found.stored, found.path) as objects:
                    self._read_objects(found, objects, head, None, wanted=wanted)
        elif verdict:
            self.skipped.append(found.skipped(verdict))

    def _read_objects(self, found: Found, text: ByteStream, head: bytes, verdict: str | None, *, wanted: bool) -> None:
        """Keep the records of a file's objects, and the log lines between them unless the file is a log already."""
        if verdict and found.path.endswith(_DOCUMENTS) and len(head) < SAMPLE_BYTES and not may_be_read(head):
            self.skipped.append(found.skipped(verdict))
            return
        reader = ObjectReader(text, self.objects, live=False)
        start, has_entries = self.spool.size, False
        while reader.lines.peek():
            if (other := reader.read_line()) and verdict in (MANIFEST, OTHER):
                self.spool.append(other)
                has_entries = has_entries or self.policy.count_entries(other)[0] > 0
        if has_entries:
            self._keep(replace(found, stored=self.spool.since(start)), b"", plain=True)
        records = reader.records
        self.objects.pods.add(found.location, records.pods)
        has_objects = bool(records.waiting or records.pods or records.repeats)
        # Templates look like damaged objects, and so does some of the text of a log that has printed a dump.
        if (failure := reader.failure()) and (wanted or has_objects) and opens_with_objects(head):
            self.skipped.append(found.skipped(failure, failed=True))
        if records.waiting:
            self._keep_records(found, reader, beside_log=has_entries or verdict is None)
        elif verdict and not has_entries:
            self.skipped.append(found.skipped(REPEATED if records.repeats else verdict))
        if has_objects:
            self._object_files.add(found.identity)

    def _keep_records(self, found: Found, reader: ObjectReader, *, beside_log: bool) -> None:
        if found.identity in self._outputs:
            raise _overwrites_input(found)
        start = self.spool.size
        self.spool.append(reader.records.take())
        # A state folder tells sources apart by their paths.
        path = f"{found.path}!/objects" if beside_log else found.path
        log = self._log(replace(found, shown=path, stored=self.spool.since(start)), b"", plain=True)
        log.writer, log.from_objects, log.dates = ResourceHint("API objects"), True, reader.dates()
        self._logs.append(log)

    def _add_export(self, found: Found, text: ByteStream, head: bytes) -> bool:
        """If the file is a JSON export that needs splitting, classify it by its lines and return True."""
        is_whole = len(head) < SAMPLE_BYTES
        if not self.policy.exports.needs_splitting(lambda size: head[:size] if is_whole else text.peek(size)):
            return False
        if isinstance(found.stored, contents.UnseekableMember):
            found.stored = self.spool.keep(text)
            text = found.stored.open(found.path)
        head = JsonSplitter(text).at_hand(MAX_DOCUMENT_BYTES)
        if verdict := self.policy.why_not_log(found.location, found.link_target, head, is_export=True):
            self.skipped.append(found.skipped(verdict))
        else:
            found.stored = SplitJson(found.stored, found.stored.size)
            self._keep(found, head, plain=False)
            self._logs[-1].dates = self._find_dates(head, b"")
        return True

    def _note_dates(self, log: Log, text: ByteStream, head: bytes) -> None:
        tail = sample_while_listing(log.found.stored, text, head)
        log.dates = self._find_dates(head, tail)
        if log.dates is None and len(head) == SAMPLE_BYTES and not log.found.stored.independent:
            log.tail = tail

    def _keep(self, found: Found, head: bytes, *, plain: bool, converted: bool = False) -> None:
        if found.identity in self._outputs:
            raise _overwrites_input(found)
        log = self._kept[found.identity] = self._log(found, head, plain=plain)
        log.converted = converted
        self._logs.append(log)

    def _log(self, found: Found, head: bytes, *, plain: bool) -> Log:
        location, writer = found.location, writer_of(found.location, head)
        if found.link_target:
            by_target = writer_of(found.link_target, head)
            if len(by_target.resource) > len(writer.resource) or location.startswith("/dev/"):
                location, writer = found.link_target, by_target
        if found.modified_ns is None:  # Two pipes are never rotated files of one log.
            location = f"pipe {self._order}/{location.rpartition('/')[2]}"
        self._order += 1
        log = Log(found, self._order, self._writers, location, plain)
        log.writer = writer
        return log

    def _open_archive(self, archive: Found, text: ByteStream, *, is_zip: bool, plain: bool, depth: int) -> None:
        if archive.identity in self._outputs:
            raise _overwrites_input(archive)
        if depth == MAX_ARCHIVE_DEPTH:
            raise ReadError(archive.path, f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep; unpack some first")
        if depth == 0:
            self._members_left = MAX_MEMBERS
        self._archives.add((archive.identity, archive.member))
        # Hard links come last, in one more pass, since a compressed archive has gone past what they lead to.
        links: list[tuple[int, Found]] = []
        has_wanted = not archive.member
        try:
            for member in contents.members(archive, text, self.spool, self._open_archives, is_zip=is_zip, plain=plain):
                self._members_left -= 1
                if self._members_left < 0:
                    raise ReadError(archive.path, f"it holds more than {MAX_MEMBERS:,} files; unpack it first")
                if (found := contents.describe(archive, member)) is None:
                    continue
                has_wanted = True
                if isinstance(found, Skipped) or found.opened or found.stored.independent:
                    self.add(found, depth + 1)
                elif found.named or found.identity in self._kept or triage.has_log_name(found.location):
                    links.append((member.identity, found))
                else:
                    self.skipped.append(Skipped(found.path, contents.LINK))
        finally:
            tried = None
            for place, link in sorted(links, key=lambda link: link[0]):
                is_new = place != tried or link.identity in self._kept
                self.add(link if is_new else Skipped(link.path, contents.LINK), depth + 1)
                tried = tried if self.policy.is_excluded(link.path) else place
        if not has_wanted:
            raise UsageError(f"{archive.path} holds no {archive.member}")


def _overwrites_input(found: Found) -> UsageError:
    return UsageError(f"{found.path} is an input, and writing the output would replace it; choose another output")
