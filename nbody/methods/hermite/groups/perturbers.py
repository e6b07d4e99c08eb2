"""The perturbers' gravity on a group's members, at any time within their present steps."""

from typing import Any, NamedTuple

from nbody.core.jit import inline
from nbody.core.parts import Call
from nbody.core.simd import (
    MANY_LANES,
    ONE_LANE,
    Pack,
    Table,
    dot,
    fma,
    fold_to,
    keep_pairs,
    new_table,
    scalars,
    sqrt,
    store,
    vector,
    vectors,
)
from nbody.core.system import GM, POSITION, POSITION_CARRY, VELOCITY, between
from nbody.methods.hermite.groups.subsystems import MOST_PERTURBERS, STEPPED, Subsystems

# Rows of Perturbers.table. From _TERMS: the position and its derivatives, at the latest step.
_GM = 0
_LAG = 1  # of that step, behind the group's time
_PLACE = 2
_TERMS = 5
_MOST_TERMS = 10


class Perturbers(NamedTuple):
    table: Table  # column 0 is the group's own centre
    columns: int
    terms: int
    step: list[Call]  # of a regularised group among them


def new_perturbers() -> Perturbers:
    return Perturbers(new_table(_TERMS + 3 * _MOST_TERMS, MOST_PERTURBERS + 1), 0, 0, [])


@inline
def perturbers_of(subsystems: Subsystems, group: Any, table: Table, step: list[Call]) -> Perturbers:
    bodies, leader, order = subsystems.bodies, group.members[0], len(subsystems.derivatives) // 3
    columns = 0
    for k in range(-1, group.listed):
        i = leader if k < 0 else group.perturbers[k]
        if bodies[GM, i]:
            table[_GM, columns] = bodies[GM, i]
            lag = group.time - subsystems.table[STEPPED, i]
            table[_LAG, columns] = subsystems.clock[0].direction * lag
            x = between(bodies, POSITION, leader, i)
            store(table, _TERMS, columns, x + vector(bodies, POSITION_CARRY, i))
            store(table, _TERMS + 3, columns, vector(bodies, VELOCITY, i))
            for n in range(order):
                store(table, _TERMS + 6 + 3 * n, columns, vector(subsystems.derivatives, 3 * n, i))
            columns += 1
    return Perturbers(table, columns, order + 2, step)


@inline
def place(perturbers: Perturbers, time: float) -> None:
    """Predict them all, that long after the group's time."""
    table = perturbers.table
    for first in range(0, perturbers.columns, len(MANY_LANES)):
        h = scalars(table, _LAG, first, MANY_LANES) + time
        x = vectors(table, _TERMS + 3 * (perturbers.terms - 1), first, MANY_LANES)
        for n in range(perturbers.terms - 1, 0, -1):
            x = fma(h * (1 / n), x, vectors(table, _TERMS + 3 * (n - 1), first, MANY_LANES))
        store(table, _PLACE, first, x)


@inline
def acceleration_at(perturbers: Perturbers, offset: Pack) -> Pack:
    """At that offset from the centre, after `place`."""
    table = perturbers.table
    here, total = vector(table, _PLACE, 0) + offset, 0.0
    for first in range(0, perturbers.columns, len(MANY_LANES)):
        r = vectors(table, _PLACE, first, MANY_LANES) - here
        inverse_r = keep_pairs(1.0 / sqrt(dot(r, r)), 0, first, perturbers.columns)
        weight = (scalars(table, _GM, first, MANY_LANES) * inverse_r) * (inverse_r * inverse_r)
        total = fma(weight, r, total)
    return fold_to(total, ONE_LANE)
