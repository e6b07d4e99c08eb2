"""The first post-Newtonian terms between the source and each body, in harmonic coordinates.

They are those of the two-body problem, with M the sum of the masses and ν = m₁m₂/M², and so hold
for a binary pulsar as well as a planet.
"""

import numpy as np

from nbody.arrays import Array
from nbody.core.simd import Pack, dot, join, norm
from nbody.forces.laws.law import Law, Parameters


def _acceleration(
    p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float
) -> Pack:
    G, c = p[:2]
    total, r = mass + source_mass, norm(x)
    nu, depth, radial = mass * source_mass / total**2, G * total / r, dot(x, v) / r
    outward = (4 + 2 * nu) * depth - (1 + 3 * nu) * dot(v, v) + 1.5 * nu * radial**2
    strength = G * source_mass / (c * r) ** 2
    return join(strength * ((outward / r) * x + ((4 - 2 * nu) * radial) * v), 0.0)


def _energy(p: Parameters, x: Array, v: Array, mass: Array, source_mass: float) -> Array:
    G, c = p[:2]
    total, r, v2 = mass + source_mass, np.linalg.norm(x, axis=-1), (v * v).sum(-1)
    nu, depth, radial = mass * source_mass / total**2, G * total / r, (x * v).sum(-1) / r
    terms = 3 / 8 * (1 - 3 * nu) * v2**2 + depth / 2 * ((3 + nu) * v2 + nu * radial**2 + depth)
    return np.asarray(source_mass / total * terms / c**2)


LAW = Law(_acceleration, _energy, reacts=True)
