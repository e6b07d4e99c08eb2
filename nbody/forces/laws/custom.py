"""A user's own function of time, position and velocity, as a law."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.core.errors import NumbaError
from numba.extending import intrinsic, is_jitted

from nbody.core.simd import Pack, components, join, xyz
from nbody.forces.laws.law import Law, Parameters


@intrinsic  # type: ignore[untyped-decorator]
def _three_doubles(typing: Any) -> Any:
    """On the caller's stack, which costs nothing where a new array costs more than most forces."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(numba.float64), size=3)

    return numba.types.CPointer(numba.float64)(), generate


@lru_cache(maxsize=32)
def custom_law(function: Callable[..., Any]) -> Law:
    """`function(t, position, velocity)` takes arrays of three. Raises ValueError if it is unfit."""
    compiled = function if is_jitted(function) else numba.njit(error_model="numpy")(function)

    def acceleration(
        p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float
    ) -> Pack:
        position, velocity = numba.carray(_three_doubles(), 3), numba.carray(_three_doubles(), 3)
        position[0], position[1], position[2] = components(x)
        velocity[0], velocity[1], velocity[2] = components(v)
        # An exception would be printed and then taken for zero. NaN ends the run.
        ax = ay = az = math.nan
        try:
            first, second, third = compiled(t, position, velocity)
            ax, ay, az = np.float64(first), np.float64(second), np.float64(third)
        except Exception:
            ax = math.nan
        return join(xyz(ax, ay, az), p[0] ** 2)

    law = Law(acceleration, is_ours=False)
    try:
        _ = law.compiled
    except (NumbaError, TypeError, ValueError) as error:
        raise ValueError(
            "must be a function (t, position, velocity) that returns three numbers and that Numba "
            f"can compile. Numba says: {error}"
        ) from error
    return law
