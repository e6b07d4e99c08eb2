"""The one interface of forces, and their place in the sums that methods evaluate.

A force is a call of (system, first, stop). It sees the whole system in the trial state. For the
bodies `order[first:stop]` it adds to `added` their acceleration, as many of its derivatives as the
method evaluates, and the rate at which it may change.
"""

import math
from typing import Any

from nbody.arrays import Array, Flags, Indices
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
    sqrt,
    store,
    value,
    vector,
    xyz,
)
from nbody.core.system import POSITION, SHIFT, TRIAL_VELOCITY, System
from nbody.forces.cusps import IN_POSITION, IN_VELOCITY, Cusp
from nbody.forces.sources import Source, locate, mass_of, relative

MOST_TERMS = 4

# Rows of `added`, after the acceleration and its derivatives.
RATES = 3 * MOST_TERMS  # Σ τ⁻⁴
GROSS = RATES + 1  # the size of all that may cancel in the acceleration
# For a group's centre: G times the work done in the trial on the motion inside.
INNER_WORK = GROSS + 1
_BEFORE = INNER_WORK + 1
ADDED_ROWS = _BEFORE + 3

# A force counts this many times over in the gross acceleration, since its formula, and any
# differences, magnify round-off.
_NOISE_GAIN = 100.0
_CONVERGED = 1e-15
_SHARPNESS = 100.0  # a rounded cusp's squared rate, over that of crossing its width


class Acting(Part):
    """A force in one segment of a run. Bodies are numbered by column."""

    p: Any  # its Parameters
    terms: tuple[int, ...]  # as many as are wanted of the acceleration and its derivatives
    acts_on: Flags
    rows: Indices  # of a force that `has_rows`
    source: Source
    cusp: Cusp
    reacts: bool
    is_probed: bool  # it is to find its GROSS, and any damping that its own rate leaves out
    first_rate: float  # keeps the first step short, where the force states no rate of its own
    source_rate: float  # likewise, whatever it states: at which its source's motion changes
    # By body, for a cusp in the velocity: how fast that changes, and the cusp's width.
    accelerations: Array
    widths: Array
    # The same for all forces.
    masses: Table  # with their derivatives
    added: Table
    start: float  # the scenario's time when the clock reads zero
    fixed_step: float  # or infinity
    elapsed: float  # in the run, when the clock reads zero
    instant: float  # the least share of the time elapsed that the steps can resolve


@inline
def trial_time(system: System) -> float:
    """Since the segment began, with its sign."""
    clock = system.clock[0]
    return float(clock.direction * (clock.time + clock.stage))


@inline
def instant(force: Acting, system: System) -> float:
    """The shortest time across which steps can be counted."""
    return float(force.instant * (force.elapsed + abs(trial_time(system))))


@inline
def trial_state(force: Acting, system: System, i: int) -> tuple[Pack, Pack]:
    """A body's position and velocity relative to the source, with their derivatives."""
    bodies, source, like = system.bodies, force.source, vector(system.bodies, POSITION, i)
    x = relative(source, bodies, POSITION, i, like) + relative(source, bodies, SHIFT, i, like)
    v = relative(source, bodies, TRIAL_VELOCITY, i, dual(like, force.terms))
    return integral(x, v), v


@inline
def trial_mass(force: Acting, i: int) -> Pack:
    return load_like(force.masses, 0, i, dual(0.0, force.terms))


@inline
def add_acceleration(force: Acting, i: int, a: Pack) -> None:
    store(force.added, 0, i, load_like(force.added, 0, i, a) + a)
    force.added[GROSS, i] += norm(value(a))


@inline
def add_rate(force: Acting, system: System, i: int, rate2: float) -> None:
    force.added[RATES, i] += rate2**2
    if not system.clock[0].started:
        # Nothing says yet how fast other forces turn a velocity.
        is_known = rate2 and force.cusp.space != IN_VELOCITY
        force.added[RATES, i] += force.source_rate**4 + (0.0 if is_known else force.first_rate**4)


