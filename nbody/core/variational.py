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
from nbody.core.simd import (
    FEW_BODIES,
    MANY_LANES,
    ONE_LANE,
    Lanes,
    Table,
    dot,
    fma,
    fold_to,
    keep_pairs,
    new_table,
    scalars,
    sqrt,
    store,
    vector,
    vectors,
)
from nbody.core.system import System

# Rows of Tangent.table. Each state is a position and then a velocity.
DEVIATION = 0
_TRIAL = 6
_SUM = 12
_FIRST_ACCELERATION = 18
_ACCELERATION = 21
_PLACE = 24
_GM = 27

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
    count: int
    sources: int
    lanes: Lanes  # of sources; the same on every processor, and so is the order of a sum
    softening_squared: float
    timescale: float  # makes a velocity a length, in the size of the deviation
    growth: Any  # one GROWTH record, in an array
    log: Any  # and one for each frame

    def saved(self) -> tuple[Any, ...]:
        return self.table[:_TRIAL], self.growth


def new_tangent(gm: Array, softening: float, timescale: float, frames: int) -> Tangent:
    table, sources = new_table(_GM + 1, len(gm)), int(np.count_nonzero(gm))
    table[_GM, : len(gm)] = gm
    lanes = MANY_LANES if sources > FEW_BODIES else ONE_LANE
    numbers = float(softening) ** 2, float(timescale)
    records = np.zeros(1, GROWTH), np.zeros(frames, GROWTH)
    return Tangent(table, len(gm), sources, lanes, *numbers, *records)


@helper
def _accelerate(tangent: Tangent, paths: Paths, t: float, state: int, row: int) -> None:
    table, lanes = tangent.table, tangent.lanes
    for i in range(tangent.count):
        began, moved, _ = state_at(paths, i, t)
        x, own, total = began + moved, vector(table, state, i), 0.0 * moved
        store(table, _PLACE, i, x)
        gm, stop = table[_GM, i], min(i, tangent.sources)
        for j in range(0, stop, len(lanes)):
            r, dr = vectors(table, _PLACE, j, lanes) - x, vectors(table, state, j, lanes) - own
            inverse_r2 = 1 / (dot(r, r) + tangent.softening_squared)
            if len(lanes) > 1:
                inverse_r2 = keep_pairs(inverse_r2, i, j, stop)
            tide = (inverse_r2 * sqrt(inverse_r2)) * fma(-3 * dot(r, dr) * inverse_r2, r, dr)
            total = fma(scalars(table, _GM, j, lanes), tide, total)
            store(table, row, j, fma(-gm, tide, vectors(table, row, j, lanes)))
        store(table, row, i, fold_to(total, ONE_LANE))


@helper
def _add(tangent: Tangent, to: int, kept: float, share: float, row: int) -> None:
    table = tangent.table
    for i in range(tangent.count):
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
    for i in range(tangent.count):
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
