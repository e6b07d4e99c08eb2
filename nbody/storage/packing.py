"""Named arrays and JSON values as bytes, with no pickle."""

import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.lib import format as npy

from nbody.arrays import in_parts
from nbody.bodies.names import CompactNames

_PLAIN = "json"
# The most that an array's headers take besides its name and type, and that the archive's end does.
_HEADERS, _END = 360, 100


class _Stream(io.RawIOBase):
    def __init__(self, write: Callable[[Any], Any]) -> None:
        self._write = write

    def write(self, data: Any) -> int:
        self._write(data)
        return memoryview(data).nbytes


class Packed:
    """In NumPy's `.npz` format, which has checksums.

    The arrays may take hundreds of megabytes, and are not copied. So write it before they change.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._arrays = {k: v for k, v in values.items() if isinstance(v, np.ndarray)}
        self._plain = {key: value for key, value in values.items() if key not in self._arrays}
        self._text_bytes = sum(map(len, _as_json(self._plain)))
        self.most_bytes = (self._text_bytes + _HEADERS + _END) + sum(
            array.nbytes + len(f"{key}{key}{array.dtype.descr}".encode()) + _HEADERS
            for key, array in self._arrays.items()
        )

    def write(self, write: Callable[[Any], Any]) -> None:
        """Hands its bytes to that function, a part at a time."""
        with zipfile.ZipFile(_Stream(write), "w") as archive:

            def add(key: str, like: Any, parts: Iterable[Any]) -> None:
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(like))
                    member.writelines(parts)

            for key, given in self._arrays.items():
                array = np.require(given, requirements="C")
                add(key, array, [array.reshape(-1).view(np.uint8).data])
            text = np.broadcast_to(np.uint8(0), self._text_bytes)
            add(_PLAIN, text, map(str.encode, _as_json(self._plain)))

    def __bytes__(self) -> bytes:
        whole = io.BytesIO()
        self.write(whole.write)
        return whole.getvalue()


def _as_json(values: Mapping[str, Any]) -> Iterator[str]:
    """In parts, of ASCII."""
    yield "{"
    for number, (key, value) in enumerate(values.items()):
        yield f"{', ' * bool(number)}{json.dumps(key)}: "
        if isinstance(value, CompactNames):
            for part in in_parts(len(value)):
                yield (", " if part.start else "[") + json.dumps(value[part])[1:-1]
            yield "]"
        else:
            yield json.dumps(value)
    yield "}"


def unpack(packed: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        values = dict(arrays)
    return {**json.loads(values.pop(_PLAIN).tobytes()), **values}
