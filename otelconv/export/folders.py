"""The places that `convert` writes parts to: a local folder, or a prefix in an object store."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from otelconv.sources.remote import connect


class Folder(Protocol):
    """Holds files by name. It pickles, and connects with the credentials of the process that uses it."""

    def create(self) -> None: ...

    def put(self, name: str, data: bytes) -> None:
        """Write a file, or replace it."""

    def names(self) -> list[str]: ...

    def remove(self, names: list[str]) -> None: ...


@dataclass(frozen=True, slots=True)
class LocalFolder(Folder):
    """Writes each file as `.NAME.RANDOM` and renames it, so that no reader sees half of one."""

    path: str

    def create(self) -> None:
        os.makedirs(self.path, exist_ok=True)

    def put(self, name: str, data: bytes) -> None:
        temporary = os.path.join(self.path, f".{name}.{os.urandom(4).hex()}")
        with open(temporary, "xb") as file:
            file.write(data)
        os.replace(temporary, os.path.join(self.path, name))

    def modified_ns(self) -> int:
        return os.stat(self.path).st_mtime_ns

    def names(self) -> list[str]:
        return os.listdir(self.path)

    def remove(self, names: list[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.remove(os.path.join(self.path, name))


@dataclass(frozen=True, slots=True, repr=False)
class RemoteFolder(Folder):
    """The files directly below an fsspec URL, which may hold a password."""

    url: str

    def create(self) -> None:
        filesystem, path = connect(self.url)
        # An object store has no folders, and its `makedirs` would create a bucket under a mistyped name.
        if not filesystem.async_impl:
            filesystem.makedirs(path, exist_ok=True)

    def put(self, name: str, data: bytes) -> None:
        filesystem, path = connect(self.url)
        filesystem.pipe_file(f"{path.rstrip('/')}/{name}", data)

    def names(self) -> list[str]:
        filesystem, path = connect(self.url)
        filesystem.invalidate_cache()
        with suppress(FileNotFoundError):
            return [name.rpartition("/")[2] for name in filesystem.ls(path, detail=False)]
        return []

    def remove(self, names: list[str]) -> None:
        filesystem, path = connect(self.url)
        for name in names:
            filesystem.rm_file(f"{path.rstrip('/')}/{name}")
