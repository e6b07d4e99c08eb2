"""Which bodies may be replaced by a centre of mass, and how weak a tide may be left out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Array
from nbody.bodies import Bodies
from nbody.keys.selection import selected
from nbody.methods import METHODS
from nbody.methods.hermite.groups.kernel import grouped
from nbody.methods.hermite.groups.subsystems import new_subsystems
from nbody.modes.nbody.checks import can_touch
from nbody.modes.nbody.settings import Settings

# At the method's default eta, and at most. It goes as eta⁴, to keep pace with a step's error.
_TOLERANCE, _LOOSEST = 1e-8, 1e-6
# A group escapes when its centre does, so it must be a point beside that distance.
_SHARE_OF_ESCAPE = 1e-3


def _limits(settings: Settings, names: tuple[str, ...]) -> tuple[NDArray[np.int64], Array]:
    """Each body's kind, and the size of the widest group that it may be in.

    Bodies of a kind feel the same potentials and escape alike. It is negative where a centre of
    mass cannot stand for the body.
    """
    is_alone, widest, traits = np.zeros(len(names), bool), np.full(len(names), np.inf), []
    for force in settings.forces:
        if force.is_potential:
            traits.append(force.covers(names))
        else:
            is_alone |= force.covers(names) | selected([force.center or ""], names)
    for trigger in settings.events:
        is_alone |= selected([trigger.around or ""], names)
        if trigger.kind == "escape":
            traits.append(watched := trigger.covers(names))
            widest[watched] = np.minimum(widest[watched], _SHARE_OF_ESCAPE * trigger.distance)
        else:
            is_alone |= trigger.covers(names)
    kinds = np.zeros(len(names), np.int64)
    for trait in traits:
        kinds = np.unique(2 * kinds + trait, return_inverse=True)[1]
    return np.where(is_alone, -1, kinds), widest


def with_groups(hermite: Any, settings: Settings, bodies: Bodies, eta: float) -> Any:
    method = METHODS[settings.integrator.method]
    tolerance = min(_TOLERANCE * min(eta / (method.default_eta or eta), 10) ** 4, _LOOSEST)
    subsystems = new_subsystems(
        settings.gravity.G * bodies.masses,
        bodies.radii * can_touch(settings, bodies),
        *_limits(settings, bodies.names),
        float(np.abs(bodies.positions).max()),
        max(tolerance, np.finfo(float).eps),
        eta * 2.0 ** (-method.order / 2),  # a first prediction lacks the higher derivatives
    )
    return grouped(hermite, subsystems)
