"""What a star or planet does besides pulling as a point mass."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Self

import numpy as np

from nbody.forces.base import CentralForce
from nbody.keys.clause import Scene
from nbody.keys.section import Fault, measured
from nbody.keys.units import LENGTH, SPEED, SPEED_OF_LIGHT
from nbody.keys.values import Direction, NotNegative, Number, Positive

# Of (v/c)² and GM/(rc²). The terms left out are about this share of those kept.
_STRONG_FIELD = 0.1


class _NeedsLight(CentralForce):
    c: Annotated[Positive, measured(SPEED)] | None = None

    def with_defaults(self, scene: Scene) -> Self:
        sizes = scene.units.sizes
        c = SPEED_OF_LIGHT * sizes[2] / sizes[0] if sizes else None
        return super().with_defaults(scene)._filled(c=c)

    def faults(self, scene: Scene) -> Iterator[Fault]:
        yield from super().faults(scene)
        if self.c is None:
            yield "c", "is required, since `units: nbody` has no speed of light; or set `units`"


class Relativity(_NeedsLight):
    keeps_momentum: ClassVar = True

    def parameters(self, G: float) -> tuple[float, ...]:
        return G, self.c or 0

    def faults(self, scene: Scene) -> Iterator[Fault]:
        yield from super().faults(scene)
        bodies, source = scene.bodies, scene.column(self.source)
        r, v = (
            np.linalg.norm(a - a[source], axis=1) for a in (bodies.positions, bodies.velocities)
        )
        with np.errstate(all="ignore"):
            depth = scene.G * (bodies.masses + bodies.masses[source]) / r
            strength = np.maximum(v * v, depth) / (self.c or np.inf) ** 2
        for body in np.flatnonzero(self.covers(bodies.names) & (strength > _STRONG_FIELD))[:1]:
            cause = (
                f"holds only for weak fields and slow motion, but for {bodies.names[body]!r} "
                f"(v/c)² or GM/(rc²) is {strength[body]:.2g}; check `c` and the units"
            )
            yield "kind", cause
        for number, other in enumerate(scene.forces):
            if isinstance(other, Relativity) and self._repeats(other, scene):
                cause = (
                    f"repeats `forces[{number}]`; one entry has the whole effect, on both bodies"
                )
                yield "source", cause

    def _repeats(self, other: "Relativity", scene: Scene) -> bool:
        for first, second in (self, other), (other, self):
            if first.end is not None and second.start is not None and first.end <= second.start:
                return False
        own, theirs = (force.covers(scene.bodies.names) for force in (self, other))
        if self.source == other.source:
            return bool((own & theirs).any())
        return bool(own[scene.column(other.source)] and theirs[scene.column(self.source)])


class Oblateness(CentralForce):
    keeps_momentum: ClassVar = True

    j2: Number
    radius: Annotated[Positive, measured(LENGTH)] | None = None  # that `j2` refers to
    pole: Direction = (0.0, 0.0, 1.0)

    def with_defaults(self, scene: Scene) -> Self:
        self = super().with_defaults(scene)
        return self._filled(radius=float(scene.bodies.radii[scene.column(self.source)]) or None)

    def faults(self, scene: Scene) -> Iterator[Fault]:
        yield from super().faults(scene)
        if self.radius is None:
            yield "radius", f"is required, since {self.source!r} has none"

    def parameters(self, G: float) -> tuple[float, ...]:
        return G * self.j2 * (self.radius or 0) ** 2, *np.divide(
            self.pole, np.linalg.norm(self.pole)
        )


class Radiation(_NeedsLight):
    beta: NotNegative  # the pressure as a share of the source's gravity

    def parameters(self, G: float) -> tuple[float, ...]:
        return self.beta * G, self.c or 0
