"""Opens a run: its HDF5 file, the journal beside that, or the two together."""

import errno
import os
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nbody.errors import RunFileError
from nbody.storage import journal, sealed
from nbody.storage.journal import Contents, journal_of
from nbody.storage.run import LAZY_BYTES, RunData
from nbody.storage.saved import Origin, Saved, read_journal, read_setup
from nbody.storage.stored import OpenFile


class Unsealed(NamedTuple):
    file: OpenFile
    contents: Contents
    origin: Origin


class Opened(NamedTuple):
    saved: Saved
    unsealed: Unsealed | None


def is_run(path: Path) -> bool:
    """Whether it looks like a run, finished or not, rather than a scenario or a table."""
    try:
        with (path if path.exists() else journal_of(path)).open("rb") as file:
            return file.read(len(sealed.SIGNATURE)) in (sealed.SIGNATURE, journal.SIGNATURE[:8])
    except (OSError, ValueError):
        return False


def run_path(path: str | os.PathLike[str]) -> Path:
    """A journal stands for the file that it is to become."""
    path = Path(path)
    return path.with_suffix("") if path.suffix == journal.SUFFIX else path


def load(path: str | os.PathLike[str]) -> RunData:
    """Raises OSError and RunFileError."""
    path = run_path(path)
    saved, unsealed = open_run(path, with_state=False)
    arrays = saved.arrays
    if sum(array.nbytes for array in arrays.values()) <= LAZY_BYTES:
        arrays = {name: np.asarray(array) for name, array in arrays.items()}
    return RunData(saved.setup, arrays, saved.events, saved.outcome, path, is_sealed=not unsealed)


def _opened(path: Path) -> OpenFile | None:
    try:
        return OpenFile(path)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
            return None
        raise


@contextmanager
def _reading(file: OpenFile) -> Iterator[None]:
    faults = OSError, LookupError, ValueError, TypeError, RuntimeError, AttributeError
    try:
        yield
    except RunFileError:
        raise
    except (*faults, struct.error, zipfile.BadZipFile) as error:
        raise file.damaged(error) from error


def open_journal(path: Path) -> Unsealed | None:
    """The one beside that run file, if it has got as far as a checkpoint."""
    if (file := _opened(journal_of(path.resolve()))) is None:
        return None
    with _reading(file):
        contents = journal.scan(file)
        return Unsealed(file, contents, read_setup(file, contents)[1]) if contents.slot else None


def open_run(path: Path, with_state: bool) -> Opened:
    # In this order, since a writer puts the file in place before it deletes the journal.
    unsealed, file = open_journal(path), _opened(path)
    # Another file than the journal began with is its sealed form, or is from elsewhere.
    if unsealed and (not file or unsealed.origin.found == sealed.fingerprint(file)):
        return Opened(read_unsealed(unsealed, file), unsealed)
    if not file:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    with _reading(file):
        return Opened(sealed.read_sealed(file, with_state), None)


def read_unsealed(unsealed: Unsealed, file: OpenFile | None) -> Saved:
    base = None
    if unsealed.origin.continues:
        if not file or unsealed.origin.found != sealed.fingerprint(file):
            name = run_path(unsealed.file.path).name
            raise RunFileError(f"{unsealed.file.path}: continues a {name} that is no longer there")
        with _reading(file):
            base = sealed.read_sealed(file, with_state=False)
    with _reading(unsealed.file):
        return read_journal(unsealed.file, unsealed.contents, base)
