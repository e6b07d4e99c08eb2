"""Block steps (McMillan 1986, Makino 1991): each body has its own step, a power of two.

A body's time is always a multiple of its step, so bodies with equal steps move together. Such
times are exact as floats for as long as the step has not collapsed, and need no unit fixed in
advance. The bodies are kept in order of step, which puts those that move next first.
"""

import numpy as np
from numpy.typing import NDArray

from nbody.core.jit import inline
from nbody.core.parts import Part
from nbody.core.simd import Table
from nbody.core.steps import FIRST_FREE_STEP
from nbody.core.system import STEP, STEP_BEGAN, WANTED_STEP, System

_MANTISSA_BITS = 52
_EXPONENTS = 2048
_LONGEST_STEP = 2.0**1000  # so that any step can be doubled


class BlockSteps(Part):
    """Work space for the sort."""

    unsorted: NDArray[np.int64]
    slot_by_exponent: NDArray[np.int64]


def block_steps(system: System) -> BlockSteps:
    system.bodies[STEP] = _LONGEST_STEP
    return BlockSteps(np.zeros_like(system.order), np.zeros(_EXPONENTS + 1, np.int64))


@inline
def _exponent(step: float) -> int:
    return np.float64(step).view(np.int64) >> _MANTISSA_BITS  # type: ignore[return-value]


@inline
def power_of_two(step: float) -> float:
    """The one at or below it."""
    return np.int64(_exponent(step) << _MANTISSA_BITS).view(np.float64)


@inline
def _next_step(step: float, wanted: float, time: float) -> float:
    if wanted < step:
        return power_of_two(wanted)
    doubled = 2.0 * step
    fits = np.floor(time / doubled) * doubled == time
    return doubled if fits and doubled <= min(wanted, _LONGEST_STEP) else step


@inline
def _sort_by_step(steps: BlockSteps, bodies: Table, order: NDArray[np.int64], count: int) -> None:
    """A stable counting sort of the first bodies. No other has a step as short as theirs."""
    slots = steps.slot_by_exponent
    lowest, highest = _EXPONENTS, 0
    for slot in range(count):
        steps.unsorted[slot] = order[slot]
        exponent = _exponent(bodies[STEP, order[slot]])
        lowest, highest = min(lowest, exponent), max(highest, exponent)
        slots[exponent + 1] += 1
    for exponent in range(lowest, highest):
        slots[exponent + 1] += slots[exponent]
    for slot in range(count):
        exponent = _exponent(bodies[STEP, steps.unsorted[slot]])
        order[slots[exponent]] = steps.unsorted[slot]
        slots[exponent] += 1
    for exponent in range(lowest, highest + 2):
        slots[exponent] = 0


def plan_block_step(steps: BlockSteps, system: System) -> None:
    clock, order, own = system.clock[0], system.order, system.bodies
    for slot in range(clock.active):
        i = order[slot]
        own[STEP_BEGAN, i] = clock.time
        wanted = system.bodies[WANTED_STEP, i]
        if wanted == np.inf and not clock.steps:
            wanted = FIRST_FREE_STEP
        own[STEP, i] = _next_step(own[STEP, i], wanted, clock.time)
    _sort_by_step(steps, own, order, clock.active)

    clock.culprit = order[0]
    clock.step = own[STEP, order[0]]
    due, active = clock.time + clock.step, 1
    while active < len(order) and own[STEP_BEGAN, order[active]] + own[STEP, order[active]] == due:
        active += 1
    clock.active = active
