"""The memory that is shared with the harness, with guard pages between its slots."""

from __future__ import annotations

import ctypes
import mmap
import os

from ..native import FAULT_LIBRARY

PROT_NONE = 0


class Arena:
    def __init__(self, fd: int) -> None:
        os.set_inheritable(fd, False)
        self._fd = fd
        self._layout: list[int] = []
        self._memory: mmap.mmap | None = None
        self._base = ctypes.c_void_p()
        ctypes.CDLL(str(FAULT_LIBRARY)).opjury_note_faults(fd, ctypes.byref(self._base))

    def memory(self, layout: list[int]) -> mmap.mmap:
        """The mapping for a request's `[slots, guard bytes, slot bytes]`."""
        if self._memory is None or layout != self._layout:
            slots, guard, slot = self._layout = layout
            self._memory = mmap.mmap(self._fd, slots * (guard + slot) + guard)
            base = self._base.value = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
            libc = ctypes.CDLL(None, use_errno=True)
            for index in range(slots + 1):
                start = ctypes.c_void_p(base + index * (guard + slot))
                if libc.mprotect(start, ctypes.c_size_t(guard), PROT_NONE) != 0:
                    raise OSError(ctypes.get_errno(), "cannot set a guard page")
        return self._memory
