"""How long a body's next regular step is, and how large its sphere of neighbours.

What the series missed sets the step, but it tells only of the past. Four things come too fast for
that, and each would cause a rare, large error:

- A fast source passes within one step. So whatever could arrive in that time is a neighbour.
- An encounter has since flung it out. So it gives notice to the bodies in its way.
- The body itself is in an encounter as its step ends. The correction then moves it as if it were
  free, which changes the pair's energy. So a step is never much longer than the body's timescale.
- A source in an encounter joins or leaves the list. Its derivatives then hold only briefly, but the
  series would carry them on for a whole step. So the step is cut to suit them.
"""

import math

import numpy as np

from nbody.core.jit import helper, inline
from nbody.core.simd import dot, fma, norm, root, store, vector
from nbody.core.steps.block import power_of_two
from nbody.core.system import WANTED_STEP, System, between
from nbody.methods.hermite.neighbors.state import (
    ABRUPTNESS,
    BEGAN,
    DUE,
    FLY_BYS,
    FORCE,
    FOUND,
    IS_NEW,
    KNOWN_SINCE,
    KNOWN_VELOCITY,
    NOTICE,
    OWN_GM,
    RADIUS,
    SERIES,
    SHRUNK,
    STEP,
    TIME,
    Scheme,
    missed_row,
    predicted,
    since,
)
from nbody.methods.series import power

# A source that is not listed has r² > RADIUS² + (v NOTICE)². In a step of this share of NOTICE it
# stays beyond three quarters of RADIUS, if it moves in a straight line; and else beyond half.
LONGEST, _CLEAR = 2 / 3, 0.5
_NOTICE_IN_STEPS = 3  # so that the step can double
_TIMESCALES = 2.0  # of the body's own motion, in a step
# The last term of a series is usually some times 1/eta of what it may miss.
_MOST_ABRUPT = 10.0
_FLUNG = 5.0  # times the speed of an orbit round its own neighbours
_MOST_GROWTH, _CROWDED = 1.3, 0.93
_LONGEST_STEP = 2.0**200


@inline
def _bring_forward(scheme: Scheme, i: int, now: float, longest: float) -> None:
    """The next regular step, to a multiple of a power of two, which many bodies share."""
    step = power_of_two(longest)
    scheme.sources[DUE, i] = min(scheme.sources[DUE, i], (np.floor(now / step) + 1) * step)


@helper
def give_notice(scheme: Scheme, i: int, now: float) -> None:
    """To each body that it may reach before that one's next regular step, and unlisted."""
    sources, lists, v = scheme.sources, scheme.lists, predicted(scheme, 1, i)
    store(scheme.regular, KNOWN_VELOCITY, i, v)
    scheme.regular[KNOWN_SINCE, i], shift = now, predicted(scheme, 0, i)
    for j in range(len(scheme.hosts) if sources[OWN_GM, i] else 0):
        own_v, wait = vector(sources, 4, j), (sources[DUE, j] - now) / LONGEST
        r = fma(since(scheme, sources[TIME, j]), own_v, between(sources, 0, i, j) - shift)
        speed2 = dot(own_v - v, own_v - v)
        if 0 < dot(r, r) < speed2 * (wait * wait) and scheme.hosts[j] == j and j != i:
            is_listed = False
            for member in lists.members[j, : lists.counts[j]]:
                is_listed |= member == i
            if not is_listed:
                _bring_forward(scheme, j, now, math.sqrt(dot(r, r) / speed2) / _NOTICE_IN_STEPS)


@inline
def _watch_velocity(scheme: Scheme, i: int, now: float) -> None:
    own, v = scheme.regular, predicted(scheme, 1, i)
    change = v - vector(own, KNOWN_VELOCITY, i)
    speed = math.sqrt(scheme.wanted * scheme.lists.usual_gm / own[RADIUS, i])
    if dot(change, change) > (_FLUNG * speed) ** 2:
        give_notice(scheme, i, now)
    elif (now - own[KNOWN_SINCE, i]) * speed > 0.5 * scheme.eta * own[RADIUS, i]:
        # That is a few of the others' regular steps.
        store(own, KNOWN_VELOCITY, i, v)
        own[KNOWN_SINCE, i] = now


