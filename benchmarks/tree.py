"""The tree at an rms force error of 1e-3, beside pytreegrav at its best; and a million bodies."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pytreegrav

import nbody
from benchmarks.common import Row, best_times
from benchmarks.equilibrium import plummer_run

N, MILLION = 100_000, 1_000_000
ERROR = 1e-3
SAMPLED = 4000

# Memory is that of a whole new process, since tracing would count pages that are never touched.
PEAK = """
import numpy as np, nbody
{}
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
FORCES = "nbody.accelerations(np.random.normal(size=(10**6, 3)), np.ones(10**6), solver='tree')"
RUN = "nbody.simulate({!r}, {!r})"


def smooth(count: int) -> np.ndarray:
    return nbody.Scenario(plummer_run(count, 0, 2)).positions.copy()


def clumpy(count: int) -> np.ndarray:
    """Plummer spheres, 10 to 300 times smaller than the one that they are scattered in."""
    rng = np.random.default_rng(1)
    sizes, which = 10 ** rng.uniform(-2.5, -1, (64, 1)), rng.integers(0, 64, count)
    return smooth(64)[which] + sizes[which] * smooth(count)


def error_gauge(x: np.ndarray, m: np.ndarray) -> Callable[[np.ndarray], float]:
    exact = nbody.accelerations(x, m)[:SAMPLED]
    return lambda a: np.sqrt(np.mean(((a[:SAMPLED] - exact) ** 2).sum(1) / (exact**2).sum(1)))


def tuned(solver: Callable[..., np.ndarray], error_of: Callable[[np.ndarray], float]) -> partial:
    """With the widest theta that meets the error, to 0.02."""
    low, high = 0.36, 1.0
    for _ in range(5):
        theta = (low + high) / 2
        low, high = (theta, high) if error_of(solver(theta=theta)) <= ERROR else (low, theta)
    return partial(solver, theta=low)


def ours(x: np.ndarray, threads: int = 1) -> partial:
    masses = np.full(len(x), 1 / len(x))
    return partial(nbody.accelerations, x, masses, solver="tree", threads=threads)


def against_pytreegrav(shape: Callable[[int], np.ndarray]) -> Row:
    x, m = shape(N), np.full(N, 1 / N)
    error_of, peer = error_gauge(x, m), partial(pytreegrav.Accel, x, m, method="tree")
    peers = [
        tuned(partial(peer, quadrupole=quadrupole, group_size=size), error_of)
        for quadrupole, size in product((False, True), (8, 32))
    ]
    own = tuned(ours(x), error_of)
    seconds, *theirs = best_times(own, *peers, repeats=3)
    best = peers[np.argmin(theirs)]
    setting = ", ".join(
        f"{key} {best.keywords[key]:g}" for key in ("theta", "quadrupole", "group_size")
    )
    return Row(
        f"Tree forces, {N:,} {shape.__name__} bodies, one thread",
        f"{seconds:.3f} s for {error_of(own()):.1e} (theta {own.keywords['theta']:g})",
        f"pytreegrav {min(theirs):.2f} s for {error_of(best()):.1e} ({setting})",
        f"{min(theirs) / seconds:.1f}× faster",
    )


def growth() -> Iterator[Row]:
    for shape in smooth, clumpy:
        few, many = shape(N), shape(MILLION)
        small, large, two = best_times(ours(few), ours(many), ours(many, threads=2), repeats=5)
        job = f"Tree forces, {MILLION:,} {shape.__name__} bodies"
        yield Row(f"{job}, one thread", f"{large:.2f} s", "", f"{large / small:.1f}× {N:,} bodies")
        yield Row(f"{job}, two threads", f"{two:.2f} s", "", f"{large / two:.2f}× one thread")


def memory() -> Iterator[Row]:
    nbody.simulate(plummer_run(2000, 1 / 32, 2))  # compiles
    run = partial(RUN.format, plummer_run(MILLION, 1 / 32, 2))
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "tree forces": FORCES,
            "a tree run of two frames": run(None),
            "that run with a run file": run(f"{folder}/run.h5"),
        }
        for job, code in jobs.items():
            kilobytes = int(subprocess.check_output([sys.executable, "-c", PEAK.format(code)]))
            yield Row(
                f"Peak memory of {job}, {MILLION:,} bodies", f"{kilobytes * 1024 / 1e6:.0f} MB"
            )


def measure() -> Iterator[Row]:
    yield from map(against_pytreegrav, (smooth, clumpy))
    yield from growth()
    if sys.platform == "linux":
        yield from memory()
