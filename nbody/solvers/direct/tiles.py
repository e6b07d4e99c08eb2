"""The innermost loops of direct summation: one register of targets against one tile of sources.

Each tile takes two passes. The first leaves the relative motion, its scalar products and 1/r² in a
scratch table, and the second takes the root and sums. As one loop, the chain from a load through
the division and the root to the sum is longer than the processor can look ahead, and its arithmetic
units stand idle half the time.
"""

from typing import Any

from nbody.core.jit import inline
from nbody.core.quantities import (
    Pair,
    derivatives_in,
    pair_term,
    products_of,
    reverse_term,
)
from nbody.core.simd import (
    FEW_LANES,
    ONE_LANE,
    SCRATCH_COLUMNS,
    Lanes,
    Pack,
    Table,
    dot,
    fma,
    fold_to,
    join,
    keep_pairs,
    load_like,
    scalars,
    scratch_table,
    sqrt,
    store,
    vectors,
)
from nbody.core.system import (
    GM,
    POSITION,
    SHIFT,
    TRIAL_ACCELERATION,
    TRIAL_JERK,
    TRIAL_VELOCITY,
    System,
)

TILE = SCRATCH_COLUMNS  # pairs; with their sources' rows, they fit the first-level cache

# Rows of the scratch table.
_INVERSE_R2 = 0
_PRODUCTS = 1
_R = 5  # and its derivatives


@inline
def _motion(bodies: Table, i: int, j: int, of_i: Lanes, of_j: Lanes) -> tuple[Pack, Pack, Pack]:
    """Of body `i` relative to `j`: this way round, each subtraction can load its own operand."""
    return (
        vectors(bodies, TRIAL_VELOCITY, i, of_i) - vectors(bodies, TRIAL_VELOCITY, j, of_j),
        vectors(bodies, TRIAL_ACCELERATION, i, of_i) - vectors(bodies, TRIAL_ACCELERATION, j, of_j),
        vectors(bodies, TRIAL_JERK, i, of_i) - vectors(bodies, TRIAL_JERK, j, of_j),
    )


@inline
def _separate(
    stored: int,
    scratch: Table,
    bodies: Table,
    i: int,
    count: int,
    first: int,
    stop: int,
    softening_squared: float,
    target_lanes: Lanes,
    source_lanes: Lanes,
) -> None:
    """The first pass: r and `stored` derivatives. Where a lane holds no real pair, 1/r² is zero."""
    position = vectors(bodies, POSITION, i, target_lanes)
    shift = vectors(bodies, SHIFT, i, target_lanes)
    for j in range(first, stop, len(source_lanes)):
        r = (position - vectors(bodies, POSITION, j, source_lanes)) + (
            shift - vectors(bodies, SHIFT, j, source_lanes)
        )
        inverse_r2, column = 1.0 / (dot(r, r) + softening_squared), (j - first) * len(target_lanes)
        if len(source_lanes) == 1:
            inverse_r2 = keep_pairs(inverse_r2, j, i, count)
        store(scratch, _R, column, r)
        v, a, jerk = _motion(bodies, i, j, target_lanes, source_lanes)
        products = products_of(r, v, a, jerk)
        if stored > 0:
            store(scratch, _R + 3, column, v)
            store(scratch, _PRODUCTS, column, join(products[0], products[1]))
        if stored > 1:
            store(scratch, _R + 6, column, a)
            store(scratch, _PRODUCTS + 2, column, products[2])
        if stored > 2:
            store(scratch, _R + 9, column, jerk)
            store(scratch, _PRODUCTS + 3, column, products[3])
        store(scratch, _INVERSE_R2, column, inverse_r2)
    if len(source_lanes) > 1:
        # Only the target's own register and the last can have such lanes.
        for body in i, stop - 1:
            if first <= body < stop:
                j = body & -len(source_lanes)
                unmasked = scalars(scratch, _INVERSE_R2, j - first, source_lanes)
                store(scratch, _INVERSE_R2, j - first, keep_pairs(unmasked, i, j, stop))


@inline
def _seen_from_source(
    stored: int,
    scratch: Table,
    column: int,
    bodies: Table,
    i: int,
    j: int,
    of_i: Lanes,
    of_j: Lanes,
) -> Pair:
    inverse_r2 = scalars(scratch, _INVERSE_R2, column, FEW_LANES)
    r, v, a, jerk = (
        vectors(scratch, _R, column, FEW_LANES),
        vectors(scratch, _R + 3, column, FEW_LANES),
        vectors(scratch, _R + 6, column, FEW_LANES),
        vectors(scratch, _R + 9, column, FEW_LANES),
    )
    products = (
        scalars(scratch, _PRODUCTS, column, FEW_LANES),
        scalars(scratch, _PRODUCTS + 1, column, FEW_LANES),
        scalars(scratch, _PRODUCTS + 2, column, FEW_LANES),
        scalars(scratch, _PRODUCTS + 3, column, FEW_LANES),
    )
    if not stored:
        v, a, jerk = _motion(bodies, i, j, of_i, of_j)
        products = products_of(r, v, a, jerk)
    return Pair(
        r,
        v,
        a,
        jerk,
        products,
        sqrt(inverse_r2),
        inverse_r2,
        scalars(bodies, GM, i, of_i),
        scalars(bodies, GM, j, of_j),
    )


@inline
def sum_tile(
    quantity: Any,
    system: System,
    lanes: tuple[Lanes, Lanes],
    i: int,
    first: int,
    stop: int,
    softening_squared: float,
) -> Pack:
    """Over the sources `first` to `stop`, for the register of targets from `i`."""
    bodies, count, (target_lanes, source_lanes) = system.bodies, len(system.order), lanes
    scratch, stored, total = scratch_table(0.0), derivatives_in(quantity), 0.0
    _separate(
        stored,
        scratch,
        bodies,
        i,
        count,
        first,
        stop,
        softening_squared,
        target_lanes,
        source_lanes,
    )
    for j in range(first, stop, len(source_lanes)):
        column = (j - first) * len(target_lanes)
        pair = _seen_from_source(stored, scratch, column, bodies, i, j, target_lanes, source_lanes)
        weight, term = reverse_term(quantity, pair)
        total = fma(weight, term, total)
    return fold_to(total, target_lanes)


@inline
def add_both_ways(
    quantity: Any, bodies: Table, i: int, first: int, stop: int, softening_squared: float
) -> None:
    """For the pairs of source `i` with the sources `first` to `stop`. The sums are by column."""
    scratch, sums, total = scratch_table(0.0), quantity.sums, 0.0
    # The sums take up the cache here, so storing the derivatives too would be slower.
    _separate(0, scratch, bodies, i, i + 1, first, stop, softening_squared, ONE_LANE, FEW_LANES)
    for j in range(first, stop, len(FEW_LANES)):
        pair = _seen_from_source(0, scratch, j - first, bodies, i, j, ONE_LANE, FEW_LANES)
        weight, term = reverse_term(quantity, pair)
        total = fma(weight, term, total)
        weight, term = pair_term(quantity, pair)
        store(sums, 0, j, fma(weight, term, load_like(sums, 0, j, term)))
    own = fold_to(total, ONE_LANE)
    store(sums, 0, i, load_like(sums, 0, i, own) + own)
