"""The part of the loop that follows the bodies' paths, and the one that stands in if none need be.

What reads the paths is compiled by itself, once for all methods, and called at its address.
"""

from typing import Any, NamedTuple

from nbody.core.addresses import address_of
from nbody.core.dense_output import begin_path
from nbody.core.instructions import call_at
from nbody.core.jit import implements, operation
from nbody.core.method import trace
from nbody.core.steps import step_end
from nbody.core.system import System
from nbody.core.variational import Tangent, advance_tangent
from nbody.events.search.sweep import Search, search_paths

# In pairs of gravity.
_WORK_PER_DEVIATION = 100
_WORK_PER_RULE = 100


class NoWatch(NamedTuple):
    unused: int = 0  # Numba cannot tell one empty tuple from another


class Watch(NamedTuple):
    search: Search
    tangent: Tangent
    search_address: int  # or zero, if there is nothing for it to do
    tangent_address: int


def new_watch(search: Search, tangent: Tangent) -> Watch:
    return Watch(
        search,
        tangent,
        len(search.rules) and address_of(search_paths, search, search.paths.latest, 0, 0.0),
        len(tangent.gm) and address_of(advance_tangent, tangent, search.paths, 0.0),
    )


@operation
def is_watching(watch: Any) -> bool:
    """A constant, so that a run without events has no code for them."""
    return False


@operation
def search_cost(watch: Any) -> int:
    """Of one body's step, in pairs of gravity."""
    return 0


@operation
def search(watch: Any, method: Any, steps: Any, gravity: Any, system: System) -> bool:
    """Log the events in the steps that the clock's `unsearched` bodies begin, and set its `halt`.

    Returns False, and can be called again, if the log has no room for them.
    """
    return True


@operation
def note_frame(watch: Any, frame: int) -> None:
    """Keep what the watch has to add to that frame."""


@implements(is_watching, Watch)
def _is_watching(watch: Watch) -> bool:
    return True


@implements(search_cost, Watch)
def _search_cost(watch: Watch) -> int:
    searching = watch.search.neighbors.reaching // 4 + _WORK_PER_RULE * len(watch.search.rules)
    return searching + _WORK_PER_DEVIATION * len(watch.tangent.gm)


@implements(search, Watch)
def _search(watch: Watch, method: Any, steps: Any, gravity: Any, system: System) -> bool:
    clock, paths = system.clock[0], watch.search.paths
    if watch.tangent_address:
        call_at(watch.tangent_address, clock.time, (watch.tangent, paths, clock.time))
    for slot in range(clock.unsearched):
        i = system.order[slot]
        begin_path(paths, i, clock.time, step_end(steps, system, i))
    trace(method, gravity, system, paths, clock.unsearched)
    if watch.search_address:
        arguments = watch.search, system.order, clock.unsearched, clock.time
        halt = call_at(watch.search_address, clock.halt, arguments)
        if halt < 0:
            return False
        clock.halt = min(clock.halt, halt)
    clock.unsearched = 0
    return True


@implements(note_frame, Watch)
def _note_frame(watch: Watch, frame: int) -> None:
    if watch.tangent_address:
        watch.tangent.log[frame] = watch.tangent.growth[0]
