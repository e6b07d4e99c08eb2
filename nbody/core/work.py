"""The work that forces do on each body, ∫ f·v dt, summed to the order of the method.

An outside field can give bodies far more energy than they have between them, and its errors would
hide theirs. Then f and v are measured from the barycentre's. The balance of energy and work holds
in any frame whose acceleration is taken off f, so with block steps a polynomial stands in for the
barycentre, from one time at which all bodies finish a step to the next.
"""

import numpy as np

from nbody.arrays import Array
from nbody.core.jit import helper, inline
from nbody.core.parts import Call, Part
from nbody.core.simd import (
    Pack,
    Table,
    dot,
    dual,
    fma,
    integral,
    load_like,
    new_table,
    slope,
    store,
    vector,
)
from nbody.core.system import GM, KICK, STEP_BEGAN, TRIAL_VELOCITY, VELOCITY, System

# Rows of Work.table. They are times GM, since a group's column changes its mass; but per unit mass
# for a body that has no gravity.
DONE = 0
_MOST = 1  # the largest that it has been
INNER = 2  # the trial's, from stages between its ends
_AT_START = 3  # the power, and up to three derivatives
_LATEST = 7
_ROWS = 11

# Columns of Work.frame. Row 3n is the nth derivative.
_VELOCITY, _FORCE = 0, 1  # now
_POLYNOMIAL = 2  # the velocity, at the time in row 0 of the next column
_SINCE = 3
_DEGREE = 4


class Work(Part):
    table: Table
    added: Table  # the forces' accelerations and their derivatives, as they were last evaluated
    inside: Array  # by body: the trial's work on the motion inside its group
    # A step's work is Σ hⁿ⁺¹ (before[n] P₀⁽ⁿ⁾ + after[n] P₁⁽ⁿ⁾), and that of its inner stages.
    before: tuple[float, ...]
    after: tuple[float, ...]
    is_barycentric: bool
    frame: Table
    log: Array  # [DONE or its largest, frame, body]

    def saved(self) -> tuple[Array, ...]:
        return self.table[:_LATEST], self.frame


class Stages(Part):
    """For a method that evaluates forces inside a step. Without any calls, no work is counted."""

    table: Table
    # (system, kept, weight): INNER becomes that share of itself, and the power times the weight.
    add_power: list[Call]


def no_stages(count: int) -> Stages:
    return Stages(new_table(INNER + 1, count), [])


def new_work(
    added: Table, inside: Array, weights: Array, is_barycentric: bool, count: int, frames: int
) -> Work:
    before, after = map(tuple, weights.tolist())
    frame, log = new_table(3 * (_DEGREE + 1), _SINCE + 1), np.zeros((2, frames, count))
    return Work(new_table(_ROWS, count), added, inside, before, after, is_barycentric, frame, log)


@inline
def _motion(work: Work, system: System, i: int, v: Pack) -> tuple[Pack, Pack]:
    """That velocity and the forces' acceleration, with their derivatives."""
    like = dual(v, work.before)
    path = load_like(system.bodies, TRIAL_VELOCITY, i, like)
    return integral(v, slope(path)), load_like(work.added, 0, i, like)


@inline
def _velocity(system: System, i: int, row: int) -> Pack:
    own = vector(system.bodies, VELOCITY if row == KICK else row, i)
    return own + vector(system.bodies, KICK, i) if row == KICK else own


@helper
def _find_barycenter(work: Work, system: System, row: int) -> float:
    """Make it the frame now. Returns the kinetic energy that it had in the frame until now."""
    v, f = _motion(work, system, 0, _velocity(system, 0, row))
    v, f, total = 0.0 * v, 0.0 * f, 0.0
    for i in range(system.sources):
        if system.bodies[GM, i]:
            own_v, own_f = _motion(work, system, i, _velocity(system, i, row))
            gm = system.bodies[GM, i]
            v, f, total = fma(gm, own_v, v), fma(gm, own_f, f), total + gm
    old = vector(work.frame, 0, _VELOCITY)
    store(work.frame, 0, _VELOCITY, v / total)
    store(work.frame, 0, _FORCE, f / total)
    moved = vector(work.frame, 0, _VELOCITY) - old
    return float(total * dot(moved, moved) / 2)


@inline
def _follow_polynomial(frame: Table, elapsed: float) -> None:
    for n in range(_DEGREE + 1):
        total = vector(frame, 3 * _DEGREE, _POLYNOMIAL)
        for m in range(_DEGREE - 1, n - 1, -1):
            total = fma(elapsed / (m - n + 1), total, vector(frame, 3 * m, _POLYNOMIAL))
        store(frame, 3 * n, _VELOCITY, total)
        if n:
            store(frame, 3 * (n - 1), _FORCE, total)


