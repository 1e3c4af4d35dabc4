"""The folder that `--state` names, which holds a lock, the checkpoint log, refused batches and waiting facts."""

import fcntl
import json
import math
import os
import threading
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, Self

from isal import isal_zlib

from otelconv.errors import OtelconvError, UsageError
from otelconv.options import ParseOptions
from otelconv.state.checkpoint_log import CheckpointLog, open_private
from otelconv.state.position import Position, Snapshot, StoredPositions
from otelconv.state.refused import MAX_REFUSED_BYTES, RefusedBatches
from otelconv.state.run_settings import NO_FILTERS, Filters, RunSettings

RETRY_SECONDS: Final = 1.0
_PACKED_RECONCILES: Final = "packed reconciles"


def _packed(reconciles: Snapshot) -> str:
    """Compress the open reconciles, of which a busy follower saves a megabyte several times a second."""
    # Encoding a few items of each list at a time takes a tenth of the memory. Each piece is a line of JSON.
    lists = {key: value for key, value in reconciles.items() if isinstance(value, list)}
    pieces: list[object] = [reconciles | {key: [] for key in lists}]
    pieces += [(key, items[at : at + 100]) for key, items in lists.items() for at in range(0, len(items), 100)]
    compressor = isal_zlib.compressobj(1)
    packed = b"".join(compressor.compress(f"{json.dumps(piece)}\n".encode()) for piece in pieces)
    return b64encode(packed + compressor.flush()).decode()


def _unpacked(text: str) -> Any:
    reconciles, *pieces = map(json.loads, isal_zlib.decompress(b64decode(text)).splitlines())
    for key, items in pieces:
        reconciles[key] += items
    return reconciles


class StateFolder:
    """A context manager that locks and loads the folder. `positions` and `reconciles` stay as they were loaded.

    It refuses settings under which resuming would leave a gap in what is delivered, unless `resume_anyway`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        destination: str,
        notify: Callable[[str], None],
        *,
        filters: Filters = NO_FILTERS,
        mappings: int | None = None,
        resume_anyway: bool = False,
        refused_limit: int = MAX_REFUSED_BYTES,
    ) -> None:
        self.path = Path(path)
        self.positions: Mapping[int, Position] = {}
        self.reconciles: Snapshot | None = None
        self.created_ns = time.time_ns()
        self._settings = RunSettings(destination, filters, mappings)
        self._resume_anyway = resume_anyway
        self._notify = notify
        self.facts_path = str(self.path / "facts.db")
        self.refused_path = self.path / "refused"
        self.keep_refused = RefusedBatches(self.refused_path, refused_limit).keep
        self._lock: int | None = None
        self._saving = threading.Lock()
        self._failed_at = -math.inf

    @classmethod
    def for_run(
        cls,
        path: str | os.PathLike[str],
        endpoint: str,
        options: ParseOptions,
        notify: Callable[[str], None],
        *,
        logs: bool,
        traces: bool,
        resume_anyway: bool,
    ) -> Self:
        return cls(
            path,
            # The signals are part of the destination, so that a run with both does not skip what was sent with one.
            endpoint + " with --no-logs" * (not logs) + " with --no-traces" * (not traces),
            notify,
            filters=Filters(*(getattr(options, name) for name in Filters._fields)),
            mappings=isal_zlib.crc32(b"\0".join(file.content for file in options.own_mappings)),
            resume_anyway=resume_anyway,
        )

    def __enter__(self) -> Self:
        try:
            self._take_lock()
            self._load()
        except BaseException as error:
            self._release_lock()
            if isinstance(error, OSError):
                raise OtelconvError(f"cannot use {self.path} as the state folder: {error.strerror}") from error
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._saving:
            self._write()
            self._log.close()
            self._release_lock()

    @property
    def is_failing(self) -> bool:
        """Whether the last attempt to save has failed."""
        return self._failed_at > -math.inf

    def save(self, positions: Mapping[int, Position | None], reconciles: Snapshot | None) -> None:
        """Store the positions that changed (None forgets one) with the open reconciles, all or nothing.

        If the disk takes nothing, that is reported and a later call catches up. Thread-safe.
        """
        changes: dict[str, object] = {
            StoredPositions.name_of(key): each and each.to_json() for key, each in positions.items()
        }
        if positions:  # A run that gets nowhere has left nothing out.
            changes |= self._settings._asdict()
        changes |= {"reconciles": None, _PACKED_RECONCILES: None if reconciles is None else _packed(reconciles)}
        with self._saving:
            self._log.update(changes)
            if self._lock is not None and time.monotonic() >= self._failed_at + RETRY_SECONDS:
                self._write()

    def _take_lock(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder with other things in it, or a volume that is somebody else's, keeps its mode.
        if not any(self.path.iterdir()):
            with suppress(PermissionError):
                self.path.chmod(0o700)
        self._lock = open_private(self.path / "lock")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OtelconvError(
                f"another otelconv is using the state folder {self.path}; stop it, or give --state another folder"
            ) from None

    def _release_lock(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _load(self) -> None:
        self._log = CheckpointLog(self.path)
        values = self._log.loaded
        self.positions = StoredPositions(values)
        if self.positions:
            self._compare_settings(values)
        if self._log.damaged:
            self._notify(
                f"the state in {self.path} is damaged or was cut short; going on from "
                f"{'its last sound checkpoint' if values else 'the start of each file'}, so entries may be sent again"
            )
            if not values:
                self.created_ns = 0  # The time is unknown, and with 0 no file counts as older than the state.
        self.created_ns = values.get("created_ns", self.created_ns)
        packed = values.get(_PACKED_RECONCILES)
        self.reconciles = values.get("reconciles", packed and _unpacked(packed))  # The first release did not pack them.
        self._log.update({"created_ns": self.created_ns})
        self._write()

    def _compare_settings(self, stored: Mapping[str, Any]) -> None:
        changes = self._settings.changes_since(stored)
        if not self._resume_anyway and (gaps := [change.text for change in changes if change.leaves_gap]):
            raise UsageError(
                f"the state folder {self.path} {' and '.join(gaps)}, and going on from it would skip what earlier runs "
                "have read; add --resume-anyway to go on, or give --state another folder to read from the start"
            )
        if changes:
            self._notify(
                f"the state folder {self.path} {' and '.join(change.text for change in changes)}; "
                "going on from its positions, so what earlier runs have read is not sent again"
            )
            if self._resume_anyway:  # Saving the settings now keeps a restart from repeating the notice.
                self._log.update(self._settings._asdict())

    def _write(self) -> None:
        was_failing = self.is_failing
        try:
            self._log.save()
        except OSError as error:
            self._failed_at = time.monotonic()
            if not was_failing:
                self._notify(
                    f"cannot save the state in {self.path}: {error.strerror}; "
                    "nothing is lost, but until it is saved a restart sends entries again"
                )
        else:
            self._failed_at = -math.inf
            if was_failing:
                self._notify(f"the state in {self.path} is being saved again")
