"""What a body and a cell add to a target's sums.

The sums are the acceleration, the depth −φ of the potential, and Σ τ⁻⁴ over the sources' free-fall
times √(r³/Gm). With r from the target to the source, g is 1/√(r² + softening²).
"""

from collections.abc import Callable

from nbody.solvers.tree.moments import GM, XX, XY, XZ, YY, YZ, ZZ
from nbody.solvers.tree.registers import Register, Registers, loop_over

DEPTH, RATES = 3, 4

# In a list of cells the moments are times −3, and this column is half of their trace.
HALF_TRACE = 10


def _dot(a: Registers, b: Registers) -> Register:
    return a[2].fma(b[2], a[1].fma(b[1], a[0] * b[0]))


def _of_body(
    source: Callable[[int], Register], r: Registers, g: Register, sums: Registers
) -> Registers:
    depth = source(GM) * g
    pull = depth * (g * g)
    moved = [pull.fma(r[axis], sums[axis]) for axis in range(3)]
    return [*moved, sums[DEPTH] + depth, pull.fma(pull, sums[RATES])]


def _of_cell(
    source: Callable[[int], Register], r: Registers, g: Register, sums: Registers
) -> Registers:
    """The series of the softened potential itself, which is why the trace T of Q remains:

    −φ = g (Gm + 3/2 r·Qr g⁴ − T g²/2)
    a = g³ (Gm + 15/2 r·Qr g⁴ − 3/2 T g²) r − 3 g⁵ Qr
    """
    g2 = g * g
    g3, near = g * g2, [part * g2 for part in r]
    rows = (XX, XY, XZ), (XY, YY, YZ), (XZ, YZ, ZZ)
    q = [_dot([*map(source, row)], near) for row in rows]
    along, trace, gm = _dot(q, near), source(HALF_TRACE) * g2, source(GM)
    radial = along.fma(-2.5, gm + trace)
    moved = [g3.fma(radial.fma(r[axis], q[axis]), sums[axis]) for axis in range(3)]
    depth, pull = along.fma(-0.5, trace.fma(1 / 3, gm)), gm * g3
    return [*moved, g.fma(depth, sums[DEPTH]), pull.fma(pull, sums[RATES])]


add_bodies = loop_over(_of_body)
add_other_bodies = loop_over(_of_body, skips_own=True)
add_cells = loop_over(_of_cell)
