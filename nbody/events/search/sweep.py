"""The search of new paths against all others."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Array, Flags
from nbody.core.dense_output import Paths
from nbody.core.jit import spliced
from nbody.events.search.neighbors import Neighbors, enter, withdraw
from nbody.events.search.pair import RULE_NUMBER, TIME, Log, Pair, search_pair
from nbody.events.search.rules import ANY_PAIR, Gauge
from nbody.events.search.swept import Swept, bound_paths, paths_near


class Search(NamedTuple):
    rules: Any  # RULE records
    covers: Flags  # [rule, body]
    radii: Array
    paths: Paths
    neighbors: Neighbors
    is_waiting: Flags  # by path: new, and yet to be searched
    log: Log
    workspace: Swept  # finds the neighbours instead, unless it is empty


@spliced
def _search_from(search: Search, i: int, now: float, stop: int) -> None:
    """Against the bodies that are not waiting, so that each pair is searched once."""
    covers, radii = search.covers, search.radii
    if len(search.workspace.corners):
        nearby = paths_near(search.workspace, search.neighbors, search.is_waiting, i)
    else:
        nearby = enter(search.neighbors, search.paths, i, stop) if search.neighbors.reaching else 0
    for number in range(len(search.rules)):
        rule = search.rules[number]
        is_center = rule.center == i
        others = len(radii) if is_center else nearby if rule.center == ANY_PAIR else 1
        for k in range(others if is_center or covers[number, i] else 0):
            first, second, distance = k if is_center else i, rule.center, rule.distance
            if rule.center == ANY_PAIR:
                second = search.neighbors.found[k]
                if rule.gauge == Gauge.GAP.value:
                    distance = radii[first] + radii[second]
                is_due = covers[number, second] and distance > 0
            else:
                is_due = covers[number, first] and not search.is_waiting[k if is_center else second]
            if is_due:
                search_pair(
                    search.log, search.paths, rule, Pair(number, first, second, distance), now
                )
    search.is_waiting[i] = False


def search_paths(search: Search, order: NDArray[np.int64], count: int, now: float) -> float:
    """Of the first bodies. Returns when the first event that halts is; or −1 if the log is full."""
    log = search.log
    for slot in range(count):
        withdraw(search.neighbors, order[slot])
        search.is_waiting[order[slot]] = True
    logged, halt = log.used[0], np.inf
    stop = 0 if count == len(order) else len(order)
    if len(search.workspace.corners):
        bound_paths(search.workspace, search.paths, search.neighbors)
        order = search.workspace.cells.order
    for slot in range(count):
        _search_from(search, order[slot], now, stop)
        stop = max(stop, search.neighbors.column_of[order[slot]] + 1)
    if log.used[0] > log.table.shape[1]:
        log.used[0] = logged
        return -1.0
    for column in range(logged, log.used[0]):
        if search.rules[int(log.table[RULE_NUMBER, column])].halts:
            halt = min(halt, log.table[TIME, column])
    return halt
