"""A uniform field, an engine's thrust, and a user's own function."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PlainValidator, model_validator

from nbody.forces.base import Force, SourcedForce
from nbody.keys.clause import Scene
from nbody.keys.functions import Function
from nbody.keys.section import Fault, fault_in, measured
from nbody.keys.units import ACCELERATION, FORCE, TIME
from nbody.keys.values import Positive, Vector, checked_direction, is_list, one_of_these

# How much of each of the velocity, the position and the orbit's normal.
DIRECTIONS = {
    "prograde": (1, 0, 0),
    "retrograde": (-1, 0, 0),
    "outward": (0, 1, 0),
    "inward": (0, -1, 0),
    "normal": (0, 0, 1),
    "antinormal": (0, 0, -1),
}


class Field(Force):
    acceleration: Annotated[Vector, measured(ACCELERATION)]

    def parameters(self, G: float) -> tuple[float, ...]:
        return self.acceleration


def _direction(value: Any) -> Any:
    return checked_direction(value) if is_list(value) else one_of_these(value, list(DIRECTIONS))


class Thrust(SourcedForce):
    acceleration: Annotated[Positive, measured(ACCELERATION)] | None = None
    force: Annotated[Positive, measured(FORCE)] | None = None
    direction: Annotated[Any, PlainValidator(_direction)] = "prograde"

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.bodies is None:
            raise fault_in("bodies", "is required: which bodies have the engine")
        if (self.acceleration is None) == (self.force is None):
            raise fault_in(
                "force" if self.force else "kind", "give one of `acceleration` and `force`"
            )
        return self

    @property
    def _follows_the_orbit(self) -> bool:
        return isinstance(self.direction, str)

    @property
    def has_unknown_rate(self) -> bool:
        return self._follows_the_orbit and self.source is None

    def with_defaults(self, scene: Scene) -> Self:
        """An orbit is about the heaviest of the other bodies, if any has gravity."""
        gm = scene.G * scene.bodies.masses * ~self.covers(scene.bodies.names)
        return self._filled(source=scene.bodies.names[gm.argmax()] if gm.any() else None)

    def faults(self, scene: Scene) -> Iterator[Fault]:
        yield from super().faults(scene)
        bodies, is_pushed = scene.bodies, self.covers(scene.bodies.names)
        for body in np.flatnonzero(is_pushed & (bodies.masses == 0))[: bool(self.force)]:
            yield "force", f"cannot move {bodies.names[body]!r}, of mass 0; give `acceleration`"
        if self._follows_the_orbit and self.start is None:
            x, v = (
                a - (0 if self.source is None else a[scene.column(self.source)])
                for a in (bodies.positions, bodies.velocities)
            )
            along = np.tensordot(DIRECTIONS[self.direction], [v, x, np.cross(x, v)], 1)
            for body in np.flatnonzero(is_pushed & ~along.any(1))[:1]:
                name = bodies.names[body]
                yield (
                    "direction",
                    f"{name!r} starts with no {self.direction} direction; give a vector",
                )

    def parameters(self, G: float) -> tuple[float, ...]:
        along = (
            DIRECTIONS[self.direction] if self._follows_the_orbit else (0, 0, 0, *self.direction)
        )
        return self.acceleration or 0.0, self.force or 0.0, *along


class Custom(SourcedForce):
    function: Function
    timescale: Annotated[Positive, measured(TIME)] | None = None  # on which it changes

    @property
    def has_unknown_rate(self) -> bool:
        return self.timescale is None

    def parameters(self, G: float) -> tuple[float, ...]:
        return (1 / self.timescale if self.timescale else 0.0,)
