"""Who wrote a relayed record, as far as the path of its log file shows."""

import posixpath
from functools import lru_cache
from typing import Final

from otelconv.core.resource import Attributes
from otelconv.sources.layouts import writer_of

MAX_PATH_CHARACTERS: Final = 4096


def identity_from_path(path: str) -> Attributes:
    return _identity(path) if 0 < len(path) <= MAX_PATH_CHARACTERS else {}


@lru_cache(maxsize=4096)
def _identity(path: str) -> Attributes:
    # The path is on the sender's machine, so the relay's working folder must not be put before it.
    writer = writer_of(posixpath.join("/", path))
    # Without its folders, a kubelet's file name such as 0.log shows only a restart count.
    named: Attributes = {"service.name": writer.stem} if writer.stem and not writer.stem.isdecimal() else {}
    return {**named, **writer.resource}
