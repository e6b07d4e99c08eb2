"""Searches for the body nearest to another, and for those that disturb a group.

Each goes over a list of neighbours if there is one that suffices, and otherwise over all bodies.
"""

import math
from typing import Any, NamedTuple

from nbody.core.jit import helper, inline
from nbody.core.neighbor_lists import clearance_of
from nbody.core.simd import (
    MANY_LANES,
    ONE_LANE,
    Lanes,
    Pack,
    dot,
    fma,
    maximum,
    minimum,
    negative_lanes,
    scalars,
    vector,
    vectors,
)
from nbody.core.system import GM, POSITION, SHIFT, VELOCITY
from nbody.methods.hermite.groups.subsystems import (
    MOST_PERTURBERS,
    REACH,
    SINGLE,
    STEPPED,
    Subsystems,
)

# A step is at most this share of any body's fly-by or free-fall time, so that none comes unseen.
_APPROACH = 0.3


class Findings(NamedTuple):
    is_possible: bool  # nothing rules the group out, whatever the strongest tide
    intruder: int  # the body with the strongest tide
    distance: float
    tide: float
    step: float  # the longest that the findings hold for


@inline
def nearest_source(subsystems: Subsystems, i: int) -> int:
    """Or −1. It goes by the trial, which is about where they are."""
    bodies, nearest, least = subsystems.bodies, -1, math.inf
    here, lists = vector(bodies, POSITION, i) + vector(bodies, SHIFT, i), subsystems.lists
    if clearance_of(lists, i):
        for j in lists.members[i, : lists.counts[i]]:
            r = vector(bodies, POSITION, j) + vector(bodies, SHIFT, j) - here
            if dot(r, r) < least:
                nearest, least = int(j), dot(r, r)
        return nearest
    for first in range(0, subsystems.sources, len(MANY_LANES)):
        x = vectors(bodies, POSITION, first, MANY_LANES) + vectors(bodies, SHIFT, first, MANY_LANES)
        nearer, j = negative_lanes(dot(x - here, x - here) - least), first
        while nearer and j < subsystems.sources:
            r = vector(bodies, POSITION, j) + vector(bodies, SHIFT, j) - here
            if j != i and dot(r, r) < least:
                nearest, least = j, dot(r, r)
            nearer, j = nearer >> 1, j + 1
    return nearest


@inline
def predicted(subsystems: Subsystems, first: int, lanes: Lanes) -> tuple[Pack, Pack]:
    """Rough positions and velocities now. Massless bodies have none in the trial."""
    clock = subsystems.clock[0]
    h = clock.direction * (clock.time - scalars(subsystems.table, STEPPED, first, lanes))
    v = vectors(subsystems.bodies, VELOCITY, first, lanes)
    a = vectors(subsystems.derivatives, 0, first, lanes)
    kick = h * fma(0.5 * h, vectors(subsystems.derivatives, 3, first, lanes), a)
    return fma(h, fma(0.5, kick, v), vectors(subsystems.bodies, POSITION, first, lanes)), v + kick


@inline
def _list(subsystems: Subsystems, group: Any, j: int) -> bool:
    """If it is a group, with the columns that its members return to. False if there is no room."""
    other = subsystems.group_of[j]
    for k in range(1 if other == SINGLE else subsystems.groups[other].count):
        if group.listed == MOST_PERTURBERS:
            return False
        group.perturbers[group.listed] = j if k == 0 else subsystems.groups[other].members[k]
        group.listed += 1
    return True


@inline
def _is_outsider(subsystems: Subsystems, group: Any, j: int) -> bool:
    other = subsystems.group_of[j]
    is_outsider = other == SINGLE or subsystems.groups[other].members[0] == j
    for k in range(group.count):
        is_outsider = is_outsider and group.members[k] != j
    return bool(is_outsider)


@inline
def _meet(
    subsystems: Subsystems, group: Any, x: Pack, v: Pack, j: int, so_far: Findings
) -> Findings:
    """With one more body."""
    is_possible, intruder, distance, strongest, step = so_far
    if not _is_outsider(subsystems, group, j):
        return so_far
    own_x, own_v = predicted(subsystems, j, ONE_LANE)
    r, own_gm = math.sqrt(dot(own_x - x, own_x - x)), subsystems.bodies[GM, j]
    speed2 = max(dot(own_v - v, own_v - v), (own_gm + group.gm) / r)
    step = min(step, _APPROACH * r / math.sqrt(speed2))
    tide = max(2 * own_gm / group.gm, 1.0) * (group.size / r) ** 3
    if tide > strongest:
        intruder, distance, strongest = j, r, tide
    if tide > subsystems.tolerance:
        group.tide += tide
        is_possible = _list(subsystems, group, j) and is_possible
    # Two groups see each other as points. Where that will not do, the wider gives way.
    other = subsystems.group_of[j]
    size = 0.0 if other == SINGLE else subsystems.groups[other].size
    is_coupled = size <= group.size and tide * (size / r) ** 2 > subsystems.tolerance
    if is_coupled or r < 2 * (subsystems.table[REACH, j] + group.reach):
        is_possible = False
    return Findings(is_possible, intruder, distance, strongest, step)


@inline
def _list_suffices(subsystems: Subsystems, group: Any) -> bool:
    """Whether every source that matters is among the leader's neighbours."""
    clear = clearance_of(subsystems.lists, group.members[0]) - group.size
    gm = max(2 * subsystems.lists.usual_gm / group.gm, 1.0)
    is_out_of_reach = clear > 2 * (subsystems.largest_radius + group.reach)
    return bool(is_out_of_reach and gm * group.size**3 < subsystems.tolerance * clear**3)


@helper
def survey(subsystems: Subsystems, group: Any, x: Pack, v: Pack, step: float) -> Findings:
    """List the perturbers of a group whose centre has that state, and sum their `tide`.

    A tide is 2 (m/M) (size/r)³. A light body counts as M/2, since the group disturbs it as much.
    """
    bodies, lanes, lists, begin = subsystems.bodies, MANY_LANES, subsystems.lists, 0
    found = Findings(True, -1, math.inf, 0.0, step)
    group.listed, group.tide = 0, 0.0
    if _list_suffices(subsystems, group):
        leader, begin = group.members[0], subsystems.sources
        for j in lists.members[leader, : lists.counts[leader]]:
            found = _meet(subsystems, group, x, v, int(j), found)
    inverse_size2, weakest = 1 / group.size**2, subsystems.tolerance * group.gm / 2
    for first in range(begin & -len(lanes), len(subsystems.order), len(lanes)):
        there, then = predicted(subsystems, first, lanes)
        r2, v2 = dot(there - x, there - x), dot(then - v, then - v)
        gm, time2 = scalars(bodies, GM, first, lanes), (found.step / _APPROACH) ** 2
        # Whatever may matter, without a root or a division.
        q, weight = r2 * inverse_size2, maximum(gm, group.gm / 2) * (1 / weakest)
        fall = (gm + group.gm) * (time2 * inverse_size2 / group.size)
        weight = maximum(weight, fall)
        touch = scalars(subsystems.table, REACH, first, lanes) + group.reach
        margin = minimum(q * q * q - weight * weight, r2 - maximum(v2 * time2, 4.0 * touch * touch))
        near, j = negative_lanes(margin), first
        while near and j < len(subsystems.order):
            if near & 1 and j >= begin:
                found = _meet(subsystems, group, x, v, j, found)
            near, j = near >> 1, j + 1
        if group.listed == MOST_PERTURBERS and not found.is_possible:
            break
    return found
