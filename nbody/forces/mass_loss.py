"""Isotropic loss of mass, which changes a body's gravity and gives it no push."""

from typing import Annotated, Any, ClassVar

from nbody.algebra import Pack, exp
from nbody.forces.base import Force
from nbody.keys.section import measured
from nbody.keys.units import TIME
from nbody.keys.values import Positive

# Of `mass_time`. The methods follow the change within a segment as a perturbation.
_SEGMENT = 0.01
_GONE = 20  # after this many, two billionths of the mass are left, and segments double


class MassLoss(Force):
    example: ClassVar = {"bodies": "Star", "mass_time": 100}

    mass_time: Annotated[Positive, measured(TIME)]  # in which the mass falls by e

    @property
    def is_anchored(self) -> bool:
        return False

    def longest_segment(self, acted: float) -> float:
        return _SEGMENT * self.mass_time if acted < _GONE * self.mass_time else acted

    @staticmethod
    def mass_after(p: Any, elapsed: Pack, mass: Pack) -> Pack:
        return mass * exp(-elapsed / p.mass_time)
