"""A sweep's gain from a second core, its cost for each member, and its memory."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import nbody
from benchmarks.common import Row, best_times


def three_bodies(members: int, end: float) -> dict[str, Any]:
    bodies = [
        {"name": "Star", "mass": 1},
        {"name": "Inner", "mass": 1e-3, "position": [1, 0], "velocity": [0, 1]},
        {"name": "Outer", "mass": 1e-3, "position": [2, 0], "velocity": [0, 0.7]},
    ]
    grid = {"bodies.Outer.velocity.1": {"from": 0.68, "to": 0.72, "count": members}}
    return {"bodies": bodies, "time": {"end": end}, "sweep": {"grid": grid}}


def _peak_megabytes(members: int) -> float:
    code = (
        "import nbody; from benchmarks.sweeps import three_bodies; from pathlib import Path;"
        f"nbody.sweep(three_bodies({members}, 1), workers=1);"
        "print(Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0])"
    )
    return int(subprocess.check_output([sys.executable, "-c", code])) / 1e3


def measure() -> Iterator[Row]:
    # One step each, so that all of the time is overhead.
    (seconds,) = best_times(partial(nbody.sweep, three_bodies(1000, 1e-3), workers=1), repeats=3)
    yield Row("A sweep's overhead for each member", f"{seconds:.2f} ms")
    for job, scenario in (
        ("250 long members", three_bodies(250, 25_000)),
        ("10,000 short members", three_bodies(10_000, 10)),
    ):
        one, two = best_times(
            *(partial(nbody.sweep, scenario, workers=n) for n in (1, 2)), repeats=1
        )
        yield Row(
            f"A sweep of {job}, two cores",
            f"{two:.1f} s",
            f"one core: {one:.1f} s",
            f"{one / two:.2f}×",
        )
    if sys.platform == "linux":
        few, many = _peak_megabytes(500), _peak_megabytes(5000)
        yield Row("Peak memory, 500 and 5,000 members", f"{few:.0f} and {many:.0f} MB")
