"""The textbook fixed-step methods, as coefficients that both modes' kernels read.

Stage i evaluates the acceleration aᵢ at the state

    x + nodes[i] h v + h² Σⱼ position[i, j] aⱼ        v + h Σⱼ velocity[i, j] aⱼ

and the last row, which has no stage of its own, is the end of the step. Stage 0 is the start.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nbody.arrays import Array


class Tableau(NamedTuple):
    order: int
    nodes: Array  # (stages + 1,)
    position: Array  # (stages + 1, stages)
    # A diagonal entry makes a stage implicit, but only if the force depends on velocity.
    velocity: Array


def _partitioned(order: int, drifts: ArrayLike, kicks: ArrayLike) -> Tableau:
    """From each stage's weights on the stages' velocities, and on their accelerations."""
    drifts, kicks = np.array(drifts, float), np.array(kicks, float)
    return Tableau(order, drifts.sum(1), drifts @ kicks[:-1], kicks)


def _leapfrogs(order: int, shares: list[float]) -> Tableau:
    """Kick-drift-kick steps in a row, each that share of the whole."""
    stages = len(shares) + 1
    position, velocity = np.zeros((2, stages + 1, stages))
    for stage, share in enumerate(shares):
        half_kicks = share / 2 * np.eye(stages)
        midway = velocity[stage] + half_kicks[stage]
        position[stage + 1 :] = position[stage] + share * midway
        velocity[stage + 1 :] = midway + half_kicks[stage + 1]
    return Tableau(order, np.array([0, *np.cumsum(shares[:-1]), 1, 1.0]), position, velocity)


_RK4: list[list[float]] = [
    [0, 0, 0, 0],
    [1 / 2, 0, 0, 0],
    [0, 1 / 2, 0, 0],
    [0, 0, 1, 0],
    [1 / 6, 1 / 3, 1 / 3, 1 / 6],
]
_TRIPLE_JUMP = 1 / (2 - 2 ** (1 / 3))  # Yoshida (1990)

TABLEAUS = {
    "euler": _partitioned(1, [[0], [1]], [[0], [1]]),
    # Kick, then drift with the new velocity.
    "symplectic_euler": Tableau(
        1, np.array([0.0, 1]), np.array([[0.0], [1]]), np.array([[0.0], [1]])
    ),
    "leapfrog": _leapfrogs(2, [1.0]),
    "rk4": _partitioned(4, _RK4, _RK4)._replace(nodes=np.array([0, 1 / 2, 1 / 2, 1, 1])),
    "yoshida4": _leapfrogs(4, [_TRIPLE_JUMP, 1 - 2 * _TRIPLE_JUMP, _TRIPLE_JUMP]),
}
