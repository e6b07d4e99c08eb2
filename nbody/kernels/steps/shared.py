"""Schemes in which every body takes the same step."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbody.kernels.jit import implements, inline
from nbody.kernels.simd import Lanes, Pack
from nbody.kernels.steps import lag, plan_step
from nbody.kernels.system import WANTED_STEP, System


class SharedStep(NamedTuple):
    """The shortest step that any body wants."""

    greatest_growth: float = 2.0  # from one step to the next


class FixedStep(NamedTuple):
    """The same step throughout. It notes the shortest that a body would have wanted."""

    step: float
    shortest: Any  # one SHORTEST_WANTED record, in an array


SHORTEST_WANTED = np.dtype([("step", "f8"), ("time", "f8"), ("body", "i8")])


def fixed_step(step: float) -> FixedStep:
    shortest: NDArray[np.void] = np.zeros(1, SHORTEST_WANTED)
    shortest["step"] = np.inf
    return FixedStep(float(step), shortest)


@inline
def _shortest_wanted_step(system: System) -> float:
    shortest, culprit = np.inf, 0
    for i in range(len(system.order)):
        if system.bodies[WANTED_STEP, i] < shortest:
            shortest, culprit = system.bodies[WANTED_STEP, i], i
    system.clock[0].culprit = culprit
    return shortest


@implements(plan_step, SharedStep)
def _plan_shared_step(steps: SharedStep, system: System) -> None:
    clock = system.clock[0]
    longest = steps.greatest_growth * clock.step if clock.steps else np.inf
    clock.step = min(_shortest_wanted_step(system), longest)


@implements(plan_step, FixedStep)
def _plan_fixed_step(steps: FixedStep, system: System) -> None:
    clock, shortest = system.clock[0], steps.shortest[0]
    clock.step = steps.step
    wanted = _shortest_wanted_step(system)
    if wanted < shortest.step:
        shortest.step, shortest.time, shortest.body = wanted, clock.time, clock.culprit


@implements(lag, SharedStep, FixedStep)
def _no_lag(steps: Any, first: int, lanes: Lanes, time: float) -> Pack:
    return 0.0
