"""Forces other than gravity on a group's centre of mass.

They are shown the members in their own columns, at fixed offsets and moving with the centre. That
is smooth, and the centre gets their mean.
"""

from typing import Any

from nbody.arrays import Flags
from nbody.core.evaluation import Sum, evaluate
from nbody.core.jit import helper, inline
from nbody.core.parts import Part
from nbody.core.simd import Pack, Table, store, vector, xyz
from nbody.core.system import (
    POSITION,
    SHIFT,
    TRIAL_ACCELERATION,
    TRIAL_INTERVAL,
    TRIAL_VELOCITY,
    System,
)
from nbody.methods.hermite.groups.subsystems import (
    OWN_GM,
    SEEN,
    SINGLE,
    TRIAL,
    Subsystems,
)

# Rows of Members.work. By body: its column's own trial; and for a leader, the centre's.
_STATE = (0, POSITION), (3, SHIFT), (6, TRIAL_VELOCITY)
_CENTER_SHIFT, _CENTER_VELOCITY = 9, 12
# By slot of the `chosen`: the force with the members at their fixed offsets, and how far the true
# mean is from that.
FIXED, MISSED = 15, 18
ADDED = 21  # likewise: what the method's own evaluation left in `added`


class Members(Part):
    subsystems: Subsystems
    is_read: Flags  # by body: the force on some other depends on it
    sums: Table  # the method's
    added: Table  # the forces' share of those, by body
    forces: Sum  # of the same quantity, without gravity
    sample: Sum  # of their acceleration alone
    chosen: System  # the same bodies, in an order of its own
    work: Table


@inline
def is_felt(members: Members, group: Any) -> bool:
    is_read = False
    for i in group.members[: group.count]:
        is_read = is_read or members.is_read[i]
    return is_read


@inline
def set_aside(members: Members, group: Any, share: float) -> None:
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
def put_back(members: Members, group: Any) -> None:
    for i in group.members[: group.count]:
        for kept, row in _STATE:
            store(members.subsystems.bodies, row, i, vector(members.work, kept, i))


@inline
def place(members: Members, group: Any, i: int, x: Pack, v: Pack) -> None:
    """A member's column, at that offset from the centre."""
    bodies, work, leader = members.subsystems.bodies, members.work, group.members[0]
    store(bodies, POSITION, i, vector(bodies, POSITION, leader))
    store(bodies, SHIFT, i, vector(work, _CENTER_SHIFT, leader) + x)
    store(bodies, TRIAL_VELOCITY, i, vector(work, _CENTER_VELOCITY, leader) + v)


@inline
def place_fixed(members: Members, group: Any) -> None:
    for i in group.members[: group.count]:
        place(members, group, i, vector(members.subsystems.table, SEEN, i), xyz(0.0, 0.0, 0.0))


@helper
def spread(members: Members, is_undone: bool) -> None:
    """Give the members their columns, in each group that the forces may look at; or undo that."""
    subsystems, bodies = members.subsystems, members.subsystems.bodies
    for number in range(subsystems.counts[0].groups):
        group = subsystems.groups[number]
        if not (group.has_trial or is_felt(members, group)):
            continue
        if is_undone:
            put_back(members, group)
            continue
        set_aside(members, group, 0.0)
        place_fixed(members, group)
        for i in group.members[1 : group.count]:
            for row in range(TRIAL_ACCELERATION, TRIAL_INTERVAL + 1):
                bodies[row, i] = bodies[row, group.members[0]]


def spread_term(members: Members, system: System, first: int, stop: int) -> None:
    spread(members, False)


def gather_term(members: Members, system: System, first: int, stop: int) -> None:
    spread(members, True)


@inline
def evaluate_chosen(members: Members, forces: Sum, count: int) -> None:
    for row in range(len(forces.sums)):
        for slot in range(count):
            forces.sums[row, slot] = 0.0
    evaluate(forces, members.chosen, 0, count)


@inline
def group_led_by(subsystems: Subsystems, i: int) -> int:
    number = subsystems.group_of[i]
    return int(number if number != SINGLE and subsystems.groups[number].members[0] == i else SINGLE)


def average_term(members: Members, system: System, first: int, stop: int) -> None:
    """A leader has the force on its own member. It is to have the mean, and the rates of all."""
    subsystems, own, count = members.subsystems, members.forces.sums, 0
    for slot in range(first, stop if subsystems.counts[0].groups else first):
        number = group_led_by(subsystems, system.order[slot])
        for k in range(0 if number == SINGLE else subsystems.groups[number].count):
            members.chosen.order[count], count = subsystems.groups[number].members[k], count + 1
    if not count:
        return
    evaluate_chosen(members, members.forces, count)
    at, last = 0, len(own) - 1
    for slot in range(first, stop):
        number = group_led_by(subsystems, system.order[slot])
        if number != SINGLE:
            group = subsystems.groups[number]
            for k in range(1, group.count):
                share = subsystems.table[OWN_GM, group.members[k]] / group.gm
                for row in range(last):
                    change = share * (own[row, at + k] - own[row, at])
                    members.sums[row, slot] += change
                    members.added[row, group.members[0]] += change
                    members.added[row, group.members[k]] = 0.0
                members.sums[last, slot] += max(own[last, at + k] - own[last, at], 0.0)
            at += group.count
