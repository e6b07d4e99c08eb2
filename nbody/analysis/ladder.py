"""Runs one method at ever finer settings."""

import math
from typing import Any

import numpy as np

from nbody.analysis.comparison import Row
from nbody.analysis.reference import Reference
from nbody.analysis.trial import Bench, OverBudget, distances
from nbody.methods import METHODS

_MOST_RUNGS = 10
# What one run may cost, in pairs of bodies: about half a second. It is not a time, so that a
# comparison comes out the same on any machine.
_BUDGET = 4e8
_PAIRS_PER_BODY = 30
# A ladder goes on until that many rungs have errors below this share of the system's size.
_GOOD_RUNGS, _GOOD = 4, 0.05


def budget_for(bench: Bench, reference: Reference) -> float:
    """The evaluations that one run may take."""
    bodies = bench.scenario.bodies
    sources = np.count_nonzero(bodies.masses) if bench.mode.bodies_attract else 300
    return float(
        max(_BUDGET / (len(bodies) * (sources + _PAIRS_PER_BODY)), 2 * reference.evaluations)
    )


def climb(bench: Bench, reference: Reference, label: str, integrator: dict[str, Any]) -> list[Row]:
    """`integrator` has the key `dt` or `eta`, without a value."""
    span, method = bench.schedule.span, METHODS[integrator["method"]]
    budget, key, value = budget_for(bench, reference), "eta", 0.4 * method.coarsest_eta
    if method.has_own_steps:
        value = 2 * method.coarsest_eta  # at so high an order, the third rung is at round-off
    if "dt" in integrator:
        # Leave room for the finer rungs, even if that starts too coarse. Steps divide the run.
        steps = min(span / (8 * method.fair_step * reference.timescale), budget / 2**_GOOD_RUNGS)
        key, value = "dt", span / math.ceil(steps)

    rows: list[Row] = []
    while len(rows) < _MOST_RUNGS:
        try:
            rows.append(_rung(bench, reference, label, {**integrator, key: value}, key, 2 * budget))
        except OverBudget:
            return rows or [Row(label, key, value, failure="takes too long; try a shorter time")]
        errors = [math.inf if row.position_error is None else row.position_error for row in rows]
        good_rungs = sum(error < _GOOD * reference.size for error in errors)
        is_at_round_off = errors[-1] < 3 * reference.error and len(rows) > 1
        is_costly = 2 * (rows[-1].evaluations or 0) > budget
        keeps_failing = len(rows) >= _GOOD_RUNGS and all(row.failure for row in rows[-_GOOD_RUNGS:])
        if good_rungs >= _GOOD_RUNGS or is_at_round_off or is_costly or keeps_failing:
            break
        value /= 2
    return rows


def _rung(
    bench: Bench,
    reference: Reference,
    label: str,
    integrator: dict[str, Any],
    key: str,
    budget: float,
) -> Row:
    trial = bench.run(integrator, budget)
    errors = distances(trial.positions, reference.positions), trial.energy_errors
    if trial.failure:
        return Row(
            label,
            key,
            integrator[key],
            failure=str(trial.failure),
            position_errors=errors[0],
            energy_errors=errors[1],
        )
    # Frames cost time of their own, and do not change the steps.
    engine = bench.without_frames().run(integrator).engine
    position, energy = (float(each.max()) if np.isfinite(each.max()) else None for each in errors)
    costs = engine.steps, engine.evaluations, engine.wall_time
    return Row(label, key, integrator[key], *costs, position, energy, None, *errors)
