"""The exporter of `otelconv convert`. It writes one file per signal, and never leaves half of one under its name."""

import errno
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self

from otelconv.batch import Batch, Signal, SynchronousExporter
from otelconv.errors import OtelconvError, UsageError
from otelconv.formats.encodings import Compression, RequestEncoding, compress
from otelconv.formats.flat import FlatEncoding
from otelconv.formats.names import Format, compression_of, format_of
from otelconv.sources.patterns import is_url
from otelconv.sources.streams import cause_of
from otelconv.terminal import printable

if TYPE_CHECKING:
    from otelconv.export.parts import PartsOutput

# Once an output is large, its pages are dropped from the page cache at intervals, so that the kernel reuses them and
# other programs keep theirs. Without this, converting 200 MB of klog to JSON takes about 20% more CPU time.
_LARGE_BYTES = 64 << 20
_CACHED_BYTES = 16 << 20


class FileExporter(SynchronousExporter):
    """Writes logs to `logs`, or to standard output, and spans to `traces`, or nowhere.

    Files are written under temporary names. They are renamed if the `with` block succeeds, and removed otherwise.
    """

    def __init__(self, logs: Path | None, traces: Path | None, format: Format | None = None) -> None:
        self._outputs: dict[Signal, _OutputFile] = {"logs": _OutputFile(logs, format)}
        if traces is not None:
            self._outputs["traces"] = _OutputFile(traces, format)
            real_path = os.path.realpath(traces)
            if real_path == os.path.realpath(logs or "/dev/stdout") and real_path != os.devnull:
                raise UsageError("logs and traces cannot share a file; give -o and --traces different ones")

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for output in self._outputs.values():
                output.open(stack)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, error_type: object = None, *_: object) -> None:
        with self._cleanup:
            if error_type is None:  # Both files are closed first, so that neither is published if the other fails.
                for output in self._outputs.values():
                    output.close()
                for output in self._outputs.values():
                    output.publish()

    def encoding(self, signal: Signal) -> RequestEncoding | FlatEncoding | None:
        output = self._outputs.get(signal)
        return output.encoding if output else None

    def submit(self, batch: Batch) -> None:
        self._outputs[batch.signal].write(batch.body)


class _OutputFile:
    def __init__(self, path: Path | None, format: Format | None) -> None:
        format, compression = format_of(path, format), compression_of(path)
        self.encoding = file_encoding(format, compression)
        self._is_binary = bool(compression) or format == "proto"
        self._path = path
        self._name = printable(str(path)) if path else "standard output"
        self._rename: tuple[Path, Path] | None = None
        self._size = 0
        self._next_eviction = _LARGE_BYTES

    def open(self, cleanup: ExitStack) -> None:
        """Open the file. `cleanup` closes it, and removes it if it still has its temporary name."""
        with self._explain_errors():
            self._file = self._open()
        cleanup.callback(self._discard)
        if self._file.isatty() and self._is_binary:
            raise UsageError("this output is binary, so it is not written to a terminal; name a file with -o")

    def _open(self) -> BinaryIO:
        if self._path is None or self._path == Path("/dev/stdout"):
            return open(sys.stdout.fileno(), "wb", closefd=False)
        try:
            mode = self._path.stat().st_mode
        except FileNotFoundError:
            mode = None
        # A descriptor's name may lead to a regular file, but whoever has that file open would not see a replacement.
        is_descriptor = self._path == Path("/dev/stderr") or any(map(self._path.is_relative_to, ("/dev/fd", "/proc")))
        if is_descriptor or (mode is not None and not stat.S_ISREG(mode)):
            return open(self._path, "ab")
        final = self._path.resolve()  # Replacing the target of a symbolic link keeps the link.
        if mode is not None and not os.access(final, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        temporary = final.with_name(f".otelconv-{os.urandom(6).hex()}.part")
        self._rename = temporary, final
        # The new file is readable by no more people than the one that it replaces.
        permissions = 0o666 if mode is None else mode & 0o777
        return open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, permissions))

    def write(self, data: bytes) -> None:
        self._size += len(data)
        with self._explain_errors():
            self._file.write(data)
            self._file.flush()
        if self._size >= self._next_eviction and sys.platform == "linux":
            self._next_eviction = self._size + _CACHED_BYTES
            with suppress(OSError):  # The call fails on a pipe.
                os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def close(self) -> None:
        if not self._size:
            self.write(compress(b"", self.encoding.compression))  # An empty file is not valid gzip or zstd.
        with self._explain_errors():
            self._file.close()

    def publish(self) -> None:
        if self._rename:
            with self._explain_errors():
                os.replace(*self._rename)

    def _discard(self) -> None:
        with suppress(OSError):
            self._file.close()
        with suppress(OSError):
            if self._rename:
                self._rename[0].unlink()

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise  # A reader such as `head` has closed the pipe, which needs no message.
        except OSError as error:
            raise OtelconvError(f"cannot write {self._name}: {explained_error(error)}") from None


def file_encoding(format: Format, compression: Compression | None) -> RequestEncoding | FlatEncoding:
    if format == "flat":
        return FlatEncoding(compression)
    return RequestEncoding(json=format == "json", compression=compression, framed=True)


def explained_error(error: Exception) -> str:
    reason, number = cause_of(error), getattr(error, "errno", None)
    if number in (errno.ENOSPC, errno.EDQUOT):
        return f"{reason}; the disk is full, so free some space, write elsewhere, or compress with a .zst name"
    return "its folder does not exist" if number == errno.ENOENT else reason


def folder_output(
    logs: str | None, traces: str | None, format: Format | None, inputs: Sequence[str]
) -> "PartsOutput | None":
    """Return the output of parts if `logs` names a folder or a URL, and None if the outputs are files."""
    if traces and (_names_folder(traces) or (logs and _names_folder(logs))):
        raise UsageError("a folder or URL takes both logs and spans; give it as the one output, without --traces")
    if not (logs and _names_folder(logs)):
        return None
    from otelconv.export.parts import PartsOutput

    return PartsOutput.at(logs, format, inputs)


def _names_folder(place: str) -> bool:
    return place.endswith("/") or is_url(place) or (place != "-" and os.path.isdir(place))
