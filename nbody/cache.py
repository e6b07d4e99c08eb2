"""Files that only save time, such as compiled code. One that is damaged counts as missing."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

_CHECKSUM_BYTES = 32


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
    for path in _places(name):
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(name, data := stored[_CHECKSUM_BYTES:]):
                return data
    return None


def write(name: str, data: bytes) -> None:
    """If there is anywhere to. It needs no lock, since a torn file fails its checksum."""
    for path in _places(name):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_checksum(name, data) + data)
            return
