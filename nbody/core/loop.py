"""The one stepping loop, into which a method, a step scheme, a gravity solver and a watch plug."""

import math
from enum import IntEnum
from typing import Any

from nbody.core.frames import FILLED, WANTED, FrameBuffer, record_trial
from nbody.core.gravity import cost_of
from nbody.core.jit import Kernel, inline
from nbody.core.method import accept_step, foresees, lacks_code, settle, show, start, try_step
from nbody.core.simd import ONE_LANE, dot, fold_to, vectors
from nbody.core.steps import plan_step
from nbody.core.system import KICK, SHIFT, System, move_to_trial, two_sum
from nbody.events.search.detector import is_watching, note_frame, search, search_cost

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
    EVENTS_FILLED = 4
    HALTED = 5  # the state at the halt is in the frame after the filled ones


@inline
def _trial_is_finite(system: System, active: int) -> bool:
    lanes, total = system.lanes.targets, 0.0
    for slot in range(0, active, len(lanes)):
        i = system.order[slot]
        change = vectors(system.bodies, SHIFT, i, lanes) + vectors(system.bodies, KICK, i, lanes)
        total = total + dot(change, 1.0)
    return math.isfinite(fold_to(total, ONE_LANE))


@inline
def _to_next_stop(system: System, frames: FrameBuffer) -> tuple[float, bool]:
    """The time left until the next frame or the halt, and whether it is the halt."""
    clock, frame = system.clock[0], frames.times[frames.progress[FILLED]]
    return max((min(frame, clock.halt) - clock.time) - clock.time_carry, 0.0), clock.halt < frame


@Kernel
def advance(
    method: Any, steps: Any, gravity: Any, watch: Any, system: System, frames: FrameBuffer
) -> int:
    """Integrate until the wanted frames are filled or a slice of work is done; return a Status."""
    clock = system.clock[0]
    if not clock.started:
        start(method, gravity, system)
        if lacks_code(method):
            return Status.SLICE_USED.value
        plan_step(steps, system)
        clock.started, clock.unsearched = True, len(system.order)

    work, work_per_evaluation = 0, _WORK_PER_BODY + search_cost(watch)
    while frames.progress[FILLED] < frames.progress[WANTED]:
        if work > _WORK_PER_SLICE or lacks_code(method):
            return Status.SLICE_USED.value
        to_stop, is_halt = _to_next_stop(system, frames)
        must_search = is_watching(watch) and clock.unsearched > 0 and to_stop > 0.0
        if must_search and foresees(method):
            if not search(watch, method, steps, gravity, system):
                return Status.EVENTS_FILLED.value
            continue
        # A stop inside a step is reached by a side step, a trial that is never accepted.
        is_side_step = (to_stop < clock.step or to_stop == 0.0) and not must_search
        if not is_side_step and not clock.step > COLLAPSE * clock.time:
            return Status.STEP_COLLAPSED.value
        clock.trial = clock.stage = to_stop if is_side_step else clock.step
        active = len(system.order) if is_side_step else clock.active

        clock.is_side_step, evaluations = is_side_step, clock.evaluations
        try_step(method, steps, gravity, system, active)
        evaluated = clock.evaluations - evaluations + 1
        work += cost_of(gravity, system, evaluated) + evaluated * work_per_evaluation
        if not _trial_is_finite(system, active):
            return Status.NOT_FINITE.value
        if is_side_step:
            show(method, system, True)
            record_trial(frames, gravity, system)
            show(method, system, False)
            note_frame(watch, frames.progress[FILLED])
            clock.evaluations, work = evaluations, work + cost_of(gravity, system, active)
            if is_halt:
                return Status.HALTED.value
            frames.progress[FILLED] += 1
            continue
        if must_search and not foresees(method):
            has_room = search(watch, method, steps, gravity, system)
            if not has_room or _to_next_stop(system, frames)[0] < clock.step:
                clock.evaluations = evaluations
                if has_room:
                    continue
                return Status.EVENTS_FILLED.value

        accept_step(method, steps, gravity, system, active)
        for slot in range(0, active, len(system.lanes.targets)):
            move_to_trial(system.bodies, system.order[slot], system.lanes.targets)
        clock.time, clock.time_carry = two_sum(clock.time, clock.step + clock.time_carry)
        clock.steps += 1
        clock.shortest_step = min(clock.shortest_step, clock.step)
        clock.body_steps += active
        clock.unsearched = active
        settle(method, gravity, system)
        plan_step(steps, system)
    return Status.FRAMES_FILLED.value
