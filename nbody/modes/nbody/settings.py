"""The keys of `mode: nbody`."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from nbody.events import AnyTrigger, Collisions
from nbody.forces import AnyForce
from nbody.keys.section import Section, fault_in, may_be_short, measured
from nbody.keys.units import GRAVITATIONAL_CONSTANT, LENGTH, TIME, Units
from nbody.keys.values import (
    LIST,
    NotNegative,
    Positive,
    Switch,
    one_of,
)
from nbody.methods import METHODS
from nbody.scenario.settings import CommonSettings, of_mode
from nbody.solvers import SOLVERS, solver_faults


class Gravity(Section):
    elsewhere: ClassVar = dict.fromkeys(["mass", "radius"], of_mode("uniform", "nbody"))

    solver: Annotated[str, one_of(*SOLVERS)] = "direct"
    theta: Positive | None = None
    softening: Annotated[NotNegative, measured(LENGTH)] = 0.0
    G: Annotated[NotNegative, measured(GRAVITATIONAL_CONSTANT)] = Field(default=1.0)

    @model_validator(mode="before")
    @classmethod
    def _is_not_a_field(cls, given: Any) -> Any:
        if given is not None and not isinstance(given, Mapping):
            raise ValueError(
                "as a strength or vector needs `mode: uniform`; for G, write `gravity: {G: ...}`"
            )
        return given

    @model_validator(mode="after")
    def _suits_the_solver(self) -> Self:
        for fault in solver_faults(self.solver, self.theta):
            raise fault_in(*fault)
        return self

    def in_units(self, units: Units) -> Self:
        """With the G of those units, unless one is given."""
        return self if "G" in self.model_fields_set else self.model_copy(update={"G": units.G})


class Integrator(Section):
    method: Annotated[str, one_of(*METHODS)] = "hermite4"
    eta: Positive | None = None
    steps: Annotated[str, one_of("auto", "shared", "block")] = "auto"
    dt: Annotated[Positive, measured(TIME)] | None = None
    symmetric: Switch | None = None
    correctors: Switch | None = None
    groups: Switch | None = None

    @model_validator(mode="after")
    def _suit_the_method(self) -> Self:
        method = METHODS[self.method]
        if method.default_eta is None and (self.eta is not None or self.steps == "block"):
            key = "steps" if self.eta is None else "eta"
            raise fault_in(key, f"is for adaptive methods, but {self.method} takes a fixed `dt`")
        if self.symmetric and not method.is_hermite:
            raise fault_in(
                "symmetric", f"is an option of the Hermite methods, not of {self.method}"
            )
        if self.symmetric and self.steps == "block":
            raise fault_in("symmetric", "needs a shared or a fixed step, not block steps")
        if self.groups and not method.is_hermite:
            raise fault_in("groups", f"is an option of the Hermite methods, not of {self.method}")
        if self.groups and (self.dt or self.symmetric or self.steps == "shared"):
            raise fault_in("groups", "needs block steps, not a shared, symmetric or fixed step")
        if self.correctors is not None and self.method != "wisdom_holman":
            raise fault_in("correctors", f"is an option of wisdom_holman, not of {self.method}")
        return self

    @model_validator(mode="after")
    def _fixed_or_adaptive(self) -> Self:
        if self.dt is not None and self.eta is not None:
            raise fault_in("dt", "fixes the step, but `eta` makes it adaptive; keep one of them")
        if self.dt is not None and self.steps == "block":
            raise fault_in("dt", "fixes the step, but block steps are adaptive; keep one of them")
        return self


class Settings(CommonSettings):
    center: Switch = False
    megno: Switch = False
    gravity: Gravity = Field(default_factory=Gravity)
    integrator: Integrator = Field(default_factory=Integrator)
    forces: Annotated[list[AnyForce], LIST] = Field(default_factory=list)
    collisions: Annotated[Collisions, may_be_short("collisions")] = Field(
        default_factory=Collisions
    )
    events: Annotated[list[AnyTrigger], LIST] = Field(default_factory=list)
