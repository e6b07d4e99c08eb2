"""What tells one build of the kernels from another, and a word to the user when they compile."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from numba.core import event


@cache
def kernels_hash() -> str:
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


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
