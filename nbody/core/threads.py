"""How many threads the kernels use: as many as there are cores for, from moment to moment."""

import ctypes
import operator
import os
import threading
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numba
import numpy as np

from nbody.core.parallel import ACQUIRE, ALLOWED, LINE, LOCK, RELEASE, SPINS, serve
from nbody.machine import usable_cores

# Longer than most gaps between the loops of a run, and far shorter than the system's time slice.
_SPIN_SECONDS = 200e-6

# The share of its time that the calling thread may spend without a core, or waiting for a worker
# that has none. It works on a loop itself, so within this share it is about as fast as if alone.
_TOLERATED_LOSS = 0.12
# Beyond that share: at once, and more after a good spell. A virtual machine's host takes its cores
# away now and then, and Windows counts a thread's time in ticks of 16 ms.
_MOST_SECONDS_LOST, _MOST_SECONDS_SAVED = 0.06, 0.2
# Before more threads are tried again. The wait doubles each time that they soon lose again.
_FIRST_WAIT, _LONGEST_WAIT = 0.1, 5.0
_SOON = 0.5


class _Throttle:
    """Halves the threads when they get in each other's way, and now and then tries more."""

    def __init__(self) -> None:
        self.allowed: int = numba.config.NUMBA_NUM_THREADS
        self._lost = self._wait = self._changed = self._next_try = 0.0

    def note(self, threads: int, seconds: float, seconds_on_core: float, now: float) -> None:
        """After a call that asked for that many threads."""
        used = min(threads, self.allowed)
        lost = self._lost + (1 - _TOLERATED_LOSS) * seconds - seconds_on_core
        self._lost = max(lost, -_MOST_SECONDS_SAVED) if used > 1 else 0.0
        if self._lost > _MOST_SECONDS_LOST:
            is_soon = now - seconds < self._changed + _SOON
            # A try is to cost at most a tenth of the time.
            wait = max(2 * self._wait, 10 * self._lost) if is_soon else _FIRST_WAIT
            self._wait = min(wait, _LONGEST_WAIT)
            self._change(used // 2, now, self._wait)
        elif used < threads and now > self._next_try:
            self._change(2 * used, now, _SOON)

    def _change(self, allowed: int, now: float, wait: float) -> None:
        self.allowed, self._lost, self._changed, self._next_try = allowed, 0.0, now, now + wait


class _Pool:
    """The process's one set of workers, started when first needed. They sleep between runs."""

    def __init__(self) -> None:
        self._memory = np.zeros(LOCK + LINE * (numba.config.NUMBA_NUM_THREADS + 1), np.uint8)
        self.address: int = -(-self._memory.ctypes.data // LINE) * LINE
        self.reset()

    def reset(self) -> None:
        """A forked child has none of its parent's threads."""
        self._memory[:] = self._threads = 0
        self._starting, self.throttle = threading.Lock(), _Throttle()
        self._set(ALLOWED, 1)

    def _set(self, offset: int, value: int | None) -> None:
        ctypes.c_int64.from_address(self.address + offset).value = value or 0

    def prepare(self, threads: int) -> None:
        # With too little memory for one more thread, those that there are do the work.
        with self._starting, suppress(RuntimeError):
            while self._threads < threads:
                self._add_thread()
        self._set(ALLOWED, min(self.throttle.allowed, self._threads))

    def _add_thread(self) -> None:
        python, pointer, thread = ctypes.pythonapi, ctypes.c_void_p, self._threads
        lock = ctypes.PYFUNCTYPE(pointer)(("PyThread_allocate_lock", python))()
        python["PyThread_acquire_lock"](pointer(lock), 1)
        self._set(LOCK + LINE * thread, lock)
        kernel = serve.compiled_for(self.address, thread)
        if thread:
            threading.Thread(None, kernel, "nbody", (self.address, thread), daemon=True).start()
        else:
            self._set(ACQUIRE, ctypes.cast(python.PyThread_acquire_lock, pointer).value)
            self._set(RELEASE, ctypes.cast(python.PyThread_release_lock, pointer).value)
            # A pause takes from 3 to 70 ns, by the processor.
            thousand = min(timeit.repeat(lambda: kernel(self.address, 0), number=1))
            self._set(SPINS, int(1000 * _SPIN_SECONDS / max(thousand, 1e-6)) + 1)
        self._threads += 1


_pool = _Pool()
POOL = _pool.address
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


def thread_count(requested: int | None) -> int:
    """The most threads to use: one for every usable core for None, and never more than that.

    NUMBA_NUM_THREADS, where it is set, stands for the number of cores.
    """
    if requested is not None and operator.index(requested) < 1:
        raise ValueError(f"threads must be at least 1, or None for every core, not {requested}")
    if requested == 1:
        return 1
    available: int = numba.config.NUMBA_NUM_THREADS
    if "NUMBA_NUM_THREADS" not in os.environ:
        available = min(available, usable_cores())
    return min(operator.index(requested or available), available)


def start_threads(count: int) -> None:
    """Ahead of `using_threads`, so that the time of a run leaves out the workers' compiling."""
    if count > 1:
        _pool.prepare(count)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Around one call of a kernel that asks for that many."""
    if count == 1:
        yield
        return
    start_threads(count)
    began, on_core = time.perf_counter(), time.thread_time()
    yield
    on_core, now = time.thread_time() - on_core, time.perf_counter()
    _pool.throttle.note(count, now - began, on_core, now)
