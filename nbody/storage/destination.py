"""Files that appear whole or not at all, and that replace another only when told to."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nbody.storage import filesystem


def check_writable(path: Path, force: bool) -> None:
    """Raise now the OSError that would otherwise come after the work is done."""
    filesystem.check_name(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder", str(path))
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "it is not an ordinary file", str(path))
    if path.exists() and not force:
        cause = "it exists; choose another name, or replace it with --force (force=True in Python)"
        raise FileExistsError(errno.EEXIST, cause, str(path))
    if not path.resolve().parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", str(path))
    if not os.access(path.resolve().parent, os.W_OK) or (
        path.exists() and not os.access(path, os.W_OK)
    ):
        raise PermissionError(errno.EACCES, "permission denied", str(path))
    filesystem.check_not_in_use(path)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts that file's name in an OSError, in place of none or of a temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


class Destination:
    """Write to `partial`, then `publish` it. Closing discards what was not published."""

    def __init__(self, path: Path, force: bool, is_locked: bool = False) -> None:
        """A caller that `is_locked` has checked the path already, and has no rival.

        It uses the same partial file each time, and so leaves at most one behind if it is killed.
        """
        if not is_locked:
            check_writable(path, force)
        self.path = path
        self._force = force
        self._target = path.resolve()
        stem = self._target.name if is_locked else f"{path.name[:50]}.{secrets.token_hex(4)}"
        self.partial = self._target.with_name(f"{stem}.partial")

    def divert(self, tag: str) -> None:
        """If a file is there already, keep it, and publish beside it under a tagged name."""
        stem, number = self.path.stem, 1
        while self.path.exists() and self._force:
            self.path = self.path.with_stem(f"{stem}-{tag}{number if number > 1 else ''}")
            self._target, number = self.path.resolve(), number + 1

    def publish(self) -> None:
        if not self._force and self._target.exists():
            kept = self._target.with_stem(f"{self._target.stem[:50]}-{secrets.token_hex(4)}")
            filesystem.replace(self.partial, kept)
            cause = f"it was made by something else meanwhile, so the result is in {kept}"
            raise FileExistsError(errno.EEXIST, cause, str(self.path))
        with naming(self.path):
            filesystem.replace(self.partial, self._target)

    def close(self) -> None:
        filesystem.remove(self.partial)


@contextmanager
def replacing(path: Path, force: bool = True) -> Iterator[Path]:
    """The file to write, which takes the place of `path` only if all goes well."""
    with closing(Destination(path, force)) as destination:
        with naming(path):
            yield destination.partial
        destination.publish()
