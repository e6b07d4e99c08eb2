"""An engine's push of a constant size, in a fixed direction or one that follows the orbit."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import PlainValidator, model_validator

from nbody.algebra import Pack, cross, dot, norm, value, xyz
from nbody.arrays import Array
from nbody.forces.base import SourcedForce
from nbody.forces.cusps import IN_POSITION, IN_VELOCITY, SMOOTH, Cusp
from nbody.keys.clause import Conditions
from nbody.keys.section import Fault, fault_in, measured
from nbody.keys.units import ACCELERATION, FORCE
from nbody.keys.values import Positive, checked_direction, is_list, one_of_these

# How much of each of the velocity, the position and the orbit's normal.
DIRECTIONS = {
    "prograde": (1, 0, 0),
    "retrograde": (-1, 0, 0),
    "outward": (0, 1, 0),
    "inward": (0, -1, 0),
    "normal": (0, 0, 1),
    "antinormal": (0, 0, -1),
}

# The push itself hides from Aarseth's criterion how fast the velocity changes, so it counts more.
_CAUTION = 3.0


def _direction(value: Any) -> Any:
    return checked_direction(value) if is_list(value) else one_of_these(value, list(DIRECTIONS))


class Thrust(SourcedForce):
    example: ClassVar = {"bodies": "Planet", "acceleration": 0.01}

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

    @property
    def _shares(self) -> tuple[int, int, int]:
        return DIRECTIONS[self.direction] if self._follows_the_orbit else (0, 0, 0)

    def cusp(self, G: float = 1.0) -> Cusp:
        prograde, outward, _ = self._shares
        return Cusp(IN_VELOCITY) if prograde else Cusp(IN_POSITION) if outward else SMOOTH

    def speeding(self, masses: Array) -> Array:
        with np.errstate(divide="ignore"):
            sizes = self.force / masses if self.force else np.full(len(masses), self.acceleration)
        return self._shares[0] * sizes

    def cautions(self, start: Conditions) -> Iterator[Fault]:
        yield from super().cautions(start) if self._follows_the_orbit else ()

    def with_defaults(self, start: Conditions) -> Self:
        """An orbit is about the heaviest of the other bodies, if any has gravity."""
        gm = start.G * start.bodies.masses * ~self.covers(start.bodies.names)
        return self._filled(source=start.bodies.names[gm.argmax()] if gm.any() else None)

    def faults(self, start: Conditions) -> Iterator[Fault]:
        yield from super().faults(start)
        bodies, is_pushed = start.bodies, self.covers(start.bodies.names)
        for body in np.flatnonzero(is_pushed & (bodies.masses == 0))[: bool(self.force)]:
            yield "force", f"cannot move {bodies.names[body]!r}, of mass 0; give `acceleration`"
        if self._follows_the_orbit and self.start is None:
            x, v = start.relative(self.at_center(bodies.names))
            along = np.tensordot(self._shares, [v, x, np.cross(x, v)], 1)
            for body in np.flatnonzero(is_pushed & ~along.any(1))[:1]:
                name = bodies.names[body]
                yield (
                    "direction",
                    f"{name!r} starts with no {self.direction} direction; give a vector",
                )

    def parameters(self, G: float) -> dict[str, Any]:
        fixed = (0.0, 0.0, 0.0) if self._follows_the_orbit else self.direction
        named = dict(zip(("prograde", "outward", "normal"), map(float, self._shares), strict=True))
        return super().parameters(G) | named | {"direction": fixed}

    @staticmethod
    def law(p: Any, t: Pack, x: Pack, v: Pack, mass: Pack, source_mass: Pack) -> tuple[Pack, Pack]:
        size = p.acceleration + (p.force / mass if p.force else 0.0)
        along, rate2 = xyz(*p.direction), 0.0
        if p.prograde:
            gravity = value(p.G * (source_mass + mass) / dot(x, x)) if value(source_mass) else 0.0
            along = p.prograde * v
            rate2 = (_CAUTION * value(size) + gravity) ** 2 / value(dot(v, v))
        elif p.outward:
            along = p.outward * x
        elif p.normal:
            along = p.normal * cross(x, v)
            # It turns the plane of the orbit about the radius.
            rate2 = value(size * size * dot(x, x) / dot(along, along))
        return (size / norm(along)) * along, rate2
