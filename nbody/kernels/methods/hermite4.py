"""The fourth-order Hermite method (Makino and Aarseth 1992), with one force evaluation a step.

Predict with a Taylor series, evaluate the acceleration a and jerk j there, and correct with the
cubic through a and j at both ends. That cubic's next derivatives, snap s and crackle c, set the
next step. They also extend the next prediction, which cuts the drift in a planet's energy tenfold.
"""

import math
from typing import Any, NamedTuple

from nbody.kernels.gravity import evaluate
from nbody.kernels.gravity.quantities import Encounters, ForcesAndFlyBys
from nbody.kernels.jit import implements, inline
from nbody.kernels.methods import accept_step, start, trial_interval, try_step
from nbody.kernels.simd import (
    ONE_LANE,
    Lanes,
    Pack,
    Table,
    dot,
    fma,
    join,
    minimum,
    new_table,
    scalars,
    sqrt,
    store,
    vector,
    vectors,
)
from nbody.kernels.system import (
    KICK,
    POSITION_CARRY,
    SHIFT,
    TRIAL_VELOCITY,
    VELOCITY,
    VELOCITY_CARRY,
    WANTED_STEP,
    System,
)

# Rows of Hermite4.derivatives; the first two are also the rows of the force sums.
_ACCELERATION = 0
_JERK = 3
_SNAP = 6
_CRACKLE = 9
_FLY_BYS = 6  # the last row of the force sums

# No step is longer than this many times eta of a fly-by time. On an orbit the limit is not reached.
_FLY_BY_MARGIN = 4.0

# A change in acceleration below this fraction of the gross pull may be round-off.
_NOISE = 1e-13


class Hermite4(NamedTuple):
    eta: float
    derivatives: Table  # at the end of each body's latest step
    forces: ForcesAndFlyBys
    encounters: Encounters


def hermite4(count: int, eta: float) -> Hermite4:
    forces, encounters = ForcesAndFlyBys(new_table(7, count)), Encounters(new_table(2, count))
    return Hermite4(float(eta), new_table(12, count), forces, encounters)


@inline
def _acceleration_and_jerk(table: Table, first: int, lanes: Lanes) -> tuple[Pack, Pack]:
    return vectors(table, _ACCELERATION, first, lanes), vectors(table, _JERK, first, lanes)


@inline
def _pairwise_step(method: Hermite4, slot: int) -> Pack:
    """A step from free-fall and fly-by times, which exist even where a or j is zero.

    On a Kepler orbit it is a little shorter than Aarseth's.
    """
    return 0.5 * method.eta / sqrt(sqrt(method.encounters.sums[1, slot]))


@implements(start, Hermite4)
def _start(method: Hermite4, gravity: Any, system: System) -> None:
    count = len(system.order)
    evaluate(gravity, method.forces, system, 0, count)
    evaluate(gravity, method.encounters, system, 0, count)
    for slot in range(count):
        i = system.order[slot]
        a, j = _acceleration_and_jerk(method.forces.sums, slot, ONE_LANE)
        store(method.derivatives, _ACCELERATION, i, join(a, j))
        system.bodies[WANTED_STEP, i] = _pairwise_step(method, slot)


@inline
def _predict(method: Hermite4, steps: Any, system: System, i: int, lanes: Lanes) -> None:
    """Δx = v h + a h²/2 + j h³/6 + s h⁴/24 + c h⁵/120, and its derivative."""
    h = trial_interval(steps, system, i, lanes)
    v = vectors(system.bodies, VELOCITY, i, lanes)
    a, j = _acceleration_and_jerk(method.derivatives, i, lanes)
    s = vectors(method.derivatives, _SNAP, i, lanes)
    c = vectors(method.derivatives, _CRACKLE, i, lanes)
    h2, h3, h4, h5 = h * (1 / 2), h * (1 / 3), h * (1 / 4), h * (1 / 5)
    mean_v = fma(h2, fma(h3, fma(h4, fma(h5, c, s), j), a), v)
    mean_a = fma(h2, fma(h3, fma(h4, c, s), j), a)
    carry = vectors(system.bodies, POSITION_CARRY, i, lanes)
    store(system.bodies, SHIFT, i, fma(h, mean_v, carry))
    store(system.bodies, TRIAL_VELOCITY, i, fma(h, mean_a, v))


