"""The reaction to the tide: what a group's members add to the gravity of its centre of mass."""

from typing import Any

from nbody.core.jit import helper, inline
from nbody.core.parts import Part
from nbody.core.quantities import Pair, pair_derivatives, products_of
from nbody.core.simd import Pack, Table, component, dot, fma, join, sqrt, store, vector, xyz
from nbody.core.system import (
    GM,
    POSITION,
    SHIFT,
    TRIAL_ACCELERATION,
    TRIAL_JERK,
    TRIAL_VELOCITY,
    WANTED_STEP,
    System,
    between,
)
from nbody.methods.hermite.groups.subsystems import (
    OWN_GM,
    STEPPED,
    TRIAL,
    Subsystems,
    apart,
    is_active,
)

# Over a step of more radians of the inner orbit, the tide's derivatives say nothing of its mean,
# and the corrector would magnify them without bound.
_RESOLVED = 4.0


@inline
def _field(r: Pack, v: Pack, a: Pack, j: Pack) -> Pack:
    """Of a unit mass with that relative motion: the acceleration, and three derivatives."""
    inverse_r2 = 1 / dot(r, r)
    pair = Pair(r, v, a, j, products_of(r, v, a, j), sqrt(inverse_r2), inverse_r2, 1.0, 0.0)
    weight, jerk, snap, crackle = pair_derivatives(pair)
    return weight * join(join(r, jerk), join(snap, crackle))


@inline
def _derivative(field: Pack, n: int) -> Pack:
    return xyz(component(field, 3 * n), component(field, 3 * n + 1), component(field, 3 * n + 2))


@helper
def _seen_from(bodies: Table, table: Table, leader: int, i: int, member: int) -> Pack:
    """The field at body `i` of a member, or of the centre if that is negative."""
    r = between(bodies, POSITION, i, leader) + between(bodies, SHIFT, i, leader)
    v = between(bodies, TRIAL_VELOCITY, i, leader)
    a = between(bodies, TRIAL_ACCELERATION, i, leader)
    j = between(bodies, TRIAL_JERK, i, leader)
    if member >= 0:
        r, v = r + vector(table, TRIAL, member), v + vector(table, TRIAL + 3, member)
        a, j = a + vector(table, TRIAL + 6, member), j + vector(table, TRIAL + 9, member)
    return _field(r, v, a, j)


@inline
def _find_inner_derivatives(subsystems: Subsystems, group: Any) -> None:
    """Each member's acceleration and jerk about the centre, which snap and crackle depend on."""
    table, bodies, mean = subsystems.table, subsystems.bodies, 0.0
    for k in range(group.count):
        member, total = group.members[k], 0.0
        for other in range(group.count):
            if other != k and table[OWN_GM, group.members[other]]:
                r = apart(table, TRIAL, group, other, k)
                v = apart(table, TRIAL + 3, group, other, k)
                total = fma(table[OWN_GM, group.members[other]], _field(r, v, r, v), total)
        for i in group.perturbers[: group.listed]:
            if bodies[GM, i]:
                field = _seen_from(bodies, table, group.members[0], int(i), member)
                total = fma(-bodies[GM, i], field, total)
        store(table, TRIAL + 6, member, _derivative(total, 0))
        store(table, TRIAL + 9, member, _derivative(total, 1))
        mean = fma(table[OWN_GM, member] / group.gm, total, mean)
    for member in group.members[: group.count]:
        for n in range(2):
            row = TRIAL + 6 + 3 * n
            store(table, row, member, vector(table, row, member) - _derivative(mean, n))


@inline
def _add(subsystems: Subsystems, group: Any, sums: Table, i: int, tide: Pack) -> None:
    clock, slot = subsystems.clock[0], subsystems.slot_of[i]
    step = (clock.time - subsystems.table[STEPPED, i]) + clock.trial
    is_resolved = group.rate * (step or subsystems.bodies[WANTED_STEP, i]) < _RESOLVED
    for n in range(len(sums) // 3 if is_resolved else 1):
        store(sums, 3 * n, slot, vector(sums, 3 * n, slot) + _derivative(tide, n))


@inline
def _is_among(subsystems: Subsystems, i: int, first: int, stop: int) -> bool:
    return is_active(subsystems, i, stop) and bool(subsystems.slot_of[i] >= first)


class Tides(Part):
    subsystems: Subsystems
    sums: Table


def add_tides(tides: Tides, system: System, first: int, stop: int) -> None:
    """To the sums of the bodies `order[first:stop]`."""
    subsystems, sums, bodies = tides.subsystems, tides.sums, system.bodies
    for number in range(subsystems.counts[0].groups):
        group = subsystems.groups[number]
        if not (group.listed and group.has_trial):
            continue
        if len(sums) // 3 > 2:
            _find_inner_derivatives(subsystems, group)
        leader = group.members[0]
        moves = _is_among(subsystems, leader, first, stop)
        for listed in group.perturbers[: group.listed]:
            i = int(listed)
            feels, attracts = _is_among(subsystems, i, first, stop), moves and bodies[GM, i] > 0
            if feels or attracts:
                center = _seen_from(bodies, subsystems.table, leader, i, -1)
                tide = 0.0 * center
                for member in group.members[: group.count]:
                    own = _seen_from(bodies, subsystems.table, leader, i, member) - center
                    tide = fma(subsystems.table[OWN_GM, member], own, tide)
                if feels:
                    _add(subsystems, group, sums, i, tide)
                if attracts:
                    _add(subsystems, group, sums, leader, (-bodies[GM, i] / group.gm) * tide)
