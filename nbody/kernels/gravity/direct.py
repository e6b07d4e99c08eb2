"""Direct summation: every source acts on every target.

A target's sum is added up tile by tile, in an order that depends on the numbers of bodies alone.
So the result has the same bits however the work is shared among threads.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import prange
from numpy.typing import NDArray

from nbody.kernels.gravity import evaluate
from nbody.kernels.gravity.tiles import TILE, add_both_ways, sum_tile
from nbody.kernels.jit import helper, implements, inline, parallel, spliced
from nbody.kernels.simd import Lanes, Table, load_like, store
from nbody.kernels.system import SPARE, System

# Waking a thread takes about as long as some thousands of pairs, and sending the sources to its
# core about as long as some targets.
_PAIRS_WORTH_THREADS = 20_000
_TARGETS_WORTH_THREADS = 48
# With fewer, a round has too few pairs of tiles to keep several threads busy.
_SOURCES_WORTH_ROUNDS = 1000
_NO_ROUND = -1


class SerialSum(NamedTuple):
    """Has no threaded code to compile."""

    softening_squared: float
    threads: int


class ThreadedSum(NamedTuple):
    softening_squared: float
    threads: int


def direct_sum(pairs: int, softening: float, threads: int) -> SerialSum | ThreadedSum:
    softening_squared = float(softening) * float(softening)
    if pairs < _PAIRS_WORTH_THREADS:
        return SerialSum(softening_squared, 1)
    return ThreadedSum(softening_squared, threads)


@inline
def _sum_one_way(
    quantity: Any,
    bodies: Table,
    order: NDArray[np.int64],
    sources: int,
    softening_squared: float,
    targets: Lanes,
    lanes: Lanes,
    first: int,
    stop: int,
    summed: int,
) -> None:
    """For the slots `first` to `stop`, but for the bodies before column `summed`."""
    tile, sums = TILE // len(targets), quantity.sums
    for begin in range(0, max(sources, 1), tile):
        end = min(begin + tile, sources)
        for slot in range(first & -len(targets), stop, len(targets)):
            i = order[slot]
            if i + len(targets) > summed:
                total = sum_tile(
                    quantity, bodies, i, len(order), begin, end, softening_squared, targets, lanes
                )
                store(sums, 0, slot, total + load_like(sums, 0, slot, total) if begin else total)


@implements(evaluate, SerialSum)
def _evaluate_serially(gravity: Any, quantity: Any, system: System, first: int, stop: int) -> None:
    bodies, order, sources, (_, targets, lanes), _ = system
    softening_squared = gravity.softening_squared
    _sum_one_way(
        quantity, bodies, order, sources, softening_squared, targets, lanes, first, stop, 0
    )


@helper
def _sum_share(
    quantity: Any,
    bodies: Table,
    order: NDArray[np.int64],
    sources: int,
    softening_squared: float,
    targets: Lanes,
    lanes: Lanes,
    job: tuple[int, int, int, int],
    share: int,
    shares: int,
) -> None:
    """One thread's part of a round; or, with no round, of a sum one way."""
    turn, first, stop, summed = job
    if turn == _NO_ROUND:
        width = len(targets)
        first, groups = first & -width, (stop - 1) // width - first // width + 1
        first, stop = (
            first + width * (groups * share // shares),
            first + width * (groups * (share + 1) // shares),
        )
        _sum_one_way(
            quantity, bodies, order, sources, softening_squared, targets, lanes, first, stop, summed
        )
        return
    # Two tiles meet in the round that is the sum of their numbers, so each is in one meeting of
    # every round and no two threads write to the same sums.
    tiles, meetings = -(-sources // TILE), 0
    for tile in range(tiles):
        other = (turn - tile) % tiles
        if other <= tile:
            meetings += 1
            if meetings % shares == share:
                for i in range(tile * TILE, min((tile + 1) * TILE, sources)):
                    end = min((other + 1) * TILE, i)
                    add_both_ways(quantity, bodies, i, other * TILE, end, softening_squared)


@parallel
def _sum_in_parallel(
    quantity: Any,
    bodies: Table,
    order: NDArray[np.int64],
    sources: int,
    softening_squared: float,
    targets: Lanes,
    lanes: Lanes,
    job: tuple[int, int, int, int],
    shares: int,
) -> None:
    for unsigned in prange(shares):
        share = int(np.int64(unsigned))
        _sum_share(
            quantity, bodies, order, sources, softening_squared, targets, lanes, job, share, shares
        )


@spliced
def _sum(
    gravity: Any, quantity: Any, system: System, job: tuple[int, int, int, int], shares: int
) -> None:
    bodies, order, sources, (_, targets, lanes), _ = system
    softening_squared = gravity.softening_squared
    if shares > 1:
        _sum_in_parallel(
            quantity, bodies, order, sources, softening_squared, targets, lanes, job, shares
        )
    else:
        _sum_share(quantity, bodies, order, sources, softening_squared, targets, lanes, job, 0, 1)


@inline
def _from_columns_to_slots(sums: Table, system: System) -> None:
    for row in range(len(sums)):
        for i in range(len(system.order)):
            system.bodies[SPARE, i] = sums[row, i]
        for slot in range(len(system.order)):
            sums[row, slot] = system.bodies[SPARE, system.order[slot]]


@implements(evaluate, ThreadedSum)
def _evaluate_threaded(gravity: Any, quantity: Any, system: System, first: int, stop: int) -> None:
    """Where all the bodies are targets, each pair of sources is worked out once, for both."""
    targets, sources, summed = stop - first, system.sources, 0
    if targets == len(system.order) and sources >= _SOURCES_WORTH_ROUNDS:
        quantity.sums.fill(0.0)
        for turn in range(-(-sources // TILE)):
            _sum(gravity, quantity, system, (turn, 0, 0, 0), gravity.threads)
        _from_columns_to_slots(quantity.sums, system)
        targets, summed = targets - sources, sources
    is_large = targets >= _TARGETS_WORTH_THREADS and targets * sources >= _PAIRS_WORTH_THREADS
    if targets:
        job = _NO_ROUND, first, stop, summed
        _sum(gravity, quantity, system, job, gravity.threads if is_large else 1)
