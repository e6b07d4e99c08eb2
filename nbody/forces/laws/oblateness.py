"""The bulge of a spinning source: φ = GM J₂R² (3 sin²(latitude) − 1)/(2r³)."""

import math

import numpy as np

from nbody.arrays import Array
from nbody.core.simd import Pack, dot, join, xyz
from nbody.forces.laws.law import Law, Parameters


def _acceleration(
    p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float
) -> Pack:
    strength, pole = p[0] * source_mass, xyz(p[1], p[2], p[3])  # p[0] is G J₂ R²
    r2, z = dot(x, x), dot(x, pole)
    scale = 1.5 * strength / (r2 * r2 * math.sqrt(r2))
    return join(scale * ((5 * z * z / r2 - 1) * x - (2 * z) * pole), 0.0)


def _energy(p: Parameters, x: Array, v: Array, mass: Array, source_mass: float) -> Array:
    r2, z = (x * x).sum(-1), (x * p[1:4]).sum(-1)
    return np.asarray(p[0] * source_mass * (3 * z * z / r2 - 1) / (2 * r2**1.5))


LAW = Law(_acceleration, _energy, reacts=True)
