"""Which bodies may be replaced by a centre of mass, and how weak a tide may be left out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Array
from nbody.keys.selection import selected

# At the method's default eta, and at most. It goes as eta⁴, to keep pace with a step's error.
_TOLERANCE, _LOOSEST = 1e-8, 1e-6


def kinds_and_sizes(settings: Any, names: tuple[str, ...]) -> tuple[NDArray[np.int64], Array]:
    """Each body's kind, and the size of the widest group that it may be in.

    Bodies of a kind escape alike. It is negative where a centre of mass cannot stand for the body.
    """
    is_alone, widest, traits = np.zeros(len(names), bool), np.full(len(names), np.inf), []
    for force in settings.forces:
        is_alone |= force.involves(names)
    for trigger in settings.events:
        is_alone |= selected([trigger.center or ""], names)
        if trigger.widest_group:
            traits.append(covered := trigger.covers(names))
            widest[covered] = np.minimum(widest[covered], trigger.widest_group)
        else:
            is_alone |= trigger.covers(names)
    kinds = np.zeros(len(names), np.int64)
    for trait in traits:
        kinds = np.unique(2 * kinds + trait, return_inverse=True)[1]
    return np.where(is_alone, -1, kinds), widest


def tolerance_at(eta: float, default_eta: float) -> float:
    return max(
        min(_TOLERANCE * min(eta / default_eta, 10) ** 4, _LOOSEST), float(np.finfo(float).eps)
    )
