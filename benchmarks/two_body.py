"""The cost of a step when there is almost nothing to sum, and of an orbit at equal error."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

import nbody
from benchmarks.common import Row, best_times, in_rebound

# a = 1, e = 0.5
BODIES = {
    "mass": [0.999, 0.001],
    "position": [[0, 0, 0], [0.5, 0, 0]],
    "velocity": [[0, 0, 0], [0, np.sqrt(3), 0]],
}
ORBITS = 2000
END = 2 * np.pi * ORBITS
ENERGY_ERROR = 1e-8


def ours(integrator: dict[str, float]) -> nbody.Run:
    keys = {"time": {"end": END}, "output": {"frames": 2}, "integrator": integrator}
    return nbody.simulate({"bodies": [BODIES], **keys})


def our_error(eta: float) -> float:
    return ours({"eta": eta}).energy_error[-1]


def peers_error(epsilon: float) -> float:
    sim = in_rebound(BODIES)
    sim.integrator = "ias15"
    sim.integrator.epsilon = epsilon
    sim.move_to_com()
    energy = sim.energy()
    with warnings.catch_warnings(action="ignore"):  # of the loose settings
        sim.integrate(END)
    return abs(sim.energy() / energy - 1)


def measure() -> Iterator[Row]:
    for label, integrator in ("fixed", {"dt": 0.01}), ("adaptive", {}):
        (seconds,) = best_times(partial(ours, integrator), repeats=15)
        steps = ours(integrator).summary["steps"]
        yield Row(f"Two bodies, one {label} step", f"{seconds / steps * 1e9:.0f} ns")

    eta = next(e for e in np.arange(30, 1, -1) / 1000 if our_error(e) <= ENERGY_ERROR)
    epsilon = next(e for e in np.geomspace(1e-3, 1e-9, 61) if peers_error(e) <= ENERGY_ERROR)
    seconds, peer = best_times(partial(our_error, eta), partial(peers_error, epsilon), repeats=5)
    yield Row(
        f"Two bodies, {ORBITS:,} orbits at e = 0.5",
        f"{seconds:.3f} s for {our_error(eta):.0e} (eta {eta:g})",
        f"IAS15: {peer:.3f} s for {peers_error(epsilon):.0e} (epsilon {epsilon:.0e})",
        f"{peer / seconds:.1f}× faster" if seconds < peer else f"{seconds / peer:.1f}× slower",
    )
