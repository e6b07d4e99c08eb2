"""One frame of a cluster. The sum over all pairs is done only if an energy is asked for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nbody.analysis.cluster.binaries import Binary, binaries_of
from nbody.analysis.cluster.binding import Energies, binding_of, bound_tracers
from nbody.analysis.cluster.pairing import Hierarchy, hierarchy_of
from nbody.analysis.cluster.points import Gravity, Points
from nbody.analysis.cluster.shape import core_of
from nbody.arrays import Flags, Indices


class Snapshot:
    def __init__(self, bodies: Points, gravity: Gravity) -> None:
        self._bodies, self._gravity = bodies, gravity
        self.is_present = presence(bodies)
        self._has_mass = self.is_present & (bodies.masses > 0)
        self._massive = bodies.at(self._has_mass)
        self._hierarchy = hierarchy_of(self._massive, gravity)
        self._systems, self._system_of = _systems_of(self._hierarchy, gravity)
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


def _systems_of(hierarchy: Hierarchy, gravity: Gravity) -> tuple[Points, Indices]:
    """Single bodies and the barycentres of tight groups, and the one that each body is in.

    A pair is tight if it would be hard, or faster than the cluster's stars, in virial equilibrium,
    where kT = |U|/3N and ⟨v²⟩ = |U|/M. The measured kT would not do: it is zero in a cold start,
    which would make every pair hard, and a few fast escapers can dominate it.
    """
    nodes, sides, binding = hierarchy
    bodies, energies = hierarchy.bodies, hierarchy.binding_energies
    if not len(sides):
        return nodes, np.arange(bodies)
    is_whole = np.ones(len(sides), bool)
    while True:
        is_system = np.append(np.ones(bodies, bool), is_whole)
        is_system[sides[is_whole]] = False
        systems = nodes.at(is_system)
        well = gravity.rough_binding_energy(systems)
        is_tight = (energies > well / (3 * systems.size)) | (
            2 * binding > well / systems.masses.sum()
        )
        # A pair that holds everything is the cluster itself.
        is_opened = is_system[bodies:] & ~(is_tight & (systems.size > 1))
        if not is_opened.any():
            return systems, _system_of_each_body(hierarchy, is_whole, is_system)
        is_whole &= ~is_opened


def _system_of_each_body(hierarchy: Hierarchy, is_whole: Flags, is_system: Flags) -> Indices:
    parents = np.arange(hierarchy.nodes.size)
    parents[hierarchy.sides[is_whole]] = hierarchy.bodies + np.flatnonzero(is_whole)[:, None]
    tops = np.arange(hierarchy.bodies)
    while not is_system[tops].all():
        tops = parents[tops]
    return (np.cumsum(is_system) - 1)[tops]
