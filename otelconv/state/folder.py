"""The folder that `--state` names, which holds a lock, the checkpoint log, refused batches and waiting facts."""

import fcntl
import math
import os
import shlex
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple, Self

from otelconv.errors import OtelconvError, UsageError
from otelconv.state.checkpoint_log import CheckpointLog, open_private
from otelconv.state.position import Position, Snapshot
from otelconv.state.refused import MAX_REFUSED_BYTES, RefusedBatches

_SEVERITIES: Final = ("trace", "debug", "info", "warn", "error", "fatal")  # OTLP gives each four numbers.
RETRY_SECONDS: Final = 1.0
_FILE: Final = "file "


class Filters(NamedTuple):
    """The options whose left-out records the positions have passed. They are stored as a list, so new ones go last."""

    since: int | None = None
    until: int | None = None
    min_severity: int = 0
    where: Sequence[str] = ()

    def loosened_by(self, later: "Filters") -> list[str]:
        """Return, as they would be typed, the options that left out something which `later` lets through."""
        options = []
        # Times are rounded inwards, so that a run with exactly these options is accepted.
        if self.since is not None and (later.since is None or later.since < self.since):
            options.append(f"--since {_moment(-(-self.since // 10**9))}")
        if self.until is not None and (later.until is None or later.until > self.until):
            options.append(f"--until {_moment(self.until // 10**9)}")
        if self.min_severity > max(later.min_severity, 1):
            options.append(f"--min-severity {_SEVERITIES[(self.min_severity - 1) // 4]}")
        return options + [f"--where {shlex.quote(text)}" for text in self.where if text not in later.where]


NO_FILTERS: Final = Filters()


def _moment(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


class StateFolder:
    """A context manager that locks and loads the folder. `positions` and `reconciles` stay as they were loaded."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        destination_identity: str,
        notify: Callable[[str], None],
        *,
        filters: Filters = NO_FILTERS,
        refused_limit: int = MAX_REFUSED_BYTES,
    ) -> None:
        self.path = Path(path)
        self.positions: dict[int, Position] = {}
        self.reconciles: Snapshot | None = None
        self.created_ns = time.time_ns()
        self._destination = destination_identity
        self._filters = filters
        self._notify = notify
        self.facts_path = str(self.path / "facts.db")
        self.refused_path = self.path / "refused"
        self.keep_refused = RefusedBatches(self.refused_path, refused_limit).keep
        self._lock: int | None = None
        self._saving = threading.Lock()
        self._failed_at = -math.inf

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

    def save(self, positions: Mapping[int, Position | None], reconciles: Snapshot | None) -> None:
        """Store the positions that changed (None forgets one) with the open reconciles, all or nothing.

        If the disk takes nothing, that is reported and a later call catches up. Thread-safe.
        """
        changes: dict[str, object] = {f"{_FILE}{key}": each and each.to_json() for key, each in positions.items()}
        if positions:  # A run that gets nowhere has left nothing out.
            changes["filters"] = self._filters
        with self._saving:
            self._log.update({**changes, "reconciles": reconciles})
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
        if values.get("destination", self._destination) != self._destination:
            raise UsageError(
                f"the state folder {self.path} records what was sent to {values['destination']}, not to "
                f"{self._destination}; give --state a folder of its own for each destination"
            )
        if options := " ".join(Filters(*values.get("filters", ())).loosened_by(self._filters)):
            raise UsageError(
                f"the state folder {self.path} was used with {options}, and going on from it would skip what that "
                "left out; filter at least as much, or give --state another folder to read the logs from their start"
            )
        if self._log.damaged:
            self._notify(
                f"the state in {self.path} is damaged or was cut short; going on from "
                f"{'its last sound checkpoint' if values else 'the start of each file'}, so entries may be sent again"
            )
            if not values:
                self.created_ns = 0  # The time is unknown, and with 0 no file counts as older than the state.
        self.created_ns = values.get("created_ns", self.created_ns)
        self.reconciles = values.get("reconciles")
        self.positions = {
            int(name.removeprefix(_FILE)): Position.from_json(value)
            for name, value in values.items()
            if name.startswith(_FILE)
        }
        self._log.update({"destination": self._destination, "created_ns": self.created_ns})
        self._write()

    def _write(self) -> None:
        was_failing = self._failed_at > -math.inf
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
