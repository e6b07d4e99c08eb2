"""The rows of a sweep that is under way, kept on the disk as they come: a checked line a batch."""

import errno
import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from nbody.results.destination import naming
from nbody.results.lock import close_locked, open_locked
from nbody.sweeps.member import Row
from nbody.version import __version__

_SUFFIX = ".progress"


class Batch(NamedTuple):
    rows: list[Row]
    nbody_version: str


def _line(value: Any) -> bytes:
    text = json.dumps(value).encode()
    return b"%08x %b\n" % (zlib.crc32(text), text)


def _title(key: str) -> bytes:
    return _line({"format": "nbody sweep progress 1", "sweep": key})


def is_under_way(table: Path, key: str) -> bool:
    """Whether that very sweep has begun there, and not ended."""
    with suppress(OSError), table.with_suffix(_SUFFIX).open("rb") as file:
        return file.read(len(_title(key))) == _title(key)
    return False


class Logbook:
    def __init__(self, table: Path) -> None:
        self._table, self._path = table, table.with_suffix(_SUFFIX)
        self._file = open_locked(self._path, table)
        self._is_worth_keeping = self._path.stat().st_size > 0
        self._synced = 0.0

    def earlier_rows(self, key: str, force: bool) -> Iterator[Batch]:
        """Read them all before adding any. Raises FileExistsError if they are another sweep's."""
        title = _title(key)
        with self._path.open("rb") as lines:
            first = lines.readline(len(title))
            if not force and not title.startswith(first):
                cause = (
                    "it holds the progress of another sweep, or of one with another --keep; "
                    "choose another name, or start over with --force "
                    "(force=True in Python)"
                )
                raise FileExistsError(errno.EEXIST, cause, str(self._path))
            end = len(title) if first == title and not force else 0
            for line in lines if end else ():
                if line[:8] != b"%08x" % zlib.crc32(line[9:-1]):
                    break  # torn by a kill or a full disk
                end += len(line)
                yield Batch(**json.loads(line[9:]))
        self._file.truncate(end)
        self._file.seek(end)
        # With no rows it still says that an older table is to be replaced.
        self._is_worth_keeping = end > 0 or (force and self._table.exists())
        self._write(b"" if end else title)

    def add(self, rows: list[Row]) -> None:
        self._write(_line(Batch(rows, __version__)._asdict()))
        self._is_worth_keeping = True

    def _write(self, data: bytes) -> None:
        with naming(self._path):
            while data:
                data = data[self._file.write(data) :]
            if time.monotonic() > self._synced + 1:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()

    def finish(self) -> None:
        self._is_worth_keeping = False

    def close(self) -> None:
        close_locked(self._file, self._path, delete=not self._is_worth_keeping)
