"""The variational equations, followed along the bodies' paths, and the sums that MEGNO needs.

A small deviation obeys δẍᵢ = Σ Gmⱼ (δr − 3 (r·δr) r/r²)/r³. It is advanced over each step that the
bodies have taken, by leapfrog with 1, 2, 3 and 4 substeps extrapolated to order 8. Nothing of it
acts back on the bodies.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nbody.arrays import Array
from nbody.core.dense_output import Paths, state_at
from nbody.core.jit import helper
from nbody.core.richardson import extrapolation_weights
from nbody.core.simd import Table, dot, fma, new_table, store, vector

# Rows of Tangent.table. Each state is a position and then a velocity.
DEVIATION = 0
_TRIAL = 6
_SUM = 12
_FIRST_PULL = 18
_PULL = 21
_PLACE = 24

_WEIGHTS = extrapolation_weights((1, 2, 3, 4))

# With Y(t) = (2/t) ∫ s d ln|δ| (Cincotta and Simó 2000).
GROWTH = np.dtype(
    [
        ("clock", "f8"),  # up to which the deviation has been advanced
        ("time", "f8"),  # t, which runs on from one segment to the next
        ("weighted", "f8"),  # ∫ s d ln|δ|
        ("total", "f8"),  # ∫ Y dt
        ("moment", "f8"),  # ∫ t Y dt
    ]
)


class Tangent(NamedTuple):
    table: Table
    gm: Array  # empty if no deviation is followed
    sources: int
    softening_squared: float
    timescale: float  # makes a velocity a length, in the size of the deviation
    growth: Any  # one GROWTH record, in an array
    log: Any  # and one for each frame


def new_tangent(gm: Array, softening: float, timescale: float, frames: int) -> Tangent:
    numbers = int(np.count_nonzero(gm)), float(softening) ** 2, float(timescale)
    records = np.zeros(1, GROWTH), np.zeros(frames, GROWTH)
    return Tangent(new_table(_PLACE + 3, len(gm)), gm.copy(), *numbers, *records)


@helper
def _find_pull(tangent: Tangent, paths: Paths, t: float, state: int, row: int) -> None:
    table, gm = tangent.table, tangent.gm
    for i in range(len(gm)):
        began, moved, _ = state_at(paths, i, t)
        x, own, pull = began + moved, vector(table, state, i), 0.0 * moved
        store(table, _PLACE, i, x)
        for j in range(min(i, tangent.sources)):
            r, dr = vector(table, _PLACE, j) - x, vector(table, state, j) - own
            inverse_r2 = 1 / (dot(r, r) + tangent.softening_squared)
            tide = (inverse_r2 * math.sqrt(inverse_r2)) * fma(-3 * dot(r, dr) * inverse_r2, r, dr)
            pull = fma(gm[j], tide, pull)
            store(table, row, j, fma(-gm[i], tide, vector(table, row, j)))
        store(table, row, i, pull)


@helper
def _add(tangent: Tangent, to: int, kept: float, share: float, row: int) -> None:
    table = tangent.table
    for i in range(len(tangent.gm)):
        store(table, to, i, fma(share, vector(table, row, i), kept * vector(table, to, i)))


def advance_tangent(tangent: Tangent, paths: Paths, now: float) -> float:
    """To a time that every body's path reaches. Returns the length of the step."""
    table, growth = tangent.table, tangent.growth[0]
    h = now - growth.clock
    if h <= 0:
        return 0.0
    _find_pull(tangent, paths, growth.clock, DEVIATION, _FIRST_PULL)
    for n in range(1, len(_WEIGHTS) + 1):
        for row in 0, 3:
            _add(tangent, _TRIAL + row, 0.0, 1.0, DEVIATION + row)
        _add(tangent, _TRIAL + 3, 1.0, h / n / 2, _FIRST_PULL)
        for k in range(1, n + 1):
            _add(tangent, _TRIAL, 1.0, h / n, _TRIAL + 3)
            _find_pull(tangent, paths, growth.clock + h * k / n, _TRIAL, _PULL)
            _add(tangent, _TRIAL + 3, 1.0, h / n if k < n else h / n / 2, _PULL)
        for row in 0, 3:
            _add(tangent, _SUM + row, 1.0 if n > 1 else 0.0, _WEIGHTS[n - 1], _TRIAL + row)

    before = after = 0.0
    for i in range(len(tangent.gm)):
        for row, weight in ((0, 1.0), (3, tangent.timescale**2)):
            old, new = vector(table, DEVIATION + row, i), vector(table, _SUM + row, i)
            before, after = before + weight * dot(old, old), after + weight * dot(new, new)
    for row in 0, 3:
        _add(tangent, DEVIATION + row, 0.0, 1 / math.sqrt(after), _SUM + row)

    middle, gain = growth.time + h / 2, math.log(after / before) / 2
    mean_y = 2 * growth.weighted / middle + gain
    growth.weighted += middle * gain
    growth.total += h * mean_y
    growth.moment += h * middle * mean_y
    growth.clock, growth.time = now, growth.time + h
    return float(h)
