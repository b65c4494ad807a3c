"""Process-wide settings. Commands apply them, and the library never does."""

import ctypes
import gc
import platform

# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


def tune_process() -> None:
    """Tune the allocator and the garbage collector for tensor workloads.

    glibc keeps freed memory, so that large tensors cause no page faults on every step. Imported
    objects are hidden from the collector, whose passes would stop all threads for 0.25 s each.
    """
    gc.freeze()
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(_M_MMAP_MAX, 0)
