"""Where members run: on a thread of this process, in processes of their own, or on Dask."""

import math
import os
import pickle
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import psutil

from nbody.errors import Problem, ScenarioError
from nbody.machine import STOP_SIGNALS, usable_cores
from nbody.version import __version__

_CONNECT_SECONDS = 10
_MOST_WORKERS_ON_WINDOWS = 60  # it cannot wait for more processes at once
# Looked up on each Dask process, by a function that is there even if nbody is not.
_THEIR_VERSION = "nbody.sweeps.member:__version__"


class Pool:
    executor: Executor
    deaths: tuple[type[BaseException], ...] = ()  # what a future raises if its worker dies
    cancelled: threading.Event | None = None  # for work that cannot be killed

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self.executor.submit(function, *arguments)

    def width(self) -> int:
        return 1

    def check(self, has_failed: bool) -> None:
        """Between batches. Raises ScenarioError if a worker is unfit for any of them."""

    def recover(self) -> None:
        """After a death."""

    def close(self) -> None:
        self.executor.shutdown(wait=False)


class OneThread(Pool):
    cancelled: threading.Event

    def __init__(self) -> None:
        self.executor, self.cancelled = ThreadPoolExecutor(1, "nbody"), threading.Event()

    def close(self) -> None:
        self.cancelled.set()
        self.executor.shutdown(wait=False, cancel_futures=True)


def _begin_work(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def exit_with(process: Any) -> None:
        # Not by `os.getppid`, which on Windows may be a launcher, and never changes.
        with suppress(psutil.Error):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    for number in set(STOP_SIGNALS) - {signal.SIGTERM}:  # a console sends these to every process
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=exit_with, args=[psutil.Process(parent)], daemon=True).start()
    import nbody.sweeps.member  # noqa: F401


class Processes(Pool):
    """Loky's, which unlike the standard library's do not run the user's script again."""

    deaths = (BrokenExecutor,)

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._start()

    def _start(self) -> None:
        from loky import ProcessPoolExecutor

        self.executor: Any = ProcessPoolExecutor(
            self._workers,
            initializer=_begin_work,
            initargs=(os.getpid(),),
            env={"OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"},
        )
        self.executor.submit(int)  # they start on the first task

    def width(self) -> int:
        return self._workers

    def recover(self) -> None:
        self.close()
        self._start()

    def close(self) -> None:
        self.executor.shutdown(kill_workers=True)


def _check_version(process: str, answer: Any, exact: bool) -> None:
    """The answer is its version or an error. Other errors are from a worker that has just gone."""
    if isinstance(answer, ImportError):
        fault = f"cannot import nbody ({answer})"
    elif exact and isinstance(answer, str) and answer != __version__:
        fault = f"has nbody {answer}"
    else:
        return
    cause = f"{process} {fault}; install nbody-hermite {__version__} there, and start it again"
    raise ScenarioError(Problem(cause, "scheduler"))


class _Call:
    """Unpickling it makes the call."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._parts = function, arguments

    def __reduce__(self) -> Any:
        return self._parts


class Dask(Pool):
    """Dask itself runs a lost worker's tasks again, and gives up on one that kills several."""

    def __init__(self, scheduler: Any) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            cause = 'needs Dask: pip install "nbody-hermite[dask]"'
            raise ScenarioError(Problem(cause, "scheduler")) from None
        self._is_ours = isinstance(scheduler, str)
        try:
            self._client = (
                Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
                if self._is_ours
                else scheduler
            )
        except (OSError, ValueError) as error:
            raise ScenarioError(Problem(f"cannot be reached: {error}", "scheduler")) from None
        self.deaths = (KilledWorker,)
        self.executor: Any = self._client.get_executor(pure=False)
        self._threads: dict[str, int] = {}  # of each worker that has been checked
        self._checked = -math.inf
        try:
            self._check_scheduler()
            self.check(has_failed=False)
        except BaseException:
            self.close()
            raise

    def _check_scheduler(self) -> None:
        """Dask wants it to have the same packages as the workers."""
        try:
            answer = self._client.run_on_scheduler(pkgutil.resolve_name, _THEIR_VERSION)
        except ImportError as error:
            answer = error
        _check_version(f"the scheduler at {self._client.scheduler.address}", answer, exact=False)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """As bytes. A worker that lacks nbody would die of unpacking a task; now the task fails."""
        from cloudpickle import dumps

        return super().submit(pickle.loads, dumps(_Call(function, arguments)))

    def width(self) -> int:
        return max(sum(self._threads.values()), 1)

    def check(self, has_failed: bool) -> None:
        """Workers come and go, as a batch queue starts and ends them."""
        if has_failed or time.monotonic() > self._checked + 1:
            with suppress(OSError):  # the work itself shows a scheduler that has gone
                threads = self._client.nthreads()
                if new := sorted(threads.keys() - self._threads.keys()):
                    ask = partial(self._client.run, workers=new, on_error="return")
                    for address, answer in ask(pkgutil.resolve_name, _THEIR_VERSION).items():
                        _check_version(f"the worker at {address}", answer, exact=True)
                self._threads = threads
            self._checked = time.monotonic()

    def close(self) -> None:
        super().close()
        if self._is_ours:
            self._client.close()


def open_pool(workers: int | None, scheduler: Any, members: int) -> Pool:
    if scheduler is not None:
        return Dask(scheduler)
    from loky import cpu_count

    workers = min(workers or min(cpu_count(), usable_cores()), members)
    if sys.platform == "win32":
        workers = min(workers, _MOST_WORKERS_ON_WINDOWS)
    return Processes(workers) if workers > 1 else OneThread()
