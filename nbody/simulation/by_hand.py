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
from nbody.scenario.document import Document
from nbody.scenario.entries.base import Group
from nbody.scenario.resolve import join, resolve_entry
from nbody.scenario.scenario import ScenarioLike, unpack
from nbody.scenario.schedule import Schedule
from nbody.scenario.text import suggestion
from nbody.scenario.values import checked_number
from nbody.simulation.integration import Integration


class Simulation:
    """Steps a scenario by hand. Its `time.end` and `output` are not used.

    Stopping along the way does not change the trajectory: the state at a time has the same bits
    as that frame of `nbody.simulate`. Adding or removing a body, or turning back, starts a new
    integration from the present state.
    """

    _bodies: Bodies
    # Of the integration under way.
    _integration: Integration | None
    _start: float
    _earlier_error: float
    _has_warned: bool

    def __init__(self, scenario: ScenarioLike, threads: int | None = None) -> None:
        self._settings, bodies, _ = unpack(scenario)
        self._threads = thread_count(threads)
        self._time = self._settings.time.start
        self._energy_error = 0.0
        self._restart(bodies.centered() if self._settings.center else bodies)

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
        """Move to time `t`, forward or back. If that fails or is interrupted, nothing changes."""
        try:
            t = checked_number(t)
        except ValueError as error:
            raise ValueError(f"t {error}") from None
        if t == self._time or not len(self._bodies):
            self._time = t
            return
        if self._integration and (t > self._time) != (self._time > self._start):
            self._restart(self._bodies)
        schedule = Schedule(self._start, t, frames=2)
        # A new integration makes the frame at its start too, to measure errors from.
        first = 1 if self._integration else 0
        if not self._integration:
            self._integration = Integration(self._settings, self._bodies, schedule, self._threads)
        try:
            *_, frames = filter(None, self._integration.frames(schedule, first=first))
        except BaseException:
            self._restart(self._bodies)
            raise
        self._time = t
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
        gravity = self._settings.gravity
        given = {**(entry or {}), **keys}
        added = resolve_entry(Document(given), (), given, gravity)
        present = Group(self._bodies, lambda _, cause: Problem(cause))
        self._restart(join([present, added], gravity))

    def remove(self, name: str) -> None:
        names = self._bodies.names
        if name not in names:
            raise KeyError(f"no body is named {name!r}; {suggestion(str(name), names, 'bodies')}")
        self._restart(self._bodies.without(names.index(name)))

    def _restart(self, bodies: Bodies) -> None:
        self._bodies = bodies
        self._start = self._time
        self._earlier_error = self._energy_error
        self._integration = None
        self._has_warned = False

    def __repr__(self) -> str:
        return f"<Simulation at t = {self._time:g}: {len(self._bodies):,} bodies>"
