"""Memory and open files, for processes that are our own and not a caller's program."""

import ctypes
import gc
import platform
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_OPEN_FILES = 10_000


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


def allow_many_connections() -> None:
    """Idle ones stay open for some seconds, and a shell may allow only 256 open files."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
