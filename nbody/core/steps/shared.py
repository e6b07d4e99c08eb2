"""The scheme in which every body takes the same step: fixed, adaptive or time-symmetric."""

from typing import Any, NamedTuple

import numpy as np

from nbody.core.jit import implements, inline
from nbody.core.simd import Lanes, Pack
from nbody.core.steps import FIRST_FREE_STEP, lag, plan_step, step_end
from nbody.core.system import WANTED_STEP, System

_GREATEST_GROWTH = 2.0  # from one step to the next

SHORTEST_WANTED = np.dtype([("step", "f8"), ("time", "f8"), ("body", "i8")])


class SharedStep(NamedTuple):
    """The three are one part, so that changing between them compiles nothing."""

    fixed: float  # or zero, for the shortest step that any body wants
    is_symmetric: bool
    shortest: Any  # one SHORTEST_WANTED record, in an array: what a fixed step has overruled


def shared_step(fixed: float | None, is_symmetric: bool) -> SharedStep:
    shortest = np.zeros(1, SHORTEST_WANTED)
    shortest["step"] = np.inf
    return SharedStep(float(fixed or 0), is_symmetric, shortest)


@inline
def shortest_wanted_step(system: System) -> float:
    shortest, culprit = np.inf, 0
    for i in range(len(system.order)):
        if system.bodies[WANTED_STEP, i] < shortest:
            shortest, culprit = system.bodies[WANTED_STEP, i], i
    system.clock[0].culprit = culprit
    return shortest


@inline
def _symmetric_step(system: System, shortest: float) -> float:
    """The wanted step is the harmonic mean of the steps before and after.

    That reads the same backward in time, and needs no iteration (Holder, Leimkuhler and Reich
    2001). It calls for a smooth minimum over the bodies.
    """
    clock, total = system.clock[0], 0.0
    for i in range(len(system.order)):
        total += (shortest / system.bodies[WANTED_STEP, i]) ** 4
    wanted = shortest / np.sqrt(np.sqrt(total)) if shortest > 0 else shortest
    step = 1 / (2 / wanted - 1 / clock.step)
    is_smooth = wanted / _GREATEST_GROWTH < step < wanted * _GREATEST_GROWTH
    return float(step if clock.steps and is_smooth else wanted)


@implements(plan_step, SharedStep)
def _plan_shared_step(steps: SharedStep, system: System) -> None:
    clock, wanted = system.clock[0], shortest_wanted_step(system)
    if steps.fixed:
        clock.step, shortest = steps.fixed, steps.shortest[0]
        if wanted < shortest.step:
            shortest.step, shortest.time, shortest.body = wanted, clock.time, clock.culprit
    elif wanted == np.inf:
        clock.step = _GREATEST_GROWTH * clock.step if clock.steps else FIRST_FREE_STEP
    elif steps.is_symmetric:
        clock.step = _symmetric_step(system, wanted)
    else:
        clock.step = min(wanted, _GREATEST_GROWTH * clock.step if clock.steps else np.inf)


@implements(step_end, SharedStep)
def shared_end(steps: Any, system: System, i: int) -> float:
    clock = system.clock[0]
    return float(clock.time + (clock.step + clock.time_carry))


@implements(lag, SharedStep)
def _no_lag(steps: SharedStep, first: int, lanes: Lanes, time: float) -> Pack:
    return 0.0