@inline
def _renew_polynomial(frame: Table, now: float) -> None:
    """From the barycentre's motion now. Its snap and crackle are those of Hermite's cubic."""
    h = now - frame[0, _SINCE]
    a, jerk = vector(frame, 0, _FORCE), vector(frame, 3, _FORCE)
    if h:
        mean, old = (a - vector(frame, 3, _POLYNOMIAL)) / h, vector(frame, 6, _POLYNOMIAL)
        store(frame, 9, _POLYNOMIAL, (2.0 * old + 4.0 * jerk - 6.0 * mean) / h)
        store(frame, 12, _POLYNOMIAL, 6.0 * (old + jerk - 2.0 * mean) / (h * h))
    store(frame, 0, _POLYNOMIAL, vector(frame, 0, _VELOCITY))
    store(frame, 3, _POLYNOMIAL, a)
    store(frame, 6, _POLYNOMIAL, jerk)
    frame[0, _SINCE] = now


@helper
def _find_powers(work: Work, system: System, active: int, row: int, ahead: float) -> None:
    """At the velocities in that `row`, or after the kicks; and that long `ahead` of the clock."""
    clock, bodies = system.clock[0], system.bodies
    if work.is_barycentric and system.is_in_step:
        _find_barycenter(work, system, row)
    elif work.is_barycentric:
        _follow_polynomial(
            work.frame, clock.direction * (clock.time + ahead) - work.frame[0, _SINCE]
        )
    for slot in range(active):
        i = system.order[slot]
        v, f = _motion(work, system, i, _velocity(system, i, row))
        if work.is_barycentric:
            v, f = (
                v - load_like(work.frame, 0, _VELOCITY, v),
                f - load_like(work.frame, 0, _FORCE, f),
            )
        store(work.table, _LATEST, i, (bodies[GM, i] if i < system.sources else 1.0) * dot(f, v))


@inline
def _after_trial(work: Work, system: System, i: int) -> float:
    table, clock, total = work.table, system.clock[0], 0.0
    lag = 0.0 if system.is_in_step else clock.time - system.bodies[STEP_BEGAN, i]
    h = clock.direction * (lag + clock.trial)
    for n in range(len(work.before) - 1, -1, -1):
        own = work.before[n] * table[_AT_START + n, i] + work.after[n] * table[_LATEST + n, i]
        total = h * (total + own)
    return float(table[DONE, i] + (total + table[INNER, i] + work.inside[i]))


@inline
def _keep_power(work: Work, i: int) -> None:
    for n in range(len(work.before)):
        work.table[_AT_START + n, i] = work.table[_LATEST + n, i]


def begin_work(work: Work, system: System) -> None:
    """At the start; and after each block step, which may have changed the groups or the frame."""
    clock = system.clock[0]
    row = VELOCITY if clock.started else KICK
    if work.is_barycentric and not system.is_in_step and clock.active == len(system.order):
        work.table[DONE, 0] -= clock.started * _find_barycenter(work, system, row)
        _renew_polynomial(work.frame, clock.direction * clock.time)
    _find_powers(work, system, clock.active, row, 0.0)
    for slot in range(clock.active):
        _keep_power(work, system.order[slot])


def add_power(work: Work, system: System, kept: float, weight: float) -> None:
    _find_powers(work, system, len(system.order), TRIAL_VELOCITY, 0.0)
    for i in range(len(system.order)):
        work.table[INNER, i] = kept * work.table[INNER, i] + weight * work.table[_LATEST, i]


def add_work(work: Work, system: System) -> None:
    """Of the step that is being accepted."""
    table, clock = work.table, system.clock[0]
    _find_powers(work, system, clock.active, KICK, clock.trial)
    for slot in range(clock.active):
        i = system.order[slot]
        table[DONE, i] = _after_trial(work, system, i)
        table[_MOST, i] = max(table[_MOST, i], abs(table[DONE, i]))
        _keep_power(work, i)


def note_work(work: Work, system: System, frame: int) -> None:
    count = len(system.order)
    _find_powers(work, system, count, KICK, system.clock[0].trial)
    for i in range(count):
        work.log[0, frame, i] = done = _after_trial(work, system, i)
        work.log[1, frame, i] = max(work.table[_MOST, i], abs(done))
    if work.is_barycentric and not system.is_in_step:
        work.log[0, frame, 0] -= _find_barycenter(work, system, KICK)
