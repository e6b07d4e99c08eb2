"""Changes the system's columns from a group's true members to its centre of mass, and back."""

from typing import Any

from nbody.core.jit import inline
from nbody.core.simd import Table, fma, store, vector, xyz
from nbody.core.system import (
    GM,
    KICK,
    POSITION,
    POSITION_CARRY,
    SHIFT,
    TRIAL_VELOCITY,
    VELOCITY,
    VELOCITY_CARRY,
    between,
    two_sum,
)
from nbody.methods.hermite.groups.subsystems import (
    HIDDEN,
    OFFSET,
    OWN_GM,
    RADIUS,
    REACH,
    RELEASED,
    SINGLE,
    TRIAL,
    Scene,
)

_STATE = ((OFFSET, POSITION, POSITION_CARRY), (OFFSET + 3, VELOCITY, VELOCITY_CARRY))


@inline
def measure_offsets(scene: Scene, group: Any) -> None:
    """Of members that still have their own columns."""
    table, leader, group.gm = scene.subsystems.table, group.members[0], 0.0
    for i in group.members[: group.count]:
        group.gm += table[OWN_GM, i]
    for offset, row, carry in _STATE:
        center = xyz(0.0, 0.0, 0.0)
        for i in group.members[: group.count]:
            own = between(scene.bodies, row, leader, i) + between(scene.bodies, carry, leader, i)
            store(table, offset, i, own)
            center = fma(table[OWN_GM, i] / group.gm, own, center)
        for i in group.members[: group.count]:
            store(table, offset, i, vector(table, offset, i) - center)


@inline
def park(scene: Scene, group: Any) -> None:
    """Give the leader all the mass, and put the other columns out of the way."""
    bodies, zero = scene.bodies, xyz(0.0, 0.0, 0.0)
    bodies[GM, group.members[0]] = group.gm
    for i in group.members[1 : group.count]:
        bodies[GM, i] = 0.0
        store(bodies, POSITION, i, xyz(scene.subsystems.far * (1 + i), 0.0, 0.0))
        store(bodies, VELOCITY, i, zero)


@inline
def make_trial_present(bodies: Table, i: int) -> None:
    store(bodies, SHIFT, i, vector(bodies, POSITION_CARRY, i))
    store(bodies, TRIAL_VELOCITY, i, vector(bodies, VELOCITY, i))


@inline
def _place(scene: Scene, leader: int, i: int, sign: float) -> None:
    """At the leader's column, plus or minus its offset. It begins anew there."""
    bodies, subsystems = scene.bodies, scene.subsystems
    for offset, row, carry in _STATE:
        total, lost = two_sum(
            vector(bodies, row, leader), sign * vector(subsystems.table, offset, i)
        )
        store(bodies, carry, i, lost + vector(bodies, carry, leader))
        store(bodies, row, i, total)
    make_trial_present(bodies, i)
    subsystems.fresh[subsystems.counts[0].fresh] = i
    subsystems.counts[0].fresh += 1


@inline
def fold(scene: Scene) -> None:
    """Make a group of the candidate."""
    counts = scene.subsystems.counts[0]
    group = scene.subsystems.groups[counts.groups]
    for i in group.members[: group.count]:
        _place(scene, i, i, -1.0)
        scene.subsystems.group_of[i], scene.subsystems.table[REACH, i] = counts.groups, 0.0
    scene.subsystems.table[REACH, group.members[0]] = group.reach
    park(scene, group)
    counts.groups += 1


@inline
def unfold(scene: Scene, number: int) -> None:
    """Release the members of a group that is at the clock's time. The last takes its number."""
    subsystems, counts = scene.subsystems, scene.subsystems.counts[0]
    group, table = subsystems.groups[number], subsystems.table
    for i in group.members[: group.count][::-1]:
        _place(scene, group.members[0], i, 1.0)
        scene.bodies[GM, i], table[REACH, i] = table[OWN_GM, i], table[RADIUS, i]
        subsystems.group_of[i], table[RELEASED, i] = SINGLE, scene.clock[0].time
    counts.groups -= 1
    if number < counts.groups:
        subsystems.groups[number] = subsystems.groups[counts.groups]
        for i in group.members[: group.count]:
            subsystems.group_of[i] = number


def show_members(scene: Scene, shows: int) -> float:
    """Put the true members in the trial, for a frame; or undo that."""
    bodies, table = scene.bodies, scene.subsystems.table
    for number in range(scene.subsystems.counts[0].groups):
        group = scene.subsystems.groups[number]
        leader = group.members[0]
        if not shows:
            store(bodies, POSITION, leader, vector(table, HIDDEN, leader))
            park(scene, group)
            continue
        store(table, HIDDEN, leader, vector(bodies, POSITION, leader))
        # Added to a long shift, a small offset would lose its digits.
        x, shift = two_sum(vector(bodies, POSITION, leader), vector(bodies, SHIFT, leader))
        v, kick = vector(bodies, VELOCITY, leader), vector(bodies, KICK, leader)
        for i in group.members[: group.count]:
            bodies[GM, i] = table[OWN_GM, i]
            store(bodies, POSITION, i, x)
            store(bodies, SHIFT, i, shift + vector(table, TRIAL, i))
            store(bodies, VELOCITY, i, v)
            store(bodies, KICK, i, kick + vector(table, TRIAL + 3, i))
    return 0.0
