"""One frame of a cluster. The sum over all pairs is done only if an energy is asked for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nbody.analysis.cluster.binaries import Binary, binaries_of
from nbody.analysis.cluster.binding import Energies, binding_of, bound_tracers
from nbody.analysis.cluster.pairing import hierarchy_of
from nbody.analysis.cluster.points import Gravity, Points
from nbody.analysis.cluster.shape import core_of
from nbody.analysis.cluster.systems import systems_of
from nbody.arrays import Flags


class Snapshot:
    def __init__(self, bodies: Points, gravity: Gravity) -> None:
        self._bodies, self._gravity = bodies, gravity
        self.is_present = presence(bodies)
        self._has_mass = self.is_present & (bodies.masses > 0)
        self._massive = bodies.at(self._has_mass)
        self._hierarchy = hierarchy_of(self._massive, gravity)
        self._systems, self._system_of = systems_of(self._hierarchy, gravity)
        self.core = core_of(self._systems)

    @cached_property
    def _binding(self) -> tuple[Flags, Energies]:
        return binding_of(self._systems, self.core.velocity, self._gravity)

    @property
    def energies(self) -> Energies:
        return self._binding[1]

    @cached_property
    def is_bound(self) -> Flags:
        of_systems, is_tracer = self._binding[0], self.is_present & ~self._has_mass
        is_bound = np.zeros(self._bodies.size, bool)
        is_bound[self._has_mass] = of_systems[self._system_of]
        is_bound[is_tracer] = bound_tracers(
            self._bodies.at(is_tracer),
            self._massive,
            is_bound[self._has_mass],
            self._systems.at(of_systems),
            self._gravity,
        )
        return is_bound

    @property
    def is_escaper(self) -> Flags:
        return self.is_present & ~self.is_bound

    def binaries(self, names: Sequence[str]) -> list[Binary]:
        massive = [names[body] for body in np.flatnonzero(self._has_mass).tolist()]
        center, kT = self.core.center, self.energies.kT
        return binaries_of(self._hierarchy, massive, center, kT, self._gravity)


def presence(bodies: Points) -> Flags:
    """False once a body has merged or been removed."""
    return np.asarray(np.isfinite(bodies.positions + bodies.velocities).all(1))
