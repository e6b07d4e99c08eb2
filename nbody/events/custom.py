"""A user's own function of the whole system, whose changes of sign are the events."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from nbody.bodies import Bodies
from nbody.events.base import Directed
from nbody.keys.clause import Conditions
from nbody.keys.functions import Function
from nbody.keys.section import Fault

if TYPE_CHECKING:
    from nbody.core.parts import Call
    from nbody.events.search.detector import Sought


class Custom(Directed):
    """function(t, positions, velocities) -> a number, with a row for each body."""

    example: ClassVar = None
    has_rows = True

    function: Function

    def faults(self, start: Conditions) -> Iterator[Fault]:
        if self.around is not None:
            yield "around", "is not needed; list that body in `bodies`, and subtract its row"

    def prepare(self, bodies: Bodies, time: float) -> None:
        from nbody.events.search import function

        rows = self.rows(bodies.names)
        function.try_out(self.function, time, bodies.positions[rows], bodies.velocities[rows])

    def searches(self, sought: "Sought") -> list["Call"]:
        from nbody.events.search import function

        return [function.call(sought, self.function)]
