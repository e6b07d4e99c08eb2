"""An engine's state as bytes. This build goes on to the same bits, and others as accurately."""

import zipfile
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from nbody.core.compiling import kernels_hash
from nbody.modes.engine import PhysicalState
from nbody.storage.packing import pack, unpack
from nbody.storage.records import event_from
from nbody.version import __version__

State = dict[str, Any]

# A log is emptied after every slice, and a workspace is filled before it is read.
_NOT_KEPT = ("log", "workspace")


class Checkpoint(NamedTuple):
    frames: int  # how many there were at that point
    events: int
    state: State | None  # None if another build wrote it, whose arrays may mean something else
    physical: PhysicalState | None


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


def build() -> str:
    return f"{__version__} {kernels_hash()}"


def packed(state: State, physical: PhysicalState | None, frames: int, events: int) -> bytes:
    own = {f"physical.{key}": item for key, item in physical._asdict().items()} if physical else {}
    return pack({**state, **own, "build": build(), "frames": frames, "events": events})


def unpacked(data: bytes) -> Checkpoint:
    """Raises ValueError."""
    try:
        state = unpack(data)
        keys = (key for key in PhysicalState._fields if f"physical.{key}" in state)
        if own := {key: state[f"physical.{key}"] for key in keys}:
            own["imminent"] = list(map(event_from, own["imminent"]))
        physical, is_ours = PhysicalState(**own) if own else None, state["build"] == build()
        return Checkpoint(state["frames"], state["events"], state if is_ours else None, physical)
    except (
        zipfile.BadZipFile,
        OSError,
        EOFError,
        KeyError,
        TypeError,
        NotImplementedError,
    ) as error:
        raise ValueError(error) from error
