"""Files that only save time, such as compiled code. One that is damaged counts as missing."""

import errno
import hashlib
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

_CHECKSUM_BYTES = 32
_SHIPPED = Path(__file__).with_name("compiled")  # by hatch_build.py

_used: set[str] = set()


def folder() -> Path:
    return _places("")[0]


def _places(name: str) -> list[Path]:
    """What a read-only NUMBA_CACHE_DIR lacks, as in a classroom image, is kept for each user."""
    own = user_cache_path() / "nbody"
    if not (given := os.environ.get("NUMBA_CACHE_DIR")):
        return [own / name]
    beside = f"beside-{hashlib.sha256(os.fsencode(given)).hexdigest()[:8]}"
    return [Path(given, "nbody", name), own / beside / name]


def _checksum(name: str, data: bytes) -> bytes:
    return hashlib.sha256(name.encode() + data).digest()


def read(name: str) -> bytes | None:
    for path in *_places(name), _SHIPPED / name:
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(name, data := stored[_CHECKSUM_BYTES:]):
                _used.add(name)
                return data
    return None


def write(name: str, data: bytes) -> None:
    """If there is anywhere to. It needs no lock, since a torn file fails its checksum."""
    _used.add(name)
    for path in _places(name):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_checksum(name, data) + data)
            return


def collect() -> list[Path]:
    """Puts all that this process has read or written into `folder()`. Raises OSError."""
    paths = []
    for name in sorted(_used):
        paths.append(path := folder() / name)
        if (data := read(name)) is None:
            raise OSError(errno.EIO, "it could not be written", str(path))
        stored = _checksum(name, data) + data
        if not path.is_file() or path.read_bytes() != stored:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(stored)
    return paths
