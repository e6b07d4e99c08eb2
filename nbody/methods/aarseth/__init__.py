"""Aarseth's divided-difference scheme of order 4, which the Hermite methods replaced."""

from typing import TYPE_CHECKING

from nbody.arrays import Array
from nbody.methods.base import Cost, Method
from nbody.methods.hermite.weights import two_point_rule

if TYPE_CHECKING:
    from nbody.core.method import Setup, Stepper


class Aarseth(Method):
    needs_exact_solver = "needs the jerk, which the {solver} does not give"

    def build(self, setup: "Setup") -> "Stepper":
        from nbody.methods.aarseth import kernel

        return kernel.stepper(setup)

    def quadrature(self) -> Array:
        return two_point_rule(2)


AARSETH = Aarseth(
    "aarseth", 4, default_eta=0.01, coarsest_eta=0.4, fair_step=0.02, cost=Cost(pair=1.1)
)
