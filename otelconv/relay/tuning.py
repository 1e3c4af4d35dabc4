"""Tunes the garbage collector and the allocator of a process that does nothing but relay.

Each of the two saves 6 to 8% of the relay's CPU time, measured over HTTP with requests of 8,192 klog records.
"""

import ctypes
import gc
import platform

from otelconv.relay.settings import MIB

# These are mallopt's parameter numbers in glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8


def tune_process() -> None:
    # A request makes several objects per record and none in a cycle, so frequent collections would find nothing.
    gc.set_threshold(100_000)
    if platform.libc_ver()[0] == "glibc":
        # By default, every request's buffers go back to the kernel, and come back one page fault at a time.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 8 * MIB)
        mallopt(M_TRIM_THRESHOLD, 64 * MIB)
        mallopt(M_ARENA_MAX, 1)  # With one arena, the freed memory is kept once and not once per thread.
