"""Says why a run that went on is not to be trusted, and what to change."""

import numpy as np

from nbody.bodies import Bodies
from nbody.methods import CHEAPEST, DEFAULT, METHODS
from nbody.methods.base import Overruled
from nbody.modes.nbody.settings import Integrator, Settings
from nbody.solvers.base import LARGE_FORCE_ERROR
from nbody.storage.records import TOO_MANY_EVENTS

_LARGE_ENERGY_ERROR = 1e-4
_ENERGY_ERROR_TO_AIM_FOR = 1e-6
# A first-order method that needs a step shorter than this share of its own is the wrong method.
_LEAST_SHRINKING = 1e-3
# The tree's forces and its potential are both approximate, so no step keeps its energy much
# better than its forces. Up to this many times their error is expected.
_ENERGY_PER_FORCE_ERROR = 5
# A fixed step is too long if the method, at this share of its coarsest eta, wants less than this
# share of it. Methods make sure that round-off is not the reason before they ask for so little.
FIXED_STEP_ALARM = 0.5
# Where no energy error can show it, a fixed step is too long this many times sooner.
_BLIND_MARGIN = 4


def of_steps(
    settings: Settings,
    bodies: Bodies,
    direction: float,
    span: float,
    energy_error: float,
    force_error: float,
    overruled: Overruled,
) -> list[str]:
    """Reasons to distrust the steps of a run. The energy is blind to massless bodies."""
    integrator, found = settings.integrator, []
    # Without the tree the force error is NaN, which `fmax` passes over.
    expected = np.minimum(_ENERGY_PER_FORCE_ERROR * force_error, LARGE_FORCE_ERROR)
    allowed = max(_LARGE_ENERGY_ERROR, (settings.accuracy and settings.accuracy.energy) or 0)
    if energy_error > np.fmax(allowed, expected):
        aim = np.fmax(_ENERGY_ERROR_TO_AIM_FOR, expected / _ENERGY_PER_FORCE_ERROR)
        found.append(_large_energy_error(energy_error, aim, settings, span))
    if found:
        advice = [settings.solver.advice] * (force_error > _LARGE_ENERGY_ERROR)
        advice += dict.fromkeys(force.advice for force in settings.forces)
        found[0] = " ".join(filter(None, [found[0], *advice]))
    margin = _BLIND_MARGIN if settings.forces and not energy_error else 1
    is_too_long = overruled.step < margin * FIXED_STEP_ALARM * min(integrator.dt or 0, span)
    own = settings.method.warnings(settings, bodies, direction, overruled if is_too_long else None)
    if own is not None:
        return own + found
    if is_too_long:
        return found or [_long_fixed_step(overruled, settings)]
    is_coarse = (integrator.eta or 0) > METHODS[integrator.method].coarsest_eta
    return found or ([_coarse_eta(integrator)] if is_coarse else [])


def of_events(hops: int, is_cut_short: bool) -> list[str]:
    resting = (
        "bodies rest on one another. Lasting contact is not modelled: it is kept up by hops of "
        "1e-4 of their size, which is slow and only roughly right. `collisions: merge` avoids it."
    )
    return [resting] * (hops > 0) + [TOO_MANY_EVENTS] * is_cut_short


def _or_adapt(settings: Settings) -> str:
    if not settings.solver.is_exact:
        return ""
    if settings.method.default_eta:
        return ", or remove it to get adaptive steps"
    return f", or use the adaptive {DEFAULT.name}"


def _large_energy_error(error: float, aim: float, settings: Settings, span: float) -> str:
    integrator = settings.integrator
    order = METHODS[integrator.method].order
    key, value = ("dt", integrator.dt) if integrator.dt else ("eta", integrator.eta)
    shrinking = (aim / min(error, 1.0)) ** (1 / order)
    better = shrinking * (min(integrator.dt, span) if integrator.dt else value or 0)
    advice = f"Lower `integrator.{key}` from {value:g} to about {float(f'{better:.1g}'):g}"
    if order == 1 and shrinking < _LEAST_SHRINKING:
        higher = f"{DEFAULT.name} without a `dt`" if settings.solver.is_exact else CHEAPEST.name
        advice = (
            f"{integrator.method} is of first order, so ten times the steps only divide its error "
            f"by ten. Use {higher}"
        )
    elif integrator.dt:
        advice += _or_adapt(settings)
    if not settings.gravity.softening:
        advice += "; if bodies nearly collide, set `gravity.softening`"
    return f"the energy error reached {error:.1e}, so the results are not reliable. {advice}."


def _long_fixed_step(overruled: Overruled, settings: Settings) -> str:
    (wanted, time, name), dt = overruled, settings.integrator.dt
    return (
        f"the fixed step of {dt:g} is too long to follow {name!r} near t = {time:.10g}. "
        f"Lower `integrator.dt` to {wanted / 5:.1g} or less{_or_adapt(settings)}."
    )


def _coarse_eta(integrator: Integrator) -> str:
    return (
        f"an `integrator.eta` of {integrator.eta:g} gives steps too long to follow an orbit. "
        f"Lower it toward the default, {METHODS[integrator.method].default_eta:g}."
    )
