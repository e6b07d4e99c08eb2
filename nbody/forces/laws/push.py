"""Pushes of a constant size: a uniform field, and thrust, whose direction may follow the orbit."""

import numpy as np

from nbody.arrays import Array
from nbody.core.simd import Pack, cross, join, norm, xyz
from nbody.forces.laws.law import Law, Parameters


def _field(p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float) -> Pack:
    return join(xyz(p[0], p[1], p[2]), 0.0)


def _field_energy(p: Parameters, x: Array, v: Array, mass: Array, source_mass: float) -> Array:
    return np.asarray(-(x * p[:3]).sum(-1))


def _thrust(p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float) -> Pack:
    acceleration, force, prograde, outward, normal = p[:5]
    size = acceleration + (force / mass if force else 0.0)
    along = xyz(p[5], p[6], p[7])
    if prograde:
        along = prograde * v
    elif outward:
        along = outward * x
    elif normal:
        along = normal * cross(x, v)
    return join((size / norm(along)) * along, 0.0)


FIELD = Law(_field, _field_energy)
THRUST = Law(_thrust)
