"""The least and the greatest distance: of an orbit, or of a close approach."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Self

from nbody.algebra import Pack, dot, sqrt
from nbody.events.base import ROUND_OFF, Trigger
from nbody.keys.clause import Conditions
from nbody.keys.section import Fault, measured
from nbody.keys.selection import selected
from nbody.keys.units import LENGTH
from nbody.keys.values import Positive


class _Turning(Trigger):
    has_distance = True

    @staticmethod
    def event_function(p: Any, contact: float, x: Pack, v: Pack) -> tuple[Pack, Pack, Pack]:
        return dot(x, v), 0.0, ROUND_OFF * sqrt(dot(x, x) * dot(v, v))


class Approach(_Turning):
    example: ClassVar = {"distance": 2}
    is_of_pairs = is_least_distance = True
    marker = "o"

    distance: Annotated[Positive, measured(LENGTH)]

    def faults(self, start: Conditions) -> Iterator[Fault]:
        yield from super().faults(start)
        if self.around is None and self.covers(start.bodies.names).sum() < 2:
            yield "bodies", "needs at least two bodies; or one, and another as `around`"

    @property
    def within(self) -> float:
        return self.distance


class _Apsis(_Turning):
    def with_defaults(self, start: Conditions) -> Self:
        """The heaviest body that is not among its `bodies`; if all are, the heaviest."""
        in_a_galaxy = any(force.is_potential for force in start.forces)
        if self.around is not None or in_a_galaxy or not start.bodies.masses.any():
            return self
        others = start.bodies.masses * ~selected(self.bodies, start.bodies.names)
        around = start.bodies.names[others.argmax()] if others.any() else start.heaviest
        return self.model_copy(update={"around": around})


class Pericenter(_Apsis):
    is_least_distance = True
    marker = "v"


class Apocenter(_Apsis):
    marker = "^"

    def crossings(self, direction: float) -> tuple[bool, bool]:
        return False, True