@inline
def watch_timescale(scheme: Scheme, i: int, now: float) -> None:
    """After each of its steps."""
    longest = (_TIMESCALES / scheme.eta) * scheme.system.bodies[WANTED_STEP, i]
    if longest < scheme.sources[DUE, i] - scheme.regular[BEGAN, i] and scheme.hosts[i] == i:
        _bring_forward(scheme, i, now, longest)


@helper
def begin_step(scheme: Scheme, i: int, now: float, longest: float) -> None:
    """A regular one, with the trial's list and series."""
    trial, own, lists = scheme.trial, scheme.regular, scheme.lists
    count, share = int(trial[FOUND, i]), trial[SHRUNK, i]
    for k in range(count):
        lists.members[i, k] = scheme.trial_lists[i, k]
    for row in range(3 * len(scheme.terms)):
        own[SERIES + row, i] = trial[FORCE + row, i]
    lists.counts[i], lists.clearance[i] = count, _CLEAR * share * own[RADIUS, i]
    radius, notice = (share or 1.0) * own[RADIUS, i], (share or 1.0) * own[NOTICE, i]
    step = power_of_two(min(longest, LONGEST * notice, _LONGEST_STEP))
    while step > now - own[BEGAN, i] > 0 and np.floor(now / step) * step != now:
        step /= 2
    own[BEGAN, i], own[STEP, i], scheme.sources[DUE, i] = now, step, math.inf
    _bring_forward(scheme, i, now, step)

    # The count goes as the cube of both. They move half of the way to the count that is wanted.
    growth = min(root(scheme.wanted / (count + 0.5), 6), _MOST_GROWTH)
    radius = radius if count >= scheme.system.sources - 1 else radius * growth
    notice = min(_NOTICE_IN_STEPS * step, notice * (2.0 if growth > _CROWDED else growth))
    # Nor is a source left out that could fall in within that time.
    fall = root(notice * notice * (scheme.sources[OWN_GM, i] + lists.usual_gm), 3)
    own[RADIUS, i], own[NOTICE, i] = max(radius, fall), notice


@inline
def _wanted_step(scheme: Scheme, i: int, h: float) -> float:
    trial, order, missed2, scale = scheme.trial, len(scheme.terms), 0.0, 1.0
    for n in range(order // 2):
        missed = scale * vector(trial, missed_row(scheme, n), i)
        missed2, scale = missed2 + dot(missed, missed), scale * h / (order - n)
    # The regular force passes through zero, as at a cluster's centre, but its sources' do not. And
    # beside a far stronger one, as in a disc round a star, it may be as wrong as a step is anyway.
    gross = (trial[FOUND, i] + 1) * scheme.lists.usual_gm / scheme.regular[RADIUS, i] ** 2
    whole = scheme.eta**2 * norm(vector(scheme.sources, 8, i))
    allowed, step = scheme.tolerance * (norm(vector(trial, FORCE, i)) + gross + whole), 2 * h
    if missed2 * 4.0**order > allowed * allowed and not scheme.regular[IS_NEW, i]:
        # If every step is a regular one, this is the plain method. So noise cannot shrink it on.
        own = scheme.system.bodies[WANTED_STEP, i]
        step = min(max(h * root(allowed * allowed / missed2, 2 * order), own), step)
    abrupt = trial[ABRUPTNESS, i] * (scheme.eta / _MOST_ABRUPT)
    is_abrupt = abrupt * power(step, order - 1) > allowed
    return float(root(allowed / abrupt, order - 1) if is_abrupt else step)


def limit_steps(scheme: Scheme, system: System) -> None:
    """No step of the method's is longer than the regular one."""
    wanted = system.bodies[WANTED_STEP]
    for i in system.order[: system.clock[0].active]:
        wanted[i] = min(wanted[i], scheme.regular[STEP, scheme.hosts[i]])


def accept_regular_steps(scheme: Scheme, system: System) -> None:
    own, now = scheme.regular, system.clock[0].time + system.clock[0].trial
    for i in scheme.due[: scheme.due_count[0]]:
        begin_step(scheme, i, now, _wanted_step(scheme, i, now - own[BEGAN, i]))
        # The method has chosen its step without the new neighbours.
        fly_by = _TIMESCALES * scheme.eta / math.sqrt(math.sqrt(scheme.trial[FLY_BYS, i]))
        system.bodies[WANTED_STEP, i] = min(system.bodies[WANTED_STEP, i], fly_by)
    for i in scheme.due[: scheme.due_count[0]]:
        _watch_velocity(scheme, i, now)
        own[IS_NEW, i] = False
