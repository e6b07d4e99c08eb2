"""One run of a scenario with another integrator, kept in memory and without warnings."""

import threading
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nbody.arrays import Array
from nbody.errors import IntegrationError
from nbody.modes import mode_of, start_engine
from nbody.modes.base import Mode
from nbody.modes.engine import Engine
from nbody.scenario.resolve import Resolved
from nbody.scenario.schedule import Schedule
from nbody.simulation.background import in_background


class Trial(NamedTuple):
    positions: Array  # [frame, body, axis], as far as it got
    energy_errors: Array
    engine: Engine
    failure: IntegrationError | None


class OverBudget(Exception):
    pass


@dataclass(frozen=True)
class Experiment:
    scenario: Resolved
    schedule: Schedule
    threads: int | None
    interrupted: threading.Event

    @property
    def mode(self) -> Mode:
        return mode_of(self.scenario)

    def run(self, integrator: dict[str, Any], most_evaluations: float = np.inf) -> Trial:
        """Raises OverBudget if it would take more evaluations than that."""
        scenario = self.with_integrator(integrator)
        engine = start_engine(scenario, self.schedule, self.threads)

        def check_budget() -> None:
            if engine.evaluations > most_evaluations:
                raise OverBudget

        positions, errors = [np.zeros((0, len(scenario.bodies), 3))], [np.zeros(0)]
        failure = None
        try:
            work = engine.frames(self.schedule)
            for frames in filter(None, in_background(work, self.interrupted, check_budget)):
                positions.append(frames.position)
                errors.append(frames.energy_error)
        except IntegrationError as error:
            failure = error
        # A collision that stops the run adds a frame of its own, at no time of the schedule.
        kept = np.s_[: -1 if engine.is_stopped else None]
        return Trial(np.concatenate(positions)[kept], np.concatenate(errors)[kept], engine, failure)

    def with_integrator(self, keys: dict[str, Any]) -> Resolved:
        section = type(self.scenario.settings.integrator)
        return self.scenario.with_settings(integrator=section.model_construct(**keys))

    def without_frames(self) -> "Experiment":
        return replace(self, schedule=replace(self.schedule, frames=2))

    def perturbed(self, speed: float) -> "Experiment":
        """With every velocity changed by about that much, the same way each time."""
        bodies = self.scenario.bodies
        kicks = np.random.default_rng(0).normal(0, speed, bodies.velocities.shape)
        kicks[:, 2] *= bodies.positions[:, 2].any() or bodies.velocities[:, 2].any()
        moved = replace(bodies, velocities=bodies.velocities + kicks)
        return replace(self, scenario=self.scenario._replace(bodies=moved))


def distances(positions: Array, others: Array) -> Array:
    """The largest between any body's two positions, at each frame that both have."""
    frames = min(len(positions), len(others))
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(positions[:frames] - others[:frames], axis=2)
    return np.asarray(lengths.max(1, initial=0))
