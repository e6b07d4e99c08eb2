"""One step of every body against N, on one thread."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import nbody
from benchmarks.common import Row, best_times, in_rebound, random_bodies, speed_up

COUNTS = 2, 4, 8, 16, 64, 256, 1024, 4096, 16_384
STEP, SOFTENING = 2.0**-10, 0.1


def _ours(bodies: dict[str, Any], steps: int) -> None:
    keys = {"integrator": {"dt": STEP}, "gravity": {"softening": SOFTENING}}
    span = {"time": {"end": steps * STEP}, "output": {"frames": 2}}
    nbody.simulate({"bodies": [bodies], **keys, **span}, threads=1)


def _duration(seconds: float) -> str:
    size, unit = next(
        u for u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")) if seconds >= u[0]
    )
    return f"{seconds / size:.3g} {unit}"


def measure() -> Iterator[Row]:
    for count in COUNTS:
        bodies, steps = random_bodies(count), max(3, 10**8 // (count**2 + 100))
        sim = in_rebound(bodies)
        sim.integrator, sim.dt, sim.softening = "leapfrog", STEP, SOFTENING
        # The difference of two runs leaves out the start and the frames.
        short, long, peer = best_times(
            partial(_ours, bodies, 1),
            partial(_ours, bodies, 1 + steps),
            partial(sim.steps, steps),
            repeats=3,
        )
        seconds = (long - short) / steps
        yield Row(
            f"N = {count:,}",
            f"`hermite4`: {_duration(seconds)}, {1e9 * seconds / count**2:.2f} ns per N²",
            f"REBOUND's leapfrog: {_duration(peer / steps)}",
            speed_up(seconds, peer / steps),
        )
