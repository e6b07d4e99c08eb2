"""An event is a change of sign in a gauge: a function of one body's state relative to another's."""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from nbody.core.jit import inline
from nbody.core.simd import Pack, dot, xyz


class Gauge(IntEnum):
    GAP = 0  # r² − (the sum of the radii)²
    DISTANCE = 1  # r² − distance²
    TURNING = 2  # r·v, which counts only within `distance`
    HEIGHT = 3  # above the plane that is `distance` along `normal`


ANY_PAIR = -1

RULE = np.dtype(
    [
        ("gauge", "i8"),
        ("rising", "?"),
        ("falling", "?"),
        ("halts", "?"),  # the event changes the bodies, or ends the run
        ("lets_part", "?"),  # bodies that overlap but are parting are left to do so
        ("center", "i8"),  # the other body; or ANY_PAIR, for any two that the rule covers
        ("distance", "f8"),
        ("normal_x", "f8"),
        ("normal_y", "f8"),
        ("normal_z", "f8"),
    ],
    align=True,
)

# A gauge this near zero, as a share of its terms, has no sign: so a body that starts at pericentre,
# or stays in the plane, sets nothing off.
_ROUND_OFF = 1e-13


@inline
def read_gauge(rule: Any, distance: float, x: Pack, v: Pack) -> tuple[float, float, float]:
    """Its value; the sign of its slope, if it can turn back within a step; and its round-off."""
    if rule.gauge == Gauge.TURNING.value:
        return dot(x, v), 0.0, _ROUND_OFF * math.sqrt(dot(x, x) * dot(v, v))
    if rule.gauge == Gauge.HEIGHT.value:
        normal = xyz(rule.normal_x, rule.normal_y, rule.normal_z)
        return dot(normal, x) - distance, dot(normal, v), _ROUND_OFF * math.sqrt(dot(x, x))
    return dot(x, x) - distance * distance, dot(x, v), 0.0
