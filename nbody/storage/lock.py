"""Files with one writer at a time. The system lets go of the lock however that process ends."""

import errno
import io
import os
import sys
from contextlib import suppress
from pathlib import Path

from filelock import lock_descriptor

from nbody.storage.filesystem import remove


def _open(path: Path) -> io.FileIO:
    """Makes it if need be."""
    return io.FileIO(
        path, "r+", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o666)
    )


def _open_locked(path: Path, output: Path) -> io.FileIO:
    while True:
        file, is_ours = _open(path), True
        with suppress(OSError):  # some network file systems have no locks
            is_ours = lock_descriptor(file.fileno(), blocking=False)
        if not is_ours:
            file.close()
            raise OSError(errno.EBUSY, "another run is writing it", str(output))
        # The last writer may have deleted it between the opening and the lock.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        file.close()


class Locked:
    """The open `file`. Raises OSError, naming the `output` that it is for, if it is taken."""

    def __init__(self, path: Path, output: Path) -> None:
        self._path = path
        # A lock on Windows keeps readers out too, so there it is taken on an empty file beside it.
        self._guarded = path.with_name(f"{path.name}.lock") if sys.platform == "win32" else path
        self._guard = _open_locked(self._guarded, output)
        try:
            self.file = self._guard if self._guarded == path else _open(path)
        except OSError:
            self._unlock()
            raise

    def close(self, delete: bool) -> None:
        if self._guard.closed:
            return
        try:
            if self.file is not self._guard:
                self.file.close()
            if delete:
                with suppress(OSError):  # readers know one that is left over
                    remove(self._path)
        finally:
            self._unlock()

    def _unlock(self) -> None:
        self._guard.close()
        if self._guarded != self._path:
            with suppress(OSError):  # the next writer has it open
                self._guarded.unlink()
