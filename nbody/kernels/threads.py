"""How many threads a kernel may use, and safe entry into Numba's thread pool."""

import operator
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numba


class _Pool:
    # Numba's fallback pool aborts the process if two Python threads enter it together.
    lock = threading.Lock()
    used = False
    # GNU OpenMP kills a forked child that enters a pool which its parent has used.
    inherited = False

    @classmethod
    def after_fork(cls) -> None:
        cls.lock = threading.Lock()
        cls.inherited = cls.used


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Pool.after_fork)


def thread_count(requested: int | None) -> int:
    """The threads to use: every core for None, and never more than there are."""
    available: int = 1 if _Pool.inherited else numba.config.NUMBA_NUM_THREADS
    if requested is None:
        return available
    if operator.index(requested) < 1:
        raise ValueError(f"threads must be at least 1, or None for every core, not {requested}")
    return min(operator.index(requested), available)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Size the pool for one kernel call, and leave the caller's own Numba setting as it was."""
    if count == 1:
        yield
        return
    with _Pool.lock:
        _Pool.used = True
        previous = numba.get_num_threads()
        numba.set_num_threads(count)
        try:
            yield
        finally:
            numba.set_num_threads(previous)
