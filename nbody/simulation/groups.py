"""Which bodies may be replaced by a centre of mass, and how weak a tide may be left out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbody.kernels.groups.roster import new_roster
from nbody.kernels.methods.grouped import grouped
from nbody.scenario.bodies import Bodies
from nbody.scenario.checks import can_touch
from nbody.scenario.methods import METHODS
from nbody.scenario.selection import selected
from nbody.scenario.settings import Settings

# At the method's default eta, and at most. It goes as eta⁴, to keep pace with a step's error.
_TOLERANCE, _LOOSEST = 1e-8, 1e-6


def _kinds(settings: Settings, names: tuple[str, ...]) -> NDArray[np.int64]:
    """By the potentials that a body feels. Negative where a centre of mass cannot stand for it."""
    kinds, is_alone = np.zeros(len(names), np.int64), np.zeros(len(names), bool)
    for force in settings.forces:
        if force.is_potential:
            kinds = np.unique(2 * kinds + force.acts_on(names), return_inverse=True)[1]
        else:
            is_alone |= force.acts_on(names) | selected([force.source_name or ""], names)
    for trigger in settings.events:
        is_alone |= selected([trigger.around or ""], names)
        is_alone |= trigger.covers(names) & (trigger.kind != "escape")
    return np.where(is_alone, -1, kinds)


def with_groups(hermite: Any, settings: Settings, bodies: Bodies, eta: float) -> Any:
    method = METHODS[settings.integrator.method]
    tolerance = min(_TOLERANCE * min(eta / (method.default_eta or eta), 10) ** 4, _LOOSEST)
    roster = new_roster(
        settings.gravity.G * bodies.masses,
        bodies.radii * can_touch(settings, bodies),
        _kinds(settings, bodies.names),
        float(np.abs(bodies.positions).max()),
        max(tolerance, np.finfo(float).eps),
        eta * 2.0 ** (-method.order / 2),  # a first prediction lacks the higher derivatives
    )
    return grouped(hermite, roster)
