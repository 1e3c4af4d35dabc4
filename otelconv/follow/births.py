"""Tell from the times at which files were created whether a rotation renamed a log, or copied and truncated it."""

import ctypes
import os
import struct
import sys

_AT_FDCWD = -100
_STATX_BTIME = 0x800
# This picks the mask and the creation time out of Linux's `struct statx`.
_STATX = struct.Struct("=I76xqI164x")


def was_copied_from(rotated: str, live: str) -> bool:
    """Whether the live file existed before the rotated one and was written after it. A rename leaves it the younger."""
    live_born, rotated_born = _born_ns(live), _born_ns(rotated)
    return 0 < live_born < rotated_born < os.stat(live).st_mtime_ns


def _born_ns(path: str) -> int:
    """Return the time at which a file was created, or 0 if the system does not tell."""
    if sys.platform != "linux":
        return int(getattr(os.stat(path), "st_birthtime", 0) * 1e9)
    statx, answer = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX.size)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, answer):
        return 0
    mask, seconds, nanoseconds = _STATX.unpack(answer.raw)
    return int(seconds * 10**9 + nanoseconds) if mask & _STATX_BTIME else 0