@inline
def _correct(method: Hermite4, steps: Any, system: System, slot: int) -> None:
    """Integrate the cubic, once and twice.

    Δv = (a₀ + a₁) h/2 + (j₀ − j₁) h²/12
    Δx = (v₀ + v₁) h/2 + (a₀ − a₁) h²/10 + (j₀ + j₁) h³/120
    """
    bodies, i, lanes = system.bodies, system.order[slot], system.lanes.targets
    h = trial_interval(steps, system, i, lanes)
    a0, j0 = _acceleration_and_jerk(method.derivatives, i, lanes)
    a1, j1 = _acceleration_and_jerk(method.forces.sums, slot, lanes)
    kick = (h * (1 / 2)) * fma(h * (1 / 6), j0 - j1, a0 + a1)
    bend = (h * (1 / 10)) * fma(h * (1 / 12), j0 + j1, a0 - a1)
    v_carry = vectors(bodies, VELOCITY_CARRY, i, lanes)
    mean_v = vectors(bodies, VELOCITY, i, lanes) + fma(0.5, kick, bend + v_carry)
    store(bodies, KICK, i, kick + v_carry)
    store(bodies, SHIFT, i, fma(h, mean_v, vectors(bodies, POSITION_CARRY, i, lanes)))


@implements(try_step, Hermite4)
def _try_step(method: Hermite4, steps: Any, gravity: Any, system: System, active: int) -> None:
    # Every source is needed, but a massless body only when it moves.
    count = len(system.order)
    in_bulk = count if active == count else system.sources
    for i in range(0, in_bulk, len(system.lanes.bulk)):
        _predict(method, steps, system, i, system.lanes.bulk)
    if in_bulk < count:
        for slot in range(active):
            if system.order[slot] >= in_bulk:
                _predict(method, steps, system, system.order[slot], ONE_LANE)

    evaluate(gravity, method.forces, system, 0, active)
    for slot in range(0, active, len(system.lanes.targets)):
        _correct(method, steps, system, slot)


@inline
def _keep_derivatives(method: Hermite4, steps: Any, system: System, slot: int) -> None:
    """Also applies Aarseth's criterion: dt = eta √((|a||s| + |j|²)/(|j||c| + |s|²))."""
    i, lanes = system.order[slot], system.lanes.targets
    h = trial_interval(steps, system, i, lanes)
    a0, j0 = _acceleration_and_jerk(method.derivatives, i, lanes)
    a, j = _acceleration_and_jerk(method.forces.sums, slot, lanes)
    # The derivatives at the end of the step, each times a power of h to make it a change in a.
    jh, jh0 = h * j, h * j0
    sh2 = fma(6.0, a0 - a, 2.0 * fma(2.0, jh, jh0))
    ch3 = fma(12.0, a0 - a, 6.0 * (jh + jh0))
    inverse_h = 1.0 / h
    store(method.derivatives, _ACCELERATION, i, join(a, j))
    store(method.derivatives, _SNAP, i, sh2 * (inverse_h * inverse_h))
    store(method.derivatives, _CRACKLE, i, ch3 * (inverse_h * inverse_h * inverse_h))

    a2, j2, s2, c2 = dot(a, a), dot(jh, jh), dot(sh2, sh2), dot(ch3, ch3)
    timescale2 = (h * h) * ((sqrt(a2 * s2) + j2) / (sqrt(j2 * c2) + s2))
    fly_by2 = _FLY_BY_MARGIN**2 / sqrt(scalars(method.forces.sums, _FLY_BYS, slot, lanes))
    # In this order, a timescale that is NaN stays NaN.
    store(system.bodies, WANTED_STEP, i, method.eta * sqrt(minimum(fly_by2, timescale2)))


@inline
def _doubt_the_criterion(
    method: Hermite4, steps: Any, gravity: Any, system: System, slot: int
) -> None:
    """Where the pulls on a body cancel, or the step is tiny, s and c are zero or round-off.

    The criterion then has no value, or would go on halving the step.
    """
    i = system.order[slot]
    h, wanted = abs(trial_interval(steps, system, i, ONE_LANE)), system.bodies[WANTED_STEP, i]
    if not 0.5 * h < wanted < math.inf:
        evaluate(gravity, method.encounters, system, slot, slot + 1)
        ch3 = vector(method.derivatives, _CRACKLE, i) * h * h * h
        is_noise = sqrt(dot(ch3, ch3)) <= _NOISE * method.encounters.sums[0, slot]
        if is_noise or not 0.0 < wanted < math.inf:
            system.bodies[WANTED_STEP, i] = _pairwise_step(method, slot)


@implements(accept_step, Hermite4)
def _accept_step(method: Hermite4, steps: Any, gravity: Any, system: System, active: int) -> None:
    for slot in range(0, active, len(system.lanes.targets)):
        _keep_derivatives(method, steps, system, slot)
    for slot in range(active):
        _doubt_the_criterion(method, steps, gravity, system, slot)
