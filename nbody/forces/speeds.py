"""Watches the speed of bodies under a force along their velocity, after each of their steps.

That force turns as fast as the velocity does, for whatever cause. And one that brakes may bring a
body to rest, where it would turn about without end. The segment halts there, to cut it off.
"""

import math
from typing import NamedTuple

from nbody.arrays import Array, Flags
from nbody.core.parts import Call, Part
from nbody.core.simd import Table, new_table, norm, store, vector
from nbody.core.system import TRIAL_VELOCITY, VELOCITY, System
from nbody.forces.kernel import Acting, instant
from nbody.forces.sources import locate, relative

# Rows of the table, of each body at its latest step.
ACCELERATION = 0  # relative to the source; at least the force's own
WIDTH = 1  # of the cusp
AT_REST = 2
_TIME = 3
_VELOCITY = 4

_ROUND_OFF = 1e-10  # the cusp's least width, as a share of the body's speed in the system's frame
_SLOW = 100.0  # in widths
_SETTLED = 0.01  # of the force: the acceleration that is left of a body at rest

# A fixed step is cut as the time in which the force could stop or turn a body runs out. In steps:
_TOO_FEW = 16  # the segment halts
_FEW = 32  # the next takes shorter steps,
_PLENTY = 256  # this many of them


class Steps(NamedTuple):
    dt: float = 0.0  # if it is fixed
    most: float = math.inf  # of the time to stop a body; beyond that the step is needlessly short


class Speeds(Part):
    force: Acting
    sizes: Array  # of the force on each body
    brakes: bool
    steps: Steps
    table: Table
    has_halted: Flags

    def saved(self) -> tuple[Array | Flags, ...]:
        return self.table, self.has_halted


def first_table(sizes: Array, speeds: Array, own: Array, brakes: bool, soon: float) -> Table:
    """From the bodies' speeds about the source, their `own`, and the `instant`."""
    table, count = new_table(_VELOCITY + 3, len(sizes)), len(sizes)
    table[ACCELERATION, :count] = sizes
    # A push from rest has no direction, and is to fail.
    table[WIDTH, :count] = (soon * sizes + _ROUND_OFF * own) * (brakes | (speeds > 0))
    return table


def steps_to_stop(dt: float, time: float) -> Steps:
    """For a force that could stop a body in that time."""
    if time >= _FEW * dt:
        return Steps(dt)
    return Steps(time / _PLENTY, most=min(2 * _FEW * dt, _FEW * time))


def watch(speeds: Speeds, system: System) -> Call:
    """For the start, and after each step."""
    return Call(_watch, speeds, system)


def _watch(speeds: Speeds, system: System) -> None:
    force, table, clock, bodies = speeds.force, speeds.table, system.clock[0], system.bodies
    # With block steps, only the trial has the source's velocity at this time.
    row, to_stop, halts = VELOCITY if system.is_in_step else TRIAL_VELOCITY, math.inf, False
    locate(force.source, bodies, force.masses)
    for i in system.order[: clock.unsearched if clock.started else len(system.order)]:
        if not force.acts_on[i]:
            continue
        own, size = vector(bodies, row, i), speeds.sizes[i]
        v = relative(force.source, bodies, row, i, own)
        if clock.started:
            change = norm(v - vector(table, _VELOCITY, i)) / (clock.time - table[_TIME, i])
            if norm(v) > _SLOW * table[WIDTH, i]:
                table[ACCELERATION, i] = max(change, size)
                width = instant(force, system) * table[ACCELERATION, i]
                table[WIDTH, i] = width + _ROUND_OFF * norm(own)
            elif speeds.brakes and change < _SETTLED * size:
                table[AT_REST, i], halts = 1.0, True
        table[_TIME, i] = clock.time
        store(table, _VELOCITY, i, v)
        to_stop = min(to_stop, max(norm(v), table[WIDTH, i]) / size)
    dt, most = speeds.steps
    if clock.started and (halts or not _TOO_FEW * dt <= to_stop <= most):
        clock.halt, speeds.has_halted[0] = min(clock.halt, clock.time), True
