"""A sweep's files: what an earlier call has left of them, and what may be replaced."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nbody.errors import AccuracyWarning, Problem, ScenarioError, warn
from nbody.storage.destination import check_writable
from nbody.storage.filesystem import check_name, remove
from nbody.sweeps.member import Row, kept_file
from nbody.sweeps.progress_log import ProgressLog, Title, progress_at
from nbody.sweeps.table import TableData
from nbody.sweeps.table_files import read_table, write_csv, write_table
from nbody.version import __version__

_NOTE = ".sweep"


class KeptRuns:
    """The folder that keeps the members' run files. A note in it says which sweep they are of."""

    def __init__(self, folder: Path, fingerprint: str, members: int) -> None:
        check_name(folder)
        self.folder, self._fingerprint, self._members = folder, fingerprint, members
        self._is_ours, self._earlier_members = False, 0
        with suppress(OSError, ValueError):
            owner, count = (folder / _NOTE).read_text("ascii").split()
            self._is_ours, self._earlier_members = owner == fingerprint, int(count)

    def has_run_of(self, row: Row) -> bool:
        """Only a member that ran to an end is sure to have left one."""
        is_there = self._is_ours and kept_file(self.folder, row["member"]).exists()
        return is_there or row["status"] not in ("finished", "stopped")

    def in_the_way(self) -> list[Path]:
        """The files with the name of a member, of this sweep or of the one that was here."""
        most = max(self._members, self._earlier_members)
        numbers = {int(file.stem) for file in self.folder.glob("*.h5") if file.stem.isdecimal()}
        files = (kept_file(self.folder, number) for number in numbers if number < most)
        return [file for file in files if file.exists()]

    def claim(self, force: bool, goes_on: bool) -> None:
        """Raises FileExistsError rather than replace files unasked."""
        if not (goes_on and self._is_ours):
            files = self.in_the_way()
            if files and not force:
                cause = "it has run files already; choose another, or replace them with --force"
                raise FileExistsError(errno.EEXIST, cause, str(self.folder))
            for file in files:
                remove(file)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / _NOTE).write_text(f"{self._fingerprint} {self._members}\n", "ascii")


def table_path(output: str | os.PathLike[str]) -> Path:
    """Of the HDF5 file; the CSV file is beside it."""
    path = Path(output)
    check_name(path)  # before it is read, which on a device would wait for ever
    return path.with_suffix(".h5") if path.suffix in (".csv", ".h5") else Path(f"{path}.h5")


class Outputs:
    """Ask for the `finished` table. If there is none, `begin`, `add` rows, and `finish`.

    Raises FileExistsError rather than replace another sweep's files unasked.
    """

    def __init__(
        self, path: Path | None, kept: KeptRuns | None, fingerprint: str, force: bool
    ) -> None:
        self._path, self._kept, self._fingerprint, self._force = path, kept, fingerprint, force
        self._files = [path, path.with_suffix(".csv")] if path else []
        self._earlier = progress_at(path, fingerprint) if path and not force else None
        # A forced sweep that was stopped is still to replace the older table.
        self._replaces = force or bool(self._earlier and self._earlier.replaces)
        self._log: ProgressLog | None = None
        self._versions: set[str] = set()

    def spare(self, inputs: set[Path]) -> None:
        """Raises ScenarioError if any of them would be replaced, even by force."""
        outputs = [*self._files, *(self._kept.in_the_way() if self._kept else ())]
        for file in {file.resolve() for file in outputs} & {file.resolve() for file in inputs}:
            cause = "cannot be both an input and an output of the sweep"
            raise ScenarioError(Problem(cause, file=str(file)))

    def finished(self) -> TableData | None:
        if self._replaces or not self._path:
            return None
        if not (found := read_table(self._path, self._fingerprint)):
            return None
        table, self._versions = found
        rows = ({"member": k, "status": status} for k, status in enumerate(table["status"]))
        if self._kept and not all(map(self._kept.has_run_of, rows)):
            cause = (
                f"it is finished, but its run files are not all in {self._kept.folder.name}; leave "
                "out --keep, or run it again with --force (force=True in Python)"
            )
            raise FileExistsError(errno.EEXIST, cause, str(self._path))
        if not self._path.with_suffix(".csv").exists():
            write_csv(table, self._path)
        self._mention_versions()
        return table

    def begin(self, members: int) -> Iterator[list[Row]]:
        """Gives the rows that an earlier call has left. Read them all before adding any."""
        done = set()
        if self._path:
            check_writable(self._path, self._replaces)
            self._log = ProgressLog(self._path, Title(self._fingerprint, self._replaces))
            for rows, version in self._log.earlier_rows(self._force):
                self._versions.add(version)
                done |= {row["member"] for row in rows}
                yield list(filter(self._kept.has_run_of, rows)) if self._kept else rows
            # With every row there, a CSV file is what was written just before a kill.
            check_writable(self._path.with_suffix(".csv"), self._replaces or len(done) == members)
        if self._kept:
            self._kept.claim(self._force, goes_on=bool(self._earlier))

    def add(self, rows: list[Row]) -> None:
        if rows:
            self._versions.add(__version__)
            if self._log:
                self._log.add(rows)

    def finish(self, table: TableData) -> None:
        if self._path and self._log:
            write_table(table, self._path, self._fingerprint, self._versions)
            self._log.finish()
        self._mention_versions()

    def _mention_versions(self) -> None:
        if others := ", ".join(sorted(self._versions - {__version__})):
            cause = (
                f"the table has rows that nbody {others} worked out, and this is {__version__}. "
                "To run them again, use --force (force=True in Python)."
            )
            warn(cause, AccuracyWarning)

    def close(self) -> None:
        if self._log:
            self._log.close()
