"""The kinds of simulation. A new one is a package with a subclass of Mode, added to MODES."""

from collections.abc import Sequence

from nbody.modes.base import Mode
from nbody.modes.engine import Engine
from nbody.modes.nbody.mode import NBody
from nbody.modes.uniform.mode import Uniform
from nbody.scenario.resolve import Resolved
from nbody.scenario.schedule import Schedule
from nbody.storage.records import Event

# The first is the default.
MODES: dict[str, Mode] = {mode.name: mode for mode in (NBody(), Uniform())}


def mode_of(scenario: Resolved) -> Mode:
    return MODES[scenario.settings.mode]


def start_engine(
    scenario: Resolved, schedule: Schedule, threads: int | None, earlier: Sequence[Event] = ()
) -> Engine:
    """The `earlier` events, of an integration that this one takes over from, are not repeated."""
    return mode_of(scenario).start(scenario, schedule, threads, earlier)
