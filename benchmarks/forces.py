"""One evaluation of the forces."""

import ctypes
from collections.abc import Iterator

import numba
import numpy as np
import rebound

import nbody
from benchmarks.common import Row, best_times, in_rebound, random_bodies, speed_up

N = 4096


@numba.njit(error_model="numpy")
def _roots(values: np.ndarray) -> None:
    """A square root and a division for each pair, and nothing else."""
    for _ in range(N * N // 2 // len(values)):
        for k in range(len(values)):
            values[k] = 1 / np.sqrt(values[k] + 1)


def measure() -> Iterator[Row]:
    bodies = random_bodies(N)
    m, x, v = bodies.values()
    sim = in_rebound(bodies)
    one, two, peer, limit = best_times(
        lambda: nbody.accelerations_and_jerks(x, v, m, threads=1),
        lambda: nbody.accelerations_and_jerks(x, v, m, threads=2),
        lambda: rebound.clibrebound.reb_simulation_update_acceleration(ctypes.byref(sim)),
        lambda: _roots(np.ones(1024)),
        repeats=40,
    )
    theirs = [(p.ax, p.ay, p.az) for p in sim.particles]
    np.testing.assert_allclose(nbody.accelerations_and_jerks(x, v, m)[0], theirs, atol=1e-12)

    def per_pair(seconds: float) -> str:
        return f"{seconds / N**2 * 1e9:.2f} ns per N²"

    job = f"Acceleration and jerk, N = {N}"
    peers = f"{per_pair(peer)}, acceleration alone"
    yield Row(f"{job}, one thread", per_pair(one), peers, speed_up(one, peer))
    floor = f"{per_pair(limit)}, a root and a division for each pair"
    yield Row(
        "The same, against the processor's limit",
        per_pair(one),
        floor,
        f"{limit / one:.0%} of its speed",
    )
    yield Row(f"{job}, two threads", per_pair(two), "", f"{one / two:.2f}× one thread")
