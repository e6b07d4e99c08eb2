"""A user's function as a force.

It works on plain arrays, and so cannot carry derivatives. They are taken as central differences
along the bodies' paths, from 2k + 1 points a quarter of a step apart. Their error then falls as
fast as that of the method that evaluates k terms.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from nbody.arrays import Array, Indices
from nbody.core.evaluation import term
from nbody.core.instructions import call_at
from nbody.core.jit import helper, inline
from nbody.core.parts import Call, Parameters, Part
from nbody.core.simd import Pack, components, fma, norm, store, vector, xyz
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
from nbody.core.users import Sample, compiled, jitted, new_sample, try_in_python
from nbody.forces.kernel import (
    MOST_TERMS,
    Acting,
    add_acceleration,
    add_probe,
    add_rate,
    relative,
    trial_time,
)

_POINTS_PER_STEP = 4
_NUDGE = 1e-9


@lru_cache(maxsize=32)
def of_one_body(function: Callable[..., Any]) -> Any:
    own = jitted(function, checks_bounds=False)

    def adapter(sample: Sample, t: float) -> float:
        # An exception would be printed and then taken for zero. NaN ends the run.
        try:
            x, y, z = own(t, sample.positions[0], sample.velocities[0])
            sample.results[0, 0], sample.results[0, 1], sample.results[0, 2] = x, y, z
        except Exception:
            sample.results[0, 0] = math.nan
        return 0.0

    return compiled(adapter, "(t, position, velocity) that returns three numbers")


@lru_cache(maxsize=32)
def of_system(function: Callable[..., Any]) -> Any:
    own = jitted(function, checks_bounds=True)

    def adapter(sample: Sample, t: float) -> float:
        rows, columns = -1, -1
        try:
            result = own(t, sample.positions, sample.velocities, sample.masses)
            rows, columns = result.shape
            if result.shape == sample.results.shape:
                for row in range(rows):
                    for axis in range(3):
                        sample.results[row, axis] = result[row, axis]
        except Exception:
            rows = -1
        if (rows, columns) != sample.results.shape:
            sample.results.fill(math.nan)
        return 0.0

    wanted = "(t, positions, velocities, masses) that returns an array like `positions`"
    return compiled(adapter, wanted)


def try_on_system(function: Callable[..., Any], t: float, x: Array, v: Array, m: Array) -> None:
    """Raises ValueError."""
    result = try_in_python(function, t, x, v, m)
    if result is not None and (shape := np.shape(result)) != x.shape:
        raise ValueError(f"must return an array of shape {x.shape}, like `positions`, not {shape}")
    of_system(function)


def _stencils() -> Array:
    """[k, n, point]: for the nth derivative at the middle of 2k + 1 points, a unit apart."""
    weights = np.zeros((MOST_TERMS + 1, MOST_TERMS, 2 * MOST_TERMS + 1))
    for k in range(1, MOST_TERMS + 1):
        points = np.arange(-k, k + 1)
        for index, point in enumerate(points):
            others = np.delete(points, index)
            lagrange = np.poly(others)[::-1] / np.prod(point - others)
            weights[k, :k, index] = [lagrange[n] * math.factorial(n) for n in range(k)]
    return weights


_STENCILS = _stencils()


class _Differences(Part):
    force: Acting
    terms: int
    function: int  # its address
    rate: float
    rows: Indices  # the columns that the function is given at once
    row_of: Indices
    is_joint: bool  # if not, it has one row, which each body takes in turn
    sample: Sample
    middle: Array  # the results at the trial state itself


def call(force: Acting, system: System, function: Any, rate: float) -> Call:
    is_joint, row_of = bool(len(force.rows)), np.zeros(len(force.acts_on), np.int64)
    rows = force.rows if is_joint else np.zeros(1, np.int64)
    row_of[rows] = np.arange(len(rows))
    # Of one type whatever the force and the method, so that this is compiled once.
    plain = replace(force, p=Parameters(Acting, {}), terms=(0,))
    given = function.address, rate, rows, row_of, is_joint
    tables = new_sample(len(rows)), np.zeros((len(rows), 3))
    return term(_add_differences, _Differences(plain, len(force.terms), *given, *tables), system)


@helper
def _evaluate(part: _Differences, system: System, s: float, nudged: int) -> None:
    """That long after the trial. If `nudged` is 1, 2 or 3, so is the time, position or velocity."""
    force, bodies, sample = part.force, system.bodies, part.sample
    for row in range(len(part.rows)):
        i, like = part.rows[row], xyz(0.0, 0.0, 0.0)
        x = relative(bodies, POSITION, i, force.source, like)
        x = x + relative(bodies, SHIFT, i, force.source, like)
        v, mass = relative(bodies, TRIAL_VELOCITY, i, force.source, like), force.masses[0, i]
        if s:
            # The path need only be right in the derivatives that the force's own depend on.
            a = relative(bodies, TRIAL_ACCELERATION, i, force.source, like)
            jerk = relative(bodies, TRIAL_JERK, i, force.source, like) if part.terms > 2 else like
            snap = relative(bodies, TRIAL_SNAP, i, force.source, like) if part.terms > 3 else like
            x = x + s * (v + (s / 2) * (a + (s / 3) * (jerk + (s / 4) * snap)))
            v = v + s * (a + (s / 2) * (jerk + (s / 3) * snap))
            m = force.masses
            mass += s * (m[1, i] + (s / 2) * (m[2, i] + (s / 3) * m[3, i]))
        x, v = (1 - _NUDGE * (nudged == 2)) * x, (1 - _NUDGE * (nudged == 3)) * v
        sample.masses[row] = mass
        for axis in range(3):
            sample.positions[row, axis] = components(x)[axis]
            sample.velocities[row, axis] = components(v)[axis]
    t = (1 - _NUDGE * (nudged == 1)) * (force.start + trial_time(system)) + s
    call_at(part.function, 0.0, (sample, t))


@inline
def _row(results: Array, row: int) -> Pack:
    return xyz(results[row, 0], results[row, 1], results[row, 2])


@helper
def _add_block(part: _Differences, system: System, first: int, stop: int) -> None:
    """For bodies whose steps are equally long."""
    force, count, results = part.force, part.terms, part.sample.results
    interval = abs(system.bodies[TRIAL_INTERVAL, system.order[first]])
    spacing = min(interval, force.fixed_step) / _POINTS_PER_STEP
    more = 3 if force.is_probed else 2 * count if count > 1 and spacing else 0
    for k in range(more + 1):
        point = 0 if force.is_probed or not k else k - count - (k <= count)
        _evaluate(part, system, point * spacing, k if force.is_probed else 0)
        for i in system.order[first:stop]:
            if not force.acts_on[i]:
                continue
            row = part.row_of[i]
            change, scale = _row(results, row) - _row(part.middle, row), 1.0
            if not k:
                for axis in range(3):
                    part.middle[row, axis] = results[row, axis]
                add_acceleration(force, i, _row(results, row))
                add_rate(force, system, i, part.rate**2)
            elif force.is_probed:
                v = relative(system.bodies, TRIAL_VELOCITY, i, force.source, change)
                add_probe(force, i, norm(change) / _NUDGE, 0.0 if k < 3 or part.rate else norm(v))
            for n in range(1, count if point else 0):
                scale /= spacing
                weight = scale * _STENCILS[count, n, count + point]
                store(force.added, 3 * n, i, fma(weight, change, vector(force.added, 3 * n, i)))


def _add_differences(part: _Differences, system: System, first: int, stop: int) -> None:
    order, intervals = system.order, system.bodies[TRIAL_INTERVAL]
    while first < stop:
        i, end = order[first], first + 1
        if part.force.acts_on[i]:
            while part.is_joint and end < stop and intervals[order[end]] == intervals[i]:
                end += 1
            if not part.is_joint:
                part.rows[0] = i
            _add_block(part, system, first, end)
        first = end
