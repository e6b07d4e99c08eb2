"""The work that forces do on each body, ∫ f·v dt, summed to the order of the method.

An outside field can give bodies far more energy than they have between them, and its errors would
hide theirs. Then f and v are measured from the barycentre's. The balance of energy and work holds
in any frame whose acceleration is taken off f, so with block steps a polynomial stands in for the
barycentre, from one time at which all bodies finish a step to the next.
"""

from nbody.arrays import Array
from nbody.core.jit import helper, inline
from nbody.core.parts import Call, Part
from nbody.core.simd import (
    ONE_LANE,
    Lanes,
    Pack,
    Table,
    dot,
    dual,
    fma,
    integral,
    load_like,
    maximum,
    new_table,
    scalars,
    slope,
    store,
    value,
    vector,
    vectors,
)
from nbody.core.system import GM, KICK, STEP_BEGAN, TRIAL_VELOCITY, VELOCITY, System

# Rows of Work.table. They are times GM, since a group's column changes its mass; but per unit mass
# for a body that has no gravity.
DONE = 0
_MOST = 1  # the largest that it has been
INNER = 2  # the trial's, from stages between its ends
_AT_START = 3  # the power, and up to three derivatives
_LATEST = 7
_UNIT = 11  # one for a body without gravity
_ROWS = 12

# Columns of Work.frame. Row 3n is the nth derivative.
_VELOCITY, _FORCE = 0, 1  # now
_POLYNOMIAL = 2  # the velocity, at the time in row 0 of the next column
_SINCE = 3
_DEGREE = 4


class Work(Part):
    table: Table
    added: Table  # the forces' accelerations and their derivatives, as they were last evaluated
    inside: Table  # in its first row, the trial's work on the motion inside its group
    # A step's work is Σ hⁿ⁺¹ (before[n] P₀⁽ⁿ⁾ + after[n] P₁⁽ⁿ⁾), and that of its inner stages.
    before: tuple[float, ...]
    after: tuple[float, ...]
    lanes: Lanes  # the system's
    is_barycentric: bool
    frame: Table
    log: Table  # two rows for each frame: DONE, and the largest that it has been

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
    system: System, added: Table, inside: Table, weights: Array, is_barycentric: bool, frames: int
) -> Work:
    count, (before, after) = len(system.order), map(tuple, weights.tolist())
    table, frame = new_table(_ROWS, count), new_table(3 * (_DEGREE + 1), _SINCE + 1)
    table[_UNIT, system.sources : count] = 1
    rule = before, after, system.lanes, is_barycentric
    return Work(table, added, inside, *rule, frame, new_table(2 * frames, count))


@inline
def _motion(work: Work, system: System, i: int, row: int, lanes: Lanes) -> tuple[Pack, Pack]:
    """The velocity in that `row`, or after the KICK, and the forces' acceleration; each with its
    derivatives."""
    v = vectors(system.bodies, row, i, lanes)
    if row == KICK:
        v = v + vectors(system.bodies, VELOCITY, i, lanes)
    like = dual(v, work.before)
    path = load_like(system.bodies, TRIAL_VELOCITY, i, like)
    return integral(v, slope(path)), load_like(work.added, 0, i, like)


@helper
def _find_barycenter(work: Work, system: System, row: int) -> float:
    """Make it the frame now. Returns the kinetic energy that it had in the frame until now."""
    v, f = _motion(work, system, 0, row, ONE_LANE)
    v, f, total = 0.0 * v, 0.0 * f, 0.0
    for i in range(system.sources):
        if system.bodies[GM, i]:
            own_v, own_f = _motion(work, system, i, row, ONE_LANE)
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
def _move_frame(work: Work, system: System, row: int, ahead: float) -> None:
    """To that long `ahead` of the clock."""
    clock = system.clock[0]
    if system.is_in_step:
        _find_barycenter(work, system, row)
    else:
        now = clock.direction * (clock.time + ahead)
        _follow_polynomial(work.frame, now - work.frame[0, _SINCE])


@inline
def _power(work: Work, system: System, i: int, row: int) -> Pack:
    """With its derivatives, of the bodies from `i` that share a register."""
    v, f = _motion(work, system, i, row, work.lanes)
    if work.is_barycentric:
        like = dual(vector(work.frame, 0, 0), work.before)
        v, f = (
            v - load_like(work.frame, 0, _VELOCITY, like),
            f - load_like(work.frame, 0, _FORCE, like),
        )
    weight = scalars(system.bodies, GM, i, work.lanes) + scalars(work.table, _UNIT, i, work.lanes)
    return weight * dot(f, v)


@inline
def _after_trial(work: Work, system: System, i: int) -> tuple[Pack, Pack, Pack]:
    """The work done, the most that it has been, and the power."""
    table, clock, lanes, power = (
        work.table,
        system.clock[0],
        work.lanes,
        _power(work, system, i, KICK),
    )
    lag = 0.0 if len(lanes) > 1 else clock.time - system.bodies[STEP_BEGAN, i]
    h, total = clock.direction * (lag + clock.trial), 0.0 * value(power)
    store(table, _LATEST, i, power)
    for n in range(len(work.before) - 1, -1, -1):
        before, after = (
            scalars(table, _AT_START + n, i, lanes),
            scalars(table, _LATEST + n, i, lanes),
        )
        total = h * fma(work.before[n], before, fma(work.after[n], after, total))
    inner = scalars(table, INNER, i, lanes) + scalars(work.inside, 0, i, lanes)
    done = scalars(table, DONE, i, lanes) + (total + inner)
    return done, maximum(scalars(table, _MOST, i, lanes), maximum(done, -1.0 * done)), power


def begin_work(work: Work, system: System) -> None:
    """At the start; and after each block step, which may have changed the groups or the frame."""
    clock = system.clock[0]
    row = VELOCITY if clock.started else KICK
    if work.is_barycentric:
        if not system.is_in_step and clock.active == len(system.order):
            work.table[DONE, 0] -= clock.started * _find_barycenter(work, system, row)
            _renew_polynomial(work.frame, clock.direction * clock.time)
        _move_frame(work, system, row, 0.0)
    for slot in range(0, clock.active, len(work.lanes)):
        i = system.order[slot]
        store(work.table, _AT_START, i, _power(work, system, i, row))


def add_power(work: Work, system: System, kept: float, weight: float) -> None:
    if work.is_barycentric:
        _move_frame(work, system, TRIAL_VELOCITY, 0.0)
    for i in range(0, len(system.order), len(work.lanes)):
        own = weight * value(_power(work, system, i, TRIAL_VELOCITY))
        store(work.table, INNER, i, fma(kept, scalars(work.table, INNER, i, work.lanes), own))


def add_work(work: Work, system: System) -> None:
    """Of the step that is being accepted."""
    if work.is_barycentric:
        _move_frame(work, system, KICK, system.clock[0].trial)
    for slot in range(0, system.clock[0].active, len(work.lanes)):
        i = system.order[slot]
        done, most, power = _after_trial(work, system, i)
        store(work.table, DONE, i, done)
        store(work.table, _MOST, i, most)
        store(work.table, _AT_START, i, power)


def note_work(work: Work, system: System, frame: int) -> None:
    if work.is_barycentric:
        _move_frame(work, system, KICK, system.clock[0].trial)
    for i in range(0, len(system.order), len(work.lanes)):
        done, most, _ = _after_trial(work, system, i)
        store(work.log, 2 * frame, i, done)
        store(work.log, 2 * frame + 1, i, most)
    if work.is_barycentric and not system.is_in_step:
        work.log[2 * frame, 0] -= _find_barycenter(work, system, KICK)
