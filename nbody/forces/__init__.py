"""The entries of `forces`. A new kind is a `Force` in a file of its own, listed here."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from nbody.forces import (
    custom,
    drag,
    field,
    galaxy,
    mass_loss,
    migration,
    oblateness,
    radiation,
    relativity,
    thrust,
)
from nbody.forces.base import Force
from nbody.keys.section import by_kind

KINDS: dict[str, type[Force]] = {
    "relativity": relativity.Relativity,
    "j2": oblateness.Oblateness,
    "radiation": radiation.Radiation,
    "drag": drag.Drag,
    "migration": migration.Migration,
    "mass_loss": mass_loss.MassLoss,
    "field": field.Field,
    "thrust": thrust.Thrust,
    "point_mass": galaxy.PointMass,
    "plummer": galaxy.Plummer,
    "miyamoto_nagai": galaxy.MiyamotoNagai,
    "nfw": galaxy.Nfw,
    "logarithmic": galaxy.Logarithmic,
    "custom": custom.Custom,
    "system": custom.SystemForce,
}

AnyForce = Annotated[
    Any,
    by_kind(KINDS),
    BeforeValidator(lambda f: {"kind": "custom", "function": f} if callable(f) else f),
]
