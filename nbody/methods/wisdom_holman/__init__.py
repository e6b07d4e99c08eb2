"""The symplectic map of Wisdom and Holman (1991), for nearly Keplerian orbits about one body."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from nbody.bodies import Bodies
from nbody.bodies.timescales import pericenter_times
from nbody.keys.section import Fault
from nbody.keys.values import Switch
from nbody.methods.base import Cost, Method, Overruled

if TYPE_CHECKING:
    from nbody.core.method import Setup, Stepper

# It is compared unasked if one body has this share of the mass.
_DOMINANT = 0.9


class WisdomHolman(Method):
    keys: ClassVar = {"correctors": Switch}

    def build(self, setup: "Setup") -> "Stepper":
        from nbody.methods.wisdom_holman import kernel

        return kernel.stepper(setup, self.is_exact(setup.settings, setup.bodies))

    def faults(self, settings: Any, bodies: Bodies) -> Iterator[Fault]:
        if not (settings.gravity.G and bodies.masses.any()):
            yield "method", f"{self.name} follows orbits, but nothing here has gravity"
        elif settings.gravity.softening:
            yield "method", f"{self.name} follows Kepler orbits, so it takes no softening"
        elif settings.has_events(bodies) and (settings.integrator.dt or 0) > (
            self.coarsest_eta * settings.timescale(bodies)
        ):
            # It follows a Kepler orbit with any step, but events are found on a polynomial.
            cause = (
                "is too long to find events and collisions inside a step; lower it to about "
                f"{settings.fair_step(bodies):g}, or do without `events` and set "
                "`collisions: ignore`"
            )
            yield "dt", cause

    def is_compared_unasked(self, bodies: Bodies) -> bool:
        return bool(bodies.masses.max() > _DOMINANT * bodies.masses.sum())

    def is_made_for(self, settings: Any, bodies: Bodies) -> bool:
        return self.is_exact(settings, bodies) or self.is_compared_unasked(bodies)

    def is_exact(self, settings: Any, bodies: Bodies) -> bool:
        """If every body is on an undisturbed conic."""
        sources = np.count_nonzero(settings.gravity.G * bodies.masses)
        is_pure = not (settings.gravity.softening or settings.forces)
        return bool(is_pure and (sources == 1 or sources == len(bodies) == 2))

    def warnings(
        self, settings: Any, bodies: Bodies, direction: float, trouble: Overruled | None
    ) -> list[str]:
        times, dt = pericenter_times(bodies, settings.gravity.G, direction), settings.integrator.dt
        shortest, inner = times.min(), bodies.names[times.argmin()]
        if shortest == 0 and not settings.has_events(bodies):
            return [f"{inner!r} falls straight to the centre, where {self.name} lets it bounce."]
        if self.is_exact(settings, bodies):
            return []
        if dt > self.coarsest_eta * shortest:
            return [
                f"the step of {dt:g} is too long for the innermost orbit, that of {inner!r}. "
                f"Lower `integrator.dt` to about {self.fair_step * shortest:.2g}."
            ]
        if trouble:
            center = bodies.names[bodies.masses.argmax()]
            return [
                f"{trouble.name!r} has a close encounter or companion near t = "
                f"{trouble.time:.10g}, but {self.name} needs nearly Keplerian orbits about the "
                f"heaviest body, {center!r}. Use an adaptive method such as hermite8."
            ]
        return []

    def impasse(self, bodies: Bodies) -> str | None:
        cause = f"no body with mass is left for {self.name}'s orbits to go around; use hermite4"
        return None if bodies.masses.any() else cause


WISDOM_HOLMAN = WisdomHolman(
    "wisdom_holman", 2, coarsest_eta=0.5, fair_step=0.15, cost=Cost(pair=0.8, body=1.4, frame=45)
)
