"""Potentials that stay where they are put."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

import numpy as np

from nbody.forces.base import Force
from nbody.keys.clause import Scene
from nbody.keys.section import Fault, measured
from nbody.keys.units import LENGTH, MASS, SPEED
from nbody.keys.values import NotNegative, Positive, Vector


class _Potential(Force):
    is_potential: ClassVar = True

    position: Annotated[Vector, measured(LENGTH)] = (0.0, 0.0, 0.0)

    def _bodies_at_center(self, scene: Scene) -> Iterator[Fault]:
        names, is_there = scene.bodies.names, (scene.bodies.positions == self.position).all(1)
        for body in np.flatnonzero(is_there & self.covers(names))[:1]:
            yield "position", f"is where {names[body]!r} starts, and the pull there is infinite"


class _Massive(_Potential):
    mass: Annotated[Positive, measured(MASS)]

    def faults(self, scene: Scene) -> Iterator[Fault]:
        if not scene.G:
            yield "mass", "has no pull, since `gravity.G` is zero"


class PointMass(_Massive):
    def faults(self, scene: Scene) -> Iterator[Fault]:
        yield from super().faults(scene)
        yield from self._bodies_at_center(scene)

    def parameters(self, G: float) -> tuple[float, ...]:
        return *self.position, G * self.mass, 0.0, 0.0


class Plummer(_Massive):
    scale_radius: Annotated[Positive, measured(LENGTH)]

    def parameters(self, G: float) -> tuple[float, ...]:
        return *self.position, G * self.mass, 0.0, self.scale_radius


class MiyamotoNagai(_Massive):
    scale_radius: Annotated[NotNegative, measured(LENGTH)]
    scale_height: Annotated[Positive, measured(LENGTH)]

    def parameters(self, G: float) -> tuple[float, ...]:
        return *self.position, G * self.mass, self.scale_radius, self.scale_height


class Nfw(_Massive):
    scale_radius: Annotated[Positive, measured(LENGTH)]

    def parameters(self, G: float) -> tuple[float, ...]:
        return *self.position, G * self.mass, self.scale_radius


class Logarithmic(_Potential):
    speed: Annotated[Positive, measured(SPEED)]
    core_radius: Annotated[NotNegative, measured(LENGTH)] = 0.0
    flattening: Positive = 1.0

    def faults(self, scene: Scene) -> Iterator[Fault]:
        yield from () if self.core_radius else self._bodies_at_center(scene)

    def parameters(self, G: float) -> tuple[float, ...]:
        return *self.position, self.speed, self.core_radius, self.flattening
