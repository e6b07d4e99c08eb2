"""What a list of bodies or of cells adds to the sums of a table of targets.

The sums are the acceleration, the depth −φ of the potential, and Σ τ⁻⁴ over the sources' free-fall
times √(r³/Gm). With r from the target to the source, g is 1/√(r² + softening²). The arithmetic has
the precision of the tables.
"""

from typing import Any

from nbody.arrays import Array
from nbody.core.jit import helper, inline
from nbody.core.simd import (
    Lanes,
    Pack,
    Table,
    components,
    dot,
    fma,
    if_less,
    maximum,
    scalars,
    sqrt,
    store,
    vectors,
    xyz,
)
from nbody.solvers.tree.moments import GM, XX, XY, XZ, YY, YZ, ZZ, X, Y, Z

# Rows of a table of targets, whose width is a multiple of the lanes. The position comes first.
OWN = 3  # the row of the sources that is the target itself, or −1
NEAREST = 4  # the greatest g so far
SUMS = 5
DEPTH, RATES, SUM_COUNT = 3, 4, 5  # from SUMS
TARGET_ROWS = SUMS + SUM_COUNT
# In a list of cells the moments are times −3, and this column is half of their trace.
HALF_TRACE = 10

Sums = tuple[Pack, Pack, Pack]


@inline
def _of_body(body: Array, r: Pack, g: Pack, sums: Sums) -> Sums:
    depth = body[GM] * g
    weight = depth * (g * g)
    return fma(weight, r, sums[0]), sums[1] + depth, fma(weight, weight, sums[2])


@inline
def _of_cell(cell: Array, r: Pack, g: Pack, sums: Sums) -> Sums:
    """The series of the softened potential itself, which is why the trace T of Q remains:

    −φ = g (Gm + 3/2 r·Qr g⁴ − T g²/2)
    a = g³ (Gm + 15/2 r·Qr g⁴ − 3/2 T g²) r − 3 g⁵ Qr
    """
    g2, gm = g * g, cell[GM]
    g3, near = g * g2, r * g2
    q = xyz(
        dot(xyz(cell[XX], cell[XY], cell[XZ]), near),
        dot(xyz(cell[XY], cell[YY], cell[YZ]), near),
        dot(xyz(cell[XZ], cell[YZ], cell[ZZ]), near),
    )
    along, trace, weight = dot(q, near), cell[HALF_TRACE] * g2, gm * g3
    a, depth = fma(fma(along, -2.5, gm + trace), r, q), fma(along, -0.5, fma(trace, 1 / 3, gm))
    return fma(g3, a, sums[0]), fma(g, depth, sums[1]), fma(weight, weight, sums[2])


@inline
def _offset(source: Array, x: Pack) -> Pack:
    return xyz(source[X], source[Y], source[Z]) - x


@inline
def _inverse_distance(source: Array, x: Pack, softening_squared: float) -> Pack:
    """Not the processor's estimate, whose bits differ from one maker to the next."""
    dx, dy, dz = components(_offset(source, x))
    return 1.0 / sqrt(fma(dz, dz, fma(dy, dy, fma(dx, dx, softening_squared))))


def _loop_over(term: Any, skips_own: bool) -> Any:
    def add(
        sources: Array, count: int, targets: Table, width: int, soft: float, lanes: Lanes
    ) -> None:
        for i in range(0, width if count else 0, len(lanes)):
            x, own = vectors(targets, 0, i, lanes), scalars(targets, OWN, i, lanes)
            nearest = scalars(targets, NEAREST, i, lanes)
            sums = (
                vectors(targets, SUMS, i, lanes),
                scalars(targets, SUMS + DEPTH, i, lanes),
                scalars(targets, SUMS + RATES, i, lanes),
            )
            # g is begun two sources early, or the rest would wait for the root and the division.
            second = _inverse_distance(sources[0], x, soft)
            third = _inverse_distance(sources[min(1, count - 1)], x, soft)
            for j in range(count):
                g, second = second, third
                third = _inverse_distance(sources[min(j + 2, count - 1)], x, soft)
                if skips_own:
                    g = if_less(0.0, (own - j) * (own - j), g, 0.0)
                nearest, sums = (
                    maximum(nearest, g),
                    term(sources[j], _offset(sources[j], x), g, sums),
                )
            store(targets, NEAREST, i, nearest)
            store(targets, SUMS, i, sums[0])
            store(targets, SUMS + DEPTH, i, sums[1])
            store(targets, SUMS + RATES, i, sums[2])

    return helper(add)


add_bodies = _loop_over(_of_body, skips_own=False)
add_other_bodies = _loop_over(_of_body, skips_own=True)
add_cells = _loop_over(_of_cell, skips_own=False)
