"""A cluster through core collapse."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import nbody
from benchmarks.common import Row
from benchmarks.data import nbabel

END, ETA = 400, 0.12
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "core_collapse.png"


def measure() -> Iterator[Row]:
    keys = {"name": "1,024 stars", "integrator": {"eta": ETA}, "output": {"every": 1}}
    scenario = {"bodies": [nbabel("input1k")], **keys}
    nbody.simulate({**scenario, "time": {"end": 0}})  # compiles
    began = time.perf_counter()
    run = nbody.simulate({**scenario, "time": {"end": END}}, threads=2)
    seconds, cluster = time.perf_counter() - began, run.cluster()
    cluster.plot().get_figure().savefig(PICTURE, dpi=80, bbox_inches="tight")
    inner = np.convolve(cluster.lagrangian_radii(0.02), np.ones(5) / 5, "valid")
    yield Row(
        f"NBabel's input1k to t = {END}, eta {ETA:g}, two threads; its core is smallest at "
        f"t = {run.times[2 + inner.argmin()]:.0f}",
        f"{seconds:.0f} s for {run.energy_error.max():.1e}",
    )
