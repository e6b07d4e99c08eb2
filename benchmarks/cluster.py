"""1,024 stars to t = 1, beside IAS15. Each gets its loosest setting that meets the energy error."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import nbody
from benchmarks.common import Row, best_times, in_rebound, random_bodies

ENERGY_ERROR = 2e-8
ETAS = np.arange(20, 1, -1) / 100
EPSILONS = [0.1, 0.03, 0.01, 0.003, 0.001, 1e-4, 1e-5, 1e-7]


def stars() -> tuple[str, dict[str, np.ndarray]]:
    folder = os.environ.get("NBODY_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")
    path = Path(folder) / "nbabel" / "input1k"
    if not path.exists():
        print("No nbabel/input1k in NBODY_TEST_DATA; using a random cluster.", file=sys.stderr)
        return "1,024 random stars", random_bodies(1024)
    table = np.loadtxt(path)
    return "NBabel's input1k", {
        "mass": table[:, 1],
        "position": table[:, 2:5],
        "velocity": table[:, 5:],
    }


def our_error(bodies: dict[str, np.ndarray], threads: int, eta: float) -> float:
    keys = {"time": {"end": 1}, "output": {"frames": 2}, "integrator": {"eta": eta}}
    return nbody.simulate({"bodies": [bodies], **keys}, threads=threads).energy_error[-1]


def peers_error(bodies: dict[str, np.ndarray], epsilon: float) -> float:
    sim = in_rebound(bodies)
    sim.integrator = "ias15"
    sim.integrator.epsilon = epsilon
    energy = sim.energy()
    with warnings.catch_warnings(action="ignore"):  # of the loose settings
        sim.integrate(1)
    return abs(sim.energy() / energy - 1)


def loosest(error_at: Callable[[float], float], settings: list[float]) -> tuple[float, float]:
    """Passes over a setting that meets the error by luck, while a tighter one does not."""
    errors = [error_at(setting) for setting in settings]
    index = next(i for i in range(len(errors)) if max(errors[i:]) <= ENERGY_ERROR)
    return settings[index], errors[index]


def measure() -> Iterator[Row]:
    name, bodies = stars()
    # The peer is slow, so it stops at its first success, lucky or not.
    tries = ((e, peers_error(bodies, e)) for e in EPSILONS)
    epsilon, their_error = next(trial for trial in tries if trial[1] <= ENERGY_ERROR)
    eta, error = loosest(partial(our_error, bodies, 2), list(ETAS))
    (peer,) = best_times(partial(peers_error, bodies, epsilon), repeats=2)
    ours = best_times(*(partial(our_error, bodies, threads, eta) for threads in (1, 2)), repeats=10)
    for threads, seconds in zip(("one thread", "two threads"), ours, strict=True):
        yield Row(
            f"{name} to t = 1, {threads}",
            f"{seconds:.3f} s for {error:.1e} (eta {eta:g})",
            f"IAS15, one thread: {peer:.1f} s for {their_error:.1e} (epsilon {epsilon:g})",
            f"{peer / seconds:.0f}× faster",
        )
