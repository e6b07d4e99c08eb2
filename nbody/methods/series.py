"""What the adaptive methods share: a Taylor series for each body, and the step that it allows."""

import math
from typing import Any, NamedTuple

from nbody.arrays import Array
from nbody.core.dense_output import Paths, set_term
from nbody.core.gravity import acting_columns, evaluate, has_forces
from nbody.core.jit import inline
from nbody.core.method import trial_interval
from nbody.core.quantities import Encounters, derivatives_in
from nbody.core.simd import (
    ONE_LANE,
    Lanes,
    Pack,
    Table,
    dot,
    fma,
    minimum,
    new_table,
    root,
    scalars,
    sqrt,
    store,
    vector,
    vectors,
)
from nbody.core.steps import FIRST_FREE_STEP
from nbody.core.system import (
    POSITION,
    POSITION_CARRY,
    SHIFT,
    TRIAL_ACCELERATION,
    TRIAL_INTERVAL,
    TRIAL_JERK,
    TRIAL_SNAP,
    TRIAL_VELOCITY,
    VELOCITY,
    WANTED_STEP,
    System,
)

# An acceleration is good to this share of the gross pull, with room to spare.
_ROUND_OFF = 1e-13
# A step below this share of what the fly-bys ask for may have been set by round-off.
_FAR_BELOW = 0.05


class Series(NamedTuple):
    # Rows 3n to 3n + 2 are the nth derivative of the acceleration, at each body's latest step.
    derivatives: Table
    terms: tuple[int, ...]  # as many as the method's order, in a length that the compiler can see
    eta: float
    # No step is longer than this many times eta of a fly-by time. On an orbit it is not reached.
    fly_by_margin: float
    noise: float  # in the last term, as a share of the gross pull
    encounters: Encounters


def new_series(count: int, order: int, eta: float, noise_gain: float) -> Series:
    """`noise_gain` is how much an error in one acceleration is magnified in the last term."""
    derivatives, encounters = new_table(3 * order, count), Encounters(new_table(2, count))
    margin = max(4 / (order - 3), 1.5)
    return Series(
        derivatives, tuple(range(order)), float(eta), margin, _ROUND_OFF * noise_gain, encounters
    )


@inline
def derivative(table: Table, n: int, first: int, lanes: Lanes) -> Pack:
    return vectors(table, 3 * n, first, lanes)


@inline
def power(h: Pack, n: int) -> Pack:
    result = h
    for _ in range(n - 1):
        result = result * h
    return result


@inline
def extrapolate(series: Series, n: int, integrals: int, h: Pack, i: int, lanes: Lanes) -> Pack:
    """The nth derivative after h; or its first or second integral over h, divided by h or h²/2."""
    last = len(series.terms) - 1
    total = derivative(series.derivatives, last, i, lanes)
    for m in range(last - 1, n - 1, -1):
        share = h * (1 / (m - n + integrals + 1))
        total = fma(share, total, derivative(series.derivatives, m, i, lanes))
    return total


@inline
def _predict(
    series: Series, evaluated: int, steps: Any, gravity: Any, system: System, i: int, lanes: Lanes
) -> None:
    bodies, h = system.bodies, trial_interval(steps, system, i, lanes)
    v = vectors(bodies, VELOCITY, i, lanes)
    mean_v = fma(h * 0.5, extrapolate(series, 0, 2, h, i, lanes), v)
    store(bodies, SHIFT, i, fma(h, mean_v, vectors(bodies, POSITION_CARRY, i, lanes)))
    store(bodies, TRIAL_VELOCITY, i, fma(h, extrapolate(series, 0, 1, h, i, lanes), v))
    # A force that depends on velocity needs one more derivative of the path than gravity does.
    needed = evaluated + has_forces(gravity)
    if needed > 2:
        store(bodies, TRIAL_ACCELERATION, i, extrapolate(series, 0, 0, h, i, lanes))
    if needed > 3:
        store(bodies, TRIAL_JERK, i, extrapolate(series, 1, 0, h, i, lanes))
    if needed > 4:
        store(bodies, TRIAL_SNAP, i, extrapolate(series, 2, 0, h, i, lanes))
    if has_forces(gravity):
        store(bodies, TRIAL_INTERVAL, i, h + 0.0 * scalars(bodies, POSITION, i, lanes))


@inline
def predict(
    series: Series, evaluated: int, steps: Any, gravity: Any, system: System, active: int
) -> None:
    """The trial state that is needed to evaluate that many of a, j, snap and crackle."""
    # A body that acts on no other is needed only when it moves.
    count = len(system.order)
    in_bulk = count if active == count else acting_columns(gravity, system)
    for i in range(0, in_bulk, len(system.lanes.bulk)):
        _predict(series, evaluated, steps, gravity, system, i, system.lanes.bulk)
    if in_bulk < count:
        for slot in range(active):
            if system.order[slot] >= in_bulk:
                _predict(series, evaluated, steps, gravity, system, system.order[slot], ONE_LANE)


