"""The dense output: each body's path over its present step, as a polynomial."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Array
from nbody.core.jit import helper, inline
from nbody.core.parts import Part
from nbody.core.simd import Pack, Table, fma, new_table, norm, store, vector
from nbody.core.system import (
    KICK,
    POSITION,
    POSITION_CARRY,
    SHIFT,
    VELOCITY,
    VELOCITY_CARRY,
    System,
)

# Rows of Paths.table. Term n of the polynomial in (t − START) is the three from TERMS + 3n.
START = 0
END = 1
TERMS = 2

# Beyond the bodies, two points have paths too. And a path's parameter need not be the time, though
# the two agree at its ends: the time is the x of one more path.
BARYCENTER, ORIGIN, CLOCK = 0, 1, 2


class Paths(Part):
    """Body i has columns 2i and 2i + 1, which hold its latest path and the one before in turn."""

    table: Table
    latest: NDArray[np.int64]
    hosts: NDArray[np.int64]  # whose path each has; two that share one have no events together
    degree: int
    origin: Table  # its position and velocity, in column 0

    def saved(self) -> tuple[Any, ...]:
        return self.table, self.latest, self.hosts


def new_paths(count: int, order: int, origin: Array, drift: Array) -> Paths:
    """For a method of that order. The scenario's origin is at `origin` + `drift` × clock time."""
    degree = max(order + 1, 5)
    table = new_table(TERMS + 3 * (degree + 1), 2 * (count + 3))
    table[START, : 2 * count] = -1.0
    table[END] = np.inf
    table[TERMS : TERMS + 6, 2 * (count + ORIGIN)] = *origin, *drift
    table[TERMS + 3, 2 * (count + CLOCK)] = 1.0
    motion = new_table(6, 1)
    motion[:, 0] = *origin, *drift
    return Paths(table, 2 * np.arange(count + 3), np.arange(count + 3), degree, motion)


@inline
def begin_path(paths: Paths, i: int, now: float, end: float) -> None:
    if paths.table[START, paths.latest[i]] != now:
        paths.latest[i] ^= 1
    paths.table[START, paths.latest[i]], paths.table[END, paths.latest[i]] = now, end


@inline
def set_term(paths: Paths, i: int, n: int, value: Pack) -> None:
    store(paths.table, TERMS + 3 * n, paths.latest[i], value)


@inline
def term(paths: Paths, i: int, n: int) -> Pack:
    return vector(paths.table, TERMS + 3 * n, paths.latest[i])


@inline
def duration(paths: Paths, i: int) -> float:
    return float(paths.table[END, paths.latest[i]] - paths.table[START, paths.latest[i]])


@inline
def bound_terms(paths: Paths, i: int, lowest: int) -> float:
    """The most that the terms from that one on add to the path, over its duration to that power."""
    h, total = duration(paths, i), 0.0
    for n in range(paths.degree, lowest - 1, -1):
        total = total * h + norm(term(paths, i, n))
    return total


@inline
def share_path(paths: Paths, i: int, host: int) -> None:
    paths.hosts[i] = host
    for n in range(paths.degree + 1):
        set_term(paths, i, n, term(paths, host, n))


@inline
def follow_clock(paths: Paths, count: int) -> None:
    """Give the origin a path in the same parameter as the clock's new one."""
    table, column = paths.table, paths.latest[count + CLOCK]
    begin_path(paths, count + ORIGIN, table[START, column], table[END, column])
    for n in range(paths.degree + 1):
        moved = table[TERMS + 3 * n, column] * vector(paths.origin, 3, 0)
        set_term(paths, count + ORIGIN, n, moved if n else moved + vector(paths.origin, 0, 0))


@inline
def trace_trial(paths: Paths, system: System, before: Table, after: Table) -> None:
    """The quintic through both ends of a shared trial step, given the accelerations there."""
    bodies, h, direction = system.bodies, system.clock[0].trial, system.clock[0].direction
    for i in range(len(system.order)):
        v, a = direction * vector(bodies, VELOCITY, i), vector(before, 0, i)
        kick = direction * (vector(bodies, KICK, i) - vector(bodies, VELOCITY_CARRY, i))
        shift = vector(bodies, SHIFT, i) - vector(bodies, POSITION_CARRY, i)
        # What a parabola misses of the position, velocity and acceleration, as accelerations.
        dx, dv, da = (shift / h - v) / h - 0.5 * a, kick / h - a, vector(after, 0, i) - a
        set_term(paths, i, 0, vector(bodies, POSITION, i))
        set_term(paths, i, 1, v)
        set_term(paths, i, 2, 0.5 * a)
        set_term(paths, i, 3, (10.0 * dx - 4.0 * dv + 0.5 * da) / h)
        set_term(paths, i, 4, (7.0 * dv - 15.0 * dx - da) / (h * h))
        set_term(paths, i, 5, (6.0 * dx - 3.0 * dv + 0.5 * da) / (h * h * h))


@helper
def state_at(paths: Paths, i: int, t: float) -> tuple[Pack, Pack, Pack]:
    """Where the path began, how far the body has moved by `t`, and its velocity.

    Successive paths need not meet exactly. The moment between two belongs to the earlier, so that
    one search begins with the very numbers that the last ended with, and no change of sign is
    missed or seen twice.
    """
    table, column = paths.table, paths.latest[i]
    if 0.0 < t <= table[START, column]:
        column ^= 1
    s = t - table[START, column]
    mean_v = vector(table, TERMS + 3 * paths.degree, column)
    v = paths.degree * mean_v
    for n in range(paths.degree - 1, 0, -1):
        own = vector(table, TERMS + 3 * n, column)
        mean_v, v = fma(s, mean_v, own), fma(s, v, n * own)
    return vector(table, TERMS, column), s * mean_v, v


@inline
def relative_state(paths: Paths, i: int, j: int, t: float) -> tuple[Pack, Pack]:
    """The position and velocity of body `i` as seen from body `j`."""
    (x, moved, v), (other_x, other_moved, other_v) = state_at(paths, i, t), state_at(paths, j, t)
    return (x - other_x) + (moved - other_moved), v - other_v
