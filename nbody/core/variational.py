"""The variational equations, followed along the bodies' paths, and the sums that MEGNO needs.

A small deviation obeys δẍᵢ = Σ Gmⱼ (δr − 3 (r·δr) r/r²)/r³. It is advanced over each step that the
bodies have taken, by leapfrog with 1, 2, 3 and 4 substeps extrapolated to order 8. Nothing of it
acts back on the bodies.
"""

import math
from typing import Any

import numpy as np

from nbody.arrays import Array
from nbody.core.dense_output import Paths, state_at
from nbody.core.jit import helper
from nbody.core.parts import Part
from nbody.core.richardson import extrapolation_weights
from nbody.core.simd import Table, dot, fma, new_table, store, vector
from nbody.core.system import System

# Rows of Tangent.table. Each state is a position and then a velocity.
DEVIATION = 0
_TRIAL = 6
_SUM = 12
_FIRST_ACCELERATION = 18
_ACCELERATION = 21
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


class Tangent(Part):
    table: Table
    gm: Array
    sources: int
    softening_squared: float
    timescale: float  # makes a velocity a length, in the size of the deviation
    growth: Any  # one GROWTH record, in an array
    log: Any  # and one for each frame

    def saved(self) -> tuple[Any, ...]:
        return self.table[:_TRIAL], self.growth


def new_tangent(gm: Array, softening: float, timescale: float, frames: int) -> Tangent:
    numbers = int(np.count_nonzero(gm)), float(softening) ** 2, float(timescale)
    records = np.zeros(1, GROWTH), np.zeros(frames, GROWTH)
    return Tangent(new_table(_PLACE + 3, len(gm)), gm.copy(), *numbers, *records)


@helper
def _accelerate(tangent: Tangent, paths: Paths, t: float, state: int, row: int) -> None:
    table, gm = tangent.table, tangent.gm
    for i in range(len(gm)):
        began, moved, _ = state_at(paths, i, t)
        x, own, total = began + moved, vector(table, state, i), 0.0 * moved
        store(table, _PLACE, i, x)
        for j in range(min(i, tangent.sources)):
            r, dr = vector(table, _PLACE, j) - x, vector(table, state, j) - own
            inverse_r2 = 1 / (dot(r, r) + tangent.softening_squared)
            tide = (inverse_r2 * math.sqrt(inverse_r2)) * fma(-3 * dot(r, dr) * inverse_r2, r, dr)
            total = fma(gm[j], tide, total)
            store(table, row, j, fma(-gm[i], tide, vector(table, row, j)))
        store(table, row, i, total)


@helper
def _add(tangent: Tangent, to: int, kept: float, share: float, row: int) -> None:
    table = tangent.table
    for i in range(len(tangent.gm)):
        store(table, to, i, fma(share, vector(table, row, i), kept * vector(table, to, i)))


def advance_tangent(tangent: Tangent, system: System, paths: Paths) -> None:
    """To the clock's time, which every body's path reaches."""
    table, growth, now = tangent.table, tangent.growth[0], system.clock[0].time
    h = now - growth.clock
    if h <= 0:
        return
    _accelerate(tangent, paths, growth.clock, DEVIATION, _FIRST_ACCELERATION)
    for n in range(1, len(_WEIGHTS) + 1):
        for row in 0, 3:
            _add(tangent, _TRIAL + row, 0.0, 1.0, DEVIATION + row)
        _add(tangent, _TRIAL + 3, 1.0, h / n / 2, _FIRST_ACCELERATION)
        for k in range(1, n + 1):
            _add(tangent, _TRIAL, 1.0, h / n, _TRIAL + 3)
            _accelerate(tangent, paths, growth.clock + h * k / n, _TRIAL, _ACCELERATION)
            _add(tangent, _TRIAL + 3, 1.0, h / n if k < n else h / n / 2, _ACCELERATION)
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


def note_growth(tangent: Tangent, system: System, frame: int) -> None:
    tangent.log[frame] = tangent.growth[0]
