"""A setting of the memory allocator. It holds for the whole process, so only the command line makes it."""

from __future__ import annotations

import ctypes
import platform

#: glibc's M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD.
_ALLOCATOR = {-8: 1, -3: 32 * 2**20, -1: 256 * 2**20}


def reuse_freed_memory() -> None:
    """Have all threads share one heap that keeps what is freed.

    By default glibc hands numpy's large arrays back to the system, which must clear their pages again for the next
    ones. That takes a tenth of a run, and a heap for each thread takes a quarter more memory.
    """
    if platform.system() == "Linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        for option, value in _ALLOCATOR.items():
            set_option(option, value)
