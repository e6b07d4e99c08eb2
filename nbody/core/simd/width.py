"""The width of the processor's vector registers, and sums whose bits do not depend on it."""

from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from nbody.core.simd.pack import packed, shape_of, unpacked
from nbody.core.simd.tables import FEW_LANES, Lanes


def _features() -> list[str]:
    """Those that Numba compiles for."""
    given = numba.config.CPU_FEATURES
    return str(binding.get_host_cpu_features().flatten() if given is None else given).split(",")


# Narrower registers, as ARM's, take a pack in two halves.
REGISTER_BYTES = 64 if "+avx512f" in _features() else 32


def register_lanes(number: DTypeLike = np.float64) -> Lanes:
    """As many as fill a register. A kernel gets them from its part, so that they are in its key."""
    return tuple(range(REGISTER_BYTES // np.dtype(number).itemsize))


@intrinsic
def add_in_fours(typing: Any, total: Any, a: Any) -> Any:
    """`total`, of four lanes, plus each four of `a` in turn: as a narrow register would."""
    shape, few = shape_of(a), len(FEW_LANES)
    result = shape._replace(lanes=few).type

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = unpacked(context, builder, context.cast(builder, values[0], total, result), result)
        registers = unpacked(context, builder, values[1], a)
        for first in range(0, shape.lanes, few):
            mask = ir.VectorType(ir.IntType(32), few)(list(range(first, first + few)))
            parts = (builder.shuffle_vector(each, each, mask) for each in registers)
            sums = list(map(builder.fadd, sums, parts))
        return packed(builder, sums)

    return result(total, a), generate
