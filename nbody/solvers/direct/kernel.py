"""Direct summation: every source acts on every target.

A target's sum is added up tile by tile, in an order that depends on the numbers of bodies alone.
So the result has the same bits however the work is shared among threads.
"""

from typing import Any, NamedTuple

from nbody.core.gravity import evaluate
from nbody.core.jit import helper, implements, inline
from nbody.core.parallel import parallel_for, threads_allowed
from nbody.core.simd import Table, load_like, store
from nbody.core.system import SPARE, System
from nbody.core.threads import POOL
from nbody.solvers.direct.tiles import TILE, add_both_ways, sum_tile

# Handing a piece to a thread takes about as long as some thousands of pairs, and sending the
# sources to its core about as long as some targets.
_PAIRS_FOR_A_THREAD, _TARGETS_FOR_A_THREAD = 5000, 4
# A larger share is cut into pieces of about this size, of which a slow core takes fewer.
_PAIRS_IN_A_PIECE, _TARGETS_IN_A_PIECE = 50_000, 16
# With fewer, a round has too few pairs of tiles to keep several threads busy.
_SOURCES_WORTH_ROUNDS = 1000


class SerialSum(NamedTuple):
    """Has no threaded code to compile."""

    softening_squared: float
    threads: int


class ThreadedSum(NamedTuple):
    softening_squared: float
    threads: int
    pool: int = POOL


def direct_sum(pairs: int, softening: float, threads: int) -> SerialSum | ThreadedSum:
    softening_squared = float(softening) * float(softening)
    if pairs < 2 * _PAIRS_FOR_A_THREAD:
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
def _piece_of_targets(
    gravity: Any,
    quantity: Any,
    system: System,
    first: int,
    stop: int,
    summed: int,
    piece: int,
    pieces: int,
) -> None:
    width = len(system.lanes.targets)
    registers, first = (stop - 1) // width - first // width + 1, first & -width
    begin, end = registers * piece // pieces, registers * (piece + 1) // pieces
    _sum_one_way(gravity, quantity, system, first + width * begin, first + width * end, summed)


@helper
def _meeting(
    gravity: Any, quantity: Any, bodies: Table, sources: int, turn: int, piece: int, pieces: int
) -> None:
    """Two tiles meet in the round that is the sum of their numbers, modulo the number of tiles.

    So a tile is in one meeting of each round, and no two threads write to the same sums.
    """
    tiles = -(-sources // TILE)
    one, two = ((turn + 1) // 2 + piece) % tiles, (turn // 2 - piece) % tiles
    tile, other = max(one, two), min(one, two)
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
        tiles = -(-sources // TILE)
        for turn in range(tiles):
            given = gravity, quantity, system.bodies, sources, turn
            meetings = (tiles - turn % 2) // 2 + 1
            parallel_for(_meeting, given, meetings, gravity.pool, gravity.threads)
        _from_columns_to_slots(quantity.sums, system)
        targets, summed = targets - sources, sources
    if targets:
        pairs, threads = targets * sources, threads_allowed(gravity.pool, gravity.threads)
        threads = min(threads, pairs // _PAIRS_FOR_A_THREAD, targets // _TARGETS_FOR_A_THREAD)
        pieces = min(pairs // _PAIRS_IN_A_PIECE, targets // _TARGETS_IN_A_PIECE)
        pieces = max(pieces // threads, 1) * threads if threads > 1 else 1
        wanted = gravity, quantity, system, first, stop, summed
        parallel_for(_piece_of_targets, wanted, pieces, gravity.pool, threads)
