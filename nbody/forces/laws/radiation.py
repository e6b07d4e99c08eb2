"""Radiation pressure with Poynting-Robertson drag: β GM/r² [(1 − ṙ/c) r̂ − v/c]."""

from nbody.core.simd import Pack, dot, join, norm
from nbody.forces.laws.law import Law, Parameters


def _acceleration(
    p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float
) -> Pack:
    beta_G, c = p[:2]
    r = norm(x)
    pressure, radial = beta_G * source_mass / (r * r), dot(x, v) / r
    return join(pressure * (((1 - radial / c) / r) * x - v / c), pressure / r)


LAW = Law(_acceleration)
