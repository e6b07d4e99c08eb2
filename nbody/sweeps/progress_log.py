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

from nbody.storage.destination import naming
from nbody.storage.lock import Locked
from nbody.sweeps.member import Row
from nbody.version import __version__

_SUFFIX = ".progress"
_LONGEST_TITLE = 1000


class Batch(NamedTuple):
    rows: list[Row]
    nbody_version: str


def _line(value: Any) -> bytes:
    text = json.dumps(value).encode()
    return b"%08x %b\n" % (zlib.crc32(text), text)


class Title(NamedTuple):
    sweep: str  # its fingerprint
    replaces: bool  # whatever table is there

    @property
    def line(self) -> bytes:
        return _line({"format": "nbody sweep progress 1", **self._asdict()})


def progress_at(table: Path, fingerprint: str) -> Title | None:
    """If that very sweep has begun there, and not ended."""
    with suppress(OSError), table.with_suffix(_SUFFIX).open("rb") as file:
        first = file.readline(_LONGEST_TITLE)
        titles = Title(fingerprint, False), Title(fingerprint, True)
        return next((title for title in titles if title.line == first), None)
    return None


class ProgressLog:
    def __init__(self, table: Path, title: Title) -> None:
        self._table, self._path, self._title = table, table.with_suffix(_SUFFIX), title
        self._locked = Locked(self._path, table)
        self._file = self._locked.file
        self._is_worth_keeping = self._path.stat().st_size > 0
        self._synced = 0.0

    def earlier_rows(self, force: bool) -> Iterator[Batch]:
        """Read them all before adding any. Raises FileExistsError if they are another sweep's."""
        title = self._title.line
        with self._path.open("rb") as lines:
            first = lines.readline(len(title))
            if not force and not title.startswith(first):
                cause = (
                    "it holds the progress of another sweep; choose another name, or start over "
                    "with --force (force=True in Python)"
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
        self._locked.close(delete=not self._is_worth_keeping)
