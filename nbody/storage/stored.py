"""Arrays that stay on the disk, in one piece or several, until a part of them is asked for."""

import math
import operator
import threading
import weakref
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from nbody.arrays import Array
from nbody.errors import RunFileError
from nbody.storage.filesystem import open_to_read
from nbody.storage.records import with_bodies

DOUBLE = np.dtype("<f8")
_BLOCK_BYTES = 2**22
# A gap of less than this is cheaper to read than to skip.
_GAP_BYTES = 2**13


class OpenFile:
    """Stays open while anything refers to it, so it outlives being replaced or deleted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.handle = open_to_read(path)
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, self.handle.close)

    def read(self, offset: int, size: int) -> bytes:
        """Fewer bytes, where the file ends sooner."""
        parts = []
        with self._lock:
            self.handle.seek(offset)
            while size and (part := self.handle.read(min(size, 2**28))):
                parts.append(part)
                size -= len(part)
        return b"".join(parts)

    def damaged(self, detail: object) -> RunFileError:
        return RunFileError(f"{self.path}: is damaged or incomplete ({detail})")


@dataclass(frozen=True)
class Span:
    """Bytes of a file, which are read a part at a time."""

    file: OpenFile
    offset: int
    size: int

    def __iter__(self) -> Iterator[bytes]:
        for start in range(0, self.size, _BLOCK_BYTES):
            yield self.file.read(self.offset + start, min(self.size - start, _BLOCK_BYTES))


class Piece(NamedTuple):
    """Consecutive frames of one variable."""

    file: OpenFile
    offset: int
    first: int
    frames: int
    bodies: int  # fewer than the array's, if some were added later
    checksum: int | None = None


class StoredArray(NDArrayOperatorsMixin):
    """Indexing reads only what it picks. Anything else that an array does reads the whole."""

    dtype = DOUBLE

    def __init__(self, pieces: Sequence[Piece], shape: tuple[int, ...]) -> None:
        """A piece takes the place of all frames from its first on."""
        self.shape, self.ndim = shape, len(shape)
        self.pieces: list[Piece] = []
        for piece in pieces:
            while self.pieces and self.pieces[-1].first >= piece.first:
                self.pieces.pop()
            self.pieces += [piece] * (piece.first < shape[0])
        self._starts = [piece.first for piece in self.pieces] + [shape[0]]
        self._bodies = shape[1] if shape[1:] else 0
        self._row_bytes = DOUBLE.itemsize * math.prod(shape[1:])
        self.nbytes = self._row_bytes * shape[0]
        ends = [0] + [piece.first + piece.frames for piece in self.pieces]
        if any(map(operator.gt, self._starts, ends)):
            raise ValueError("frames are missing")

    def __len__(self) -> int:
        return self.shape[0]

    def _numbers(self, piece: Piece, start: int, size: int) -> Array:
        data = piece.file.read(piece.offset + start, size)
        if len(data) < size:
            raise piece.file.damaged("it ends too soon")
        return np.frombuffer(data, DOUBLE)

    def _rows(self, piece: Piece, first: int, count: int) -> Array:
        """As they are stored."""
        shape = (count, piece.bodies, 3)[: self.ndim]
        size = DOUBLE.itemsize * math.prod(shape[1:])
        return self._numbers(piece, (first - piece.first) * size, count * size).reshape(shape)

    def blocks(self) -> Iterator[Array]:
        """All the frames in order, against their checksums."""
        most = max(1, _BLOCK_BYTES // self._row_bytes)
        for piece, stop in zip(self.pieces, self._starts[1:], strict=True):
            checksum, end = 0, piece.first + piece.frames
            for first in range(piece.first, end, most):
                rows = self._rows(piece, first, min(most, end - first))
                checksum = checksum if piece.checksum is None else zlib.crc32(rows.data, checksum)
                yield with_bodies(rows[: max(stop - first, 0)], self._bodies)
            if piece.checksum not in (None, checksum):
                raise piece.file.damaged(f"frames from number {piece.first} fail their checksum")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        whole, at = np.empty(self.shape, dtype or np.float64), 0
        for block in self.blocks():
            whole[at : at + len(block)] = block
            at += len(block)
        return whole

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keys: Any) -> Any:
        if any(isinstance(output, StoredArray) for output in keys.get("out", ())):
            raise ValueError("an array on the disk is read-only")
        wholes = (np.asarray(item) if isinstance(item, StoredArray) else item for item in inputs)
        return getattr(ufunc, method)(*wholes, **keys)

    def __getitem__(self, key: Any) -> Any:
        frames, *rest = key if isinstance(key, tuple) and key else (key,)
        if isinstance(frames, int | np.integer):
            return self._picked([range(len(self))[frames]], [])[(0, *rest)]
        if isinstance(frames, slice):
            chosen = range(len(self))[frames]
            order = 1 if chosen.step > 0 else -1
            return self._picked(chosen[::order], rest)[::order]
        if np.ndim(frames) == 1 and not any(map(np.ndim, rest)):
            unique, back = np.unique(np.arange(len(self))[frames], return_inverse=True)
            return self._picked(unique.tolist(), rest)[back]
        return np.asarray(self)[key]

    def _picked(self, frames: Sequence[int], rest: list[Any]) -> Array:
        """Of frames in rising order."""
        own = (slice(None), *rest)
        picked = np.empty((len(frames), *np.empty((0, *self.shape[1:]))[own].shape[1:]))
        is_track = bool(rest) and isinstance(rest[0], int | np.integer)
        done = 0
        while done < len(frames):
            first, number = frames[done], bisect_right(self._starts, frames[done]) - 1
            piece, count = self.pieces[number], 1
            if is_track and self._row_bytes > _GAP_BYTES:
                size, body = self._row_bytes // self.shape[1], range(self.shape[1])[rest[0]]
                start = ((first - piece.first) * piece.bodies + body) * size
                values = self._numbers(piece, start, size * (body < piece.bodies))
                values = with_bodies(values.reshape(1, len(values) and 1, *self.shape[2:]), 1)
                picked[done] = values[(0, 0, *rest[1:])]
            else:
                skipped = frames[min(done + 1, len(frames) - 1)] - first - 1
                if skipped * self._row_bytes < _GAP_BYTES:
                    last = min(
                        first + _BLOCK_BYTES // self._row_bytes, self._starts[number + 1] - 1
                    )
                    count = bisect_right(frames, last) - done
                wanted = np.asarray(frames[done : done + count]) - first
                rows = self._rows(piece, first, wanted[-1] + 1)[wanted]
                picked[done : done + count] = with_bodies(rows, self._bodies)[own]
            done += count
        return picked

    def mapped(self) -> Any:
        """A true, read-only array that the system pages in, if it is in one piece; else itself."""
        is_sealed = len(self.pieces) == 1 and self.pieces[0].checksum is None
        if is_sealed and self._bodies in (0, self.pieces[0].bodies):
            file, offset = self.pieces[0][:2]
            try:
                return np.asarray(np.memmap(file.handle, DOUBLE, "r", offset, self.shape))
            except (OSError, ValueError):
                pass  # the file system or the address space does not allow it
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)

    def __repr__(self) -> str:
        return f"<array of shape {self.shape}, on the disk>"
