"""A scenario's forces in a run: when each acts and on whom, and their calls for the kernels."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from nbody.arrays import Array, Flags, Indices
from nbody.bodies import Bodies
from nbody.core.parts import Call, Parameters
from nbody.core.quantities import Encounters, Quantity
from nbody.core.simd import new_table
from nbody.core.system import System
from nbody.forces import kernel
from nbody.forces.base import Force
from nbody.forces.kernel import NO_SOURCE, Acting
from nbody.forces.masses import mass_calls
from nbody.modes.nbody.settings import Settings
from nbody.scenario.schedule import Schedule

# Where nothing says how fast a force changes, steps begin this short and double from there.
_CAUTIOUS_RATE = 1e6


class Scheduled(NamedTuple):
    """Its bodies are numbered as in the run; or in a segment, by column."""

    force: Force
    parameters: dict[str, Any]
    source: int
    acts_on: Flags
    rows: Indices
    needs: Indices
    window: tuple[float, float]  # as time elapsed


def schedule_forces(
    settings: Settings, names: tuple[str, ...], schedule: Schedule
) -> Iterator[Scheduled]:
    for force in settings.forces:
        if all(name in names for name in force.needs()):  # or one was removed by hand
            ends = (
                -np.inf if force.start is None else force.start,
                np.inf if force.end is None else force.end,
            )
            opens, closes = sorted(schedule.direction * (end - schedule.start) for end in ends)
            yield Scheduled(
                force,
                force.parameters(settings.gravity.G),
                NO_SOURCE if force.center is None else names.index(force.center),
                force.covers(names),
                force.rows(names) if force.has_rows else np.zeros(0, np.int64),
                np.array([names.index(name) for name in force.needs()], np.int64),
                (opens, closes),
            )


class Forces:
    """Those that act in one segment, whose `bodies` are in the order of its columns."""

    def __init__(
        self,
        settings: Settings,
        scheduled: list[Scheduled],
        bodies: Bodies,
        columns: Indices,
        column_of: Indices,
        elapsed: float,
        start: float,
    ) -> None:
        self._settings, self._masses, self._start = settings, np.array(bodies.masses), float(start)
        self.acting: list[Scheduled] = []
        for each in scheduled:
            acts_on, rows = each.acts_on[columns], column_of[each.rows]
            is_on = each.window[0] <= elapsed < each.window[1]
            if is_on and acts_on.any() and (column_of[each.needs] >= 0).all():
                source = NO_SOURCE if each.source == NO_SOURCE else int(column_of[each.source])
                self.acting.append(
                    each._replace(source=source, acts_on=acts_on, rows=rows[rows >= 0])
                )
        switches = [t for each in scheduled for t in each.window if t > elapsed]
        lengths = (
            each.force.longest_segment(elapsed - max(each.window[0], 0)) for each in self.acting
        )
        renewals = [max(elapsed + length, np.nextafter(elapsed, np.inf)) for length in lengths]
        self.next_switch = min(switches + renewals, default=np.inf)
        self.is_anchored = any(each.force.is_anchored for each in self.acting)
        self.changes_masses = any(each.force.mass_after for each in self.acting)
        if self.acting:
            self.added = new_table(kernel.ADDED_ROWS, len(bodies))
            self._trial_masses = new_table(kernel.MOST_TERMS, len(bodies))
            self._trial_masses[0, : len(bodies)] = bodies.masses

    @property
    def last_columns(self) -> list[int]:
        """That each reads, besides that of the body that it acts on."""
        return [int(each.rows.max(initial=each.source)) for each in self.acting]

    def calls(
        self, system: System, quantity: Quantity, terms: int
    ) -> tuple[list[Call], list[Call]]:
        """For a Sum of that quantity: what they add to its `terms`, and its `refine`."""
        if not (self.acting and terms):
            return [], []
        is_probed, gravity = isinstance(quantity, Encounters), self._settings.gravity
        parts = [(each.force, self._part(each, terms, is_probed)) for each in self.acting]
        calls = [call for force, part in parts for call in force.calls(part, system)]
        if changing := [part for force, part in parts if force.mass_after]:
            calls[:0] = mass_calls(changing, self._masses, gravity.G, gravity.softening, system)
        return kernel.sum_calls(calls, self.added, quantity.sums, system)

    def _part(self, each: Scheduled, terms: int, is_probed: bool) -> Acting:
        force, dt = each.force, self._settings.integrator.dt
        return Acting(
            Parameters(type(force), each.parameters),
            tuple(range(terms)),
            each.acts_on,
            each.rows,
            each.source,
            force.reacts,
            is_probed,
            _CAUTIOUS_RATE * (force.has_unknown_rate and not dt),
            self._trial_masses,
            self.added,
            self._start,
            float(dt or np.inf),
        )

    def masses(self, elapsed: Array) -> Array:
        """[frame, body], at those signed times since the segment began."""
        masses = np.broadcast_to(self._masses, (len(elapsed), len(self._masses)))
        for each in self.acting:
            if mass_after := type(each.force).mass_after:
                after = mass_after(SimpleNamespace(**each.parameters), elapsed[:, None], masses)
                masses = np.where(each.acts_on, after, masses)
        return masses

    def correct_potentials(self, potentials: Array, positions: Array, masses: Array) -> None:
        """The solver has summed them with the masses that the segment began with."""
        gravity = self._settings.gravity
        for j in np.flatnonzero((masses != self._masses).any(0)) if self.changes_masses else ():
            r2 = ((positions - positions[:, [j]]) ** 2).sum(-1) + gravity.softening**2
            r2[:, j] = np.inf
            potentials -= gravity.G * (masses[:, [j]] - self._masses[j]) / np.sqrt(r2)

    def energies(self, positions: Array, velocities: Array, masses: Array) -> Array:
        """Of those that are conservative, per unit mass: [frame, body]."""
        energies = np.zeros(masses.shape)
        for force, parameters, source, acts_on, *_ in self.acting:
            if energy := type(force).energy:
                states = positions, velocities, masses[..., None]
                x, v, mass = (each[:, acts_on] for each in states)
                x0, v0, source_mass = (0 if source == NO_SOURCE else s[:, [source]] for s in states)
                own = energy(SimpleNamespace(**parameters), x - x0, v - v0, mass, source_mass)
                energies[:, acts_on] += own[..., 0]
        return energies
