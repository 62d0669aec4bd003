"""What tells a folder on disk from every other, whatever it is renamed to."""

import ctypes
import os
import sys
from pathlib import Path

# From statx(2), whose record has one layout on every processor.
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES = -100, 0x800, 256
_MASK, _BTIME = slice(0, 4), slice(80, 92)


def identity_of(folder: Path) -> str:
    """Its inode and time of birth, since a new folder often gets the inode of a deleted one.

    It is empty if the file system does not keep both.
    """
    try:
        status = folder.stat()
    except OSError:
        return ""
    is_linux = sys.platform == "linux"
    born = _birth_on_linux(folder) if is_linux else getattr(status, "st_birthtime", 0)
    return f"{status.st_ino} {born}" if status.st_ino and born > 0 else ""


def _birth_on_linux(folder: Path) -> int:
    """Python's `stat` does not have it there."""
    statx, record = getattr(ctypes.CDLL(None), "statx", None), (ctypes.c_char * _STATX_BYTES)()
    if not statx or statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, record):
        return 0
    is_kept = int.from_bytes(record.raw[_MASK], sys.byteorder) & _STATX_BTIME
    return int.from_bytes(record.raw[_BTIME], sys.byteorder) if is_kept else 0
