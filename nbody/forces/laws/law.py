"""What a force is to the kernels: one compiled function, called at its address.

    acceleration(p, t, x, v, mass, source_mass) -> join(acceleration, rate²)

`p` is a tuple of parameters. `x` and `v` are relative to the force's source, if it has one. The
rate is how fast the force may change, or zero if gravity's timescales already cover that; steps
stay short of its inverse.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from numba import types

from nbody.arrays import Array
from nbody.core.instructions import call_at
from nbody.core.jit import callback, inline
from nbody.core.simd import Pack, join
from nbody.core.simd.pack import Shape

Parameters: TypeAlias = tuple[float, ...]

MOST_PARAMETERS = 10
_VECTOR, _NUMBER = Shape(3).type, types.float64
_SIGNATURE = Shape(4).type(
    types.UniTuple(_NUMBER, MOST_PARAMETERS), _NUMBER, _VECTOR, _VECTOR, _NUMBER, _NUMBER
)


@dataclass
class Law:
    acceleration: Callable[..., Any]
    # In NumPy, for a conservative force: (p, x, v, mass, source_mass) to the energy per unit mass
    # of each body. `x` and `v` are [frame, body, axis].
    energy: Callable[[Parameters, Array, Array, Array, float], Array] | None = None
    reacts: bool = False  # the source feels the opposite force
    is_ours: bool = True  # and so can be cached

    @cached_property
    def compiled(self) -> Any:
        return callback(self.acceleration, _SIGNATURE, self.is_ours)


@inline
def parameters_in(p: Array) -> Parameters:
    return p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9]


@inline
def call_law(
    address: int, p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float
) -> Pack:
    return call_at(address, join(x, t), (p, t, x, v, mass, source_mass))
