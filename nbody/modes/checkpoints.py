"""An engine's state as bytes, from which it goes on to the same bits."""

import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from nbody.core.compiling import kernels_hash
from nbody.storage.packing import pack, unpack
from nbody.version import __version__

State = dict[str, Any]

# A log is emptied after every slice, and a workspace is filled before it is read.
_NOT_KEPT = ("log", "workspace")


def _arrays(part: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(part, np.ndarray):
        # The address of a compiled function holds only in this process.
        if "address" not in (part.dtype.names or ()):
            yield name, part
    elif isinstance(part, tuple):
        for key, item in zip(getattr(part, "_fields", range(len(part))), part, strict=True):
            yield from () if key in _NOT_KEPT else _arrays(item, f"{name}.{key}")


def arrays_of(parts: tuple[Any, ...]) -> State:
    """Kernels cannot allocate, so all that they remember is in the arrays of their parts."""
    return dict(_arrays(parts, "parts"))


def fill(parts: tuple[Any, ...], state: Mapping[str, Any]) -> None:
    for name, array in arrays_of(parts).items():
        if array.flags.writeable:
            array[...] = state[name]


def _build() -> str:
    return f"{__version__} {kernels_hash()}"


def packed(state: State, frames: int, events: int) -> bytes:
    """With how many frames and events there were at that point."""
    return pack({**state, "build": _build(), "frames": frames, "events": events})


def unpacked(data: bytes) -> State | None:
    """None if another version wrote it, whose arrays may mean something else. Raises ValueError."""
    try:
        state = unpack(data)
    except (zipfile.BadZipFile, OSError, EOFError, KeyError, NotImplementedError) as error:
        raise ValueError(error) from error
    return state if state.get("build") == _build() else None
