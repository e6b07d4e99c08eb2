"""A sweep's files: what an earlier call has left of them, and what may be replaced."""

import errno
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nbody.errors import AccuracyWarning
from nbody.results.destination import check_writable
from nbody.results.table import Table
from nbody.results.table_files import read_table, write_csv, write_table
from nbody.sweeps.logbook import Logbook, is_under_way
from nbody.sweeps.member import Row
from nbody.version import __version__


def table_path(output: str | os.PathLike[str]) -> Path:
    """Of the HDF5 file; the CSV file is beside it."""
    path = Path(output)
    return path.with_suffix(".h5") if path.suffix in (".csv", ".h5") else Path(f"{path}.h5")


class Outputs:
    """Ask for the `finished` table. If there is none, `begin`, `add` rows, and `finish`.

    Raises FileExistsError rather than replace another sweep's files unasked.
    """

    def __init__(self, path: Path | None, keep: Path | None, fingerprint: str, force: bool) -> None:
        self._path, self._keep, self._fingerprint, self._force = path, keep, fingerprint, force
        # Rows can be taken up again only along with their run files, wherever both have moved.
        folder = os.path.relpath(keep, path.parent) if path and keep else ""
        self._progress_key = f"{fingerprint} {folder}".strip()
        # Such a sweep was already allowed to replace what is there, an older table included.
        self._goes_on = bool(path and not force and is_under_way(path, self._progress_key))
        self._logbook: Logbook | None = None
        self._versions: set[str] = set()

    def finished(self) -> Table | None:
        if self._force or self._goes_on or not self._path:
            return None
        if not (found := read_table(self._path, self._fingerprint)):
            return None
        table, self._versions = found
        ran = np.flatnonzero(np.isin(table["status"], ["finished", "stopped"]))
        if self._keep and not self._kept().keys() >= set(ran.tolist()):
            cause = (
                f"it is finished, but its run files are not all in {self._keep.name}; leave out "
                "--keep, or run it again with --force (force=True in Python)"
            )
            raise FileExistsError(errno.EEXIST, cause, str(self._path))
        if not self._path.with_suffix(".csv").exists():
            write_csv(table, self._path)
        self._mention_versions()
        return table

    def begin(self, members: int) -> Iterator[list[Row]]:
        """Gives the rows that an earlier call has left. Read them all before adding any."""
        may_replace = self._force or self._goes_on
        if self._path:
            for file in self._path, self._path.with_suffix(".csv"):
                check_writable(file, may_replace)
            self._logbook = Logbook(self._path)
            for batch in self._logbook.earlier_rows(self._progress_key, self._force):
                self._versions.add(batch.nbody_version)
                yield batch.rows
        if self._kept() and not may_replace:
            cause = "it has run files already; choose another folder, or replace them with --force"
            raise FileExistsError(errno.EEXIST, cause, str(self._keep))
        if self._keep:
            self._keep.mkdir(parents=True, exist_ok=True)
        for member, file in self._kept().items() if self._force else ():
            if member < members:
                file.unlink()

    def _kept(self) -> dict[int, Path]:
        files = self._keep.glob("*.h5") if self._keep else ()
        numbered = (file for file in files if file.stem.isdecimal())
        return {int(f.stem): f for f in numbered if f.stem == str(int(f.stem))}

    def add(self, rows: list[Row]) -> None:
        if rows:
            self._versions.add(__version__)
            if self._logbook:
                self._logbook.add(rows)

    def finish(self, table: Table) -> None:
        if self._path and self._logbook:
            write_table(table, self._path, self._fingerprint, self._versions)
            self._logbook.finish()
        self._mention_versions()

    def _mention_versions(self) -> None:
        if others := ", ".join(sorted(self._versions - {__version__})):
            cause = (
                f"the table has rows that nbody {others} worked out, and this is {__version__}. "
                "To run them again, use --force (force=True in Python)."
            )
            warnings.warn(cause, AccuracyWarning, stacklevel=4)

    def close(self) -> None:
        if self._logbook:
            self._logbook.close()
