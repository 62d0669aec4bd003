"""A lock that a `fork` cannot leave held."""

import os
import threading


def fork_safe_lock() -> threading.Lock:
    """A fork waits for it, so a child never inherits another thread's unfinished work.

    The hooks cannot be removed, so make such a lock once for the process, not for each object.
    """
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock
