"""Forces other than gravity on a group: on its centre of mass, and on the motion inside.

In a step, they see the members at fixed offsets, moving with the centre. That is smooth, and the
centre gets their mean. The rest is measured on the true members. It is applied to the inner motion,
for a binary as an average over its orbit; and if it is not weak, the group is released.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from nbody.arrays import Flags
from nbody.core.evaluation import Sum, evaluate, term
from nbody.core.jit import helper, inline
from nbody.core.kepler import kepler_step
from nbody.core.method import Setup
from nbody.core.parts import Call, Part
from nbody.core.quantities import StepToAcceleration
from nbody.core.simd import ONE_LANE, Pack, Table, dot, fma, new_table, norm, store, vector, xyz
from nbody.core.system import (
    POSITION,
    SHIFT,
    TRIAL_ACCELERATION,
    TRIAL_INTERVAL,
    TRIAL_VELOCITY,
    System,
)
from nbody.methods.hermite.groups.binary import apsides, binding, drift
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

# Rows of Members.work. By body: its column's own trial; and for a leader, the centre's.
_STATE = (0, POSITION), (3, SHIFT), (6, TRIAL_VELOCITY)
_CENTER_SHIFT, _CENTER_VELOCITY = 9, 12
# By slot of the `chosen`: the force with the members at their fixed offsets, and how far the true
# mean is from that.
_FIXED, _MISSED = 15, 18

# Samples round a circular orbit, evenly in eccentric anomaly. With this many times √(Q/q) for an
# eccentric one, the trapezoidal rule is good to exp(−24).
_SAMPLES = 12
_MOST_SAMPLES = 4096
_ERROR_SHARE = 0.01  # of the tolerance, for one step


class Members(Part):
    subsystems: Subsystems
    is_read: Flags  # by body: the force on some other depends on it
    sums: Table  # the method's
    forces: Sum  # of the same quantity, without gravity
    sample: Sum  # of their acceleration alone
    chosen: System  # the same bodies, in an order of its own
    work: Table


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
        setup.sum(QUANTITIES[len(method.series.terms)], has_gravity=False),
        setup.sum(StepToAcceleration, has_gravity=False),
        replace(system, order=system.order.copy()),
        new_table(_MISSED + 3, len(names)),
    )
    spread, average, gather = (
        term(function, members, system, is_deferred=True)
        for function in (_spread_term, _average_term, _gather_term)
    )
    for total, after in (method.forces, [average, gather]), (method.series.encounters, [gather]):
        total.terms[-1:] = spread, total.terms[-1], *after
    return (
        [Call(_weigh_candidate, members, system, is_deferred=True)],
        [Call(_push_groups, members, system, 0, is_deferred=True)],
        [spread, average, gather],
    )


@inline
def _is_read(members: Members, group: Any) -> bool:
    is_read = False
    for i in group.members[: group.count]:
        is_read = is_read or members.is_read[i]
    return is_read


@inline
def _set_aside(members: Members, group: Any, share: float) -> None:
    """Keep its columns' trial. The leader's is the centre's, and that share of its offset more."""
    bodies, work, leader = members.subsystems.bodies, members.work, group.members[0]
    for i in group.members[: group.count]:
        for kept, row in _STATE:
            store(work, kept, i, vector(bodies, row, i))
    for center, row, offset in (_CENTER_SHIFT, SHIFT, 0), (_CENTER_VELOCITY, TRIAL_VELOCITY, 3):
        own = vector(bodies, row, leader)
        if share:
            own = own - share * vector(members.subsystems.table, TRIAL + offset, leader)
        store(work, center, leader, own)


@inline
def _put_back(members: Members, group: Any) -> None:
    for i in group.members[: group.count]:
        for kept, row in _STATE:
            store(members.subsystems.bodies, row, i, vector(members.work, kept, i))


@inline
def _place(members: Members, group: Any, i: int, x: Pack, v: Pack) -> None:
    """A member's column, at that offset from the centre."""
    bodies, work, leader = members.subsystems.bodies, members.work, group.members[0]
    store(bodies, POSITION, i, vector(bodies, POSITION, leader))
    store(bodies, SHIFT, i, vector(work, _CENTER_SHIFT, leader) + x)
    store(bodies, TRIAL_VELOCITY, i, vector(work, _CENTER_VELOCITY, leader) + v)


@inline
def _place_fixed(members: Members, group: Any) -> None:
    for i in group.members[: group.count]:
        _place(members, group, i, vector(members.subsystems.table, SEEN, i), xyz(0.0, 0.0, 0.0))


@helper
def _spread(members: Members, is_undone: bool) -> None:
    """Give the members their columns, in each group that the forces may look at; or undo that."""
    subsystems, bodies = members.subsystems, members.subsystems.bodies
    for number in range(subsystems.counts[0].groups):
        group = subsystems.groups[number]
        if not (group.has_trial or _is_read(members, group)):
            continue
        if is_undone:
            _put_back(members, group)
            continue
        _set_aside(members, group, 0.0)
        _place_fixed(members, group)
        for i in group.members[1 : group.count]:
            for row in range(TRIAL_ACCELERATION, TRIAL_INTERVAL + 1):
                bodies[row, i] = bodies[row, group.members[0]]


def _spread_term(members: Members, system: System, first: int, stop: int) -> None:
    _spread(members, False)


def _gather_term(members: Members, system: System, first: int, stop: int) -> None:
    _spread(members, True)


@inline
def _evaluate(members: Members, forces: Sum, count: int) -> None:
    for row in range(len(forces.sums)):
        for slot in range(count):
            forces.sums[row, slot] = 0.0
    evaluate(forces, members.chosen, 0, count)


@inline
def _group_led_by(subsystems: Subsystems, i: int) -> int:
    number = subsystems.group_of[i]
    return int(number if number != SINGLE and subsystems.groups[number].members[0] == i else SINGLE)


def _average_term(members: Members, system: System, first: int, stop: int) -> None:
    """A leader has the force on its own member. It is to have the mean, and the rates of all."""
    subsystems, own, count = members.subsystems, members.forces.sums, 0
    for slot in range(first, stop if subsystems.counts[0].groups else first):
        number = _group_led_by(subsystems, system.order[slot])
        for k in range(0 if number == SINGLE else subsystems.groups[number].count):
            members.chosen.order[count], count = subsystems.groups[number].members[k], count + 1
    if not count:
        return
    _evaluate(members, members.forces, count)
    at, last = 0, len(own) - 1
    for slot in range(first, stop):
        number = _group_led_by(subsystems, system.order[slot])
        if number != SINGLE:
            group = subsystems.groups[number]
            for k in range(1, group.count):
                share = subsystems.table[OWN_GM, group.members[k]] / group.gm
                for row in range(last):
                    members.sums[row, slot] += share * (own[row, at + k] - own[row, at])
                members.sums[last, slot] += max(own[last, at + k] - own[last, at], 0.0)
            at += group.count


@inline
def _choose(members: Members, system: System, group: Any, active: int) -> int:
    """Its members; and if others feel them, all the rest. Returns how many."""
    subsystems, order, count = members.subsystems, members.chosen.order, group.count
    for k in range(count):
        order[k] = group.members[k]
    for j in range(len(order) if _is_read(members, group) else 0):
        is_other = subsystems.group_of[j] == SINGLE or _group_led_by(subsystems, j) != SINGLE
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
    """Returns the most by which the force on a body outside differs from the _FIXED one."""
    work, most = members.work, 0.0
    _evaluate(members, members.sample, count)
    for slot in range(count):
        missed = vector(members.sample.sums, 0, slot) - vector(work, _FIXED, slot)
        store(work, _MISSED, slot, fma(weight, missed, vector(work, _MISSED, slot)))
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
def _push_binary(members: Members, group: Any, count: int, time: float) -> tuple[float, float]:
    """Round one orbit, with kicks that stand for all the orbits in that time.

    Returns the largest force between the two; and the greatest share of their gravity that is
    reached by that, or by the swing in the force on another body.
    """
    table, gm, sums = members.subsystems.table, group.gm, members.sample.sums
    first, second = group.members[0], group.members[1]
    x, v = apart(table, TRIAL, group, 1, 0), apart(table, TRIAL + 3, group, 1, 0)
    (closest, farthest), beta = apsides(x, v, gm), binding(x, v, gm)
    needed = _SAMPLES * math.sqrt(farthest / closest)
    if not needed < math.inf:
        return 0.0, math.inf
    samples, share = math.ceil(min(needed, _MOST_SAMPLES)), table[OWN_GM, second] / gm
    period, span = 2 * math.pi * gm / beta**1.5, 2 * math.pi / math.sqrt(beta) / samples
    # The kicks belong in the middle of the time, or a change of period would shift the phase late.
    left, largest, strongest, rate = (time + period) / 2, 0.0, 0.0, 0.0
    x, v = kepler_step(x, v, gm, -left)
    for k in range(samples + 1):
        x, v, beta, taken = drift(x, v, gm, beta, span if 0 < k < samples else span / 2)
        left -= taken
        if k < samples:
            _place(members, group, first, -share * x, -share * v)
            _place(members, group, second, (1 - share) * x, (1 - share) * v)
            weight = span * norm(x) / period
            outside = _add_sample(members, group, count, weight)
            force = vector(sums, 0, 1) - vector(sums, 0, 0)
            largest = max(largest, norm(force))
            strongest = max(strongest, norm(force) * dot(x, x) / gm, outside * farthest**2 / gm)
            rate += weight * norm(force) * math.sqrt(max(dot(v, v), beta)) / beta
            kick = (weight * time) * force
            v, beta = v + kick, beta - dot(kick, 2.0 * v + kick)
    # The error of a step is the square of its change in the orbit.
    group.push = rate / math.sqrt(_ERROR_SHARE * members.subsystems.tolerance)
    if time and rate:
        x, v = kepler_step(x, v, gm, left)
        for row, relative in (TRIAL, x), (TRIAL + 3, v):
            store(table, row, first, -share * relative)
            store(table, row, second, relative - share * relative)
    # Between samples that are too few, a force may be stronger by as much as the distance is less.
    return largest, strongest * (needed / samples) ** 2 if rate < math.inf else math.inf


@inline
def _push_several(members: Members, group: Any, count: int, time: float) -> tuple[float, float]:
    """As `_push_binary`, with one kick. Its steps are short enough for that to be negligible."""
    table, largest = members.subsystems.table, 0.0
    for i in group.members[: group.count]:
        _place(members, group, i, vector(table, TRIAL, i), vector(table, TRIAL + 3, i))
    outside = _add_sample(members, group, count, 1.0)
    mean = _mean(members, group, members.sample.sums, 0, False)
    for k in range(group.count):
        force, i = vector(members.sample.sums, 0, k) - mean, group.members[k]
        largest = max(largest, norm(force))
        if time:
            store(table, TRIAL + 3, i, fma(time, force, vector(table, TRIAL + 3, i)))
    group.push = largest / math.sqrt(group.gm / group.size) / members.subsystems.tolerance
    return largest, max(largest, outside) * group.size**2 / group.gm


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
    _place_fixed(members, group)
    _evaluate(members, members.sample, count)
    for slot in range(count):
        store(work, _FIXED, slot, vector(members.sample.sums, 0, slot))
        store(work, _MISSED, slot, xyz(0.0, 0.0, 0.0))
    group.push = 0.0
    if group.count == 2:
        largest, worst = _push_binary(members, group, count, time)
    else:
        largest, worst = _push_several(members, group, count, time)
    _place_fixed(members, group)
    # What the fixed offsets miss of the mean force on the centre, and on others.
    missed = _mean(members, group, work, _MISSED, False)
    worst = max(worst, _share_of(missed, norm(a) + largest))
    for slot in range(group.count, count):
        fixed = vector(work, _FIXED, slot)
        scale = norm(vector(subsystems.derivatives, 0, members.chosen.order[slot])) + norm(fixed)
        worst = max(worst, _share_of(vector(work, _MISSED, slot), scale))
    group.strain = worst / subsystems.tolerance


def _weigh_candidate(members: Members, system: System) -> None:
    """Its members still have their columns, and it has its TRIAL."""
    subsystems = members.subsystems
    group, table = subsystems.groups[subsystems.counts[0].groups], subsystems.table
    for i in group.members[: group.count]:
        store(table, SEEN, i, vector(table, TRIAL, i))
    _spread(members, False)
    _set_aside(members, group, 1.0)
    a = _mean(members, group, subsystems.derivatives, 0, True)
    _push(members, system, group, system.clock[0].active, 0.0, a)
    _put_back(members, group)
    _spread(members, True)


def _push_groups(members: Members, system: System, active: int) -> None:
    """Those whose centre has just tried a step, for the whole of it."""
    subsystems, clock, is_spread = members.subsystems, system.clock[0], False
    for number in range(subsystems.counts[0].groups):
        group = subsystems.groups[number]
        leader = group.members[0]
        time = clock.direction * ((clock.time - subsystems.table[STEPPED, leader]) + clock.trial)
        if time and is_active(subsystems, leader, active):
            if not is_spread:
                _spread(members, False)
            is_spread = True
            _push(members, system, group, active, time, vector(subsystems.derivatives, 0, leader))
    if is_spread:
        _spread(members, True)
