"""Derives a relayed record's resource attributes, such as its pod, from the path of the file that it was read from."""

import posixpath
from functools import lru_cache

from otelconv.core.resource import Attributes
from otelconv.sources.layouts import writer_of

MAX_PATH_CHARACTERS = 4096


def identity_from_path(path: str) -> Attributes:
    return _identity(path) if 0 < len(path) <= MAX_PATH_CHARACTERS else {}


@lru_cache(maxsize=4096)  # A path costs 5 microseconds, and a node's shipper names the same ones in every request.
def _identity(path: str) -> Attributes:
    # The path is on the client's machine, so the relay's working folder must not be put before it.
    writer = writer_of(posixpath.join("/", path))
    # Without its folders, a kubelet's file name such as 0.log shows only a restart count.
    named: Attributes = {"service.name": writer.stem} if writer.stem and not writer.stem.isdecimal() else {}
    return {**named, **writer.resource}
