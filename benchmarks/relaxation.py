"""Core collapse with the neighbour scheme and without: means over 12 clusters of 256 stars."""

import warnings
from collections.abc import Iterator

import numpy as np

import nbody
from benchmarks.common import Row

STARS, SEEDS, END = 256, range(1, 13), 140
SHARES, TIMES = (0.1, 0.5, 0.9), (50, 140)
# Spitzer's, for a Plummer sphere in Hénon's units, with Giersz and Heggie's Coulomb logarithm.
RELAXATION_TIME = 0.138 * STARS * 0.769**1.5 / np.log(0.11 * STARS)


def _measures(seed: int, neighbors: bool) -> list[float]:
    """The time of collapse, at which the core first comes near its smallest; and the radii."""
    keys = {"integrator": {"eta": 0.1, "neighbors": neighbors}, "output": {"every": 1}}
    bodies = [{"model": "plummer", "n": STARS, "seed": seed}]
    with warnings.catch_warnings(action="ignore", category=nbody.AccuracyWarning):
        run = nbody.simulate({"bodies": bodies, "time": {"end": END}, **keys}, threads=1)
    cluster = run.cluster()
    inner = np.convolve(cluster.lagrangian_radii(0.05), np.ones(5) / 5, "valid")
    collapse = run.times[2 + np.argmax(inner < 1.15 * inner.min())] / RELAXATION_TIME
    return [collapse, *(cluster.lagrangian_radii(share)[t] for t in TIMES for share in SHARES)]


def measure() -> Iterator[Row]:
    found = np.array([[_measures(seed, each) for seed in SEEDS] for each in (True, False)])
    means, errors = found.mean(1), found.std(1, ddof=1) / np.sqrt(len(SEEDS))
    radii = (f"The radius of {share:.0%} of the mass at t = {t}" for t in TIMES for share in SHARES)
    names = "The time of collapse, in half-mass relaxation times", *radii
    for name, mean, error in zip(names, means.T, errors.T, strict=True):
        ours, plain = (f"{m:.3g} ± {e:.2g}" for m, e in zip(mean, error, strict=True))
        apart = abs(mean[0] - mean[1]) / np.hypot(*error)
        yield Row(name, ours, f"All pairs: {plain}", f"{apart:.1f} standard errors apart")
