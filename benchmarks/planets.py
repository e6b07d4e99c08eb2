"""The outer solar system."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import heyoka
import numpy as np

import nbody
from benchmarks.common import (
    Row,
    Trial,
    best_times,
    first_within,
    ias15_error,
    in_rebound,
    ladder,
    loosest,
    our_error,
    rebound_error,
    speed_up,
)
from benchmarks.work_precision import draw

G = 2.95912208286e-4  # the scenario's, in au, days and solar masses
YEARS = 100_000
END = 365.25 * YEARS
ENERGY_ERROR = 1e-12
DUST, DUST_END = 10_000, 200_000
STEPS = [500, 300, 200, 100, 60, 40, 30, 25, 20, 15]  # each divides the span
ETAS = [0.3, 0.2, 0.15, 0.12, 0.11, 0.1, 0.09, 0.07]
EPSILONS = [1e-2, 1e-3, 1e-4, 3e-5, 2e-5, 1e-5, 1e-7]
TOLERANCES = [1e-9, 1e-12, 1e-14, 1e-15, 1e-16]


@cache
def planets() -> dict[str, np.ndarray]:
    """The Sun, the four giants and Pluto, with G = 1."""
    run = nbody.simulate(nbody.Scenario("outer_solar_system", {"time.end": 0}))
    return {"mass": G * run.masses[0], "position": run.positions[0], "velocity": run.velocities[0]}


def with_dust() -> dict[str, np.ndarray]:
    """Without Pluto, and with a belt from 40 to 50 au on orbits of e up to about 0.1."""
    rng = np.random.default_rng(1)
    radius, angle = rng.uniform(40, 50, (DUST, 1)), rng.uniform(0, 2 * np.pi, DUST)
    giants = {key: values[:5] for key, values in planets().items()}
    x, v = giants["position"][1], giants["velocity"][1]
    plane = np.linalg.qr(np.column_stack([x, v]))[0].T
    plane[1] *= np.sign(np.cross(*plane) @ np.cross(x, v))
    out, along = (
        np.column_stack([np.cos(a), np.sin(a)]) @ plane for a in (angle, angle + np.pi / 2)
    )
    velocity = np.sqrt(G / radius) * (along + rng.normal(0, 0.02, along.shape))
    dust = {"mass": np.zeros(DUST), "position": radius * out, "velocity": velocity}
    return {key: np.concatenate([giants[key], dust[key]]) for key in dust}


def whfast(bodies: dict[str, np.ndarray], dt: float, coordinates: str = "jacobi") -> Any:
    sim = in_rebound(bodies)
    sim.N_active, sim.integrator, sim.dt = np.count_nonzero(bodies["mass"]), "whfast", dt
    sim.integrator.safe_mode, sim.integrator.coordinates = 0, coordinates
    sim.integrator.corrector = 11 if coordinates == "jacobi" else 0
    return sim


def whfast_error(dt: float) -> float:
    return rebound_error(whfast(planets(), dt), END)


@cache
def _taylor(tolerance: float) -> Any:
    equations = heyoka.model.nbody(6, masses=list(planets()["mass"]))
    fastest = {"fast_math": True, "slp_vectorize": True}
    return heyoka.taylor_adaptive(equations, np.zeros(36), tol=tolerance, **fastest)


def heyoka_error(tolerance: float) -> float:
    m, x, v = planets().values()
    integrator = _taylor(tolerance)
    integrator.time, integrator.state[:] = 0.0, np.hstack([x, v]).ravel()
    integrator.propagate_until(END)
    state = integrator.state.reshape(6, 6)
    after = in_rebound({"mass": m, "position": state[:, :3], "velocity": state[:, 3:]})
    return abs(after.energy() / in_rebound(planets()).energy() - 1)


def _at_equal_error() -> Iterator[Row]:
    ours = {
        "wisdom_holman": ("dt", partial(our_error, planets(), END, "wisdom_holman"), STEPS),
        "hermite8": ("eta", partial(our_error, planets(), END, "hermite8"), ETAS),
    }
    peers: dict[str, tuple[str, Callable[[float], float], list[float]]] = {
        "IAS15": ("epsilon", partial(ias15_error, planets(), END), EPSILONS),
        "heyoka": ("tol", heyoka_error, TOLERANCES),
        "WHFast": ("dt", whfast_error, STEPS),
    }
    # No code's compiling is timed.
    for method in ours:
        our_error(planets(), 0, method, 1)
    for tolerance in TOLERANCES:
        _taylor(tolerance)
    codes = ours | peers
    curves = {name: list(ladder(run, settings)) for name, (_, run, settings) in codes.items()}
    draw(curves, list(ours), f"The outer solar system for {YEARS:,} years", ENERGY_ERROR)

    best: dict[str, Trial] = {
        name: (loosest if name in ours else first_within)(curves[name], ENERGY_ERROR)
        for name in codes
    }
    jobs = [partial(codes[name][1], best[name].setting) for name in codes]
    seconds = dict(zip(codes, best_times(*jobs, repeats=3), strict=True))

    def result(name: str) -> str:
        setting = f"{codes[name][0]} {best[name].setting:g}"
        return f"{seconds[name]:.2f} s for {best[name].error:.0e} ({setting})"

    for method in ours:
        for peer in peers:
            yield Row(
                f"{YEARS:,} years to {ENERGY_ERROR:g}, `{method}`",
                result(method),
                f"{peer}: {result(peer)}",
                speed_up(seconds[method], seconds[peer]),
            )


def _at_equal_step() -> Iterator[Row]:
    jobs = partial(our_error, planets(), END, "wisdom_holman", 100), partial(whfast_error, 100)
    seconds, peer = best_times(*jobs, repeats=7)
    yield Row(
        f"{YEARS:,} years at dt = 100 days, `wisdom_holman`",
        f"{seconds:.3f} s for {jobs[0]():.1e}",
        f"WHFast: {peer:.3f} s for {jobs[1]():.1e}",
        speed_up(seconds, peer),
    )

    bodies = with_dust()
    sims = [whfast(bodies, 100, each) for each in ("jacobi", "democraticheliocentric")]
    seconds, *peers = best_times(
        partial(our_error, bodies, DUST_END, "wisdom_holman", 100),
        *(lambda sim=sim: sim.copy().integrate(DUST_END) for sim in sims),
        repeats=3,
    )
    yield Row(
        f"The Sun, four giants and {DUST:,} massless bodies, {DUST_END // 100:,} such steps",
        f"{seconds:.2f} s",
        f"WHFast, in the faster of two coordinate systems: {min(peers):.2f} s",
        speed_up(seconds, min(peers)),
    )


def measure() -> Iterator[Row]:
    yield from _at_equal_error()
    yield from _at_equal_step()
