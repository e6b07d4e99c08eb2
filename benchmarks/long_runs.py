"""What a run file costs while it is written, and to read in part."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import nbody
from benchmarks.common import Row, best_times, random_bodies
from nbody.storage.file_recorder import FileRecorder


def _checkpoints(job: str, scenario: dict[str, Any], path: Path) -> Row:
    """Timed directly, since a difference of whole runs would drown in their noise."""
    spans, checkpoint = [], FileRecorder._checkpoint

    def timed(*arguments: Any) -> None:
        began = time.perf_counter()
        checkpoint(*arguments)
        spans.append(time.perf_counter() - began)

    nbody.simulate({**scenario, "time": {"end": 0}})
    with mock.patch.object(FileRecorder, "_checkpoint", timed):
        seconds = nbody.simulate(scenario, path, force=True).summary["wall_time"]
    each = f"{1e3 * sum(spans) / len(spans):.1f} ms every {seconds / len(spans):.1f} s"
    return Row(f"Checkpoints, {job}", each, "", f"{sum(spans) / seconds:.1%} of the run")


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        path, few = Path(folder) / "run.h5", {"output": {"frames": 11}}
        pair = [{"mass": 1}, {"mass": 1e-3, "position": [1, 0], "velocity": [0, 1]}]
        yield _checkpoints("two bodies", {"bodies": pair, "time": {"end": 1e6}, **few}, path)
        for count, end in (1024, 12), (16_384, 0.15):
            keys = {"integrator": {"eta": 0.1}, "gravity": {"softening": 0.01}, **few}
            scenario = {"bodies": [random_bodies(count)], "time": {"end": end}, **keys}
            yield _checkpoints(f"{count:,} stars", scenario, path)

        dust = random_bodies(10_000) | {"mass": 0}
        scenario = {"bodies": [dust], "time": {"end": 1}, "output": {"frames": 2001}}
        nbody.simulate(scenario, path, force=True)
        track, frame, whole = best_times(
            lambda: nbody.load(path)["body7"].positions,
            lambda: nbody.load(path).positions[1000].copy(),
            lambda: nbody.load(path).positions.copy(),
            repeats=3,
        )
        job = f"Opening {path.stat().st_size / 1e9:.1f} GB, for one track; for one frame"
        yield Row(
            job,
            f"{1e3 * track:.0f} ms; {1e3 * frame:.0f} ms",
            f"all positions: {1e3 * whole:.0f} ms",
        )
