"""Integration methods. Each is a NamedTuple that implements these operations.

The bodies that move are the first `active` of `system.order`. Body `i` moves over the signed
interval `trial_interval(steps, system, i, lanes)`.
"""

from typing import Any

from nbody.core.dense_output import Paths
from nbody.core.gravity import evaluate
from nbody.core.jit import inline, operation
from nbody.core.simd import Lanes, Pack
from nbody.core.steps import lag
from nbody.core.system import System

# Of a kick that depends on the velocity that it leads to. Each pass gains the ratio of the step to
# the force's damping time.
MOST_IMPLICIT_PASSES = 30


@operation
def start(method: Any, gravity: Any, system: System) -> None:
    """Prepare for the first step, and write WANTED_STEP for every body."""
    raise NotImplementedError


@operation
def try_step(method: Any, steps: Any, gravity: Any, system: System, active: int) -> None:
    """Write SHIFT and KICK for the active bodies. Unless it is accepted, this changes nothing."""
    raise NotImplementedError


@operation
def accept_step(method: Any, steps: Any, gravity: Any, system: System, active: int) -> None:
    """Keep what the next step needs of the trial, and write WANTED_STEP for the active bodies."""
    raise NotImplementedError


@operation
def settle(method: Any, gravity: Any, system: System) -> None:
    """Once the clock's `active` bodies have moved, and before their next steps are planned."""


@operation
def show(method: Any, system: System, shows: bool) -> None:
    """Put the true bodies in the trial for a frame, if others stand in for them; or undo that."""


@operation
def lacks_code(method: Any) -> bool:
    """Whether it has come to need something that is not yet compiled."""
    return False


@operation
def foresees(method: Any) -> bool:
    """Whether it can trace a step before trying it. A constant."""
    return False


@operation
def trace(method: Any, gravity: Any, system: System, paths: Paths, count: int) -> None:
    """Write the terms of the paths of the first `count` bodies, for the steps that they begin now.

    Unless the method `foresees`, the trial is that step.
    """
    raise NotImplementedError


@inline
def evaluate_forces(gravity: Any, forces: Any, system: System, active: int) -> None:
    """As `evaluate` for the active bodies, and counted as the method's cost."""
    evaluate(gravity, forces, system, 0, active)
    system.clock[0].evaluations += active


@inline
def trial_interval(steps: Any, system: System, first: int, lanes: Lanes) -> Pack:
    clock = system.clock[0]
    return clock.direction * (lag(steps, first, lanes, clock.time) + clock.trial)
