"""Migration and damping in a disc, whose midplane is the x-y plane.

On average, and for small e and i, the semi-major axis, the eccentricity and the inclination each
fall as exp(−rate × t).
"""

from nbody.core.simd import Pack, component, dot, join, xyz
from nbody.forces.laws.law import Law, Parameters


def _acceleration(
    p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float
) -> Pack:
    a_rate, e_rate, i_rate = p[:3]
    radial = (2 * e_rate * dot(x, v) / dot(x, x)) * x
    vertical = xyz(0.0, 0.0, 2 * i_rate * component(v, 2))
    return join((-a_rate / 2) * v - radial - vertical, a_rate**2 + e_rate**2 + i_rate**2)


LAW = Law(_acceleration)
