"""A large cluster by tree, which should stay as it is."""

import time
from collections.abc import Iterator

import numpy as np

import nbody
from benchmarks.codes import FRAMES
from benchmarks.common import Row

N = 100_000


def plummer_run(count: int, end: float, frames: int) -> dict:
    return {
        "bodies": [{"model": "plummer", "n": count, "seed": 1}],
        "gravity": {"solver": "tree", "softening": 0.01},
        "integrator": {"dt": 1 / 64},
        "time": {"end": end},
        "output": {"frames": frames},
    }


def measure() -> Iterator[Row]:
    nbody.simulate(plummer_run(1000, 0, 2))  # compiles
    began, run = time.perf_counter(), nbody.simulate(plummer_run(N, 10, FRAMES))
    seconds, x = time.perf_counter() - began, run.positions
    distances = np.linalg.norm(x - np.median(x, axis=1, keepdims=True), axis=2)
    radii = np.quantile(distances, [0.1, 0.5, 0.9], axis=1)
    yield Row(
        f"A Plummer sphere of {N:,} bodies to t = 10, by tree",
        f"{seconds:.0f} s, energy error {run.energy_error.max():.1e}; the 10, 50 and 90% radii "
        f"stay within {np.abs(radii / radii[:, :1] - 1).max():.1%}",
    )
