"""The sources near each body, where a method keeps lists of them. Searches may use those."""

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Array, Indices
from nbody.core.jit import inline
from nbody.core.parts import Part


class NeighborLists(Part):
    members: NDArray[np.int32]  # [body, k], in order of column
    counts: Indices
    # No source that a body's list lacks comes within this distance of it, during its present step.
    # Nor has any a stronger tide there than the `usual_gm` would have at that distance.
    clearance: Array
    usual_gm: float


NO_LISTS = NeighborLists(np.zeros((0, 2), np.int32), np.zeros(0, np.int64), np.zeros(0), 0.0)


@inline
def clearance_of(lists: NeighborLists, i: int) -> float:
    return float(lists.clearance[i] if len(lists.clearance) else 0.0)


@inline
def distrust(lists: NeighborLists, i: int) -> None:
    """Until its list is made again."""
    if len(lists.clearance):
        lists.clearance[i] = 0.0
