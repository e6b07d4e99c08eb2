"""A star cluster at equal energy error."""

from collections.abc import Iterator
from functools import partial

from benchmarks.common import (
    Row,
    best_times,
    fastest_method,
    first_within,
    ias15_error,
    ladder,
    our_error,
    speed_up,
)
from benchmarks.data import nbabel

END = 1
ENERGY_ERROR = 2e-8
ETAS = {
    "hermite4": [0.16, 0.14, 0.13, 0.12, 0.11, 0.1, 0.08, 0.06],
    "hermite6": [0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.5, 0.4, 0.3],
}
EPSILONS = [0.1, 0.03, 0.01, 0.003, 0.001, 1e-4, 1e-5, 1e-7]


def measure() -> Iterator[Row]:
    bodies = nbabel("input1k")
    # The peer's run is so long that it averages the machine's noise by itself.
    trials = ladder(partial(ias15_error, bodies, END), EPSILONS)
    epsilon, their_error, peer = first_within(trials, ENERGY_ERROR)
    method, (eta, error, _) = fastest_method(bodies, END, ETAS, ENERGY_ERROR)
    jobs = (partial(our_error, bodies, END, method, eta, threads) for threads in (1, 2))
    ours = best_times(*jobs, repeats=10)
    for threads, seconds in zip(("one thread", "two threads"), ours, strict=True):
        yield Row(
            f"NBabel's input1k to t = {END}, {threads}",
            f"{seconds:.3f} s for {error:.1e} (`{method}`, eta {eta:g})",
            f"IAS15, one thread: {peer:.1f} s for {their_error:.1e} (epsilon {epsilon:g})",
            speed_up(seconds, peer),
        )
