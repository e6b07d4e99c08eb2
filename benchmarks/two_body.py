"""Two bodies, where there is almost nothing to sum."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import nbody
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

# a = 1, e = 0.5
BODIES = {
    "mass": [0.999, 0.001],
    "position": [[0, 0, 0], [0.5, 0, 0]],
    "velocity": [[0, 0, 0], [0, np.sqrt(3), 0]],
}
ORBITS = 2000
END = 2 * np.pi * ORBITS
ENERGY_ERROR = 1e-8
# Not `wisdom_holman`, which is exact for two bodies.
ETAS = {
    "hermite4": list(np.geomspace(0.02, 0.008, 9).round(4)),
    "hermite6": list(np.geomspace(0.2, 0.05, 13).round(3)),
    "hermite8": list(np.geomspace(0.4, 0.1, 13).round(3)),
}


def ours(integrator: dict[str, float]) -> nbody.Run:
    keys = {"time": {"end": END}, "output": {"frames": 2}, "integrator": integrator}
    return nbody.simulate({"bodies": [BODIES], **keys})


def measure() -> Iterator[Row]:
    for label, integrator in ("fixed", {"dt": 0.01}), ("adaptive", {}):
        (seconds,) = best_times(partial(ours, integrator), repeats=15)
        steps = ours(integrator).summary["steps"]
        yield Row(f"Two bodies, one {label} step", f"{seconds / steps * 1e9:.0f} ns")

    method, (eta, error, _) = fastest_method(BODIES, END, ETAS, ENERGY_ERROR)
    ias15 = partial(ias15_error, BODIES, END)
    trials = ladder(ias15, np.geomspace(1e-3, 1e-9, 61))
    epsilon, their_error, _ = first_within(trials, ENERGY_ERROR)
    seconds, peer = best_times(
        partial(our_error, BODIES, END, method, eta), partial(ias15, epsilon), repeats=5
    )
    yield Row(
        f"Two bodies, {ORBITS:,} orbits at e = 0.5",
        f"{seconds:.3f} s for {error:.0e} (`{method}`, eta {eta:g})",
        f"IAS15: {peer:.3f} s for {their_error:.0e} (epsilon {epsilon:.0e})",
        speed_up(seconds, peer),
    )
