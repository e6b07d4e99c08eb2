"""The one stepping loop, into which a method, a step scheme and a gravity solver plug."""

import math
from enum import IntEnum
from typing import Any

from nbody.kernels.frames import FILLED, WANTED, FrameBuffer, record_trial
from nbody.kernels.jit import Kernel, inline
from nbody.kernels.methods import accept_step, start, try_step
from nbody.kernels.simd import ONE_LANE, dot, fold_to, vectors
from nbody.kernels.steps import plan_step
from nbody.kernels.system import KICK, SHIFT, System, move_to_trial, two_sum

# A step below this fraction of the time elapsed is lost when added to it.
COLLAPSE = 2.0**-52

# Work is counted in pairs, which cost about a nanosecond each, so a slice is about 50 ms.
_WORK_PER_SLICE = 50_000_000
_WORK_PER_BODY = 40


class Status(IntEnum):
    FRAMES_FILLED = 0
    SLICE_USED = 1
    NOT_FINITE = 2
    STEP_COLLAPSED = 3


@inline
def _trial_is_finite(system: System, active: int) -> bool:
    lanes, total = system.lanes.targets, 0.0
    for slot in range(0, active, len(lanes)):
        i = system.order[slot]
        change = vectors(system.bodies, SHIFT, i, lanes) + vectors(system.bodies, KICK, i, lanes)
        total = total + dot(change, 1.0)
    return math.isfinite(fold_to(total, ONE_LANE))


@Kernel
def advance(method: Any, steps: Any, gravity: Any, system: System, frames: FrameBuffer) -> int:
    """Integrate until the wanted frames are filled or a slice of work is done; return a Status."""
    clock = system.clock[0]
    if not clock.started:
        start(method, gravity, system)
        plan_step(steps, system)
        clock.started = True

    work = 0
    while frames.progress[FILLED] < frames.progress[WANTED]:
        if work > _WORK_PER_SLICE:
            return Status.SLICE_USED.value
        to_frame = (frames.times[frames.progress[FILLED]] - clock.time) - clock.time_carry
        # A frame inside a step is reached by a side step, a trial that is never accepted.
        is_side_step = to_frame < clock.step or to_frame == 0.0
        if not is_side_step and not clock.step > COLLAPSE * clock.time:
            return Status.STEP_COLLAPSED.value
        clock.trial = to_frame if is_side_step else clock.step
        active = len(system.order) if is_side_step else clock.active

        clock.is_side_step, evaluations = is_side_step, clock.evaluations
        try_step(method, steps, gravity, system, active)
        work += (clock.evaluations - evaluations + 1) * (system.sources + _WORK_PER_BODY)
        if not _trial_is_finite(system, active):
            return Status.NOT_FINITE.value
        if is_side_step:
            record_trial(frames, gravity, system)
            clock.evaluations, work = evaluations, work + active * system.sources
            continue

        accept_step(method, steps, gravity, system, active)
        for slot in range(0, active, len(system.lanes.targets)):
            move_to_trial(system.bodies, system.order[slot], system.lanes.targets)
        clock.time, clock.time_carry = two_sum(clock.time, clock.step + clock.time_carry)
        clock.steps += 1
        clock.shortest_step = min(clock.shortest_step, clock.step)
        clock.body_steps += active
        plan_step(steps, system)
    return Status.FRAMES_FILLED.value
