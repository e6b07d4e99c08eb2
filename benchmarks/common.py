"""Timing, the search for a code's best setting, and the same runs in nbody and in REBOUND."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import nbody


class Row(NamedTuple):
    job: str
    ours: str
    peer: str = ""
    ratio: str = ""


def best_times(*jobs: Callable[[], Any], repeats: int) -> list[float]:
    """Each job's shortest time. They take turns, so that a slow spell falls on all alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            began = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - began)
    return best


def speed_up(seconds: float, peer: float) -> str:
    ratio, word = (peer / seconds, "faster") if seconds < peer else (seconds / peer, "slower")
    return f"{ratio:.{int(ratio < 10)}f}× {word}"


class Trial(NamedTuple):
    setting: float
    error: float
    seconds: float


def ladder(error_at: Callable[[float], float], settings: Iterable[float]) -> Iterator[Trial]:
    """One timed run at each setting, from the loosest."""
    for setting in settings:
        began = time.perf_counter()
        error = error_at(setting)
        yield Trial(setting, error, time.perf_counter() - began)


def loosest(trials: list[Trial], bound: float) -> Trial:
    """Passes over a setting that meets the bound by luck, while a tighter one does not."""
    return next(t for k, t in enumerate(trials) if all(u.error <= bound for u in trials[k:]))


def first_within(trials: Iterable[Trial], bound: float) -> Trial:
    """For a peer, which may keep its luck."""
    return next(trial for trial in trials if trial.error <= bound)


def random_bodies(count: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(1)
    positions, velocities = rng.normal(0, 0.45, (2, count, 3))
    return {"mass": np.full(count, 1 / count), "position": positions, "velocity": velocities}


def in_rebound(bodies: dict[str, Any]) -> Any:
    import rebound  # here, since not every benchmark needs it

    sim = rebound.Simulation()
    for m, (x, y, z), (vx, vy, vz) in zip(*bodies.values(), strict=True):
        sim.add(m=m, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    return sim


def rebound_error(sim: Any, end: float) -> float:
    """Integrate, and return the relative change in energy."""
    energy = sim.energy()
    with warnings.catch_warnings(action="ignore"):  # of loose settings
        sim.integrate(end)
    return abs(sim.energy() / energy - 1)


def ias15_error(bodies: dict[str, Any], end: float, epsilon: float) -> float:
    sim = in_rebound(bodies)
    sim.integrator = "ias15"
    sim.integrator.epsilon = epsilon
    sim.move_to_com()
    return rebound_error(sim, end)


def our_error(
    bodies: dict[str, Any], end: float, method: str, setting: float, threads: int = 1
) -> float:
    """The setting is `dt` for `wisdom_holman`, and otherwise `eta`."""
    integrator = {"method": method, "dt" if method == "wisdom_holman" else "eta": setting}
    keys = {"time": {"end": end}, "output": {"frames": 2}, "integrator": integrator}
    with warnings.catch_warnings(action="ignore", category=nbody.AccuracyWarning):
        return nbody.simulate({"bodies": [bodies], **keys}, threads=threads).energy_error[-1]


def fastest_method(
    bodies: dict[str, Any], end: float, ladders: dict[str, list[float]], bound: float
) -> tuple[str, Trial]:
    best = {}
    for method, settings in ladders.items():
        our_error(bodies, 0, method, settings[0])  # compiles
        trials = ladder(partial(our_error, bodies, end, method), settings)
        best[method] = loosest(list(trials), bound)
    return min(best.items(), key=lambda item: item[1].seconds)
