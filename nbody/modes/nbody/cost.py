"""Foresees a direct run that would take hours, where the tree would not."""

from collections.abc import Iterator

import numpy as np

from nbody.bodies.timescales import encounter_rates
from nbody.errors import Problem
from nbody.scenario.resolve import Resolved

# With fewer, the tree saves too little to pay for its fixed step.
_FEWEST_SOURCES = 10_000
_SECONDS_PER_PAIR = 1e-9  # on one thread
_HOURS_WORTH_A_WORD = 2


def slow_solver(scenario: Resolved, threads: int) -> Iterator[Problem]:
    settings, bodies = scenario.settings, scenario.bodies
    if not settings.solver.is_exact or settings.time.end is None:
        return
    gravity, integrator = settings.gravity, settings.integrator
    sources = np.count_nonzero(gravity.G * bodies.masses)
    if sources < _FEWEST_SOURCES:
        return
    span = abs(settings.time.end - settings.time.start)
    if integrator.dt:
        steps = span / integrator.dt
    else:
        eta = integrator.eta or settings.method.default_eta
        # Hard binaries would swamp a mean, and as groups they cost little.
        steps = span * np.median(encounter_rates(bodies, gravity.G, gravity.softening)) / eta
    hours = (steps + 1) * len(bodies) * sources * _SECONDS_PER_PAIR / threads / 3600
    if hours > _HOURS_WORTH_A_WORD:
        cause = (
            f"summing every pair of {len(bodies):,} bodies will take roughly "
            f"{float(f'{hours:.1g}'):,.0f} hours. Unless close encounters matter, "
            "`gravity: {solver: tree}` with a `softening` and an `integrator.dt` is far faster"
        )
        yield scenario.document.problem(("gravity", "solver"), cause)
