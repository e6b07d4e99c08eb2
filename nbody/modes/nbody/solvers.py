"""Builds the solver that a scenario's `gravity` asks for."""

from functools import singledispatch
from typing import Any

import numpy as np

from nbody.scenario.resolve import Resolved
from nbody.solvers.direct.kernel import direct_sum
from nbody.solvers.tree.kernel import TreeSum, sampled_error, tree_sum


def build_solver(scenario: Resolved, threads: int) -> Any:
    """It serves every segment, since bodies only ever leave a run."""
    gravity, count = scenario.settings.gravity, len(scenario.bodies)
    if gravity.solver == "tree":
        return tree_sum(count, gravity.softening, gravity.theta, threads)
    sources = int(np.count_nonzero(gravity.G * scenario.bodies.masses))
    return direct_sum(count * sources, gravity.softening, threads)


@singledispatch
def force_error(solver: Any) -> float:
    """The rms of its latest forces' relative errors. NaN for a solver that is exact."""
    return np.nan


force_error.register(TreeSum, sampled_error)
