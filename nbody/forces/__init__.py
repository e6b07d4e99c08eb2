"""The entries of `forces`. A new kind is a subclass of Force in KINDS, and a kernel's law."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from nbody.forces import central, galaxy, gas, pushes
from nbody.forces.base import Force
from nbody.keys.section import by_kind

KINDS: dict[str, type[Force]] = {
    "relativity": central.Relativity,
    "j2": central.Oblateness,
    "radiation": central.Radiation,
    "drag": gas.Drag,
    "migration": gas.Migration,
    "field": pushes.Field,
    "thrust": pushes.Thrust,
    "point_mass": galaxy.PointMass,
    "plummer": galaxy.Plummer,
    "miyamoto_nagai": galaxy.MiyamotoNagai,
    "nfw": galaxy.Nfw,
    "logarithmic": galaxy.Logarithmic,
    "custom": pushes.Custom,
}

AnyForce = Annotated[
    Any,
    by_kind(KINDS),
    BeforeValidator(lambda f: {"kind": "custom", "function": f} if callable(f) else f),
]
