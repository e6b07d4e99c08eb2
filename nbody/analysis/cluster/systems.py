"""The cluster as its members feel it: single bodies, and tight groups as their barycentres."""

import numpy as np

from nbody.analysis.cluster.pairing import Hierarchy
from nbody.analysis.cluster.points import Gravity, Points
from nbody.arrays import Flags, Indices


def systems_of(hierarchy: Hierarchy, gravity: Gravity) -> tuple[Points, Indices]:
    """The systems, and the one that each body is in.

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