@inline
def add_probe(force: Acting, i: int, change: float, speed: float) -> None:
    """`change` is |∂a/∂ ln q|, for q the time, the position or the velocity. For the last, `speed`
    is given if the force states no rate."""
    force.added[GROSS, i] += change if math.isfinite(change) else 0.0
    if speed and change > 0:
        force.added[RATES, i] += (change / speed) ** 4


_law = own_function("law")


@inline
def _rounded(distance2: Pack, width2: Pack) -> Pack:
    """A distance that is never below that width, and soon comes to the true one outside it."""
    return sqrt(distance2 + width2 * (width2 / (distance2 + width2)))


@inline
def _rounded_law(
    force: Acting, system: System, i: int, t: Pack, x: Pack, v: Pack
) -> tuple[Pack, float]:
    """About a cusp, the law is asked only for the size of the force, at the rounded distance."""
    cusp, axis, outward, distance = force.cusp, xyz(1.0, 0.0, 0.0), x, t
    sharpness = 1.0
    if cusp.space == IN_POSITION:
        outward = x * xyz(1.0, 1.0, 1 / cusp.flattening**2)
        width2 = instant(force, system) ** 2 * dot(v, v)
        if value(width2):
            sharpness += _SHARPNESS * value(width2 / (dot(x, outward) + width2))
        if cusp.core:
            climb = dot(v, v) / cusp.gravity
            width = cusp.core / (1 + (dot(x, x) + climb * climb) / cusp.core**2)
            width2 = width2 + width * width
        distance = _rounded(dot(x, outward), width2)
        x = distance * axis
    elif cusp.space == IN_VELOCITY:
        outward, distance = v, _rounded(dot(v, v), force.widths[i] ** 2)
        v = distance * axis
    source_mass = mass_of(force.source, dual(0.0, force.terms))
    own, own_rate2 = _law(force.p, t, x, v, trial_mass(force, i), source_mass)
    a, rate2 = repeat(own, x), value(own_rate2)
    if cusp.space:
        size, r = dot(a, axis), value(distance)
        approach2 = force.accelerations[i] ** 2
        if cusp.space == IN_POSITION:
            approach2 = sharpness * value(dot(v, v)) + abs(value(size)) * r
        a, rate2 = (size / distance) * outward, max(rate2, approach2 / (r * r))
    return a, rate2


@helper
def _add_law(force: Acting, system: System, i: int, to: int) -> None:
    """The force on body `i`; or its reaction, if `to` is of the source."""
    one, now = dual(1.0, force.terms), force.start + trial_time(system)
    (x, v), t = trial_state(force, system, i), integral(now, one)
    for k in range(4 if force.is_probed and to == i else 1):
        if k:
            t = integral(now, (now if k == 1 else 0.0) * one)
            x = integral(x, (1.0 if k == 2 else 0.0) * value(x))
            v = integral(v, (1.0 if k == 3 else 0.0) * value(v))
        a, rate2 = _rounded_law(force, system, i, t, x, v)
        if k:
            is_damping = k == 3 and not rate2
            add_probe(force, i, norm(value(slope(a))), norm(value(v)) if is_damping else 0.0)
        elif to != i:
            add_acceleration(force, to, (-trial_mass(force, i) / mass_of(force.source, one)) * a)
        else:
            add_acceleration(force, i, a)
            add_rate(force, system, i, rate2)
            if force.cusp.space == IN_VELOCITY:
                # A small difference of velocities has the round-off of a large one.
                speed = norm(vector(system.bodies, TRIAL_VELOCITY, i))
                gain = speed / (norm(value(v)) + force.widths[i])
                add_probe(force, i, gain * norm(value(a)), 0.0)


def _add_by_body(force: Acting, system: System, first: int, stop: int) -> None:
    locate(force.source, system.bodies, force.masses)
    for slot in range(first, stop):
        i = system.order[slot]
        if force.acts_on[i]:
            _add_law(force, system, i, i)
        if force.reacts and force.source.includes[i]:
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


def added_by(forces: Call) -> Table:
    """The `added` of that term."""
    assert isinstance(forces.part, _Forces)
    return forces.part.added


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
