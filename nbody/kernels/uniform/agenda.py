"""Whose event is next: a tournament over one time for each body.

Ties go to the body that has waited longest. Blows then sweep to and fro along a row of touching
bodies, where a fixed order would take exponentially many to settle it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Array
from nbody.kernels.jit import inline


class Agenda(NamedTuple):
    times: Array
    tickets: NDArray[np.int64]  # when each time was set; the last holds the count so far
    winners: NDArray[np.int32]  # node n has children 2n and 2n + 1; the bodies are the leaves


def new_agenda(bodies: int) -> Agenda:
    leaves = 1 << max(bodies - 1, 0).bit_length()
    # With no events at all, each node's winner is its first leaf.
    levels = (np.arange(0, leaves, leaves >> depth) for depth in range(leaves.bit_length()))
    return Agenda(
        np.full(leaves, np.inf),
        np.zeros(leaves + 1, np.int64),
        np.concatenate([[0], *levels]).astype(np.int32),
    )


@inline
def next_body(agenda: Agenda) -> int:
    return int(np.int64(agenda.winners[1]))


@inline
def schedule(agenda: Agenda, body: int, time: float) -> None:
    times, tickets = agenda.times, agenda.tickets
    tickets[-1] += 1
    times[body], tickets[body] = time, tickets[-1]
    node = (len(agenda.times) + body) // 2
    while node:
        left, right = agenda.winners[2 * node], agenda.winners[2 * node + 1]
        is_tie = times[left] == times[right]
        winner = (
            left
            if (tickets[left] <= tickets[right] if is_tie else times[left] < times[right])
            else right
        )
        if winner == agenda.winners[node] and winner != body:
            break
        agenda.winners[node] = winner
        node //= 2
