"""The neighbour scheme (Ahmad and Cohen 1973; Makino and Aarseth 1992), for block steps.

A body's gravity is split in two. The *irregular* force of its few neighbours is summed at every
step. The *regular* force of all the others changes slowly, so it is summed only at every few steps,
and follows its Taylor series in between. The Hermite method sees just the total.

Each regular step corrects the body's motion for what that series missed, and lists its neighbours
again.
"""

import math

MOST_NEIGHBORS = 128


def wanted_neighbors(sources: int) -> int:
    """The time of a run hardly changes between half of that and twice."""
    return round(min(max(0.6 * math.sqrt(sources), 8), MOST_NEIGHBORS))


def pairs_per_step(sources: int, order: int) -> float:
    """That would take as long to sum directly as one body's step does, with its regular ones."""
    # Above order 4 most steps are regular ones, and those are in double precision.
    return 110 + 2.5 * wanted_neighbors(sources) + sources * (0.12 if order == 4 else 0.6)
