"""A gravity solver with other forces added to its sums.

The Hermite methods need derivatives of the acceleration, and a law gives none. They are taken as
central differences along the body's path, from 2k + 1 points a quarter of a step apart. Their
error then falls as fast as that of the method that evaluates k of them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nbody.arrays import Array, Flags
from nbody.core.gravity import (
    acting_columns,
    cost_of,
    evaluate,
    follow_velocities,
    forces_in,
    has_forces,
)
from nbody.core.jit import helper, implements, inline, operation
from nbody.core.quantities import Encounters, Potential
from nbody.core.simd import (
    Pack,
    Table,
    component,
    components,
    dot,
    fma,
    new_table,
    norm,
    store,
    vector,
    xyz,
)
from nbody.core.system import (
    POSITION,
    SHIFT,
    TRIAL_ACCELERATION,
    TRIAL_INTERVAL,
    TRIAL_JERK,
    TRIAL_SNAP,
    TRIAL_VELOCITY,
    System,
)
from nbody.forces.laws.law import MOST_PARAMETERS, call_law, parameters_in

NO_SOURCE = -1
FORCE = np.dtype([("address", "i8"), ("source", "i8"), ("reacts", "?")], align=True)

_MOST_DERIVATIVES = 4
_POINTS_PER_STEP = 4
# Differences magnify round-off, so a force counts this many times over in the gross pull.
_NOISE_GAIN = 100.0
_CONVERGED = 1e-15
_NUDGE = 1e-9
# Rows of Forces.added: the acceleration and its derivatives, then Σ rate⁴ and Σ |acceleration|.
_RATES = 3 * _MOST_DERIVATIVES
_GROSS = _RATES + 1
_ADDED_ROWS = _GROSS + 1


def _stencils() -> Array:
    """[k, n, point]: for the nth derivative at the middle of 2k + 1 points, a unit apart."""
    weights = np.zeros((_MOST_DERIVATIVES + 1, _MOST_DERIVATIVES, 2 * _MOST_DERIVATIVES + 1))
    for k in range(1, _MOST_DERIVATIVES + 1):
        points = np.arange(-k, k + 1)
        for index, point in enumerate(points):
            others = np.delete(points, index)
            lagrange = np.poly(others)[::-1] / np.prod(point - others)
            weights[k, :k, index] = [lagrange[n] * math.factorial(n) for n in range(k)]
    return weights


_STENCILS = _stencils()


class Forces(NamedTuple):
    records: Any  # FORCE records
    parameters: Array  # [force, parameter]
    acts_on: Flags  # [force, body]
    masses: Array
    start: float  # the scenario's time when the clock reads zero
    fixed_step: float  # or infinity
    first_rate: float  # keeps the first step short, for a force whose own rate is unknown
    added: Table  # by body


def blank_forces(
    count: int, masses: Array, start: float, fixed_step: float, first_rate: float
) -> Forces:
    tables = (
        np.zeros(count, FORCE),
        np.zeros((count, MOST_PARAMETERS)),
        np.zeros((count, len(masses)), bool),
    )
    numbers = float(start), float(fixed_step), float(first_rate)
    return Forces(*tables, masses.copy(), *numbers, new_table(_ADDED_ROWS, len(masses)))


class Forced(NamedTuple):
    gravity: Any
    forces: Forces


@inline
def _scenario_time(forces: Forces, clock: Any) -> float:
    return float(forces.start + clock.direction * (clock.time + clock.stage))


@inline
def _relative(bodies: Table, row: int, i: int, source: int) -> Pack:
    own = vector(bodies, row, i)
    return own if source == NO_SOURCE else own - vector(bodies, row, source)


@helper
def _add_one(
    forces: Forces, number: int, bodies: Table, i: int, to: int, time: float, count: int
) -> None:
    """Add that many derivatives of a force on body `i`; or its reaction, if `to` is the source."""
    address, source = forces.records[number].address, forces.records[number].source
    p, added = parameters_in(forces.parameters[number]), forces.added
    mass, source_mass = forces.masses[i], 0.0 if source == NO_SOURCE else forces.masses[source]
    share = 1.0 if to == i else -mass / source_mass
    x = _relative(bodies, POSITION, i, source) + _relative(bodies, SHIFT, i, source)
    v = _relative(bodies, TRIAL_VELOCITY, i, source)
    result = call_law(address, p, time, x, v, mass, source_mass)
    middle = xyz(*components(result))
    store(added, 0, to, fma(share, middle, vector(added, 0, to)))
    added[_RATES, to] += component(result, 3) ** 2 if to == i else 0.0
    added[_GROSS, to] += abs(share) * norm(middle)

    spacing = min(abs(bodies[TRIAL_INTERVAL, to]), forces.fixed_step) / _POINTS_PER_STEP
    if count == 1 or spacing == 0:
        return
    # The path need only be right in the derivatives that the force's own depend on.
    a = _relative(bodies, TRIAL_ACCELERATION, i, source)
    jerk = _relative(bodies, TRIAL_JERK, i, source) if count > 2 else 0.0 * x
    snap = _relative(bodies, TRIAL_SNAP, i, source) if count > 3 else 0.0 * x
    for point in range(-count, count + 1):
        if point:
            s = point * spacing
            there = x + s * (v + (s / 2) * (a + (s / 3) * (jerk + (s / 4) * snap)))
            then = v + s * (a + (s / 2) * (jerk + (s / 3) * snap))
            result = call_law(address, p, time + s, there, then, mass, source_mass)
            change, scale = xyz(*components(result)) - middle, share
            for n in range(1, count):
                scale /= spacing
                weight = scale * _STENCILS[count, n, count + point]
                store(added, 3 * n, to, fma(weight, change, vector(added, 3 * n, to)))


@helper
def _find_added(
    forces: Forces, bodies: Table, clock: Any, sources: int, i: int, count: int
) -> None:
    """Fill a body's column of `added`, with that many derivatives."""
    time = _scenario_time(forces, clock)
    for row in range(_ADDED_ROWS):
        forces.added[row, i] = 0.0
    for number in range(len(forces.records)):
        if forces.acts_on[number, i]:
            _add_one(forces, number, bodies, i, i, time, count)
        if forces.records[number].reacts and forces.records[number].source == i:
            for other in range(sources):
                if forces.acts_on[number, other]:
                    _add_one(forces, number, bodies, other, i, time, count)


