"""A cluster through core collapse, beside release 1."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import nbody
from benchmarks.common import Row, release_1, speed_up
from benchmarks.data import nbabel
from benchmarks.one_cluster import timed_run

END, ETA = 400, 0.12
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "core_collapse.png"


def measure() -> Iterator[Row]:
    stars = nbabel("input1k")
    keys = {"name": "1,024 stars", "time": {"end": END}, "output": {"every": 1}}
    with tempfile.TemporaryDirectory() as folder, release_1() as released:
        own, path = {**keys, "integrator": {"eta": ETA, "neighbors": True}}, f"{folder}/own.h5"
        ours = timed_run(stars, own, output=path)
        peer = timed_run(
            stars, {**keys, "integrator": {"eta": ETA}}, released, output=f"{folder}/1.h5"
        )
        run = nbody.load(path)
        cluster = run.cluster()
        cluster.plot().get_figure().savefig(PICTURE, dpi=80, bbox_inches="tight")
        inner = np.convolve(cluster.lagrangian_radii(0.02), np.ones(5) / 5, "valid")
        yield Row(
            f"NBabel's input1k to t = {END}, eta {ETA:g}, one thread; its core is smallest at "
            f"t = {run.times[2 + inner.argmin()]:.0f}",
            f"With neighbours: {ours.seconds:.0f} s for {ours.error:.1e}",
            f"Release 1: {peer.seconds:.0f} s for {peer.error:.1e}",
            speed_up(ours.seconds, peer.seconds),
        )
