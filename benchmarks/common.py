"""Timing, rows of results, bodies to time, and release 1."""

import io
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ROOT, RELEASE_1 = Path(__file__).parents[1], "f9e9c2c"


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


@contextmanager
def release_1() -> Iterator[Path]:
    """A folder in which Python imports that release."""
    archive = subprocess.check_output(["git", "archive", RELEASE_1, "nbody", "scenarios"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        yield Path(folder)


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
