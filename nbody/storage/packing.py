"""Named arrays and JSON values as bytes, with no pickle."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

_PLAIN = "json"


def pack(values: Mapping[str, Any]) -> bytes:
    """In NumPy's `.npz` format, which has checksums."""
    arrays: dict[str, Any] = {k: v for k, v in values.items() if isinstance(v, np.ndarray)}
    plain = json.dumps({key: value for key, value in values.items() if key not in arrays})
    arrays[_PLAIN] = np.frombuffer(plain.encode(), np.uint8)
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    return packed.getvalue()


def unpack(packed: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        values = dict(arrays)
    return {**json.loads(values.pop(_PLAIN).tobytes()), **values}
