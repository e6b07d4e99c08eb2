"""A loop whose pieces run on several threads: the compiled half of the thread pool.

The caller offers the pieces, and every thread, the caller included, takes the next until none is
left. So nobody waits for a thread that the system has put aside, unless it is in the middle of a
piece. A thread that has to wait spins for a moment, since the next loop is usually microseconds
away, and then sleeps and frees its core. `threads.py` starts the workers and limits them.

Numba's own pools give each thread a fixed share and spin until all have done theirs, which can make
a run ten times slower beside other work.
"""

from typing import Any

import numpy as np

from nbody.core.instructions import atomic_add, atomic_load, atomic_swap, call_at, pause
from nbody.core.jit import Kernel, helper, inline

# A pool is the address of these whole numbers. What different threads write is kept on different
# cache lines.
LINE = 128  # bytes
# Set from Python: the threads that may work, the pauses before a sleep, and the C functions that
# take and release a lock of Python's. Those need no GIL, and are the same on every system.
ALLOWED, SPINS, ACQUIRE, RELEASE = range(0, 32, 8)
_IS_TAKEN = LINE  # by some caller
_TASK, _PART, _PIECES, _THREADS = range(2 * LINE, 2 * LINE + 32, 8)  # of the present loop
_UNCLAIMED = 3 * LINE
_UNFINISHED = 4 * LINE
# Then a line for each thread. The caller is thread 0.
_IS_ASLEEP, LOCK = 5 * LINE, 5 * LINE + 8


@inline
def threads_allowed(pool: int, threads: int) -> int:
    """Of that many, at the moment."""
    return min(threads, int(atomic_load(pool + ALLOWED)))


@inline
def _may_go_on(pool: int, thread: int) -> bool:
    if thread == 0:
        return bool(atomic_load(pool + _UNFINISHED) == 0)
    return bool(atomic_load(pool + _UNCLAIMED) > 0 and thread < atomic_load(pool + _THREADS))


@helper
def _wait(pool: int, thread: int) -> None:
    """The caller, until every piece is finished; a worker, until there is one for it."""
    is_asleep, lock = pool + _IS_ASLEEP + LINE * thread, atomic_load(pool + LOCK + LINE * thread)
    while True:
        for _ in range(atomic_load(pool + SPINS)):
            if _may_go_on(pool, thread):
                return
            pause()
        atomic_swap(is_asleep, 1)
        # A last look, or a call to wake could be missed. Whoever else clears the flag releases the
        # lock, which must then be taken.
        if not (_may_go_on(pool, thread) and atomic_swap(is_asleep, 0)):
            call_at(atomic_load(pool + ACQUIRE), np.int32(0), (lock, np.int32(1)))


@inline
def _wake(pool: int, thread: int) -> None:
    is_asleep = pool + _IS_ASLEEP + LINE * thread
    if atomic_load(is_asleep) and atomic_swap(is_asleep, 0):
        lock = atomic_load(pool + LOCK + LINE * thread)
        call_at(atomic_load(pool + RELEASE), np.int32(0), (lock,))


@helper
def _take_pieces(pool: int, thread: int) -> None:
    # Each thread wakes two more, so that the caller does not spend its time waking dozens.
    for other in range(2 * thread + 1, min(2 * thread + 3, atomic_load(pool + _THREADS))):
        _wake(pool, other)
    while True:
        unclaimed = atomic_add(pool + _UNCLAIMED, -1)
        if unclaimed <= 0:
            return
        # Only now that a piece is ours can the loop not end, and another take its place.
        part, pieces = atomic_load(pool + _PART), atomic_load(pool + _PIECES)
        call_at(atomic_load(pool + _TASK), 0, (part, pieces - unclaimed, pieces))
        if atomic_add(pool + _UNFINISHED, -1) == 1:
            _wake(pool, 0)
            return


@Kernel
def serve(pool: int, thread: int) -> None:
    """The life of a worker. As thread 0 it only pauses a thousand times, for that to be timed."""
    for _ in range(1000):
        pause()
    while thread:
        _wait(pool, thread)
        _take_pieces(pool, thread)


@helper
def parallel_for(call: Any, pieces: int, pool: int, threads: int) -> None:
    """Make a part's `Call` of (piece, pieces) for every piece, in any order and on that many
    threads at most. No two pieces may write to the same place."""
    task, part = call
    threads = min(threads_allowed(pool, threads), pieces)
    # A second Python thread that comes while the pool is taken works alone.
    if threads <= 1 or atomic_swap(pool + _IS_TAKEN, 1):
        for piece in range(pieces):
            call_at(task, 0, (part, piece, pieces))
        return
    atomic_swap(pool + _TASK, task)
    atomic_swap(pool + _PART, part)
    atomic_swap(pool + _PIECES, pieces)
    atomic_swap(pool + _THREADS, threads)
    atomic_swap(pool + _UNFINISHED, pieces)
    atomic_swap(pool + _UNCLAIMED, pieces)
    _take_pieces(pool, 0)
    _wait(pool, 0)
    atomic_swap(pool + _IS_TAKEN, 0)
