"""Gravity solvers. A solver is a NamedTuple, with a field `threads`, that implements `evaluate`."""

from typing import Any

from nbody.kernels.jit import Kernel, operation
from nbody.kernels.system import System


@operation
def evaluate(gravity: Any, quantity: Any, system: System, first: int, stop: int) -> None:
    """Sum a quantity over the sources, at the trial state, for the bodies `order[first:stop]`.

    The sum for body `order[slot]` goes to column `slot` of `quantity.sums`. Neighbours that share
    a register with those bodies get their sums too.
    """
    raise NotImplementedError


@Kernel
def evaluate_all(gravity: Any, quantity: Any, system: System) -> None:
    evaluate(gravity, quantity, system, 0, len(system.order))
