"""The folder that keeps the members' run files. A note in it says which sweep they are of."""

import errno
from contextlib import suppress
from pathlib import Path

from nbody.storage import filesystem
from nbody.sweeps.member import Row, kept_file

_NOTE = ".sweep"


class KeptRuns:
    def __init__(self, folder: Path, fingerprint: str, members: int) -> None:
        filesystem.check_name(folder)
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
                filesystem.remove(file)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / _NOTE).write_text(f"{self._fingerprint} {self._members}\n", "ascii")