@operation
def _add_forces(quantity: Any, forces: Forces, system: System, first: int, stop: int) -> None:
    """To what a method sums: derivatives, and a last row of rates."""
    sums = quantity.sums
    for slot in range(first, stop):
        i, count = system.order[slot], len(sums) // 3
        _find_added(forces, system.bodies, system.clock[0], system.sources, i, count)
        for row in range(3 * count):
            sums[row, slot] += forces.added[row, i]
        sums[3 * count, slot] += forces.added[_RATES, i]


@helper
def _probe(forces: Forces, bodies: Table, clock: Any, i: int) -> tuple[float, float]:
    """The size of the terms that may cancel inside a body's laws, and Σ rate⁴ of their damping.

    They show in how much the forces change with a small share of the time, position and velocity.
    """
    time, gross, rates = _scenario_time(forces, clock), 0.0, 0.0
    for number in range(len(forces.records)):
        address, source = forces.records[number].address, forces.records[number].source
        p = parameters_in(forces.parameters[number])
        source_mass = 0.0 if source == NO_SOURCE else forces.masses[source]
        x = _relative(bodies, POSITION, i, source) + _relative(bodies, SHIFT, i, source)
        v = plain = _relative(bodies, TRIAL_VELOCITY, i, source)
        for k in range(4 if forces.acts_on[number, i] else 0):
            of_t, of_x, of_v = 1 - _NUDGE * (k == 1), 1 - _NUDGE * (k == 2), 1 - _NUDGE * (k == 3)
            result = call_law(
                address, p, of_t * time, of_x * x, of_v * v, forces.masses[i], source_mass
            )
            plain = plain if k else xyz(*components(result))
            change = norm(xyz(*components(result)) - plain) / _NUDGE
            gross += change if math.isfinite(change) else 0.0
            if k == 3 and change > 0 and not component(result, 3):
                rates += (change / norm(v)) ** 4
    return gross, rates


@implements(_add_forces, Encounters)
def _add_scales(quantity: Any, forces: Forces, system: System, first: int, stop: int) -> None:
    first_rate = 0.0 if system.clock[0].started else forces.first_rate
    for slot in range(first, stop):
        i = system.order[slot]
        _find_added(forces, system.bodies, system.clock[0], system.sources, i, 1)
        gross, rates = _probe(forces, system.bodies, system.clock[0], i)
        quantity.sums[0, slot] += _NOISE_GAIN * (forces.added[_GROSS, i] + gross)
        quantity.sums[1, slot] += forces.added[_RATES, i] + rates + first_rate**4


@implements(_add_forces, Potential)
def _add_nothing(quantity: Any, forces: Forces, system: System, first: int, stop: int) -> None:
    """A law's energy is worked out from the frames."""


@implements(evaluate, Forced)
def _evaluate(gravity: Forced, quantity: Any, system: System, first: int, stop: int) -> None:
    evaluate(gravity.gravity, quantity, system, first, stop)
    _add_forces(quantity, gravity.forces, system, first, stop)


@implements(cost_of, Forced)
def _cost(gravity: Forced, system: System, targets: int) -> int:
    return cost_of(gravity.gravity, system, targets)


@implements(acting_columns, Forced)
def _acting_columns(gravity: Forced, system: System) -> int:
    """A force's source need have no mass."""
    columns = system.sources
    for number in range(len(gravity.forces.records)):
        columns = max(columns, gravity.forces.records[number].source + 1)
    return columns


@implements(has_forces, Forced)
def _has_forces(gravity: Forced) -> bool:
    return True


@implements(forces_in, Forced)
def _forces_in(gravity: Forced, none: Forces) -> Forces:
    return gravity.forces


@inline
def squared_rate(forces: Forces, i: int) -> float:
    """Of the forces on a body, when they were last found."""
    return math.sqrt(forces.added[_RATES, i])


@inline
def added_acceleration(
    forces: Forces, bodies: Table, clock: Any, sources: int, i: int
) -> tuple[Pack, float]:
    """Of a body in the trial state, and how fast it may change."""
    _find_added(forces, bodies, clock, sources, i, 1)
    rate = math.sqrt(squared_rate(forces, i))
    return vector(forces.added, 0, i), rate if clock.started else max(rate, forces.first_rate)


@implements(follow_velocities, Forced)
def _follow_velocities(gravity: Forced, quantity: Any, system: System) -> bool:
    forces, has_changed = gravity.forces, False
    for slot in range(len(system.order)):
        i = system.order[slot]
        before = vector(forces.added, 0, i)
        _find_added(forces, system.bodies, system.clock[0], system.sources, i, 1)
        change = vector(forces.added, 0, i) - before
        total = vector(quantity.sums, 0, slot) + change
        store(quantity.sums, 0, slot, total)
        has_changed = has_changed or dot(change, change) > _CONVERGED**2 * dot(total, total)
    return has_changed
