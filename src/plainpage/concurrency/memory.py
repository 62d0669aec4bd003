"""Memory settings for the processes that are our own."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def tune_allocation() -> None:
    """Call once the imports are done."""
    if platform.libc_ver()[0] == "glibc":
        # Left alone, glibc raises both to suit the largest page so far, and keeps that memory.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        mallopt(_M_TRIM_THRESHOLD, 4 << 20)
    # A page is thousands of objects and hardly a cycle, so frequent collections find nothing.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
