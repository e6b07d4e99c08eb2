"""What collisions, events and forces cost, beside the same run without them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numba

import nbody
from benchmarks.common import Row, best_times
from benchmarks.data import nbabel


@numba.njit
def _field(t: float, position: Any, velocity: Any) -> tuple[float, float, float]:
    return 0.0, 0.0, -1e-3


def _added(job: str, plain: dict[str, Any], changed: dict[str, Any], threads: int = 1) -> Row:
    jobs = [partial(nbody.simulate, s, threads=threads) for s in (plain, plain | changed)]
    without, seconds = best_times(*jobs, repeats=7)
    return Row(job, f"{seconds:.3f} s", f"{without:.3f} s without", f"{seconds / without - 1:+.0%}")


def measure() -> Iterator[Row]:
    name, bodies = "NBabel's input1k", nbabel("input1k")
    common = {"output": {"frames": 2}, "time": {"end": 1}}
    cluster = {"bodies": [bodies], "integrator": {"eta": 0.1}, **common}
    # Too small to touch, so that both runs take the same steps.
    sized = {"bodies": [bodies | {"radius": 1e-6}]}
    yield _added(f"Looking for collisions in {name}", cluster, sized)
    shared = cluster | {"integrator": {"method": "leapfrog", "dt": 0.002}}
    shared["gravity"] = {"softening": 0.05}
    yield _added("The same with `leapfrog`", shared, sized)
    galaxy = {"forces": [{"kind": "plummer", "mass": 1, "scale_radius": 5}]}
    yield _added(f"A fixed potential on {name}", cluster, galaxy)

    pair = [{"mass": 1}, {"mass": 1e-3, "position": [1, 0], "velocity": [0, 1.1]}]
    orbit = {"bodies": pair, **common, "time": {"end": 10_000}}
    yield _added("Two bodies, with each pericentre", orbit, {"events": [{"kind": "pericenter"}]})
    field = {"forces": [{"kind": "field", "acceleration": [0, 0, -1e-3]}]}
    yield _added("Two bodies in a built-in field", orbit, field)
    yield _added("Two bodies in a user's own field", orbit, {"forces": [_field]})
