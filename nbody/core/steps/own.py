"""The scheme for a method that has found the whole of its next step already."""

from typing import NamedTuple

from nbody.core.jit import implements
from nbody.core.steps import plan_step, step_end
from nbody.core.steps.shared import shared_end, shortest_wanted_step
from nbody.core.system import System


class OwnStep(NamedTuple):
    unused: int = 0  # Numba cannot tell one empty tuple from another


@implements(plan_step, OwnStep)
def _plan_own_step(steps: OwnStep, system: System) -> None:
    system.clock[0].step = shortest_wanted_step(system)


implements(step_end, OwnStep)(shared_end)
