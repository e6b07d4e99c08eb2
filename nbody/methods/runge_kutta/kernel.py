"""Any fixed-step method that is a tableau: Euler's two, leapfrog, Runge-Kutta and Yoshida's."""

from typing import Any, NamedTuple

import numpy as np

from nbody.core.dense_output import Paths, trace_trial
from nbody.core.gravity import follow_velocities, has_forces
from nbody.core.jit import implements, inline
from nbody.core.method import (
    MOST_IMPLICIT_PASSES,
    accept_step,
    evaluate_forces,
    start,
    trace,
    try_step,
)
from nbody.core.quantities import StepToAcceleration
from nbody.core.simd import Lanes, Pack, Table, fma, new_table, scalars, sqrt, store, vectors
from nbody.core.system import (
    KICK,
    POSITION_CARRY,
    SHIFT,
    TRIAL_VELOCITY,
    VELOCITY,
    VELOCITY_CARRY,
    WANTED_STEP,
    System,
)
from nbody.methods.runge_kutta.tableaus import Tableau


class RungeKutta(NamedTuple):
    tableau: Tableau
    eta: float  # it wants that share of the fly-by time, which only serves to warn
    ends_on_a_stage: bool  # then the next step's first acceleration is known
    stages: Table  # each stage's acceleration
    forces: StepToAcceleration


def runge_kutta(tableau: Tableau, count: int, eta: float) -> RungeKutta:
    sums = new_table(4, count)
    ends_on_a_stage = tableau.nodes[-2] == 1 and np.array_equal(*tableau.position[-2:])
    stages = new_table(3 * len(tableau.nodes), count)
    return RungeKutta(tableau, float(eta), bool(ends_on_a_stage), stages, StepToAcceleration(sums))


def kept_between_steps(method: RungeKutta, system: System) -> tuple[Table, System]:
    """Views of all that the next step reads: under half of the memory, for a checkpoint."""
    return method.stages[:3], system._replace(bodies=system.bodies[:SHIFT])


@inline
def _weighted(weights: Table, row: int, stages: Table, i: int, lanes: Lanes) -> Pack:
    """Over the stages before that row."""
    total = weights[row, 0] * vectors(stages, 0, i, lanes)
    for stage in range(1, row):
        total = fma(weights[row, stage], vectors(stages, 3 * stage, i, lanes), total)
    return total


@inline
def _begin_next_step(method: RungeKutta, system: System) -> None:
    lanes, sums = system.lanes.targets, method.forces.sums
    for i in range(0, len(system.order), len(lanes)):
        store(method.stages, 0, i, vectors(sums, 0, i, lanes))
        store(system.bodies, WANTED_STEP, i, method.eta / sqrt(sqrt(scalars(sums, 3, i, lanes))))


@implements(start, RungeKutta)
def _start(method: RungeKutta, gravity: Any, system: System) -> None:
    evaluate_forces(gravity, method.forces, system, len(system.order))
    _begin_next_step(method, system)


@inline
def _solve_stage(method: RungeKutta, gravity: Any, system: System, kick: float) -> None:
    """For a stage whose velocity includes `kick` times its own acceleration."""
    bodies, lanes = system.bodies, system.lanes.targets
    for _ in range(MOST_IMPLICIT_PASSES):
        for i in range(0, len(system.order), len(lanes)):
            own = fma(
                kick, vectors(method.forces.sums, 0, i, lanes), vectors(bodies, KICK, i, lanes)
            )
            store(bodies, TRIAL_VELOCITY, i, vectors(bodies, VELOCITY, i, lanes) + own)
        if not follow_velocities(gravity, method.forces, system):
            break


@implements(try_step, RungeKutta)
def _try_step(method: RungeKutta, steps: Any, gravity: Any, system: System, active: int) -> None:
    bodies, lanes, clock = system.bodies, system.lanes.targets, system.clock[0]
    tableau = method.tableau
    h, last = clock.direction * clock.trial, len(tableau.nodes) - 1
    for row in range(1, last + 1):
        for i in range(0, active, len(lanes)):
            v = vectors(bodies, VELOCITY, i, lanes)
            v_carry = vectors(bodies, VELOCITY_CARRY, i, lanes)
            bend = fma(
                h,
                _weighted(tableau.position, row, method.stages, i, lanes),
                tableau.nodes[row] * v_carry,
            )
            carry = vectors(bodies, POSITION_CARRY, i, lanes)
            store(bodies, SHIFT, i, fma(h, fma(tableau.nodes[row], v, bend), carry))
            kick = fma(h, _weighted(tableau.velocity, row, method.stages, i, lanes), v_carry)
            store(bodies, KICK, i, kick)
            store(bodies, TRIAL_VELOCITY, i, v + kick)
        if row < last or not (method.ends_on_a_stage or clock.is_side_step):
            clock.stage = tableau.nodes[row] * clock.trial
            evaluate_forces(gravity, method.forces, system, active)
            if has_forces(gravity) and row < last and tableau.velocity[row, row]:
                _solve_stage(method, gravity, system, h * tableau.velocity[row, row])
            for i in range(0, active, len(lanes)):
                store(method.stages, 3 * row, i, vectors(method.forces.sums, 0, i, lanes))


@implements(trace, RungeKutta)
def _trace(method: RungeKutta, gravity: Any, system: System, paths: Paths, count: int) -> None:
    trace_trial(paths, system, method.stages, method.forces.sums)


@implements(accept_step, RungeKutta)
def _accept_step(method: RungeKutta, steps: Any, gravity: Any, system: System, active: int) -> None:
    _begin_next_step(method, system)
