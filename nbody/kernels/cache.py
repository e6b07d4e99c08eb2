"""Compiled code on the disk, and a word to the user when it is not there yet."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar

import numba
from filelock import FileLock
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from platformdirs import user_cache_path


@cache
def kernels_hash() -> str:
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@cache
def cache_directory() -> Path | None:
    """Where compiled code is kept, or None if that place cannot be written.

    Numba notices a change only in a kernel's own file, not in what the kernel calls or in the
    flags, so the directory is named after a hash of all the kernel sources.
    """
    root = Path(numba.config.CACHE_DIR or user_cache_path())
    directory = root / "nbody" / f"{kernels_hash()}-{numba.__version__}"
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        return None
    return directory


@contextmanager
def caching_in(directory: Path) -> Iterator[None]:
    with global_compiler_lock:
        users_directory, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(directory)
        try:
            yield
        finally:
            numba.config.CACHE_DIR = users_directory


def _load_overload(cache: Any, signature: Any, context: Any) -> Any:
    """As Numba does, but without importing all that it could compile, which includes SciPy."""
    rtsys.initialize(context)
    with cache._guard_against_spurious_io_errors():
        return cache._load_overload(signature, context)


def enable_cache(dispatcher: Any) -> None:
    if directory := cache_directory():
        with caching_in(directory):
            dispatcher.enable_caching()
        # Numba takes no lock on its cache: two processes that finish different parts at the same
        # time could each file their code under the other's signature.
        cache = dispatcher._cache
        cache.save_overload = FileLock(directory / "lock")(cache.save_overload)
        cache.load_overload = partial(_load_overload, cache)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Makes each waiting announcement, if Numba finds nothing cached and starts to compile."""

    waiting: ClassVar[list[Callable[[], None]]] = []

    def on_start(self, _: Any) -> None:
        while self.waiting:
            self.waiting.pop()()

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def on_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call that once, on whichever thread, if any kernel has to be compiled in the meantime."""
    _Announcer.waiting.append(announce)
    try:
        yield
    finally:
        with suppress(ValueError):
            _Announcer.waiting.remove(announce)


def announcing() -> Any:
    return event.install_listener("numba:compile", _Announcer())
