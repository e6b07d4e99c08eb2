"""Forces other than gravity on the motion inside a group.

What the centre's force leaves out is measured on the true members, and applied to them: for a
binary, as an average over its orbit. If it is not weak, the group is released.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nbody.core.evaluation import term
from nbody.core.jit import helper, inline
from nbody.core.kepler import kepler_step
from nbody.core.method import Setup
from nbody.core.parts import Call
from nbody.core.quantities import StepToAcceleration
from nbody.core.simd import ONE_LANE, Pack, Table, dot, fma, new_table, norm, store, vector, xyz
from nbody.core.system import (
    POSITION,
    SHIFT,
    TRIAL_VELOCITY,
    System,
)
from nbody.forces.kernel import INNER_WORK, RATES, added_by
from nbody.methods.hermite.groups.binary import apsides, binding, drift
from nbody.methods.hermite.groups.columns import (
    ADDED,
    FIXED,
    MISSED,
    Members,
    average_term,
    evaluate_chosen,
    gather_term,
    group_led_by,
    is_felt,
    place,
    place_fixed,
    put_back,
    set_aside,
    spread,
    spread_term,
)
from nbody.methods.hermite.groups.subsystems import (
    OWN_GM,
    SEEN,
    SINGLE,
    STEPPED,
    TRIAL,
    Subsystems,
    apart,
    is_active,
)
from nbody.methods.hermite.groups.survey import predicted
from nbody.methods.hermite.kernel import QUANTITIES, Hermite

# Samples round a circular orbit, evenly in eccentric anomaly. With this many times √(Q/q) for an
# eccentric one, the trapezoidal rule is good to exp(−24).
_SAMPLES = 12
_MOST_SAMPLES = 4096
_ERROR_SHARE = 0.01  # of the tolerance, for one step


def force_calls(
    setup: Setup, method: Hermite, subsystems: Subsystems
) -> tuple[list[Call], list[Call], list[Call]]:
    """To weigh a candidate; to follow `try_step`; and the terms that it adds to the method's sums,
    around the forces that end each. All are deferred."""
    system, names = setup.system, setup.bodies.names
    if not system.has_forces:
        return [], [], []
    members = Members(
        subsystems,
        np.any([force.reads(names) for force in setup.settings.forces], axis=0),
        method.forces.sums,
        added_by(method.forces.terms[-1]),
        setup.sum(QUANTITIES[len(method.series.terms)], has_gravity=False),
        setup.sum(StepToAcceleration, has_gravity=False),
        replace(system, order=system.order.copy()),
        new_table(ADDED + RATES + 1, len(names)),
    )
    before, average, gather = (
        term(function, members, system, is_deferred=True)
        for function in (spread_term, average_term, gather_term)
    )
    for total, after in (method.forces, [average, gather]), (method.series.encounters, [gather]):
        total.terms[-1:] = before, total.terms[-1], *after
    return (
        [Call(_weigh_candidate, members, system, is_deferred=True)],
        [Call(_push_groups, members, system, 0, is_deferred=True)],
        [before, average, gather],
    )


class _Effect(NamedTuple):
    largest: float  # of the forces between the members
    # The greatest share of their gravity that those reach, or the swing in a force on another body.
    strength: float
    work: float  # times G


@inline
def _choose(members: Members, system: System, group: Any, active: int) -> int:
    """Its members; and if others feel them, all the rest. Returns how many."""
    subsystems, order, count = members.subsystems, members.chosen.order, group.count
    for k in range(count):
        order[k] = group.members[k]
    for j in range(len(order) if is_felt(members, group) else 0):
        is_other = subsystems.group_of[j] == SINGLE or group_led_by(subsystems, j) != SINGLE
        for k in range(group.count):
            is_other = is_other and j != group.members[k]
        if is_other:
            order[count], count = j, count + 1
        if is_other and j >= system.acting and not is_active(subsystems, j, active):
            x, v = predicted(subsystems, j, ONE_LANE)  # since it is in no trial
            store(system.bodies, SHIFT, j, x - vector(system.bodies, POSITION, j))
            store(system.bodies, TRIAL_VELOCITY, j, v)
    return int(count)


@inline
def _add_sample(members: Members, group: Any, count: int, weight: float) -> float:
    """Returns the most by which the force on a body outside differs from the FIXED one."""
    work, most = members.work, 0.0
    evaluate_chosen(members, members.sample, count)
    for slot in range(count):
        missed = vector(members.sample.sums, 0, slot) - vector(work, FIXED, slot)
        store(work, MISSED, slot, fma(weight, missed, vector(work, MISSED, slot)))
        most = max(most, norm(missed) if slot >= group.count else 0.0)
    return most


@inline
def _mean(members: Members, group: Any, table: Table, row: int, is_by_body: bool) -> Pack:
    """Over the members, by mass. The table is by body, or else by slot."""
    total = xyz(0.0, 0.0, 0.0)
    for k in range(group.count):
        i = group.members[k]
        share = members.subsystems.table[OWN_GM, i] / group.gm
        total = fma(share, vector(table, row, i if is_by_body else k), total)
    return total


@inline
def _push_binary(members: Members, group: Any, count: int, time: float) -> _Effect:
    """Round one orbit, with kicks that stand for all the orbits in that time."""
    table, gm, sums = members.subsystems.table, group.gm, members.sample.sums
    first, second = group.members[0], group.members[1]
    x, v = apart(table, TRIAL, group, 1, 0), apart(table, TRIAL + 3, group, 1, 0)
    (closest, farthest), beta = apsides(x, v, gm), binding(x, v, gm)
    needed = _SAMPLES * math.sqrt(farthest / closest)
    if not needed < math.inf:
        return _Effect(0.0, math.inf, 0.0)
    samples, share = math.ceil(min(needed, _MOST_SAMPLES)), table[OWN_GM, second] / gm
    period, span = 2 * math.pi * gm / beta**1.5, 2 * math.pi / math.sqrt(beta) / samples
    # The kicks belong in the middle of the time, or a change of period would shift the phase late.
    left, largest, strongest, rate = (time + period) / 2, 0.0, 0.0, 0.0
    (x, v), done = kepler_step(x, v, gm, -left), 0.0
    for k in range(samples + 1):
        x, v, beta, taken = drift(x, v, gm, beta, span if 0 < k < samples else span / 2)
        left -= taken
        if k < samples:
            place(members, group, first, -share * x, -share * v)
            place(members, group, second, (1 - share) * x, (1 - share) * v)
            weight = span * norm(x) / period
            outside = _add_sample(members, group, count, weight)
            force = vector(sums, 0, 1) - vector(sums, 0, 0)
            largest = max(largest, norm(force))
            strongest = max(strongest, norm(force) * dot(x, x) / gm, outside * farthest**2 / gm)
            rate += weight * norm(force) * math.sqrt(max(dot(v, v), beta)) / beta
            kick = (weight * time) * force
            gain = dot(kick, 2.0 * v + kick)
            v, beta, done = v + kick, beta - gain, done + gm * share * (1 - share) * gain / 2
    # The error of a step is the square of its change in the orbit.
    group.push = rate / math.sqrt(_ERROR_SHARE * members.subsystems.tolerance)
    if time and rate:
        x, v = kepler_step(x, v, gm, left)
        for row, relative in (TRIAL, x), (TRIAL + 3, v):
            store(table, row, first, -share * relative)
            store(table, row, second, relative - share * relative)
    # Between samples that are too few, a force may be stronger by as much as the distance is less.
    strongest = strongest * (needed / samples) ** 2 if rate < math.inf else math.inf
    return _Effect(largest, strongest, done)


@inline
def _push_several(members: Members, group: Any, count: int, time: float) -> _Effect:
    """As `_push_binary`, with one kick. Its steps are short enough for that to be negligible."""
    table, largest, done = members.subsystems.table, 0.0, 0.0
    for i in group.members[: group.count]:
        place(members, group, i, vector(table, TRIAL, i), vector(table, TRIAL + 3, i))
    outside = _add_sample(members, group, count, 1.0)
    mean = _mean(members, group, members.sample.sums, 0, False)
    for k in range(group.count):
        force, i = vector(members.sample.sums, 0, k) - mean, group.members[k]
        largest = max(largest, norm(force))
        if time:
            v, kick = vector(table, TRIAL + 3, i), time * force
            done += table[OWN_GM, i] * dot(kick, v + 0.5 * kick)
            store(table, TRIAL + 3, i, v + kick)
    group.push = largest / math.sqrt(group.gm / group.size) / members.subsystems.tolerance
    return _Effect(largest, max(largest, outside) * group.size**2 / group.gm, done)


@inline
def _share_of(error: Pack, scale: float) -> float:
    size = norm(error)
    return float(0.0 if size == 0 else size / scale if size < math.inf else math.inf)


@helper
def _push(members: Members, system: System, group: Any, active: int, time: float, a: Pack) -> None:
    """Apply the forces to its TRIAL for that time, and find its `strain` and `push`.

    Its columns have been set aside, and `a` is its centre's acceleration.
    """
    subsystems, work, count = (
        members.subsystems,
        members.work,
        _choose(members, system, group, active),
    )
    for slot in range(count):
        for row in range(RATES):
            work[ADDED + row, slot] = members.added[row, members.chosen.order[slot]]
        work[ADDED + RATES, slot] = members.added[INNER_WORK, members.chosen.order[slot]]
    place_fixed(members, group)
    evaluate_chosen(members, members.sample, count)
    for slot in range(count):
        store(work, FIXED, slot, vector(members.sample.sums, 0, slot))
        store(work, MISSED, slot, xyz(0.0, 0.0, 0.0))
    group.push = 0.0
    if group.count == 2:
        largest, worst, done = _push_binary(members, group, count, time)
    else:
        largest, worst, done = _push_several(members, group, count, time)
    place_fixed(members, group)
    for slot in range(count):
        for row in range(RATES):
            members.added[row, members.chosen.order[slot]] = work[ADDED + row, slot]
        members.added[INNER_WORK, members.chosen.order[slot]] = work[ADDED + RATES, slot]
    members.added[INNER_WORK, group.members[0]] = done
    # What the fixed offsets miss of the mean force on the centre, and on others.
    missed = _mean(members, group, work, MISSED, False)
    worst = max(worst, _share_of(missed, norm(a) + largest))
    for slot in range(group.count, count):
        fixed = vector(work, FIXED, slot)
        scale = norm(vector(subsystems.derivatives, 0, members.chosen.order[slot])) + norm(fixed)
        worst = max(worst, _share_of(vector(work, MISSED, slot), scale))
    group.strain = worst / subsystems.tolerance


def _weigh_candidate(members: Members, system: System) -> None:
    """Its members still have their columns, and it has its TRIAL."""
    subsystems = members.subsystems
    group, table = subsystems.groups[subsystems.counts[0].groups], subsystems.table
    for i in group.members[: group.count]:
        store(table, SEEN, i, vector(table, TRIAL, i))
    spread(members, False)
    set_aside(members, group, 1.0)
    a = _mean(members, group, subsystems.derivatives, 0, True)
    _push(members, system, group, system.clock[0].active, 0.0, a)
    put_back(members, group)
    spread(members, True)


def _push_groups(members: Members, system: System, active: int) -> None:
    """Those whose centre has just tried a step, for the whole of it."""
    subsystems, clock, is_spread = members.subsystems, system.clock[0], False
    for number in range(subsystems.counts[0].groups):
        group = subsystems.groups[number]
        leader = group.members[0]
        time = clock.direction * ((clock.time - subsystems.table[STEPPED, leader]) + clock.trial)
        members.added[INNER_WORK, leader] = 0.0
        if time and is_active(subsystems, leader, active):
            if not is_spread:
                spread(members, False)
            is_spread = True
            _push(members, system, group, active, time, vector(subsystems.derivatives, 0, leader))
    if is_spread:
        spread(members, True)
