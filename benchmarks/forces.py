"""One evaluation of acceleration and jerk, beside REBOUND's of acceleration alone."""

import ctypes
from collections.abc import Iterator

import numpy as np
import rebound

import nbody
from benchmarks.common import Row, best_times, in_rebound, random_bodies

N = 4096


def measure() -> Iterator[Row]:
    bodies = random_bodies(N)
    m, x, v = bodies.values()
    sim = in_rebound(bodies)
    one, two, peer = best_times(
        lambda: nbody.accelerations_and_jerks(x, v, m, threads=1),
        lambda: nbody.accelerations_and_jerks(x, v, m, threads=2),
        lambda: rebound.clibrebound.reb_simulation_update_acceleration(ctypes.byref(sim)),
        repeats=40,
    )
    theirs = [(p.ax, p.ay, p.az) for p in sim.particles]
    np.testing.assert_allclose(nbody.accelerations_and_jerks(x, v, m)[0], theirs, atol=1e-12)

    def per_pair(seconds: float) -> str:
        return f"{seconds / N**2 * 1e9:.2f} ns per N²"

    job = f"Acceleration and jerk, N = {N}"
    peers = f"{per_pair(peer)}, acceleration alone"
    yield Row(f"{job}, one thread", per_pair(one), peers, f"{peer / one:.1f}× faster")
    yield Row(f"{job}, two threads", per_pair(two), "", f"{one / two:.2f}× one thread")
