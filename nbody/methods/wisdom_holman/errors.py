"""The map's errors in a step: those of leapfrog, but in the perturbation alone."""

import math

from nbody.arrays import Array
from nbody.core.error_estimate import (
    ErrorTerms,
    Estimate,
    Motion,
    motion_of,
    wanted_angle,
    weighed,
)
from nbody.core.jit import implements
from nbody.core.parts import Part
from nbody.core.simd import Table, dot, norm, vector
from nbody.core.system import System

TERMS = ErrorTerms(2, 0.3, 0.1, 0.0, 4, 2.0)
# With correctors the error has a second factor of the perturbation's share, times about this.
CORRECTED = 10.0


class MapErrors(Part):
    terms: ErrorTerms
    jacobi: Table  # each body's position, velocity and perturbation
    inner_gm: Array
    center: int
    corrected: float  # or infinity


@implements(motion_of, MapErrors)
def _motion(rule: MapErrors, estimate: Estimate, system: System, i: int, h: float) -> Motion:
    if i == rule.center:
        return Motion(0.0, 0.0, 0.0, 0.0)
    x, v, a = vector(rule.jacobi, 0, i), vector(rule.jacobi, 3, i), vector(rule.jacobi, 6, i)
    r2, gm = dot(x, x), rule.inner_gm[i]
    angle = max(wanted_angle(estimate, system, i, h), h * math.sqrt(gm / (r2 * math.sqrt(r2))))
    theta = min(angle, 1.0)
    change = weighed(estimate, system, i, h, angle, h * norm(a) * theta, rule.center)
    # An encounter's own timescale says how strong it is.
    strength = max(norm(a) * r2 / gm, change * h / (norm(x) * theta**3))
    speed = min(norm(v), gm / (norm(x) * norm(v)))
    return Motion(angle, speed, change, min(1.0, rule.corrected * strength))
