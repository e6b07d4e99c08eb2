"""Changes the system's columns from a group's true members to its centre of mass, and back."""

from typing import Any

from nbody.core.jit import inline
from nbody.core.neighbor_lists import distrust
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
    System,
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
    Subsystems,
)

_STATE = ((OFFSET, POSITION, POSITION_CARRY), (OFFSET + 3, VELOCITY, VELOCITY_CARRY))


@inline
def measure_offsets(subsystems: Subsystems, group: Any) -> None:
    """Of members that still have their own columns."""
    table, leader, group.gm = subsystems.table, group.members[0], 0.0
    for i in group.members[: group.count]:
        group.gm += table[OWN_GM, i]
    for offset, row, carry in _STATE:
        center = xyz(0.0, 0.0, 0.0)
        for i in group.members[: group.count]:
            own = between(subsystems.bodies, row, leader, i) + between(
                subsystems.bodies, carry, leader, i
            )
            store(table, offset, i, own)
            center = fma(table[OWN_GM, i] / group.gm, own, center)
        for i in group.members[: group.count]:
            store(table, offset, i, vector(table, offset, i) - center)


@inline
def park(subsystems: Subsystems, group: Any) -> None:
    """Give the leader all the mass, and put the other columns out of the way."""
    bodies, zero = subsystems.bodies, xyz(0.0, 0.0, 0.0)
    bodies[GM, group.members[0]] = group.gm
    for i in group.members[1 : group.count]:
        bodies[GM, i] = 0.0
        store(bodies, POSITION, i, xyz(subsystems.far * (1 + i), 0.0, 0.0))
        store(bodies, VELOCITY, i, zero)


@inline
def make_trial_present(bodies: Table, i: int) -> None:
    store(bodies, SHIFT, i, vector(bodies, POSITION_CARRY, i))
    store(bodies, TRIAL_VELOCITY, i, vector(bodies, VELOCITY, i))


@inline
def _place(subsystems: Subsystems, leader: int, i: int, sign: float) -> None:
    """At the leader's column, plus or minus its offset. It begins anew there."""
    bodies, subsystems = subsystems.bodies, subsystems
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
def fold(subsystems: Subsystems) -> None:
    """Make a group of the candidate."""
    counts = subsystems.counts[0]
    group = subsystems.groups[counts.groups]
    for i in group.members[: group.count]:
        _place(subsystems, i, i, -1.0)
        subsystems.group_of[i], subsystems.table[REACH, i] = counts.groups, 0.0
        subsystems.hosts[i] = group.members[0]
    subsystems.table[REACH, group.members[0]] = group.reach
    park(subsystems, group)
    counts.groups += 1


@inline
def unfold(subsystems: Subsystems, number: int) -> None:
    """Release the members of a group that is at the clock's time. The last takes its number."""
    counts = subsystems.counts[0]
    group, table = subsystems.groups[number], subsystems.table
    for i in group.members[: group.count][::-1]:
        _place(subsystems, group.members[0], i, 1.0)
        subsystems.bodies[GM, i], table[REACH, i] = table[OWN_GM, i], table[RADIUS, i]
        subsystems.group_of[i], table[RELEASED, i] = SINGLE, subsystems.clock[0].time
        subsystems.hosts[i] = i
        distrust(subsystems.lists, i)  # a leader's lacks the other members
    counts.groups -= 1
    if number < counts.groups:
        subsystems.groups[number] = subsystems.groups[counts.groups]
        for i in group.members[: group.count]:
            subsystems.group_of[i] = number


def show_members(subsystems: Subsystems, system: System, shows: int) -> None:
    """Put the true members in the trial, for a frame; or undo that."""
    bodies, table = subsystems.bodies, subsystems.table
    for number in range(subsystems.counts[0].groups):
        group = subsystems.groups[number]
        leader = group.members[0]
        if not shows:
            store(bodies, POSITION, leader, vector(table, HIDDEN, leader))
            park(subsystems, group)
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
