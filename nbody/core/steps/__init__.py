"""Step schemes: which bodies move next, and how far. Each is a NamedTuple with these operations.

A scheme reads the row WANTED_STEP, and writes the clock and the order of the bodies. It never
sees the frame times or the end time, so neither can change the trajectory.
"""

from typing import Any

from nbody.core.jit import operation
from nbody.core.simd import Lanes, Pack
from nbody.core.system import System

# Where nothing limits the step, it starts at this and doubles. It has to be finite to be searched
# for events.
FIRST_FREE_STEP = 1.0


@operation
def plan_step(steps: Any, system: System) -> None:
    """Set the clock's `step`, `active` and `culprit`, at the start and after each step."""
    raise NotImplementedError


@operation
def step_end(steps: Any, system: System, i: int) -> float:
    """When the step ends that body `i` is about to begin, as the clock will have it."""
    raise NotImplementedError


@operation
def lag(steps: Any, first: int, lanes: Lanes, time: float) -> Pack:
    """How long before `time`, the clock's, consecutive bodies finished their own latest steps."""
    raise NotImplementedError
