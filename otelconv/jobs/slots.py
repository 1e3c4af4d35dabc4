"""Shared buffers through which one worker hands over its batches.

The parent lends a slot out as the batch's body, and the slot goes back to the worker when the last view of it is gone.
So the body is not copied again, and cannot change under whoever holds it.
"""

import ctypes
import mmap
import os
from multiprocessing.connection import Pipe
from weakref import finalize

from otelconv.batch import Body
from otelconv.core.limits import MAX_REQUEST_BYTES

SLOT_BYTES = MAX_REQUEST_BYTES + 4096
_SLOTS = 20
# Further bodies are copied, so that an outlet that keeps its batches cannot starve the worker.
_MAX_LENT = 8
_Lease = ctypes.c_char * SLOT_BYTES


class Slots:
    """Made before the fork. The worker calls `fill`, and the parent `body`."""

    def __init__(self, keep_mapped: bool) -> None:
        self._buffers = [mmap.mmap(-1, SLOT_BYTES) for _ in range(_SLOTS)]
        self._keep_mapped = keep_mapped
        self._untouched = list(range(_SLOTS))
        self._lent: set[int] = set()
        self.returned, self._returning = Pipe(duplex=False)  # a byte for each slot

    def fill(self, body: Body) -> int:
        """Return the slot's number, after waiting for a free one if need be."""
        if self._untouched and not self.returned.poll():
            slot = self._untouched.pop()
        else:
            (slot,) = os.read(self.returned.fileno(), 1)
        self._buffers[slot][: len(body)] = body
        return slot

    def body(self, slot: int, size: int) -> Body:
        lease = _Lease.from_buffer(self._buffers[slot])
        finalize(lease, self._give_back, slot).atexit = False
        self._lent.add(slot)
        view = memoryview(lease).cast("B")[:size]
        return view if len(self._lent) <= _MAX_LENT else bytes(view)

    def _give_back(self, slot: int) -> None:
        self._lent.remove(slot)
        if not self._keep_mapped:
            self._buffers[slot].madvise(mmap.MADV_DONTNEED)
        # This process keeps the reading end too, so the write succeeds also once the worker has ended.
        os.write(self._returning.fileno(), bytes([slot]))
