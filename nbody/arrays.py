"""Names for the types of plain arrays, and the square of a vector."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.signedinteger[Any]]


def squared(vectors: Array) -> Array:
    """Their lengths' squares, over the last axis."""
    return np.asarray(np.einsum("...k,...k->...", vectors, vectors))
