"""The search of two bodies' paths for one rule's events, and the log of those found."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbody.core.dense_output import END, Paths, relative_state, state_at
from nbody.core.jit import helper, inline
from nbody.core.simd import Table, component, dot, new_table, norm, store
from nbody.events.search.rules import Gauge, read_gauge

# Rows of Log.table. From STATES: the first body's position and velocity, then the second's.
TIME, RULE_NUMBER, FIRST, SECOND, DISTANCE, SPEED = range(6)
STATES = 6

# Bodies whose distance is within this share of the sum of their radii are just touching.
TOUCHING = 1e-9

_MOST_BISECTIONS = 200
_MOST_PIECES = 32


class Log(NamedTuple):
    table: Table
    used: NDArray[np.int64]  # one number, which goes on counting when the table is full


def new_log(capacity: int) -> Log:
    return Log(new_table(STATES + 12, capacity), np.zeros(1, np.int64))


class Pair(NamedTuple):
    rule_number: int
    first: int
    second: int
    distance: float  # the rule's, or the sum of the radii


@helper
def _read(paths: Paths, rule: Any, pair: Pair, t: float) -> tuple[float, float, float]:
    x, v = relative_state(paths, pair.first, pair.second, t)
    return read_gauge(rule, pair.distance, x, v)


@helper
def _bisect(
    paths: Paths, rule: Any, pair: Pair, which: int, sign: float, low: float, high: float
) -> float:
    """The first time at which the gauge's value (0) or slope (1) no longer has that sign."""
    for _ in range(_MOST_BISECTIONS):
        middle = low + (high - low) / 2
        if not low < middle < high:
            break
        if sign * _read(paths, rule, pair, middle)[which] > 0:
            low = middle
        else:
            high = middle
    return high


@helper
def _record(log: Log, paths: Paths, rule: Any, pair: Pair, t: float) -> None:
    x, v = relative_state(paths, pair.first, pair.second, t)
    if rule.gauge == Gauge.TURNING.value and norm(x) > pair.distance:
        return
    column, table = log.used[0], log.table
    log.used[0] += 1
    if column < table.shape[1]:
        began, moved, rates = state_at(paths, len(paths.latest) - 1, t)  # the clock's
        time, pace = component(began + moved, 0), component(rates, 0)
        table[TIME, column], table[RULE_NUMBER, column] = time, pair.rule_number
        table[FIRST, column], table[SECOND, column] = pair.first, pair.second
        table[DISTANCE, column], table[SPEED, column] = norm(x), norm(v) / abs(pace)
        for row, body in ((STATES, pair.first), (STATES + 6, pair.second)):
            began, moved, velocity = state_at(paths, body, t)
            store(table, row, column, began + moved)
            store(table, row + 3, column, velocity / pace)


@inline
def _pieces(paths: Paths, pair: Pair, now: float, end: float) -> int:
    """So many that the relative motion is nearly straight in each, and a gauge turns just once."""
    _, before = relative_state(paths, pair.first, pair.second, now)
    _, after = relative_state(paths, pair.first, pair.second, end)
    bend, slowest = 4 * norm(after - before), math.sqrt(min(dot(before, before), dot(after, after)))
    if bend <= slowest:
        return 1
    return int(bend / slowest) + 1 if bend < _MOST_PIECES * slowest else _MOST_PIECES


@helper
def search_pair(log: Log, paths: Paths, rule: Any, pair: Pair, now: float) -> None:
    """From `now` until either body's path ends."""
    if paths.hosts[pair.first] == paths.hosts[pair.second]:
        return
    end = min(
        paths.table[END, paths.latest[pair.first]], paths.table[END, paths.latest[pair.second]]
    )
    is_contact = rule.gauge == Gauge.GAP.value
    value, slope, noise = _read(paths, rule, pair, now)
    if is_contact and not rule.lets_part and value < -2 * TOUCHING * pair.distance**2:
        _record(log, paths, rule, pair, now)
        return
    pieces, piece, low = _pieces(paths, pair, now, end), 1, now
    while piece <= pieces:
        high = end if piece == pieces else now + (end - now) * piece / pieces
        next_value, next_slope, next_noise = _read(paths, rule, pair, high)
        if (slope < 0 < next_slope or slope > 0 > next_slope) and low < high:
            # Stop where the gauge turns, or a graze would go unseen.
            high = _bisect(paths, rule, pair, 1, math.copysign(1.0, slope), low, high)
            next_value, next_slope, next_noise = _read(paths, rule, pair, high)
        else:
            piece += 1
        if is_contact:
            if next_value < 0 and (slope < 0 or (slope == 0 and next_slope < 0)):
                t = _bisect(paths, rule, pair, 0, 1.0, low, high) if value > 0 else low
                _record(log, paths, rule, pair, t)
                return
        else:
            rises = rule.rising and value < -noise and next_value >= -next_noise
            if rises or (rule.falling and value > noise and next_value <= next_noise):
                t = _bisect(paths, rule, pair, 0, -1.0 if rises else 1.0, low, high)
                _record(log, paths, rule, pair, t)
        low, value, slope, noise = high, next_value, next_slope, next_noise
