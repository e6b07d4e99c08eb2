"""Builds the method and the step scheme that a scenario's `integrator` asks for."""

from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any

import numpy as np

from nbody.bodies import Bodies
from nbody.bodies.timescales import inside_out
from nbody.core.steps.block import block_steps
from nbody.core.steps.own import OwnStep
from nbody.core.steps.shared import shared_step
from nbody.core.system import System
from nbody.methods import METHODS
from nbody.methods.aarseth.kernel import aarseth
from nbody.methods.hermite.groups.kernel import Grouped, with_code
from nbody.methods.hermite.kernel import hermite
from nbody.methods.regularized.kernel import regularized
from nbody.methods.runge_kutta.kernel import RungeKutta, kept_between_steps, runge_kutta
from nbody.methods.runge_kutta.tableaus import TABLEAUS, Tableau
from nbody.methods.wisdom_holman.kernel import wisdom_holman
from nbody.modes.nbody.checks import can_touch
from nbody.modes.nbody.groups import with_groups
from nbody.modes.nbody.settings import Integrator, Settings

# Up to here a shared step is as fast as block steps, and it conserves momentum to round-off.
_MOST_BODIES_ON_A_SHARED_STEP = 16

# A fixed step is too long if the method, at this share of its coarsest eta, wants less than this
# share of it. Methods make sure that round-off is not the reason before they ask for so little.
FIXED_STEP_ALARM = 0.5


def is_keplerian(settings: Settings, bodies: Bodies) -> bool:
    """Whether every body is on an undisturbed conic."""
    sources = np.count_nonzero(settings.gravity.G * bodies.masses)
    is_pure = not (settings.gravity.softening or settings.forces)
    return is_pure and (sources == 1 or sources == len(bodies) == 2)


def _hermite(order: int, settings: Settings, bodies: Bodies, eta: float) -> Any:
    integrator = settings.integrator
    method = hermite(order, len(bodies), eta, bool(integrator.dt), bool(integrator.symmetric))
    return with_groups(method, settings, bodies, eta) if integrator.groups else method


def _runge_kutta(tableau: Tableau, settings: Settings, bodies: Bodies, eta: float) -> Any:
    return runge_kutta(tableau, len(bodies), eta)


def _wisdom_holman(settings: Settings, bodies: Bodies, eta: float) -> Any:
    G, integrator = settings.gravity.G, settings.integrator
    corrects, is_exact = integrator.correctors is not False, is_keplerian(settings, bodies)
    return wisdom_holman(
        G * bodies.masses, inside_out(bodies, G), integrator.dt or 0, eta, is_exact, corrects
    )


def _regularized(settings: Settings, bodies: Bodies, eta: float) -> Any:
    return regularized(settings.gravity.G * bodies.masses, eta, can_touch(settings, bodies))


_BUILDERS: dict[str, Callable[[Settings, Bodies, float], Any]] = {
    **{f"hermite{order}": partial(_hermite, order) for order in (4, 6, 8)},
    "aarseth": lambda settings, bodies, eta: aarseth(len(bodies), eta),
    "regularized": _regularized,
    "wisdom_holman": _wisdom_holman,
    **{name: partial(_runge_kutta, tableau) for name, tableau in TABLEAUS.items()},
}


def with_defaults(settings: Settings, bodies: int) -> Integrator:
    """The settings that are in effect, with nothing left to choose."""
    integrator = settings.integrator
    if integrator.dt is not None:
        return integrator.model_copy(update={"steps": "shared"})
    steps = integrator.steps
    if steps == "auto":
        is_shared = (
            integrator.symmetric
            or settings.megno
            or METHODS[integrator.method].has_own_steps
            or (bodies <= _MOST_BODIES_ON_A_SHARED_STEP and not integrator.groups)
        )
        steps = "shared" if is_shared else "block"
    eta = integrator.eta or METHODS[integrator.method].default_eta
    groups, is_hermite = integrator.groups, METHODS[integrator.method].is_hermite
    if groups is None and is_hermite and steps == "block" and not settings.gravity.softening:
        groups = True
    return integrator.model_copy(update={"steps": steps, "eta": eta, "groups": groups})


def build_method(settings: Settings, bodies: Bodies) -> Any:
    """`bodies` are in the order of the system's columns."""
    integrator = settings.integrator
    eta = integrator.eta or FIXED_STEP_ALARM * METHODS[integrator.method].coarsest_eta
    return _BUILDERS[integrator.method](settings, bodies, eta)


def build_steps(integrator: Integrator, bodies: int) -> Any:
    if METHODS[integrator.method].has_own_steps:
        return OwnStep()
    if integrator.steps == "block":
        return block_steps(bodies)
    return shared_step(integrator.dt, bool(integrator.symmetric))


@singledispatch
def ready(method: Any) -> Any:
    """With any code that it has asked for since the loop last ran."""
    return method


@singledispatch
def worth_saving(method: Any, system: System) -> tuple[Any, System]:
    """Both, without what a checkpoint can do without."""
    return method, system


ready.register(Grouped, with_code)
worth_saving.register(RungeKutta, kept_between_steps)
