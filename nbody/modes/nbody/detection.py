"""A scenario's events and collisions as the kernel's rules, and what the kernel finds of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from numpy.typing import NDArray

from nbody.arrays import Array, Flags, Indices
from nbody.bodies import Bodies
from nbody.core.dense_output import BARYCENTER, CLOCK, END, ORIGIN, START, TERMS, new_paths
from nbody.events.search import pair
from nbody.events.search.neighbors import new_neighbors
from nbody.events.search.rules import ANY_PAIR, RULE, Gauge
from nbody.events.search.sweep import Search
from nbody.events.search.swept import new_swept
from nbody.modes.nbody.checks import can_touch
from nbody.modes.nbody.settings import Settings

# What the kernel logs, in a segment's own time and columns until `Segment.detections` converts it.
DETECTION = np.dtype(
    [
        ("time", "f8"),
        ("rule", "i8"),
        ("first", "i8"),
        ("second", "i8"),  # beyond the bodies for a point that is none
        ("distance", "f8"),
        ("speed", "f8"),
        ("positions", "f8", (2, 3)),  # of the first and the second
        ("velocities", "f8", (2, 3)),
    ]
)
_LOG_SIZE = 1024
# So few bodies that can meet others are compared with all of them sooner than a tree is built.
_MOST_WITHOUT_A_TREE = 500


class Rule(NamedTuple):
    kind: str
    action: str
    covers: Flags
    center: int  # a body, a point beyond the bodies, or ANY_PAIR
    gauge: Gauge
    distance: float = np.inf
    rising: bool = True
    falling: bool = False
    normal: tuple[float, ...] = (0.0, 0.0, 0.0)
    listed: tuple[str, ...] = ()  # an event names its bodies in this order


def rules_of(settings: Settings, bodies: Bodies, direction: float, is_anchored: bool) -> list[Rule]:
    names, outcome, rules = bodies.names, settings.collisions.outcome, []
    if can_touch(settings, bodies):
        rules.append(Rule("collision", outcome, np.ones(len(names), bool), ANY_PAIR, Gauge.GAP))
    origin = len(names) + ORIGIN
    for trigger in settings.events:
        if trigger.around is not None and trigger.around not in names:
            continue  # removed by hand
        center, keys = origin, dict[str, Any](gauge=Gauge.TURNING)
        match trigger.kind:
            case "approach":
                center = ANY_PAIR
                keys |= {"distance": trigger.distance, "listed": tuple(trigger.bodies or ())}
            case "escape":
                center = origin if is_anchored else len(names) + BARYCENTER
                keys = {"gauge": Gauge.DISTANCE, "distance": trigger.distance}
            case "apocenter":
                keys |= {"rising": False, "falling": True}
            case "crossing":
                # The kernel's time always runs forward.
                rising, falling = (
                    trigger.direction != way for way in ("down", "up")[:: int(direction)]
                )
                normal = tuple(np.divide(trigger.normal, np.linalg.norm(trigger.normal)))
                keys = {"gauge": Gauge.HEIGHT, "distance": trigger.offset, "normal": normal}
                keys |= {"rising": rising, "falling": falling}
        if trigger.around is not None:
            center = names.index(trigger.around)
        rules.append(Rule(trigger.kind, trigger.action, trigger.covers(names), center, **keys))
    return rules


def new_search(
    rules: list[Rule],
    everyone: int,
    columns: Indices,
    radii: Array,
    order: int,
    origin: Array,
    drift: Array,
    uses_tree: bool,
) -> Search:
    """For the `columns` of `everyone`, in a frame where the scenario's origin has that motion."""
    count = len(columns)
    column_of = np.full(everyone + 2, -1)
    column_of[columns], column_of[everyone:] = np.arange(count), (count, count + 1)
    records, covers = np.zeros(len(rules), RULE), np.zeros((len(rules), count), bool)
    reach = np.zeros(count)
    for number, rule in enumerate(rules):
        center = ANY_PAIR if rule.center == ANY_PAIR else column_of[rule.center]
        if rule.center == ANY_PAIR or center >= 0:  # a rule ends with the body that it is around
            covers[number] = rule.covers[columns]
        if rule.center == ANY_PAIR:
            own = radii if rule.gauge == Gauge.GAP else covers[number] * (rule.distance / 2)
            reach = np.maximum(reach, own)
        flags = rule.rising, rule.falling, rule.action != "log", rule.action == "bounce"
        records[number] = rule.gauge, *flags, center, rule.distance, *rule.normal
    paths, is_waiting = new_paths(count, order, origin, drift), np.zeros(count + 2, bool)
    log, neighbors = pair.new_log(_LOG_SIZE), new_neighbors(reach)
    swept = new_swept(paths, neighbors, uses_tree and neighbors.reaching > _MOST_WITHOUT_A_TREE)
    return Search(records, covers, radii.copy(), paths, neighbors, is_waiting, log, swept)


def with_more_room(search: Search) -> Search:
    return search._replace(log=pair.new_log(4 * search.log.table.shape[1]))


def drain(search: Search) -> NDArray[np.void]:
    table = search.log.table[:, : search.log.used[0]]
    found = np.zeros(table.shape[1], DETECTION)
    rows = pair.TIME, pair.RULE_NUMBER, pair.FIRST, pair.SECOND, pair.DISTANCE, pair.SPEED
    for name, row in zip(DETECTION.names or (), rows, strict=False):
        found[name] = table[row]
    states = table[pair.STATES :].T.reshape(-1, 2, 2, 3)
    found["positions"], found["velocities"] = states[:, :, 0], states[:, :, 1]
    search.log.used[0] = 0
    return found


def escaped(search: Search, time: float, positions: Array, velocities: Array) -> NDArray[np.void]:
    """Every body that is beyond an escape distance, as if it had just passed it."""
    found = [np.zeros(0, DETECTION)]
    for number in np.flatnonzero(search.rules["gauge"] == Gauge.DISTANCE):
        center = search.rules["center"][number]
        if 0 <= center < len(positions):
            x, v = positions[center], velocities[center]
        else:
            x, v = search.paths.origin[:, 0].reshape(2, 3) * (center == len(positions) + ORIGIN)
            x = x + time * v
        distances = np.linalg.norm(positions - x, axis=1)
        beyond = np.flatnonzero(
            search.covers[number] & (distances >= search.rules["distance"][number])
        )
        own = np.zeros(len(beyond), DETECTION)
        own["time"], own["rule"], own["first"], own["second"] = time, number, beyond, center
        own["distance"] = distances[beyond]
        own["speed"] = np.linalg.norm(velocities[beyond] - v, axis=1)
        own["positions"][:, 0], own["velocities"][:, 0] = positions[beyond], velocities[beyond]
        found.append(own)
    return np.concatenate(found)


def accelerations(search: Search, columns: list[int], time: float) -> Array:
    """On those bodies' latest paths, to a few digits: [body, axis]."""
    table = search.paths.table[:, search.paths.latest[[*columns, len(search.radii) + CLOCK]]]
    terms = table[TERMS:].reshape(-1, 3, table.shape[1])
    grid = np.linspace(table[START, 0], table[END, 0], 1000)
    at = np.interp(time, polyval(grid - table[START, -1], terms[:, 0, -1]), grid) - table[START]
    first, second = (polyval(at, polyder(terms, n), tensor=False).T for n in (1, 2))
    pace, change = first[-1, 0], second[-1, 0]
    return np.asarray((second[:-1] - first[:-1] * change / pace) / pace**2)
