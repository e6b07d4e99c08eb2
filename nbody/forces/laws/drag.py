"""Drag in a gas: −(linear + quadratic |u|) u ρ(r)/ρ₀, where u is the velocity through it.

The gas turns about z: rigidly, like an atmosphere, or near the circular speed, like a disc.
"""

import math

from nbody.core.simd import Pack, cross, dot, join, norm, xyz
from nbody.forces.laws.law import Law, Parameters

# Above this many scale heights there is too little gas to hurry the steps.
_THIN = 10.0


def _acceleration(
    p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float
) -> Pack:
    linear, quadratic, radius, inverse_height, spin, orbital = p[:6]  # the last is G × share²
    r = norm(x)
    turning = spin + (math.sqrt(orbital * source_mass / r**3) if orbital else 0.0)
    u = v - cross(xyz(0.0, 0.0, turning), x)
    heights = (r - radius) * inverse_height
    damping = math.exp(-heights) * (linear + quadratic * norm(u))
    climb = dot(x, v) / r * inverse_height / max(1.0, heights / _THIN) if inverse_height else 0.0
    return join(-damping * u, damping**2 + climb**2)


LAW = Law(_acceleration)
