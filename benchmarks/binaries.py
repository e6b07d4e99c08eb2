"""Clusters with hard binaries."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import nbody
from benchmarks.codes import FRAMES
from benchmarks.common import Row, best_times
from benchmarks.data import data_file, nbabel

SPLIT, A, END = 10, 1e-5, 10
ETA = 0.12


def with_binaries(stars: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The first stars become equal pairs at apocentre, with thermal eccentricities."""
    rng = np.random.default_rng(1)
    m, x, v = (values[:SPLIT] for values in stars.values())
    e, axes = np.sqrt(rng.random((SPLIT, 1))), np.linalg.qr(rng.normal(size=(SPLIT, 3, 3)))[0]
    r = A * (1 + e) * axes[:, 0]
    u = np.sqrt(m[:, None] / A * (1 - e) / (1 + e)) * axes[:, 1]
    halves = (m / 2, m / 2), (x - r / 2, x + r / 2), (v - u / 2, v + u / 2)
    return {
        key: np.concatenate([*pair, values[SPLIT:]])
        for (key, values), pair in zip(stars.items(), halves, strict=True)
    }


def energy_without_binaries(run: nbody.Run) -> float:
    """At the start."""
    pairs = run.cluster(frames=slice(1)).binaries()
    return run.energy[0] + sum(pair.binding_energy for pair in pairs)


def errors(run: nbody.Run) -> str:
    """The binaries' own energy can hide the cluster's error."""
    error, own = run.energy_error.max(), energy_without_binaries(run)
    return f"{error:.1e}; {error * run.energy[0] / own:.1e} of the energy without the binaries'"


def run(bodies: dict[str, np.ndarray], eta: float) -> nbody.Run:
    keys = {"time": {"end": END}, "output": {"frames": FRAMES}, "integrator": {"eta": eta}}
    return nbody.simulate({"bodies": [bodies], **keys}, threads=1)


def measure() -> Iterator[Row]:
    single = nbabel("input256")
    split = with_binaries(single)
    for eta in ETA, 0.02:
        error = errors(run(split, eta))
        ours, plain = best_times(partial(run, split, eta), partial(run, single, eta), repeats=3)
        yield Row(
            f"NBabel's input256 to t = {END} with {SPLIT} binaries of a = {A:g}, eta {eta:g}",
            f"{ours:.2f} s for {error}",
            f"{plain:.2f} s without them",
            f"{ours / plain:.2f}× as long",
        )

    bodies = [{"file": str(data_file("tables/mcluster_10000_R3_Plummer.txt"))}]
    scenario = {"units": "cluster", "bodies": bodies, "integrator": {"eta": ETA}}
    start = nbody.simulate({**scenario, "time": {"end": 1e-9}, "output": {"frames": 2}})
    G = 4.4985e-3  # in pc, solar masses and Myr
    crossing = G * start.masses[0].sum() ** 2.5 / (-2 * energy_without_binaries(start)) ** 1.5
    began = time.perf_counter()
    result = nbody.simulate({**scenario, "time": {"end": crossing}, "output": {"frames": FRAMES}})
    yield Row(
        f"McLuster's 10,000 stars with 500 binaries for a crossing time, {crossing:.1f} Myr; "
        f"eta {ETA:g}, two threads",
        f"{time.perf_counter() - began:.0f} s for {errors(result)}",
    )
