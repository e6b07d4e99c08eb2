"""Direct summation: every source acts on every target.

One thread adds up all of a target's sources in a fixed order, so the result has the same bits
however the targets are shared out.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import prange
from numpy.typing import NDArray

from nbody.kernels.gravity import evaluate
from nbody.kernels.gravity.quantities import pair_term
from nbody.kernels.jit import implements, inline, parallel
from nbody.kernels.simd import (
    MANY_LANES,
    ONE_LANE,
    Lanes,
    Pack,
    Table,
    dot,
    fma,
    keep_lanes,
    lane_sum,
    scalars,
    sqrt,
    store,
    vector,
    vectors,
)
from nbody.kernels.system import GM, POSITION, SHIFT, TRIAL_VELOCITY, System

# Waking the threads takes some microseconds: about as long as this many pairs save.
_PAIRS_WORTH_THREADS = 8000


class SerialSum(NamedTuple):
    """Has no threaded code to compile."""

    softening_squared: float
    threads: int


class ThreadedSum(NamedTuple):
    softening_squared: float
    threads: int


def direct_sum(system: System, softening: float, threads: int) -> SerialSum | ThreadedSum:
    softening_squared = float(softening) * float(softening)
    if system.lanes == ONE_LANE:
        return SerialSum(softening_squared, 1)
    worthwhile = len(system.order) * system.sources >= _PAIRS_WORTH_THREADS
    return ThreadedSum(softening_squared, threads if worthwhile else 1)


@inline
def _sum_over_sources(
    quantity: Any, bodies: Table, i: int, sources: int, softening_squared: float, lanes: Lanes
) -> Pack:
    position = vector(bodies, POSITION, i)
    shift = vector(bodies, SHIFT, i)
    velocity = vector(bodies, TRIAL_VELOCITY, i)
    total = 0.0
    for j in range(0, sources, len(lanes)):
        if len(lanes) == 1 and j == i:
            continue
        r = (vectors(bodies, POSITION, j, lanes) - position) + (
            vectors(bodies, SHIFT, j, lanes) - shift
        )
        v = vectors(bodies, TRIAL_VELOCITY, j, lanes) - velocity
        inverse_r = keep_lanes(1.0 / sqrt(dot(r, r) + softening_squared), j, sources, i)
        source_gm = scalars(bodies, GM, j, lanes)
        weight, term = pair_term(quantity, r, v, inverse_r, source_gm, bodies[GM, i])
        total = fma(weight, term, total)
    return lane_sum(total)


@implements(evaluate, SerialSum)
def _evaluate_serially(gravity: Any, quantity: Any, system: System, first: int, stop: int) -> None:
    for slot in range(first, stop):
        total = _sum_over_sources(
            quantity,
            system.bodies,
            system.order[slot],
            system.sources,
            gravity.softening_squared,
            system.lanes,
        )
        store(quantity.sums, 0, slot, total)


@parallel
def _evaluate_in_parallel(
    quantity: Any,
    bodies: Table,
    order: NDArray[np.int64],
    sources: int,
    softening_squared: float,
    first: int,
    stop: int,
) -> None:
    for slot in prange(first, stop):
        total = _sum_over_sources(
            quantity, bodies, order[slot], sources, softening_squared, MANY_LANES
        )
        store(quantity.sums, 0, slot, total)


@implements(evaluate, ThreadedSum)
def _evaluate_threaded(gravity: Any, quantity: Any, system: System, first: int, stop: int) -> None:
    softening_squared = gravity.softening_squared
    if gravity.threads > 1 and (stop - first) * system.sources >= _PAIRS_WORTH_THREADS:
        _evaluate_in_parallel(
            quantity, system.bodies, system.order, system.sources, softening_squared, first, stop
        )
    else:
        evaluate(SerialSum(softening_squared, 1), quantity, system, first, stop)
