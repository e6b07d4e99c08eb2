"""The point at which a force has no direction, and across which it jumps.

No step can resolve a jump. So the engine rounds the cusp off, over the least width that the clock
can count steps across, and shortens the steps in proportion to the distance from it.
"""

from typing import NamedTuple

NOWHERE, IN_POSITION, IN_VELOCITY = range(3)


class Cusp(NamedTuple):
    """At zero position or velocity, about which the force is central."""

    space: int
    flattening: float = 1.0  # of its equipotentials, along z
    # A body that lies in a cusp would swing without limit to its rate. So for one that cannot climb
    # out of this `core`, against that `gravity`, the cusp is as wide as the core.
    core: float = 0.0
    gravity: float = 0.0


SMOOTH = Cusp(NOWHERE)
