"""The one interface of forces, and their place in the sums that methods evaluate.

A force is a call of (system, first, stop). It sees the whole system in the trial state. For the
bodies `order[first:stop]` it adds to `added` their acceleration, as many of its derivatives as the
method evaluates, and the rate at which it may change.
"""

import math
from typing import Any

from nbody.arrays import Flags, Indices
from nbody.core.evaluation import term
from nbody.core.jit import helper, inline, own_function
from nbody.core.parts import Call, Part, run
from nbody.core.simd import (
    Pack,
    Table,
    dot,
    dual,
    integral,
    load_like,
    norm,
    repeat,
    slope,
    store,
    value,
    vector,
)
from nbody.core.system import FORCE_RATE, POSITION, SHIFT, TRIAL_VELOCITY, System

NO_SOURCE = -1
MOST_TERMS = 4

# Rows of `added`, after the acceleration and its derivatives.
RATES = 3 * MOST_TERMS  # Σ τ⁻⁴
GROSS = RATES + 1  # the size of all that may cancel in the acceleration
_BEFORE = GROSS + 1
ADDED_ROWS = _BEFORE + 3

# A force counts this many times over in the gross acceleration, since its formula, and any
# differences, magnify round-off.
_NOISE_GAIN = 100.0
_CONVERGED = 1e-15


class Acting(Part):
    """A force in one segment of a run. Bodies are numbered by column."""

    p: Any  # its Parameters
    terms: tuple[int, ...]  # as many as are wanted of the acceleration and its derivatives
    acts_on: Flags
    rows: Indices  # of a force that `has_rows`
    source: int
    reacts: bool
    is_probed: bool  # it is to find its GROSS, and any damping that its own rate leaves out
    first_rate: float  # keeps the first step short, where the force states no rate of its own
    # The same for all forces.
    masses: Table  # with their derivatives
    added: Table
    start: float  # the scenario's time when the clock reads zero
    fixed_step: float  # or infinity


@inline
def trial_time(system: System) -> float:
    """Since the segment began, with its sign."""
    clock = system.clock[0]
    return float(clock.direction * (clock.time + clock.stage))


@inline
def relative(bodies: Table, row: int, i: int, source: int, like: Pack) -> Pack:
    own = load_like(bodies, row, i, like)
    return own if source == NO_SOURCE else own - load_like(bodies, row, source, like)


@inline
def trial_state(force: Acting, system: System, i: int, source: int) -> tuple[Pack, Pack]:
    """A body's position and velocity relative to another, with their derivatives."""
    bodies, like = system.bodies, vector(system.bodies, POSITION, i)
    x = relative(bodies, POSITION, i, source, like) + relative(bodies, SHIFT, i, source, like)
    v = relative(bodies, TRIAL_VELOCITY, i, source, dual(like, force.terms))
    return integral(x, v), v


@inline
def trial_mass(force: Acting, i: int) -> Pack:
    zero = dual(0.0, force.terms)
    return zero if i == NO_SOURCE else load_like(force.masses, 0, i, zero)


@inline
def add_acceleration(force: Acting, i: int, a: Pack) -> None:
    store(force.added, 0, i, load_like(force.added, 0, i, a) + a)
    force.added[GROSS, i] += norm(value(a))


@inline
def add_rate(force: Acting, system: System, i: int, rate2: float) -> None:
    first_rate = 0.0 if rate2 or system.clock[0].started else force.first_rate
    force.added[RATES, i] += rate2**2 + first_rate**4


@inline
def add_probe(force: Acting, i: int, change: float, speed: float) -> None:
    """`change` is |∂a/∂ ln q|, for q the time, the position or the velocity. For the last, `speed`
    is given if the force states no rate."""
    force.added[GROSS, i] += change if math.isfinite(change) else 0.0
    if speed and change > 0:
        force.added[RATES, i] += (change / speed) ** 4


_law = own_function("law")


@helper
def _add_law(force: Acting, system: System, i: int, to: int) -> None:
    """The force on body `i`; or its reaction, if `to` is the source."""
    one, now = dual(1.0, force.terms), force.start + trial_time(system)
    (x, v), t = trial_state(force, system, i, force.source), integral(now, one)
    mass, source_mass = trial_mass(force, i), trial_mass(force, force.source)
    for k in range(4 if force.is_probed and to == i else 1):
        if k:
            t = integral(now, (now if k == 1 else 0.0) * one)
            x = integral(x, (1.0 if k == 2 else 0.0) * value(x))
            v = integral(v, (1.0 if k == 3 else 0.0) * value(v))
        a, rate2 = _law(force.p, t, x, v, mass, source_mass)
        if k:
            is_damping = k == 3 and not value(rate2)
            add_probe(force, i, norm(value(slope(a))), norm(value(v)) if is_damping else 0.0)
        elif to == i:
            add_acceleration(force, i, repeat(a, x))
            add_rate(force, system, i, value(rate2))
        else:
            add_acceleration(force, to, (-mass / source_mass) * a)


def _add_by_body(force: Acting, system: System, first: int, stop: int) -> None:
    for slot in range(first, stop):
        i = system.order[slot]
        if force.acts_on[i]:
            _add_law(force, system, i, i)
        if force.reacts and force.source == i:
            for other in range(system.sources):
                if force.acts_on[other]:
                    _add_law(force, system, other, i)


def by_body(force: Acting, system: System) -> Call:
    """For a force that is a `law`."""
    return term(_add_by_body, force, system)


class _Forces(Part):
    calls: list[Call]
    added: Table
    sums: Table


def sum_calls(
    calls: list[Call], added: Table, sums: Table, system: System
) -> tuple[list[Call], list[Call]]:
    """What those forces add to a Sum's `terms`, and its `refine`."""
    forces = _Forces(calls, added, sums)
    return [term(_add_forces, forces, system)], [Call(_follow_velocities, forces, system)]


@helper
def _find_added(forces: _Forces, system: System, first: int, stop: int) -> None:
    for slot in range(first, stop):
        for row in range(_BEFORE):
            forces.added[row, system.order[slot]] = 0.0
    run(forces.calls, system, first, stop)


def _add_forces(forces: _Forces, system: System, first: int, stop: int) -> None:
    """To the acceleration and its derivatives, or else to the gross one; and to the rates."""
    sums, added, last = forces.sums, forces.added, len(forces.sums) - 1
    _find_added(forces, system, first, stop)
    for slot in range(first, stop):
        i = system.order[slot]
        sums[last, slot] += added[RATES, i]
        if last < 3:
            sums[0, slot] += _NOISE_GAIN * added[GROSS, i]
            continue
        system.bodies[FORCE_RATE, i] = added[RATES, i]
        for row in range(last):
            sums[row, slot] += added[row, i]


def _follow_velocities(forces: _Forces, system: System) -> None:
    added, count, has_changed = forces.added, len(system.order), False
    for i in range(count):
        store(added, _BEFORE, i, vector(added, 0, i))
    _find_added(forces, system, 0, count)
    for slot in range(count):
        i = system.order[slot]
        change = vector(added, 0, i) - vector(added, _BEFORE, i)
        total = vector(forces.sums, 0, slot) + change
        store(forces.sums, 0, slot, total)
        has_changed = has_changed or dot(change, change) > _CONVERGED**2 * dot(total, total)
    system.clock[0].is_converged = not has_changed
