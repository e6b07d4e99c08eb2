"""A star cluster at equal worst energy error."""

from collections.abc import Iterator
from functools import partial

from benchmarks.codes import FRAMES, centered
from benchmarks.common import Row, best_times, speed_up
from benchmarks.data import nbabel
from benchmarks.ladders import Contest, timed

END = 1
ENERGY_ERROR = 2e-8
ETAS = {
    "hermite4": [0.16, 0.14, 0.13, 0.12, 0.11, 0.1, 0.08, 0.06, 0.05, 0.04],
    "hermite4 with neighbors": [0.16, 0.14, 0.13, 0.12, 0.11, 0.1, 0.09, 0.08, 0.07, 0.06],
    "hermite6": [0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.5, 0.4, 0.3],
}
EPSILONS = [0.03, 0.01, 0.003, 0.001, 1e-4, 1e-5, 1e-7]


def measure() -> Iterator[Row]:
    contest = Contest(centered(nbabel("input1k")), END, ENERGY_ERROR)
    # The peer's run is so long that it averages the machine's noise by itself.
    peer = contest.ias15(EPSILONS)
    theirs = peer.loosest(ENERGY_ERROR)
    methods = [contest.ours(method, etas) for method, etas in ETAS.items()]
    seconds = timed(methods, ENERGY_ERROR, repeats=3)
    best = next(method for method in methods if seconds.get(method.name) == min(seconds.values()))
    trial = best.loosest(ENERGY_ERROR)
    # Frames cannot steer a run, so one that keeps only its end has the same errors.
    ways = {
        "one thread": (1, FRAMES),
        "two threads": (2, FRAMES),
        "two threads, keeping only its end": (2, 2),
    }
    ours = best_times(
        *(partial(best.run, trial.setting, *way) for way in ways.values()), repeats=10
    )
    for way, own in zip(ways, ours, strict=True):
        yield Row(
            f"NBabel's input1k to t = {END}, error {ENERGY_ERROR:g}, {way}",
            best.result(trial, own),
            f"{peer.result(theirs, theirs.seconds)}, on one thread",
            speed_up(own, theirs.seconds),
        )
