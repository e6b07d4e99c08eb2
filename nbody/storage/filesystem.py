"""Reading, replacing and removing files, so that a reader never stands in a writer's way.

POSIX works like that. Windows does not replace a file that is open, but it renames one whose
readers all allow it. So nbody's readers do, and a writer moves the old file aside.
"""

import errno
import io
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

_RESERVED = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?", re.I)


def fault_on_windows(name: str) -> str | None:
    """Why no file can have that name there. Some such names would quietly write somewhere else."""
    if found := re.search(r'[<>:"|?*\0-\x1f]', name):
        return f"Windows does not allow {found[0]!r} in a name"
    if _RESERVED.fullmatch(name):
        return f"Windows keeps the name {name.partition('.')[0]} for a device"
    if name.endswith((".", " ")) and name != "..":
        return "Windows does not allow a name to end in a dot or a space"
    return None


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _READ, _DELETE, _SHARE_ALL, _OPEN_EXISTING = 0x8000_0000, 0x1_0000, 7, 3
    _SHARING_VIOLATION = 32
    # Virus scanners and search indexers open each new file for a moment.
    _PATIENCE_SECONDS = 2.0

    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.restype = wintypes.HANDLE

    def _descriptor(path: Path, access: int) -> int:
        handle = _create_file(str(path), access, _SHARE_ALL, None, _OPEN_EXISTING, 0, None)
        if handle == wintypes.HANDLE(-1).value:
            error = ctypes.WinError(ctypes.get_last_error())
            error.filename = str(path)
            raise error
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)

    def open_to_read(path: Path) -> io.FileIO:
        return io.FileIO(_descriptor(path, _READ))

    def check_name(path: Path) -> None:
        for name in path.parts[bool(path.anchor) :]:
            if cause := fault_on_windows(name):
                raise OSError(errno.EINVAL, cause, str(path))

    def check_not_in_use(path: Path) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return os.close(_descriptor(path, _DELETE))
            except OSError as error:
                if error.winerror != _SHARING_VIOLATION:
                    return None
            if time.monotonic() > deadline:
                raise OSError(errno.EBUSY, "another program has it open; close it there", str(path))
            time.sleep(0.02)

    def _moved_aside(path: Path) -> Path:
        """In place of one that was left there earlier, unless that is still being read."""
        check_not_in_use(path)
        *others, last = (path.with_name(f"{path.name}.{n}.discarded") for n in range(1, 100))
        for aside in others:
            with suppress(PermissionError):
                return path.replace(aside)
        return path.replace(last)

    def _discard(aside: Path) -> None:
        with suppress(PermissionError):  # it is mapped into some program's memory
            aside.unlink()

    def remove(path: Path) -> None:
        """If it is there. Deleted in place, it would keep its name until its readers had closed."""
        with suppress(FileNotFoundError):
            _discard(_moved_aside(path))

    def replace(source: Path, target: Path) -> None:
        check_not_in_use(source)
        try:
            source.replace(target)
        except PermissionError:
            if not target.exists():
                raise
            aside = _moved_aside(target)
            try:
                source.replace(target)
            except OSError:
                aside.replace(target)
                raise
            _discard(aside)

else:

    def open_to_read(path: Path) -> io.FileIO:
        return path.open("rb", buffering=0)

    def check_name(path: Path) -> None:
        pass

    def check_not_in_use(path: Path) -> None:
        pass

    def remove(path: Path) -> None:
        path.unlink(missing_ok=True)

    def replace(source: Path, target: Path) -> None:
        source.replace(target)
