"""Brings groups to the trial's time. Three members or more take regularised steps."""

import math
from typing import Any, NamedTuple

import numpy as np

from nbody.core.jit import implements, inline, spliced
from nbody.core.simd import Table, dot, fma, new_table, norm, store, vector
from nbody.methods.hermite.groups.binary import move_binary
from nbody.methods.hermite.groups.perturbers import (
    Perturbers,
    new_perturbers,
    perturbers_of,
    place,
    pull,
)
from nbody.methods.hermite.groups.subsystems import (
    MOST_MEMBERS,
    OFFSET,
    OWN_GM,
    TRIAL,
    Scene,
    Subsystems,
    apart,
    is_active,
    note_slots,
)
from nbody.methods.regularized.extrapolation import Stepper, advance_far, for_few, new_stepper
from nbody.methods.regularized.leapfrog import (
    BINDING,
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
)

_ERROR_SHARE = 1e-4  # of the tolerance, for one regularised step


class Mover(NamedTuple):
    """Work space, which all groups share."""

    stepper: Stepper
    state: Table
    perturbers: Table


def new_mover(tolerance: float) -> Mover:
    stepper = new_stepper(new_few(np.ones(MOST_MEMBERS)), _ERROR_SHARE * tolerance)
    return Mover(stepper, new_table(STATE_ROWS, MOST_MEMBERS), new_perturbers().table)


@implements(has_outside, Perturbers)
def _has_perturbers(perturbers: Perturbers) -> bool:
    return perturbers.columns > 1


@implements(needs_velocity, Perturbers)
def _needs_velocity(perturbers: Perturbers) -> bool:
    return False


@implements(find_outside, Perturbers)
def _find_tides(perturbers: Perturbers, few: Few, state: Table, change: Table) -> float:
    """The pull on the centre of mass is for the block steps to follow."""
    place(perturbers, state[TIME, 0] + change[TIME, 0])
    total, gm = 0.0 * vector(state, X, 0), 0.0
    for k in range(len(few.gm)):
        own = pull(perturbers, changed(state, change, X, k))
        store(few.work, OUTSIDE, k, own)
        total, gm = fma(few.gm[k], own, total), gm + few.gm[k]
    for k in range(len(few.gm)):
        store(few.work, OUTSIDE, k, vector(few.work, OUTSIDE, k) - total / gm)
    return 0.0


@spliced
def _move_several(
    subsystems: Subsystems, mover: Mover, group: Any, perturbers: Perturbers, time: float
) -> None:
    table, state = subsystems.table, mover.state
    clear(state, group.count)
    for k in range(group.count):
        mover.stepper.few.gm[k] = table[OWN_GM, group.members[k]]
        store(state, X, k, vector(table, OFFSET, group.members[k]))
        store(state, V, k, vector(table, OFFSET + 3, group.members[k]))
    state[BINDING, 0] = np.inf  # so that it is measured
    stepper = for_few(mover.stepper, group.count)
    group.trial_span = advance_far(stepper, perturbers, state, time, group.span)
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


def move_groups(scene: Scene, mover: Mover, active: int) -> float:
    """Write TRIAL for those that have an active leader or perturber.

    So no perturber ever steps past a group's `time`, and its series covers the way.
    """
    clock, subsystems = scene.clock[0], scene.subsystems
    note_slots(scene, active)
    for number in range(subsystems.counts[0].groups):
        group = subsystems.groups[number]
        group.has_trial = is_active(scene, group.members[0], active)
        for i in group.perturbers[: 0 if group.has_trial else group.listed]:
            group.has_trial = group.has_trial or is_active(scene, i, active)
        if group.has_trial:
            time = clock.direction * ((clock.time - group.time) + clock.trial)
            perturbers = perturbers_of(scene, group, mover.perturbers)
            if group.count == 2:
                move_binary(subsystems, group, perturbers, time)
            else:
                _move_several(subsystems, mover, group, perturbers, time)
            group.rate = fastest_rate(subsystems.table, TRIAL, group)
    return 0.0
