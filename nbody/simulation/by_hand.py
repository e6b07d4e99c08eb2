"""A simulation that its caller advances."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nbody.arrays import Array
from nbody.bodies import Bodies
from nbody.core.threads import thread_count
from nbody.errors import AccuracyWarning, Problem
from nbody.keys.problems import refuse
from nbody.keys.selection import no_such_body
from nbody.keys.units import TIME
from nbody.keys.values import checked_number
from nbody.modes import start_engine
from nbody.modes.engine import Engine
from nbody.modes.nbody.checks import check_apart, faults
from nbody.scenario.schedule import Schedule
from nbody.simulation.scenario import ScenarioLike, unpack, with_entry
from nbody.storage.records import Event, Frames, radii_after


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
    _is_forward: bool
    _earlier_error: float
    _has_warned: bool

    def __init__(self, scenario: ScenarioLike, threads: int | None = None) -> None:
        self._scenario = unpack(scenario)
        settings, bodies = self._scenario.settings, self._scenario.bodies
        self._threads = thread_count(threads)
        self._time: float = settings.time.start
        self._energy_error = 0.0
        self._earlier_events: list[Event] = []
        self._integration = None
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
    def masses(self) -> Array:
        return self._bodies.masses

    @property
    def positions(self) -> Array:
        """(bodies, 3), read-only."""
        return self._bodies.positions

    @property
    def velocities(self) -> Array:
        """(bodies, 3), read-only."""
        return self._bodies.velocities

    @property
    def energy_error(self) -> float:
        """As in a Run, summed over the integrations so far."""
        return self._energy_error

    @property
    def events(self) -> list[Event]:
        """All so far, as in a Run."""
        return [*self._earlier_events, *(self._integration.events if self._integration else ())]

    @property
    def is_stopped(self) -> bool:
        """By an event. It then goes no further that way until a body is added or removed."""
        return bool(self._integration and self._integration.is_stopped)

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
        if self._integration and (t > self._time) != self._is_forward:
            self._restart(self._bodies)
        schedule = Schedule(self._start, t, frames=2)
        # A new integration makes the frame at its start too, to measure errors from.
        first = 1 if self._integration else 0
        if not self._integration:
            settings = self._scenario.settings
            if settings.mode == "nbody":  # bodies may have been removed
                refuse(Problem(cause) for _, cause in faults(settings, self._bodies))
            self._integration = start_engine(
                self._scenario, schedule, self._threads, self._earlier_events
            )
            self._is_forward = t > self._time
        events_before = len(self._integration.events)
        try:
            batches = (
                []
                if self.is_stopped
                else list(filter(None, self._integration.frames(schedule, first=first)))
            )
        except BaseException:
            # Paths and supports are not in the bodies' state, so that mode starts over.
            if self._scenario.settings.mode == "uniform":
                self._integration = None
            else:
                self._earlier_events += self._integration.events[:events_before]
                self._integration = None
                self._restart(self._bodies)
            raise
        if batches:
            self._take(batches[-1], self._integration)
        if not self._has_warned:
            for message in self._integration.warnings():
                self._has_warned = True
                warnings.warn(message, AccuracyWarning, stacklevel=2)

    def _take(self, frames: Frames, integration: Engine) -> None:
        self._time = float(frames.time[-1])
        self._energy_error = self._earlier_error + float(frames.energy_error[-1])
        started, present = (
            self._scenario.bodies,
            np.flatnonzero(~np.isnan(frames.position[-1, :, 0])),
        )
        states = frames.mass[-1], frames.position[-1], frames.velocity[-1]
        self._bodies = Bodies(started.names, *states, started.traits, started.plans)
        if len(present) < len(started):
            traits = {"radius": radii_after(started, integration.events)}
            self._bodies = replace(self._bodies, traits=traits).reordered(present)

    def add(self, entry: Mapping[str, Any] | None = None, /, **keys: Any) -> None:
        """Add what an entry of `bodies` gives, as a dict or as keywords. Raises ScenarioError."""
        self._refuse_in_uniform_mode("add bodies")
        joined = with_entry(self._scenario, self._bodies, {**(entry or {}), **keys}, self._time)
        check_apart(joined, self._scenario.settings.gravity)
        self._restart(joined.bodies)

    def remove(self, name: str) -> None:
        self._refuse_in_uniform_mode("remove bodies")
        names = self._bodies.names
        if name not in names:
            raise KeyError(no_such_body(name, names))
        self._restart(self._bodies.without(names.index(name)))

    def _refuse_in_uniform_mode(self, action: str) -> None:
        if self._scenario.settings.mode == "uniform":
            raise ValueError(f"a simulation in the uniform mode cannot {action}")

    def _restart(self, bodies: Bodies) -> None:
        self._earlier_events = self.events
        self._bodies = bodies
        self._scenario = self._scenario._replace(bodies=bodies)
        self._start = self._time
        self._earlier_error = float(np.nan_to_num(self._energy_error))
        self._integration = None
        self._has_warned = False

    def __repr__(self) -> str:
        return f"<Simulation at t = {self._time:g}: {len(self._bodies):,} bodies>"
