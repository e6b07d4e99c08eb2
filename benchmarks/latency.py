"""How long the command takes to start, and to stop on Ctrl-C."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import Row, best_times, random_bodies

RUN = [sys.executable, "-m", "nbody", "run", "--force"]
STARS = 50_000


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        place = {"cwd": folder, "env": os.environ | {"NUMBA_CACHE_DIR": folder}}
        call = partial(subprocess.run, check=True, capture_output=True, **place)
        figure_eight = partial(call, [*RUN, "figure_eight"])
        (cold,) = best_times(figure_eight, repeats=1)
        warm, floor = best_times(
            figure_eight, partial(call, [sys.executable, "-c", "import numba"]), repeats=5
        )
        yield Row("`nbody run figure_eight`, first run", f"{cold:.1f} s")
        yield Row(
            "`nbody run figure_eight`, later runs",
            f"{warm:.2f} s",
            f"`import numba`: {floor:.2f} s",
            f"{warm / floor:.1f}× as long",
        )

        table = np.column_stack(list(random_bodies(STARS).values()))
        np.savetxt(Path(folder, "stars.txt"), table, header="m x y z vx vy vz")
        Path(folder, "big.yaml").write_text("bodies: [{file: stars.txt}]\ntime: {end: 1}")
        waits = [seconds_to_stop(after, place) for after in (1, 3, 15, 6)]
        yield Row(f"Ctrl-C, {STARS:,} bodies, worst of four", f"{max(waits):.2f} s")


def seconds_to_stop(after: float, place: dict) -> float:
    process = subprocess.Popen(
        [*RUN, "big.yaml"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **place,
    )
    time.sleep(after)
    began = time.perf_counter()
    process.send_signal(signal.SIGINT)
    if process.wait() != 130:
        raise RuntimeError(f"exit status {process.returncode} after Ctrl-C")
    return time.perf_counter() - began
