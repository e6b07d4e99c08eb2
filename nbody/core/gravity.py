"""Gravity solvers. A solver is a NamedTuple, with a field `threads`, that implements `evaluate`.

Where there are other forces, `forces.field.Forced` wraps the solver and takes its place.
"""

from typing import Any

from nbody.core.jit import Kernel, operation
from nbody.core.system import System


@operation
def evaluate(gravity: Any, quantity: Any, system: System, first: int, stop: int) -> None:
    """Sum a quantity over the sources, at the trial state, for the bodies `order[first:stop]`.

    The sum for body `order[slot]` goes to column `slot` of `quantity.sums`. Neighbours that share
    a register with those bodies get their sums too.
    """
    raise NotImplementedError


@operation
def cost_of(gravity: Any, system: System, targets: int) -> int:
    """Of evaluating that many bodies, in pairs of a direct sum."""
    return targets * system.sources


@operation
def acting_columns(gravity: Any, system: System) -> int:
    """The bodies before this column may act on others, and so must be in every trial."""
    return system.sources


@operation
def has_forces(gravity: Any) -> bool:
    """Whether there are forces other than gravity. A constant, so that its branch costs nothing."""
    return False


@operation
def follow_velocities(gravity: Any, quantity: Any, system: System) -> bool:
    """Update every body's acceleration, where only TRIAL_VELOCITY has changed since `evaluate`.

    Returns whether that made more difference than round-off.
    """
    return False


@operation
def forces_in(gravity: Any, none: Any) -> Any:
    """The other forces, for a method that sums gravity itself; or `none`."""
    return none


@Kernel
def evaluate_all(gravity: Any, quantity: Any, system: System) -> None:
    evaluate(gravity, quantity, system, 0, len(system.order))
