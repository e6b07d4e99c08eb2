"""What the estimate of errors needs of a method that keeps a Taylor series."""

import math

from nbody.core.error_estimate import ErrorTerms, Estimate, Motion, motion_of, whole_motion
from nbody.core.jit import implements
from nbody.core.parts import Part
from nbody.core.simd import Table, norm, vector
from nbody.core.system import System


class SeriesErrors(Part):
    terms: ErrorTerms
    derivatives: Table
    sums: Table  # of the forces; the last row has the rates


@implements(motion_of, SeriesErrors)
def _motion(rule: SeriesErrors, estimate: Estimate, system: System, slot: int, h: float) -> Motion:
    """On an eccentric orbit the higher derivatives far exceed a circle's. The last one shows it."""
    i, order = system.order[slot], rule.terms.order
    a, jerk = vector(rule.derivatives, 0, i), vector(rule.derivatives, 3, i)
    stated = h * math.sqrt(math.sqrt(rule.sums[-1, slot]))
    angle, speed, change, _ = whole_motion(estimate, system, i, h, stated, a, h * h * norm(jerk))
    last = h**order * norm(vector(rule.derivatives, 3 * (order - 1), i))
    return Motion(angle, speed, change, last / (change * angle ** (order - 2)))
