"""A body passes a distance on its way out."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np

from nbody.algebra import Pack, dot
from nbody.events.base import Trigger
from nbody.keys.clause import Conditions
from nbody.keys.section import measured
from nbody.keys.units import LENGTH
from nbody.keys.values import Positive

# A group escapes when its centre does, so it must be a point beside that distance.
_WIDEST_GROUP = 1e-3


class Escape(Trigger):
    example: ClassVar = {"distance": 9}
    is_about_barycenter = is_state = True
    marker = ">"

    distance: Annotated[Positive, measured(LENGTH)]

    def with_defaults(self, start: Conditions) -> Self:
        """The kernel's barycentre coasts, so where a force pushes it, its source stands in."""
        pushing = (
            force
            for force in start.forces
            if not force.reacts and start.bodies.masses[force.covers(start.bodies.names)].any()
        )
        if all(force.center for force in start.forces) and (force := next(pushing, None)):
            masses = np.where(force.at_center(start.bodies.names), start.bodies.masses, -1)
            return self._filled(around=start.bodies.names[masses.argmax()])
        return self

    @property
    def widest_group(self) -> float:
        return _WIDEST_GROUP * self.distance

    @staticmethod
    def event_function(p: Any, contact: float, x: Pack, v: Pack) -> tuple[Pack, Pack, Pack]:
        return dot(x, x) - p.distance * p.distance, dot(x, v), 0.0
