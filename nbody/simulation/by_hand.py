"""A simulation that its caller advances."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbody.errors import AccuracyWarning, Problem
from nbody.kernels.threads import thread_count
from nbody.scenario.bodies import Bodies
from nbody.scenario.checks import check_apart, faults, refuse
from nbody.scenario.document import Document
from nbody.scenario.entries.base import Context, Group
from nbody.scenario.resolve import MODES, join, resolve_entry
from nbody.scenario.scenario import ScenarioLike, unpack
from nbody.scenario.schedule import Schedule
from nbody.scenario.text import suggestion
from nbody.scenario.units import TIME
from nbody.scenario.values import checked_number
from nbody.simulation.engine import Engine, start_engine


class Simulation:
    """Steps a scenario by hand. Its `time.end` and `output` are not used.

    Stopping along the way does not change the trajectory: the state at a time has the same bits
    as that frame of `nbody.simulate`. Adding or removing a body, or turning back, starts a new
    integration from the present state.
    """

    _bodies: Bodies
    # Of the integration under way.
    _integration: Engine | None
    _start: float
    _earlier_error: float
    _has_warned: bool

    def __init__(self, scenario: ScenarioLike, threads: int | None = None) -> None:
        self._scenario = unpack(scenario)
        settings, bodies = self._scenario.settings, self._scenario.bodies
        self._threads = thread_count(threads)
        self._time: float = settings.time.start
        self._energy_error = 0.0
        if settings.mode == "nbody" and settings.center:
            self._scenario = self._scenario._replace(
                settings=settings.model_copy(update={"center": False})
            )
            bodies = bodies.centered()
        self._restart(bodies)

    @property
    def time(self) -> float:
        return self._time

    @property
    def names(self) -> list[str]:
        return list(self._bodies.names)

    @property
    def masses(self) -> NDArray[np.float64]:
        return self._bodies.masses

    @property
    def positions(self) -> NDArray[np.float64]:
        """(bodies, 3), read-only."""
        return self._bodies.positions

    @property
    def velocities(self) -> NDArray[np.float64]:
        """(bodies, 3), read-only."""
        return self._bodies.velocities

    @property
    def energy_error(self) -> float:
        """As in a Run, summed over the integrations so far."""
        return self._energy_error

    def advance_to(self, t: float) -> None:
        """Move to time `t`, forward or back. If that fails, the time and the bodies stay."""
        try:
            t = checked_number(self._scenario.settings.units.bare(t, TIME))
        except ValueError as error:
            raise ValueError(f"t {error}") from None
        if t < self._time:
            self._refuse_in_uniform_mode("go back in time")
        if t == self._time or not len(self._bodies):
            self._time = t
            return
        if self._integration and (t > self._time) != (self._time > self._start):
            self._restart(self._bodies)
        schedule = Schedule(self._start, t, frames=2)
        # A new integration makes the frame at its start too, to measure errors from.
        first = 1 if self._integration else 0
        if not self._integration:
            settings = self._scenario.settings
            if settings.mode == "nbody":  # bodies may have been removed
                refuse(Problem(cause) for _, cause in faults(settings, self._bodies))
            self._integration = start_engine(self._scenario, schedule, self._threads)
        try:
            if self._integration.is_stopped:
                return
            *_, frames = filter(None, self._integration.frames(schedule, first=first))
        except BaseException:
            # Paths and supports are not in the bodies' state, so that mode starts over.
            if self._scenario.settings.mode == "uniform":
                self._integration = None
            else:
                self._restart(self._bodies)
            raise
        self._time = float(frames.time[-1])
        self._bodies = replace(
            self._bodies, positions=frames.position[-1], velocities=frames.velocity[-1]
        )
        self._energy_error = self._earlier_error + float(frames.energy_error[-1])
        if not self._has_warned:
            for message in self._integration.warnings():
                self._has_warned = True
                warnings.warn(message, AccuracyWarning, stacklevel=2)

    def add(self, entry: Mapping[str, Any] | None = None, /, **keys: Any) -> None:
        """Add what an entry of `bodies` gives, as a dict or as keywords. Raises ScenarioError."""
        self._refuse_in_uniform_mode("add bodies")
        settings, given = self._scenario.settings, {**(entry or {}), **keys}
        context = Context(Document(given), (), settings.units, settings.gravity.G)
        present = Group(self._bodies, lambda _, cause: Problem(cause))
        joined = join([present, resolve_entry(given, MODES["nbody"], context)])
        check_apart(joined, settings.gravity)
        self._restart(joined.bodies)

    def remove(self, name: str) -> None:
        self._refuse_in_uniform_mode("remove bodies")
        names = self._bodies.names
        if name not in names:
            raise KeyError(f"no body is named {name!r}; {suggestion(str(name), names, 'bodies')}")
        self._restart(self._bodies.without(names.index(name)))

    def _refuse_in_uniform_mode(self, action: str) -> None:
        if self._scenario.settings.mode == "uniform":
            raise ValueError(f"a simulation in the uniform mode cannot {action}")

    def _restart(self, bodies: Bodies) -> None:
        self._bodies = bodies
        self._scenario = self._scenario._replace(bodies=bodies)
        self._start = self._time
        self._earlier_error = self._energy_error
        self._integration = None
        self._has_warned = False

    def __repr__(self) -> str:
        return f"<Simulation at t = {self._time:g}: {len(self._bodies):,} bodies>"
