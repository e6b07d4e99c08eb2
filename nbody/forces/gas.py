"""What an atmosphere or a disc of gas does to the bodies in it."""

import math
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import model_validator

from nbody.forces.base import CentralForce, SourcedForce
from nbody.keys.clause import Scene
from nbody.keys.section import Fault, fault_in, measured
from nbody.keys.units import LENGTH, TIME, Dimension
from nbody.keys.values import NotNegative, NotZero, Positive, Share

_DENSITY = Dimension("density", -3, 1, 0)
_MASS_PER_AREA = Dimension("mass per area", -2, 1, 0)


def _rate(time: float | None) -> float:
    return 1 / time if time else 0.0


class Drag(SourcedForce):
    stopping_time: Annotated[Positive, measured(TIME)] | None = None
    density: Annotated[Positive, measured(_DENSITY)] | None = None
    ballistic: Annotated[Positive, measured(_MASS_PER_AREA)] | None = None  # m/(C_D A)
    scale_height: Annotated[Positive, measured(LENGTH)] | None = None
    radius: Annotated[NotNegative, measured(LENGTH)] | None = None  # where the drag is as given
    rotation_period: Annotated[NotZero, measured(TIME)] | None = None
    headwind: Share | None = None  # by which the gas falls short of the circular speed

    @model_validator(mode="after")
    def _one_law(self) -> Self:
        if (self.stopping_time is None) == (self.density is None):
            cause = "give either `stopping_time`, or `density` and `ballistic`"
            raise fault_in("density" if self.density else "kind", cause)
        if (self.density is None) != (self.ballistic is None):
            raise fault_in("ballistic", "and `density` go together; it is m/(C_D A)")
        if self.rotation_period and self.headwind is not None:
            raise fault_in("headwind", "and `rotation_period` both turn the gas; keep one")
        if self.radius is not None and self.scale_height is None:
            raise fault_in("radius", "has no effect without a `scale_height`")
        if self.headwind is not None and self.source is None:
            raise fault_in("headwind", "needs the `source` that the gas orbits")
        return self

    def with_defaults(self, scene: Scene) -> Self:
        if self.scale_height is None or self.source is None:
            return self
        return self._filled(radius=float(scene.bodies.radii[scene.column(self.source)]) or None)

    def faults(self, scene: Scene) -> Iterator[Fault]:
        yield from super().faults(scene)
        if self.scale_height and self.radius is None:
            yield "radius", "is required: the distance from the centre at which heights start"
        if self.headwind is not None:
            yield from self._needs_gravity(scene, "headwind")

    def parameters(self, G: float) -> tuple[float, ...]:
        return (
            _rate(self.stopping_time),
            (self.density or 0) * _rate(self.ballistic) / 2,
            self.radius or 0.0,
            _rate(self.scale_height),
            2 * math.pi * _rate(self.rotation_period),
            0.0 if self.headwind is None else G * (1 - self.headwind) ** 2,
        )


class Migration(CentralForce):
    a_time: Annotated[NotZero, measured(TIME)] | None = None  # negative for outward
    e_time: Annotated[Positive, measured(TIME)] | None = None
    i_time: Annotated[Positive, measured(TIME)] | None = None

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.a_time or self.e_time or self.i_time):
            raise fault_in("kind", "needs at least one of `a_time`, `e_time` and `i_time`")
        return self

    def parameters(self, G: float) -> tuple[float, ...]:
        return _rate(self.a_time), _rate(self.e_time), _rate(self.i_time)