@inline
def renew_series(
    series: Series, forces: Any, gravity: Any, system: System, first: int, stop: int
) -> None:
    """Of the bodies `order[first:stop]`: the derivatives that `forces` sums, and zeros above.

    They go into the trial too, for a further pass to use.
    """
    evaluate(gravity, forces, system, first, stop)
    table, summed = series.derivatives, 3 * (derivatives_in(forces) + 1)
    for slot in range(first, stop):
        i = system.order[slot]
        for row in range(len(table)):
            table[row, i] = forces.sums[row, slot] if row < summed else 0.0
        store(system.bodies, TRIAL_ACCELERATION, i, vector(table, 0, i))
        store(system.bodies, TRIAL_JERK, i, vector(table, 3, i))
        store(system.bodies, TRIAL_SNAP, i, vector(table, 6, i))


@inline
def first_derivatives(series: Series, forces: Any, gravity: Any, system: System) -> None:
    """Evaluate those that `forces` sums at the start, once WANTED_STEP is written.

    Gravity's snap and crackle need a and j, and so a second pass. With a force that depends on
    velocity, each derivative needs the one before.
    """
    evaluated = derivatives_in(forces) + 1
    passes = 2 if evaluated > 2 else 1
    if has_forces(gravity):
        passes = evaluated
        for i in range(len(system.order)):
            wanted = system.bodies[WANTED_STEP, i]
            system.bodies[TRIAL_INTERVAL, i] = wanted if wanted < math.inf else FIRST_FREE_STEP
    for _ in range(passes):
        renew_series(series, forces, gravity, system, 0, len(system.order))


@inline
def trace_series(series: Series, system: System, paths: Paths, count: int) -> None:
    """A body's path is the one that it will be predicted along."""
    direction = system.clock[0].direction
    for slot in range(count):
        i, share = system.order[slot], 1.0
        set_term(paths, i, 0, vector(system.bodies, POSITION, i))
        set_term(paths, i, 1, direction * vector(system.bodies, VELOCITY, i))
        for n in range(len(series.terms)):
            share = share * (1 / (n + 2))
            set_term(paths, i, n + 2, share * vector(series.derivatives, 3 * n, i))
            share = share * direction


@inline
def _pairwise_step(series: Series, slot: int) -> Pack:
    """From free-fall and fly-by times, which exist even where a or j is zero."""
    return series.eta / sqrt(sqrt(series.encounters.sums[1, slot]))


@inline
def want_pairwise_steps(series: Series, share: float, gravity: Any, system: System) -> None:
    evaluate(gravity, series.encounters, system, 0, len(system.order))
    for slot in range(len(system.order)):
        system.bodies[WANTED_STEP, system.order[slot]] = share * _pairwise_step(series, slot)


@inline
def _size(series: Series, n: int, h: Pack, i: int, lanes: Lanes) -> Pack:
    """Aₙ² = |a⁽ⁿ⁻¹⁾||a⁽ⁿ⁺¹⁾| + |a⁽ⁿ⁾|²; above order 4, times h²ⁿ so as to stay within range."""
    table = series.derivatives
    before, own, after = (
        derivative(table, n - 1, i, lanes),
        derivative(table, n, i, lanes),
        derivative(table, n + 1, i, lanes),
    )
    if len(series.terms) > 4:
        scale = power(h, n)
        before, own, after = (scale / h) * before, scale * own, (scale * h) * after
    return sqrt(dot(before, before) * dot(after, after)) + dot(own, own)


@inline
def want_step(series: Series, fly_bys: Pack, h: Pack, system: System, i: int) -> None:
    """dt = eta (A₁/Aₚ₋₂)^(1/(p − 3)) at order p (Nitadori and Makino 2008); Aarseth's at p = 4."""
    order, lanes = len(series.terms), system.lanes.targets
    ratio = _size(series, 1, h, i, lanes) / _size(series, order - 2, h, i, lanes)
    if order > 4:
        ratio = (h * h) * root(ratio, order - 3)
    # In this order, a timescale that is NaN stays NaN.
    timescale = sqrt(minimum(series.fly_by_margin**2 / sqrt(fly_bys), ratio))
    store(system.bodies, WANTED_STEP, i, series.eta * timescale)


@inline
def doubt_wanted_steps(
    series: Series,
    fly_bys: Array,
    steps: Any,
    gravity: Any,
    system: System,
    active: int,
) -> None:
    """Where the pulls on a body cancel, or the step is tiny, the last terms are zero or round-off.

    The criterion then has no value, or would go on shrinking the step: by halves at order 4, and
    at higher orders so gently that it has to be caught in other ways.
    """
    last = len(series.terms) - 1
    for slot in range(active):
        i = system.order[slot]
        h, wanted = abs(trial_interval(steps, system, i, ONE_LANE)), system.bodies[WANTED_STEP, i]
        a = vector(series.derivatives, 0, i)
        term = power(h, last) * vector(series.derivatives, 3 * last, i)
        is_suspect = not 0.5 * h < wanted < math.inf
        if last > 3 and wanted < h:
            is_far_below_fly_by = (wanted / (_FAR_BELOW * series.eta)) ** 4 * fly_bys[slot] < 1
            is_suspect = (
                is_suspect or is_far_below_fly_by or dot(term, term) <= series.noise**2 * dot(a, a)
            )
        if is_suspect:
            evaluate(gravity, series.encounters, system, slot, slot + 1)
            pairwise = (0.5 if last == 3 else 0.25) * _pairwise_step(series, slot)
            if not 0.0 < wanted < math.inf:
                system.bodies[WANTED_STEP, i] = pairwise
            elif sqrt(dot(term, term)) <= series.noise * series.encounters.sums[0, slot]:
                system.bodies[WANTED_STEP, i] = max(wanted, pairwise)
