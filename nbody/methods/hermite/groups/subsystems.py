"""Who is in which group, and where each member is within it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Array, Flags
from nbody.core.jit import inline
from nbody.core.neighbor_lists import NeighborLists
from nbody.core.parts import Part
from nbody.core.simd import Pack, Table, new_table
from nbody.core.system import GM, System, between

MOST_MEMBERS = 6
MOST_PERTURBERS = 160
SINGLE = -1

# Rows of Subsystems.table, which has a column for each body.
OWN_GM = 0
RADIUS = 1
KIND = 2  # only bodies of one kind share a group, and none of a negative kind
REACH = 3  # of a column: the radius, or that of a sphere that holds its whole group
STEPPED = 4  # the time of its latest step
STEP = 5  # the length of that step
WAIT = 6  # its steps until it next looks for a partner
RELEASED = 7  # when it last left a group
# A member's position and velocity relative to the centre, at the group's `time`; and then in the
# trial, with two more derivatives.
OFFSET = 8
TRIAL = 14
HIDDEN = 26  # a leader's POSITION, while a frame shows the members
WIDEST = 29  # of any group that it is in
SEEN = 30  # the offset at which other forces see a member: where it was as the group formed
_ROWS = 33

GROUP = np.dtype(
    [
        ("count", "i8"),
        ("members", "i8", (MOST_MEMBERS,)),  # in order of column, so those with mass come first
        ("listed", "i8"),
        ("perturbers", "i4", (MOST_PERTURBERS,)),
        ("gm", "f8"),
        ("time", "f8"),
        ("scale", "f8"),  # the apocentre of the pair that it formed around
        ("size", "f8"),  # a binary's apocentre; or the greatest distance between members
        ("reach", "f8"),  # that, and the largest member's radius
        ("tide", "f8"),  # of all the perturbers, as a share of its own gravity at that size
        ("strain", "f8"),  # by other forces, as a share of the most that it can bear
        ("push", "f8"),  # the inverse of the longest step that they allow it
        ("rate", "f8"),  # of the fastest pair in the trial
        ("span", "f8"),  # of the next regularised step
        ("trial_span", "f8"),
        ("has_trial", "?"),
    ],
    align=True,
)
COUNTS = np.dtype([("groups", "i8"), ("fresh", "i8")], align=True)


class Subsystems(Part):
    table: Table
    groups: Any  # GROUP records: those in use, and then one for a candidate
    counts: Any  # one COUNTS record, in an array
    group_of: NDArray[np.int64]  # by body
    slot_of: NDArray[np.int64]  # by body; stale unless it is active
    fresh: NDArray[np.int64]  # the columns that have just become something else
    tolerance: float  # the tide that may be left out
    first_step: float  # of a member that is released, as a share of its timescale
    far: float
    derivatives: Table  # of the acceleration, at each body's latest step
    lists: NeighborLists
    hosts: NDArray[np.int64]  # by body: its leader, or itself
    largest_radius: float
    has_code: Flags  # the Stepper's
    # The system's.
    bodies: Table
    order: NDArray[np.int64]
    sources: int
    clock: Any

    def saved(self) -> tuple[Any, ...]:
        return self.table, self.groups, self.counts, self.group_of, self.slot_of, self.hosts


def new_subsystems(
    system: System,
    derivatives: Table,
    lists: NeighborLists,
    hosts: NDArray[np.int64],
    radii: Array,
    kinds: NDArray[np.int64],
    widest: Array,
    extent: float,
    tolerance: float,
    first_step: float,
) -> Subsystems:
    count = len(system.order)
    gm = system.bodies[GM, :count]
    table = new_table(_ROWS, count)
    table[[OWN_GM, RADIUS, REACH, KIND, WIDEST], :count] = gm, radii, radii, kinds, widest
    table[WAIT, :count], table[RELEASED] = np.where(kinds < 0, np.inf, 0), -1
    groups = np.zeros(min(count // 2, int(np.count_nonzero(gm))) + 1, GROUP)
    by_body = np.full(count, SINGLE), np.zeros(count, np.int64), np.zeros(2 * count, np.int64)
    numbers = float(tolerance), float(first_step), 1e9 * extent
    state: Any = system.bodies, system.order, system.sources, system.clock
    counts, has_code = np.zeros(1, COUNTS), np.zeros(1, bool)
    own: Any = table, groups, counts, *by_body, *numbers, derivatives, lists, hosts
    own += float(radii.max()), has_code
    return Subsystems(*own, *state)


@inline
def note_slots(subsystems: Subsystems, active: int) -> None:
    for slot in range(active):
        subsystems.slot_of[subsystems.order[slot]] = slot


@inline
def is_active(subsystems: Subsystems, i: int, active: int) -> bool:
    """After `note_slots`."""
    slot = subsystems.slot_of[i]
    return bool(slot < active and subsystems.order[slot] == i)


@inline
def apart(table: Table, row: int, group: Any, k: int, other: int) -> Pack:
    """Of the kth member, as seen from another."""
    return between(table, row, group.members[other], group.members[k])
