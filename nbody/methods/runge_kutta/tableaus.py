"""An explicit fixed-step method as coefficients, which both modes' kernels read.

Stage i evaluates the acceleration aᵢ at the state

    x + nodes[i] h v + h² Σⱼ position[i, j] aⱼ        v + h Σⱼ velocity[i, j] aⱼ

and the last row, which has no stage of its own, is the end of the step. Stage 0 is the start.
"""

from typing import NamedTuple

import numpy as np

from nbody.arrays import Array


class Tableau(NamedTuple):
    order: int
    nodes: Array  # (stages + 1,)
    position: Array  # (stages + 1, stages)
    # A diagonal entry makes a stage implicit, but only if the force depends on velocity.
    velocity: Array

    @property
    def ends_on_a_stage(self) -> bool:
        """Then the next step's first acceleration is known."""
        return bool(self.nodes[-2] == 1 and np.array_equal(*self.position[-2:]))


def butcher(order: int, rows: list[list[float]]) -> Tableau:
    """From the matrix of a Runge-Kutta method, with its weights as the last row."""
    weights = np.array(rows, float)
    return Tableau(order, np.append(weights[:-1].sum(1), 1), weights @ weights[:-1], weights)


def leapfrogs(order: int, shares: list[float]) -> Tableau:
    """Kick-drift-kick steps in a row, each that share of the whole."""
    stages = len(shares) + 1
    position, velocity = np.zeros((2, stages + 1, stages))
    for stage, share in enumerate(shares):
        half_kicks = share / 2 * np.eye(stages)
        midway = velocity[stage] + half_kicks[stage]
        position[stage + 1 :] = position[stage] + share * midway
        velocity[stage + 1 :] = midway + half_kicks[stage + 1]
    return Tableau(order, np.array([0, *np.cumsum(shares[:-1]), 1, 1.0]), position, velocity)
