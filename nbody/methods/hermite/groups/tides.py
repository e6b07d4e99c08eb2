"""The reaction to the tide: what a group's true members add to the pull of its centre of mass."""

from typing import Any

from nbody.core.jit import helper, inline
from nbody.core.quantities import Pair, StepToCrackle, pair_term, products_of
from nbody.core.simd import Pack, Table, component, dot, fma, sqrt, store, vector, xyz
from nbody.core.system import (
    GM,
    POSITION,
    SHIFT,
    TRIAL_ACCELERATION,
    TRIAL_JERK,
    TRIAL_VELOCITY,
    WANTED_STEP,
    between,
)
from nbody.methods.hermite.groups.subsystems import OWN_GM, STEPPED, TRIAL, Scene, apart, is_active

# Over a step of more radians of the inner orbit, the tide's derivatives say nothing of its mean,
# and the corrector would magnify them without bound.
_RESOLVED = 4.0


@inline
def _field(table: Table, r: Pack, v: Pack, a: Pack, j: Pack) -> Pack:
    """Of a unit mass with that relative motion: the acceleration, and three derivatives."""
    inverse_r2 = 1 / dot(r, r)
    pair = Pair(r, v, a, j, products_of(r, v, a, j), sqrt(inverse_r2), inverse_r2, 1.0, 0.0)
    weight, term = pair_term(StepToCrackle(table), pair)
    return weight * term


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
    return _field(table, r, v, a, j)


@inline
def _find_inner_derivatives(scene: Scene, group: Any) -> None:
    """Each member's acceleration and jerk about the centre, which snap and crackle depend on."""
    table, bodies, mean = scene.subsystems.table, scene.bodies, 0.0
    for k in range(group.count):
        member, total = group.members[k], 0.0
        for other in range(group.count):
            if other != k and table[OWN_GM, group.members[other]]:
                r = apart(table, TRIAL, group, other, k)
                v = apart(table, TRIAL + 3, group, other, k)
                total = fma(table[OWN_GM, group.members[other]], _field(table, r, v, r, v), total)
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
def _add(scene: Scene, group: Any, sums: Table, i: int, tide: Pack) -> None:
    clock, slot = scene.clock[0], scene.subsystems.slot_of[i]
    step = (clock.time - scene.subsystems.table[STEPPED, i]) + clock.trial
    is_resolved = group.rate * (step or scene.bodies[WANTED_STEP, i]) < _RESOLVED
    for n in range(len(sums) // 3 if is_resolved else 1):
        store(sums, 3 * n, slot, vector(sums, 3 * n, slot) + _derivative(tide, n))


@inline
def _is_among(scene: Scene, i: int, first: int, stop: int) -> bool:
    return is_active(scene, i, stop) and bool(scene.subsystems.slot_of[i] >= first)


def add_tides(scene: Scene, sums: Table, first: int, stop: int) -> float:
    """To the sums of the bodies `order[first:stop]`."""
    subsystems, bodies = scene.subsystems, scene.bodies
    for number in range(subsystems.counts[0].groups):
        group = subsystems.groups[number]
        if not (group.listed and group.has_trial):
            continue
        if len(sums) // 3 > 2:
            _find_inner_derivatives(scene, group)
        leader = group.members[0]
        moves = _is_among(scene, leader, first, stop)
        for listed in group.perturbers[: group.listed]:
            i = int(listed)
            feels, pulls = _is_among(scene, i, first, stop), moves and bodies[GM, i] > 0
            if feels or pulls:
                center = _seen_from(bodies, subsystems.table, leader, i, -1)
                tide = 0.0 * center
                for member in group.members[: group.count]:
                    own = _seen_from(bodies, subsystems.table, leader, i, member) - center
                    tide = fma(subsystems.table[OWN_GM, member], own, tide)
                if feels:
                    _add(scene, group, sums, i, tide)
                if pulls:
                    _add(scene, group, sums, leader, (-bodies[GM, i] / group.gm) * tide)
    return 0.0
