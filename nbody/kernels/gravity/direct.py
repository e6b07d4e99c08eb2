"""Direct summation: every source acts on every target.

A target's sum is added up tile by tile, in an order that depends on the numbers of bodies alone.
So the result has the same bits however the work is shared among threads.
"""

from typing import Any, NamedTuple

from nbody.kernels.gravity import evaluate
from nbody.kernels.gravity.tiles import TILE, add_both_ways, sum_tile
from nbody.kernels.jit import helper, implements, inline
from nbody.kernels.simd import Table, load_like, store
from nbody.kernels.system import SPARE, System
from nbody.kernels.threads import share_out

# Waking a thread takes about as long as some thousands of pairs, and sending the sources to its
# core about as long as some dozens of targets.
_PAIRS_WORTH_THREADS = 10_000
_TARGETS_WORTH_THREADS = 8
# With fewer, a round has too few pairs of tiles to keep several threads busy.
_SOURCES_WORTH_ROUNDS = 1000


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
    gravity: Any, quantity: Any, system: System, first: int, stop: int, summed: int
) -> None:
    """For the slots `first` to `stop`, but for the bodies before column `summed`."""
    sums, sources, width = quantity.sums, system.sources, len(system.lanes.targets)
    for begin in range(0, max(sources, 1), TILE // width):
        end = min(begin + TILE // width, sources)
        for slot in range(first & -width, stop, width):
            i = system.order[slot]
            if i + width > summed:
                total = sum_tile(quantity, system, i, begin, end, gravity.softening_squared)
                store(sums, 0, slot, total + load_like(sums, 0, slot, total) if begin else total)


@implements(evaluate, SerialSum)
def _evaluate_serially(gravity: Any, quantity: Any, system: System, first: int, stop: int) -> None:
    _sum_one_way(gravity, quantity, system, first, stop, 0)


@helper
def _share_of_targets(
    gravity: Any,
    quantity: Any,
    system: System,
    first: int,
    stop: int,
    summed: int,
    share: int,
    shares: int,
) -> None:
    width = len(system.lanes.targets)
    registers, first = (stop - 1) // width - first // width + 1, first & -width
    begin, end = registers * share // shares, registers * (share + 1) // shares
    _sum_one_way(gravity, quantity, system, first + width * begin, first + width * end, summed)


@helper
def _share_of_round(
    gravity: Any, quantity: Any, bodies: Table, sources: int, turn: int, share: int, shares: int
) -> None:
    """Two tiles meet in the round that is the sum of their numbers, modulo the number of tiles.

    So a tile is in one meeting of each round, and no two threads write to the same sums.
    """
    tiles, meetings = -(-sources // TILE), 0
    for tile in range(tiles):
        other = (turn - tile) % tiles
        if other <= tile:
            meetings += 1
            if meetings % shares == share:
                for i in range(tile * TILE, min((tile + 1) * TILE, sources)):
                    end = min((other + 1) * TILE, i)
                    add_both_ways(quantity, bodies, i, other * TILE, end, gravity.softening_squared)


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
            share_out(
                _share_of_round, (gravity, quantity, system.bodies, sources, turn), gravity.threads
            )
        _from_columns_to_slots(quantity.sums, system)
        targets, summed = targets - sources, sources
    is_large = targets >= _TARGETS_WORTH_THREADS and targets * sources >= _PAIRS_WORTH_THREADS
    if targets:
        threads = gravity.threads if is_large else 1
        share_out(_share_of_targets, (gravity, quantity, system, first, stop, summed), threads)
