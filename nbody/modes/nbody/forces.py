"""A scenario's forces: when each acts and on whom, and the kernel's part for them."""

from typing import Any, NamedTuple

import numpy as np

from nbody.arrays import Array, Flags, Indices
from nbody.errors import ScenarioError
from nbody.forces.laws import LAWS
from nbody.forces.laws.custom import custom_law
from nbody.forces.laws.field import NO_SOURCE, Forced, blank_forces
from nbody.forces.laws.law import Law
from nbody.scenario.resolve import Resolved
from nbody.scenario.schedule import Schedule

# Where nothing says how fast a force changes, steps begin this short and double from there.
_CAUTIOUS_RATE = 1e6


class Acting(NamedTuple):
    law: Law
    parameters: tuple[float, ...]
    source: int
    acts_on: Flags
    has_unknown_rate: bool
    window: tuple[float, float]  # as time elapsed

    def energies(self, positions: Array, velocities: Array, masses: Array) -> Array:
        """Per unit mass, [frame, body]. For a law that has an energy."""
        assert self.law.energy
        x, v, source_mass = positions[:, self.acts_on], velocities[:, self.acts_on], 0.0
        if self.source != NO_SOURCE:
            x, v = x - positions[:, [self.source]], v - velocities[:, [self.source]]
            source_mass = masses[self.source]
        energies = np.zeros(positions.shape[:2])
        own = masses[self.acts_on]
        energies[:, self.acts_on] = self.law.energy(self.parameters, x, v, own, source_mass)
        return energies


def forces_of(scenario: Resolved, schedule: Schedule) -> list[Acting]:
    """Raises ScenarioError for a user's function that does not compile."""
    names, found = scenario.bodies.names, []
    for number, force in enumerate(scenario.settings.forces):
        if force.center is not None and force.center not in names:
            continue  # removed by hand
        try:
            law = LAWS.get(force.kind) or custom_law(force.function)
        except ValueError as error:
            raise ScenarioError(
                scenario.document.problem(("forces", number), str(error))
            ) from error
        ends = (
            -np.inf if force.start is None else force.start,
            np.inf if force.end is None else force.end,
        )
        opens, closes = sorted(schedule.direction * (end - schedule.start) for end in ends)
        source = NO_SOURCE if force.center is None else names.index(force.center)
        parameters = tuple(map(float, force.parameters(scenario.settings.gravity.G)))
        acts_on = force.covers(names)
        found.append(
            Acting(law, parameters, source, acts_on, force.has_unknown_rate, (opens, closes))
        )
    return found


def next_switch(forces: list[Acting], elapsed: float) -> float:
    """When a force next comes on or goes off."""
    return min((t for force in forces for t in force.window if t > elapsed), default=np.inf)


def acting_now(forces: list[Acting], elapsed: float, columns: Indices) -> list[Acting]:
    """With the bodies numbered by column. A force ends with its source."""
    acting = []
    for force in forces:
        source = (
            [NO_SOURCE] if force.source == NO_SOURCE else np.flatnonzero(columns == force.source)
        )
        acts_on = force.acts_on[columns]
        if force.window[0] <= elapsed < force.window[1] and len(source) and acts_on.any():
            acting.append(force._replace(source=int(source[0]), acts_on=acts_on))
    return acting


def is_anchored(forces: list[Acting]) -> bool:
    """Whether any is fixed to the scenario's origin, which rules out the barycentric frame."""
    return any(force.source == NO_SOURCE for force in forces)


def with_forces(
    gravity: Any, forces: list[Acting], masses: Array, start: float, dt: float | None
) -> Forced:
    is_cautious = not dt and any(force.has_unknown_rate for force in forces)
    part = blank_forces(len(forces), masses, start, dt or np.inf, _CAUTIOUS_RATE * is_cautious)
    for number, force in enumerate(forces):
        part.records[number] = force.law.compiled.address, force.source, force.law.reacts
        part.parameters[number, : len(force.parameters)] = force.parameters
        part.acts_on[number] = force.acts_on
    return Forced(gravity, part)
