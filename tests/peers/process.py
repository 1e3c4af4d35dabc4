"""Finding, starting, awaiting and stopping a peer's process."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

START_TIMEOUT = 90.0
STOP_TIMEOUT = 20.0
POLL_INTERVAL = 0.02


class PeerError(RuntimeError):
    """A peer is missing, died or never became ready."""


def find_binary(name: str) -> Path:
    """Return a program that peers.mk built. Without it a test is skipped, unless OTELCONV_REQUIRE_PEERS=1."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "otelconv" / "bin" / name
    if path.exists():
        return path
    problem = f"{path} is missing; `make peers` builds it"
    # Benchmarks run without pytest, and get the error.
    if "pytest" in sys.modules and os.environ.get("OTELCONV_REQUIRE_PEERS") != "1":
        import pytest

        pytest.skip(problem)
    raise PeerError(problem)


def free_addresses(count: int) -> list[str]:
    """Return unused loopback HOST:PORT addresses. All are held until the last is chosen, so they differ."""
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in sockets]


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = 30.0) -> T:
    """Return the probe's first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(POLL_INTERVAL)
    return result


@contextmanager
def working_directory(directory: Path | None) -> Iterator[Path]:
    """Yield the caller's directory, which is kept, or else a temporary one."""
    if directory is not None:
        directory.mkdir(parents=True, exist_ok=True)
        yield directory.resolve()
        return
    with tempfile.TemporaryDirectory(prefix="otelconv-peer-") as temporary:
        yield Path(temporary)


@dataclass(frozen=True)
class Process:
    popen: subprocess.Popen[bytes]
    log_path: Path

    @property
    def pid(self) -> int:
        return self.popen.pid

    def log(self) -> str:
        return self.log_path.read_text(encoding="utf-8", errors="replace")

    def wait_until_ready(self, is_ready: Callable[[], object]) -> None:
        try:
            wait_until(lambda: self.popen.poll() is not None or is_ready(), "readiness", START_TIMEOUT)
        except TimeoutError:
            raise self._failure(f"was not ready after {START_TIMEOUT:g} s") from None
        if self.popen.returncode is not None:
            raise self._failure(f"exited with status {self.popen.returncode}")

    def stop(self) -> None:
        """Shut down cleanly, so that buffers are flushed. Stopping twice is harmless."""
        self.popen.terminate()
        try:
            self.popen.wait(STOP_TIMEOUT)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            self.popen.wait()

    def _failure(self, problem: str) -> PeerError:
        return PeerError(f"{self.log_path.stem} {problem}. Its log ends:\n{self.log()[-4000:]}")


@contextmanager
def running(name: str, args: Sequence[str], directory: Path, env: Mapping[str, str] | None = None) -> Iterator[Process]:
    """Run a peer in `directory`, with its output in NAME.log there."""
    binary = find_binary(name)
    log_path = directory / f"{name}.log"
    with log_path.open("wb") as log:
        popen = subprocess.Popen(
            [binary, *args],
            cwd=directory,
            # Nothing is inherited: OTEL_*, ETCD_* or proxy settings would change what a peer does and whom it calls.
            env={"HOME": str(directory), "TZ": "UTC", **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    process = Process(popen, log_path)
    try:
        yield process
    finally:
        process.stop()
