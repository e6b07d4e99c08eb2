"""Plummer spheres to t = 1 with the neighbour scheme, beside release 1."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import nbody
from benchmarks.codes import Bodies
from benchmarks.common import Row, release_1, speed_up
from benchmarks.one_cluster import Timed, timed_run

SEEDS = range(1, 6)
BINARIES = {"mass_function": "kroupa", "binaries": {"share": 0.05}}


class Job(NamedTuple):
    name: str
    model: dict[str, Any]
    eta: float
    peer: dict[str, Any]  # release 1's fastest integrator for about that error


JOBS = [
    Job("4,096 stars, error 1e-7", {"n": 4096}, 0.19, {"eta": 0.2}),
    Job(
        "4,096 stars with Kroupa masses and 5% binaries, error 1e-6",
        {"n": 4096, **BINARIES},
        0.23,
        {"eta": 0.24},
    ),
    Job("16,384 stars, error 1e-7", {"n": 16_384}, 0.18, {"eta": 0.205}),
]


def plummer(seed: int, **model: Any) -> Bodies:
    bodies = [{"model": "plummer", "seed": seed, **model}]
    stars = nbody.Simulation({"bodies": bodies})
    return {"mass": stars.masses, "position": stars.positions, "velocity": stars.velocities}


def keys(**integrator: Any) -> dict[str, Any]:
    return {"integrator": integrator, "time": {"end": 1}, "output": {"frames": 8}}


def _result(runs: list[Timed], integrator: dict[str, Any]) -> str:
    seconds, errors, _ = np.transpose(runs)
    return (
        f"`{integrator.get('method', 'hermite4')}`, eta {integrator['eta']:g}: "
        f"{np.median(seconds):.3g} s for {np.median(errors):.1e}; "
        f"at worst {seconds.max():.3g} s and {errors.max():.1e}"
    )


def _contest(job: Job, released: Path) -> Iterator[Row]:
    ours, theirs, on_two = [], [], []
    for seed in SEEDS:
        stars, own = plummer(seed, **job.model), keys(neighbors=True, eta=job.eta)
        ours.append(timed_run(stars, own))
        on_two.append(timed_run(stars, own, threads=2).seconds)
        theirs.append(timed_run(stars, keys(**job.peer), released))
    seconds, peer = (np.array([run.seconds for run in runs]) for runs in (ours, theirs))
    ratio = f"{speed_up(np.median(seconds), np.median(peer))}; at worst {min(peer / seconds):.1f}×"
    yield Row(job.name, _result(ours, {"eta": job.eta}), _result(theirs, job.peer), ratio)
    gain = np.median(seconds / on_two)
    yield Row(
        "The same on two threads", f"{np.median(on_two):.3g} s", "", f"{gain:.2f}× one thread"
    )


def measure() -> Iterator[Row]:
    with release_1() as released:
        for job in JOBS:
            yield from _contest(job, released)
