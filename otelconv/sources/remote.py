"""Lists and reads inputs that are given by URL, such as s3:// and gs://. fsspec is imported only when one is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from otelconv.errors import OtelconvError, UsageError
from otelconv.sources.found import Found
from otelconv.sources.patterns import has_wildcard, names_files
from otelconv.sources.storage import ByteRange
from otelconv.sources.streams import cause_of
from otelconv.sources.triage import SAMPLE_BYTES

_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
_HEADS_AT_ONCE = 64


def without_secrets(text: str) -> str:
    """Take the user, the password and a signed query out of any URL in `text`."""
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*=[^\s'\"]*", r"\1", re.sub(r"://[^/\s]*@", "://", text))


def connect(url: str) -> tuple[Any, str]:
    scheme = url.partition("://")[0]
    try:
        import fsspec  # type: ignore[import-untyped, import-not-found, unused-ignore]

        options = {}
        if _EXTRAS.get(scheme) == "gcs":
            # Sizes and ranges count the stored bytes, also of an object with `Content-Encoding: gzip`.
            configured = fsspec.config.apply_config(fsspec.get_filesystem_class(scheme), {})
            options["session_kwargs"] = configured.get("session_kwargs", {}) | {"auto_decompress": False}
        filesystem, path = fsspec.url_to_fs(url, **options)
    except ImportError as error:
        if scheme in _EXTRAS:
            raise UsageError(
                f"{scheme}:// needs an extra; in otelconv's source, run pip install '.[{_EXTRAS[scheme]}]'"
            ) from error
        raise UsageError(f"{scheme}:// needs fsspec and its package for {scheme}: {error}") from error
    except ValueError as error:
        raise UsageError(without_secrets(f"cannot use {url}: {error}")) from error
    return filesystem, path


@dataclass(frozen=True, slots=True)
class RemoteFile:
    """An object in a remote store, read by byte range. A read fails if the object was replaced since the listing."""

    filesystem: Any  # fsspec pickles only the settings, and connects anew in another process.
    path: str
    version: str | None  # This is the ETag or generation at the time of the listing.
    portable: ClassVar[bool] = True
    read_ahead: ClassVar[int] = 8 << 20

    def connect(self) -> "RemoteFile":
        return self

    def read_at(self, offset: int, size: int) -> bytes:
        try:
            # A connection does not survive a fork, so this process's own instance of the file system is used.
            filesystem = type(self.filesystem)(*self.filesystem.storage_args, **self.filesystem.storage_options)
            data = self._read_version(filesystem, offset, size)
        except Exception as error:  # Each store's client has its own exception types.
            raise OSError(without_secrets(cause_of(error))) from error
        if data is None:
            raise OSError(f"it was replaced during the run, so nothing from byte {offset:,} on was read")
        # A server may ignore the range and send everything.
        return data[offset : offset + size] if len(data) > size else data

    def _read_version(self, filesystem: Any, offset: int, size: int) -> bytes | None:
        """Return None if the object is no longer the one that was listed."""
        if self.version and _is_s3(filesystem):
            from s3fs.utils import FileExpired  # type: ignore[import-untyped, import-not-found, unused-ignore]

            # An open file sends its ETag as If-Match, which `cat_file` cannot.
            with suppress(FileExpired), filesystem.open(self.path, cache_type="none") as file:
                file.seek(offset)
                return file.read(size) if _version(filesystem, file.details) == self.version else None
            return None
        data: bytes = filesystem.cat_file(self.path, start=offset, end=offset + size)
        if self.version is None:
            return data
        filesystem.invalidate_cache()
        return data if _version(filesystem, filesystem.info(self.path)) == self.version else None

    def close(self) -> None:
        pass


def _is_s3(filesystem: Any) -> bool:
    return hasattr(filesystem, "call_s3")


def _version(filesystem: Any, details: dict[str, Any]) -> str | None:
    """Return what changes whenever an object is replaced: GCS's generation, or S3's ETag."""
    version = details.get("ETag" if _is_s3(filesystem) else "generation")
    return str(version).strip('"') if version else None


def _list(filesystem: Any, path: str) -> Iterator[tuple[dict[str, Any], bool]]:
    """Yield each file's details, and whether the URL names or matches the file itself."""
    filesystem.invalidate_cache()
    try:
        matches = [filesystem.info(path)]
    except FileNotFoundError:
        found = filesystem.glob(path, detail=True) if has_wildcard(path) else {}
        matches = [found[name] for name in sorted(found)]
    if not matches:
        raise FileNotFoundError
    for match in matches:
        if match["type"] == "file":
            yield match, True
        else:
            inside = filesystem.find(match["name"], detail=True)
            yield from ((inside[name], False) for name in sorted(inside) if not name.endswith("/"))


def _modified_ns(details: dict[str, Any]) -> int:
    when = next(filter(None, map(details.get, ("LastModified", "mtime", "updated", "created"))), datetime.now())
    if isinstance(when, str):
        when = datetime.fromisoformat(when)
    return int(when.timestamp() if isinstance(when, datetime) else when) * 10**9


def _heads(filesystem: Any, files: list[dict[str, Any]]) -> list[object]:
    """Fetch many first blocks at once, since the round trips are what takes the time."""
    sizes = [min(details["size"], SAMPLE_BYTES) for details in files]
    names = [details["name"] for details in files]
    return list(filesystem.cat_ranges(names, [0] * len(files), sizes, on_error="return"))


def find(url: str, member: str = "") -> Iterator[Found]:
    """Yield the files at or below a URL, each with its first bytes already fetched."""
    filesystem, path = connect(url)
    try:
        listing = list(_list(filesystem, path))
    except FileNotFoundError as error:
        archive, is_member, member = url.partition("!/")
        if not is_member:
            raise UsageError(f"nothing was found at {without_secrets(url)}") from error
        yield from find(archive, member)
        return
    except Exception as error:  # Each store's client has its own exception types.
        raise OtelconvError(without_secrets(f"could not list {url} ({cause_of(error)})")) from error
    if any(details.get("size") is None for details, _ in listing):
        raise OtelconvError(f"{without_secrets(url)} does not tell its size; download it, or pipe it in")
    scheme = url.partition("://")[0]
    for first in range(0, len(listing), _HEADS_AT_ONCE):
        batch = listing[first : first + _HEADS_AT_ONCE]
        for (details, matched), head in zip(batch, _heads(filesystem, [file for file, _ in batch]), strict=True):
            name = details["name"]
            location = without_secrets(name if "://" in name else f"{scheme}://{name}")
            stored = ByteRange(RemoteFile(filesystem, name, _version(filesystem, details)), 0, details["size"])
            opened = stored.open(location)
            if isinstance(head, bytes):
                opened.preload(head)
            named = matched and names_files(path)
            modified_ns, identity = _modified_ns(details), (scheme, name)
            yield Found(location, location, stored, modified_ns, identity, named, matched, opened=opened, member=member)
