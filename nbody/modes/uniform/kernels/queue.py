"""Whose event is next: a tournament over one time for each body.

Ties go to the body that has waited longest. Blows then sweep to and fro along a row of touching
bodies, where a fixed order would take exponentially many to settle it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Array
from nbody.core.jit import helper, inline
from nbody.core.parts import Part


class Queue(Part):
    times: Array
    tickets: NDArray[np.int64]  # when each time was set; the last holds the count so far
    winners: NDArray[np.int32]  # node n has children 2n and 2n + 1; the bodies are the leaves

    def saved(self) -> tuple[Any, ...]:
        return self.times, self.tickets, self.winners


def new_queue(bodies: int) -> Queue:
    leaves = 1 << max(bodies - 1, 0).bit_length()
    # With no events at all, each node's winner is its first leaf.
    levels = (np.arange(0, leaves, leaves >> depth) for depth in range(leaves.bit_length()))
    return Queue(
        np.full(leaves, np.inf),
        np.zeros(leaves + 1, np.int64),
        np.concatenate([[0], *levels]).astype(np.int32),
    )


@inline
def next_body(queue: Queue) -> int:
    return int(np.int64(queue.winners[1]))


@helper
def schedule(queue: Queue, body: int, time: float) -> None:
    times, tickets = queue.times, queue.tickets
    tickets[-1] += 1
    times[body], tickets[body] = time, tickets[-1]
    node = (len(queue.times) + body) // 2
    while node:
        left, right = queue.winners[2 * node], queue.winners[2 * node + 1]
        is_tie = times[left] == times[right]
        winner = (
            left
            if (tickets[left] <= tickets[right] if is_tie else times[left] < times[right])
            else right
        )
        if winner == queue.winners[node] and winner != body:
            break
        queue.winners[node] = winner
        node //= 2
