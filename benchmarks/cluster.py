"""A star cluster at equal worst energy error."""

from collections.abc import Iterator
from functools import partial

from benchmarks.codes import centered
from benchmarks.common import Row, best_times, speed_up
from benchmarks.data import nbabel
from benchmarks.ladders import Contest, timed

END = 1
ENERGY_ERROR = 2e-8
ETAS = {
    "hermite4": [0.16, 0.14, 0.13, 0.12, 0.11, 0.1, 0.08, 0.06, 0.05, 0.04],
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
    ours = best_times(
        *(partial(best.run, trial.setting, threads) for threads in (1, 2)), repeats=10
    )
    for threads, own in zip(("one thread", "two threads"), ours, strict=True):
        yield Row(
            f"NBabel's input1k to t = {END}, error {ENERGY_ERROR:g}, {threads}",
            best.result(trial, own),
            f"{peer.result(theirs, theirs.seconds)}, on one thread",
            speed_up(own, theirs.seconds),
        )
