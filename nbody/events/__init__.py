"""The entries of `events`, and the key `collisions`."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Self

from pydantic import model_validator

from nbody.keys.clause import Clause, Scene
from nbody.keys.functions import function_or
from nbody.keys.section import Fault, Section, by_kind, fault_in, measured
from nbody.keys.selection import selected
from nbody.keys.units import LENGTH
from nbody.keys.values import Direction, Name, Number, Positive, Share, one_of


class Collisions(Section):
    outcome: Annotated[Any, *function_or("stop", "merge", "bounce", "ignore")] = "stop"
    restitution: Share | None = None

    @model_validator(mode="after")
    def _bounces(self) -> Self:
        if self.restitution is not None and self.outcome != "bounce":
            raise fault_in("restitution", "needs `outcome: bounce`")
        return self


class Trigger(Clause):
    """What to look for, and what to do then."""

    center_key: ClassVar = "around"
    why_empty: ClassVar = "has no body to watch but the one it is `around`"

    around: Name | None = None
    action: Annotated[Any, *function_or("log", "stop", "remove")] = "log"


class Approach(Trigger):
    distance: Annotated[Positive, measured(LENGTH)]

    def faults(self, scene: Scene) -> Iterator[Fault]:
        yield from super().faults(scene)
        if self.around is None and self.covers(scene.bodies.names).sum() < 2:
            yield "bodies", "needs at least two bodies; or one, and another as `around`"


class Escape(Trigger):
    distance: Annotated[Positive, measured(LENGTH)]

    def with_defaults(self, scene: Scene) -> Self:
        """The kernel's barycentre coasts, so where a force pushes it, its source stands in."""
        pushing = (
            force
            for force in scene.forces
            if not force.keeps_momentum
            and scene.bodies.masses[force.covers(scene.bodies.names)].any()
        )
        if all(force.center for force in scene.forces) and (force := next(pushing, None)):
            return self._filled(around=force.center)
        return self


class Apsis(Trigger):
    def with_defaults(self, scene: Scene) -> Self:
        """The heaviest body that is not itself watched; if all are, the heaviest."""
        in_a_galaxy = any(force.is_potential for force in scene.forces)
        if self.around is not None or in_a_galaxy or not scene.bodies.masses.any():
            return self
        others = scene.bodies.masses * ~selected(self.bodies, scene.bodies.names)
        around = scene.bodies.names[others.argmax()] if others.any() else scene.heaviest
        return self.model_copy(update={"around": around})


class Crossing(Trigger):
    normal: Direction = (0.0, 0.0, 1.0)
    offset: Annotated[Number, measured(LENGTH)] = 0.0
    direction: Annotated[str, one_of("both", "up", "down")] = "both"  # up is along the normal


KINDS: dict[str, type[Trigger]] = {
    "approach": Approach,
    "escape": Escape,
    "pericenter": Apsis,
    "apocenter": Apsis,
    "crossing": Crossing,
}

AnyTrigger = Annotated[Any, by_kind(KINDS)]
