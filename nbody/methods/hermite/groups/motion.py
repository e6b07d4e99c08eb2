"""Brings groups to the trial's time. Three members or more take regularised steps."""

import math
from typing import Any

import numpy as np

from nbody.core.jit import implements, inline
from nbody.core.parts import Call, Part
from nbody.core.simd import Table, dot, fma, new_table, norm, store, vector
from nbody.core.system import System
from nbody.methods.hermite.groups.binary import move_binary
from nbody.methods.hermite.groups.perturbers import (
    Perturbers,
    acceleration_at,
    new_perturbers,
    perturbers_of,
    place,
)
from nbody.methods.hermite.groups.subsystems import (
    MOST_MEMBERS,
    OFFSET,
    OWN_GM,
    TRIAL,
    Subsystems,
    apart,
    is_active,
    note_slots,
)
from nbody.methods.regularized.extrapolation import (
    Extrapolation,
    advance_far,
    new_extrapolation,
    step_call,
)
from nbody.methods.regularized.leapfrog import (
    BINDING,
    COUNT,
    OUTSIDE,
    STATE_ROWS,
    TIME,
    Few,
    V,
    X,
    changed,
    clear,
    find_outside,
    has_outside,
    needs_velocity,
    new_few,
    use_first,
)

_ERROR_SHARE = 1e-4  # of the tolerance, for one regularised step


class Workspace(Part):
    """All groups share it."""

    subsystems: Subsystems
    solver: Extrapolation
    step: list[Call]
    state: Table
    perturbers: Table


def new_workspace(subsystems: Subsystems) -> Workspace:
    solver = new_extrapolation(new_few(np.ones(MOST_MEMBERS)), _ERROR_SHARE * subsystems.tolerance)
    perturbers, state = new_perturbers(), new_table(STATE_ROWS, MOST_MEMBERS)
    return Workspace(subsystems, solver, step_call(solver, perturbers), state, perturbers.table)


@implements(has_outside, Perturbers)
def _has_perturbers(perturbers: Perturbers) -> bool:
    return perturbers.columns > 1


@implements(needs_velocity, Perturbers)
def _needs_velocity(perturbers: Perturbers) -> bool:
    return False


@implements(find_outside, Perturbers)
def _find_tides(perturbers: Perturbers, few: Few, state: Table, change: Table) -> float:
    """The force on the centre of mass is for the block steps to follow."""
    place(perturbers, state[TIME, 0] + change[TIME, 0])
    total, gm = 0.0 * vector(state, X, 0), 0.0
    for k in range(few.counts[COUNT]):
        own = acceleration_at(perturbers, changed(state, change, X, k))
        store(few.work, OUTSIDE, k, own)
        total, gm = fma(few.gm[k], own, total), gm + few.gm[k]
    for k in range(few.counts[COUNT]):
        store(few.work, OUTSIDE, k, vector(few.work, OUTSIDE, k) - total / gm)
    return 0.0


@inline
def _move_several(
    subsystems: Subsystems, work: Workspace, group: Any, perturbers: Perturbers, time: float
) -> None:
    table, state = subsystems.table, work.state
    clear(state, group.count)
    for k in range(group.count):
        work.solver.few.gm[k] = table[OWN_GM, group.members[k]]
        store(state, X, k, vector(table, OFFSET, group.members[k]))
        store(state, V, k, vector(table, OFFSET + 3, group.members[k]))
    state[BINDING, 0] = np.inf  # so that it is measured
    use_first(work.solver.few, group.count)
    group.trial_span = advance_far(work.solver, perturbers, state, time, group.span)
    lost = 0.0 if group.trial_span or not time else np.nan
    for k in range(group.count):
        store(table, TRIAL, group.members[k], vector(state, X, k) + lost)
        store(table, TRIAL + 3, group.members[k], vector(state, V, k))


@inline
def fastest_rate(table: Table, row: int, group: Any) -> float:
    """The inverse of the shortest free-fall or fly-by time of two members."""
    fastest = 0.0
    for k in range(group.count):
        for other in range(k):
            gm = table[OWN_GM, group.members[k]] + table[OWN_GM, group.members[other]]
            r, v = norm(apart(table, row, group, k, other)), apart(table, row + 3, group, k, other)
            fastest = max(fastest, max(gm / r, dot(v, v)) / (r * r) if gm else 0.0)
    return math.sqrt(fastest)


def move_groups(work: Workspace, system: System, active: int) -> None:
    """Write TRIAL for those that have an active leader or perturber.

    So no perturber ever steps past a group's `time`, and its series covers the way.
    """
    subsystems, clock = work.subsystems, system.clock[0]
    note_slots(subsystems, active)
    for number in range(subsystems.counts[0].groups):
        group = subsystems.groups[number]
        group.has_trial = is_active(subsystems, group.members[0], active)
        for i in group.perturbers[: 0 if group.has_trial else group.listed]:
            group.has_trial = group.has_trial or is_active(subsystems, i, active)
        if group.has_trial:
            time = clock.direction * ((clock.time - group.time) + clock.trial)
            perturbers = perturbers_of(subsystems, group, work.perturbers, work.step)
            if group.count == 2:
                move_binary(subsystems, group, perturbers, time)
            else:
                _move_several(subsystems, work, group, perturbers, time)
            group.rate = fastest_rate(subsystems.table, TRIAL, group)
