"""Passes over all bodies: for the one nearest to a body, and for those that disturb a group."""

import math
from typing import Any, NamedTuple

from nbody.core.jit import helper, inline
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
    here = vector(bodies, POSITION, i) + vector(bodies, SHIFT, i)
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


@helper
def survey(subsystems: Subsystems, group: Any, x: Pack, v: Pack, step: float) -> Findings:
    """List the perturbers of a group whose centre has that state, and sum their `tide`.

    A tide is 2 (m/M) (size/r)³. A light body counts as M/2, since the group disturbs it as much.
    """
    bodies, lanes = subsystems.bodies, MANY_LANES
    is_possible, intruder, distance, strongest = True, -1, math.inf, 0.0
    group.listed, group.tide = 0, 0.0
    inverse_size2, weakest = 1 / group.size**2, subsystems.tolerance * group.gm / 2
    for first in range(0, len(subsystems.order), len(lanes)):
        there, then = predicted(subsystems, first, lanes)
        r2, v2 = dot(there - x, there - x), dot(then - v, then - v)
        gm, time2 = scalars(bodies, GM, first, lanes), (step / _APPROACH) ** 2
        # Whatever may matter, without a root or a division.
        q, weight = r2 * inverse_size2, maximum(gm, group.gm / 2) * (1 / weakest)
        fall = (gm + group.gm) * (time2 * inverse_size2 / group.size)
        weight = maximum(weight, fall)
        touch = scalars(subsystems.table, REACH, first, lanes) + group.reach
        margin = minimum(q * q * q - weight * weight, r2 - maximum(v2 * time2, 4.0 * touch * touch))
        near, j = negative_lanes(margin), first
        while near and j < len(subsystems.order):
            if near & 1 and _is_outsider(subsystems, group, j):
                own_x, own_v = predicted(subsystems, j, ONE_LANE)
                r, own_gm = math.sqrt(dot(own_x - x, own_x - x)), bodies[GM, j]
                speed2 = max(dot(own_v - v, own_v - v), (own_gm + group.gm) / r)
                step = min(step, _APPROACH * r / math.sqrt(speed2))
                tide = max(2 * own_gm / group.gm, 1.0) * (group.size / r) ** 3
                if tide > strongest:
                    intruder, distance, strongest = j, r, tide
                if tide > subsystems.tolerance:
                    group.tide += tide
                    if not _list(subsystems, group, j):
                        return Findings(False, intruder, distance, strongest, step)
                # Two groups see each other as points. Where that will not do, the wider gives way.
                other = subsystems.group_of[j]
                size = 0.0 if other == SINGLE else subsystems.groups[other].size
                is_coupled = size <= group.size and tide * (size / r) ** 2 > subsystems.tolerance
                if is_coupled or r < 2 * (subsystems.table[REACH, j] + group.reach):
                    is_possible = False
            near, j = near >> 1, j + 1
    return Findings(is_possible, intruder, distance, strongest, step)
