"""The default threads beside other work, against one thread beside the same work."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.common import ROOT, Row, release_1
from nbody.machine import usable_cores

REPEATS = 5


def stars(count: int, end: float, **keys: Any) -> dict[str, Any]:
    bodies = [{"model": "plummer", "n": count, "seed": 1}]
    return {"bodies": bodies, "time": {"end": end}, "output": {"frames": 2}, **keys}


JOBS = {
    "1,024 stars": stars(1024, 1.5, integrator={"eta": 0.1}),
    "8,192 stars": stars(8192, 1 / 128, integrator={"eta": 0.14}),
    "20,000 bodies by tree": stars(
        20_000, 0.3, gravity={"solver": "tree", "softening": 0.02}, integrator={"dt": 1 / 64}
    ),
}
# For each line that it is sent, it times a run in a new process, which knows nothing of the load.
TIMER = """
import json, os, sys, time, nbody, numba
given = json.loads(sys.argv[1])
few = given | {"bodies": [given["bodies"][0] | {"n": 200}], "time": {"end": 0}}
scenario = nbody.Scenario(given)
print(flush=True)
for line in sys.stdin:
    if not os.fork():
        nbody.simulate(few, threads=1)  # loads the kernels
        began = time.perf_counter()
        nbody.simulate(scenario, threads=json.loads(line))
        print(time.perf_counter() - began, flush=True)
        os._exit(0)
    if os.wait()[1]:
        break
"""
SPIN = "import time\nprint(flush=True)\nend = time.time() + 600\nwhile time.time() < end: pass"

Process = subprocess.Popen[str]


@contextmanager
def _started(*arguments: str, source: Path = ROOT) -> Iterator[Process]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", *arguments], cwd=source, **pipes) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def _seconds(timers: list[Process], threads: int | None) -> float:
    """Of the slowest, when they all run at once."""
    for timer in timers:
        print(json.dumps(threads), file=timer.stdin, flush=True)
    return max(float(timer.stdout.readline()) for timer in timers)


def _means(*runs: tuple[list[Process], int | None], repeats: int = REPEATS) -> list[float]:
    """They take turns. The shortest time would be that of a lucky spell."""
    times = [[_seconds(*run) for run in runs] for _ in range(repeats)]
    return [sum(each) / repeats for each in zip(*times, strict=True)]


def _beside(job: str, timers: list[Process], busy: int) -> Row:
    with ExitStack() as stack:
        for _ in range(busy):
            stack.enter_context(_started(SPIN))
        default, alone = _means((timers, None), (timers, 1))
    return Row(
        job, f"{default:.2f} s", f"one thread: {alone:.2f} s", f"{default / alone:.2f}× as long"
    )


def _rows(job: str, scenario: dict[str, Any], release: Path) -> Iterator[Row]:
    timer = TIMER, json.dumps(scenario)
    with (
        _started(*timer) as first,
        _started(*timer) as second,
        _started(*timer, source=release) as old,
    ):
        for process in first, old:
            _seconds([process], None)  # compiles
        now, before, alone = _means(
            ([first], None), ([old], None), ([first], 1), repeats=2 * REPEATS
        )
        yield Row(
            f"{job}, idle",
            f"{now:.2f} s",
            f"release 1: {before:.2f} s; one thread: {alone:.2f} s",
            f"{now / before:.2f}× and {now / alone:.2f}× as long",
        )
        many = 2 * usable_cores()
        yield _beside(f"{job}, beside one busy process", [first], 1)
        yield _beside(f"{job}, beside a second run", [first, second], 0)
        yield _beside(f"{job}, beside {many} busy processes", [first], many)


def measure() -> Iterator[Row]:
    if settings := {"OMP_WAIT_POLICY", "NUMBA_NUM_THREADS"} & os.environ.keys():
        raise RuntimeError(f"measures the defaults, so unset {', '.join(settings)}")
    with release_1() as release:
        for job, scenario in JOBS.items():
            yield from _rows(job, scenario, release)
