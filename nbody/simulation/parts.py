"""Picks the method and the step scheme that a scenario's `integrator` asks for."""

from collections.abc import Callable
from typing import Any, NamedTuple

from nbody.kernels.methods.hermite4 import hermite4
from nbody.kernels.steps.block import block_steps
from nbody.kernels.steps.shared import SharedStep, fixed_step
from nbody.scenario.settings import Integrator


class Method(NamedTuple):
    build: Callable[[int, float], Any]  # from the number of bodies and eta
    order: int
    default_eta: float
    # Steps longer than this eta gives do not follow an orbit.
    coarsest_eta: float


METHODS = {"hermite4": Method(hermite4, order=4, default_eta=0.02, coarsest_eta=0.5)}

# Up to here a shared step is as fast as block steps, and it conserves momentum to round-off.
_MOST_BODIES_ON_A_SHARED_STEP = 16

# A fixed step is too long if the method, at this share of its coarsest eta, wants less than this
# share of it. Methods make sure that round-off is not the reason before they ask for so little.
FIXED_STEP_ALARM = 0.5


def with_defaults(integrator: Integrator, bodies: int) -> Integrator:
    """The settings that are in effect, with nothing left to choose."""
    if integrator.dt is not None:
        return integrator.model_copy(update={"steps": "shared"})
    steps = integrator.steps
    if steps == "auto":
        steps = "shared" if bodies <= _MOST_BODIES_ON_A_SHARED_STEP else "block"
    eta = integrator.eta or METHODS[integrator.method].default_eta
    return integrator.model_copy(update={"steps": steps, "eta": eta})


def build_method(integrator: Integrator, bodies: int) -> Any:
    method = METHODS[integrator.method]
    return method.build(bodies, integrator.eta or FIXED_STEP_ALARM * method.coarsest_eta)


def build_steps(integrator: Integrator, bodies: int) -> Any:
    if integrator.dt is not None:
        return fixed_step(integrator.dt)
    return block_steps(bodies) if integrator.steps == "block" else SharedStep()
