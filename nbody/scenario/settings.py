"""Every key of a scenario but the entries of `bodies`, with its default."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, PlainSerializer, PlainValidator, field_validator, model_validator

from nbody.scenario.dates import TimeOrDate, is_date
from nbody.scenario.events import AnyTrigger, Collisions
from nbody.scenario.forces import AnyForce
from nbody.scenario.methods import METHODS
from nbody.scenario.section import Section, fault_in, may_be_short, measured
from nbody.scenario.shapes import Shape, either, texts_named
from nbody.scenario.solvers import SOLVERS, solver_faults
from nbody.scenario.sweep import Sweep
from nbody.scenario.units import GRAVITATIONAL_CONSTANT, LENGTH, NAMED, TIME, Units, checked_units
from nbody.scenario.values import (
    LIST,
    Name,
    NotNegative,
    Number,
    Positive,
    Switch,
    Text,
    WholeNumber,
    one_of,
)
from nbody.scenario.view import View

UNIFORM_MODE = "is a key of `mode: uniform`, but this scenario's mode is nbody"

UnitsKey = Annotated[
    Units,
    PlainValidator(checked_units),
    PlainSerializer(lambda units: units.given),
    Shape(either({"enum": list(NAMED)}, texts_named("length", "mass", "time"))),
]


class Gravity(Section):
    elsewhere: ClassVar = dict.fromkeys(["mass", "radius"], UNIFORM_MODE)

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


class Time(Section):
    start: Annotated[Number, measured(TIME)] = 0.0
    end: TimeOrDate | None = None  # stepping by hand needs none

    @field_validator("start", mode="before")
    @classmethod
    def _is_not_a_date(cls, given: Any) -> Any:
        if is_date(given):
            raise ValueError(
                "must be a time; give the starting date as `date`, to `model: solar_system` or to "
                "a Horizons file"
            )
        return given


class Output(Section):
    every: Annotated[Positive, measured(TIME)] | None = None
    frames: WholeNumber | None = None

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        if self.every is not None and self.frames is not None:
            raise fault_in("frames", "and `every` both set the frames; keep one of them")
        if self.frames is not None and self.frames < 2:
            raise fault_in("frames", "must be at least 2: the start and the end")
        return self


class CommonSettings(Section):
    """The keys of every mode."""

    name: Name | None = None
    description: Text | None = None
    mode: str = "nbody"  # checked before the rest
    units: UnitsKey = NAMED["nbody"]
    bodies: Annotated[list[Any], LIST] = Field(exclude=True)  # each entry is checked by its kind
    time: Time = Field(default_factory=Time)
    output: Output = Field(default_factory=Output)
    view: View | None = None
    sweep: Sweep | None = Field(default=None, exclude=True)  # a single run ignores it


class Settings(CommonSettings):
    elsewhere: ClassVar = dict.fromkeys(["ground", "walls", "controls"], UNIFORM_MODE)

    center: Switch = False
    megno: Switch = False
    gravity: Gravity = Field(default_factory=Gravity)
    integrator: Integrator = Field(default_factory=Integrator)
    forces: Annotated[list[AnyForce], LIST] = Field(default_factory=list)
    collisions: Annotated[Collisions, may_be_short("collisions")] = Field(
        default_factory=Collisions
    )
    events: Annotated[list[AnyTrigger], LIST] = Field(default_factory=list)
