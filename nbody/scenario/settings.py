"""Every key of a scenario but the entries of `bodies`, with its default."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from nbody.scenario.section import Section, fault_in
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


class Gravity(Section):
    solver: Annotated[str, one_of("direct")] = "direct"
    softening: NotNegative = 0.0
    G: NotNegative = 1.0


class Integrator(Section):
    method: Annotated[str, one_of("hermite4")] = "hermite4"
    eta: Positive | None = None
    steps: Annotated[str, one_of("auto", "shared", "block")] = "auto"
    dt: Positive | None = None

    @model_validator(mode="after")
    def _fixed_or_adaptive(self) -> Self:
        if self.dt is not None and self.eta is not None:
            raise fault_in("dt", "fixes the step, but `eta` makes it adaptive; keep one of them")
        if self.dt is not None and self.steps == "block":
            raise fault_in("dt", "fixes the step, but block steps are adaptive; keep one of them")
        return self


class Time(Section):
    start: Number = 0.0
    end: Number | None = None  # stepping by hand needs none


class Output(Section):
    every: Positive | None = None
    frames: WholeNumber | None = None

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        if self.every is not None and self.frames is not None:
            raise fault_in("frames", "and `every` both set the frames; keep one of them")
        if self.frames is not None and self.frames < 2:
            raise fault_in("frames", "must be at least 2: the start and the end")
        return self


class Settings(Section):
    name: Name | None = None
    description: Text | None = None
    mode: Annotated[str, one_of("nbody")] = "nbody"
    units: Annotated[str, one_of("nbody")] = "nbody"
    bodies: Annotated[list[Any], LIST] = Field(exclude=True)  # each entry is checked by its kind
    center: Switch = False
    gravity: Gravity = Field(default_factory=Gravity)
    integrator: Integrator = Field(default_factory=Integrator)
    time: Time = Field(default_factory=Time)
    output: Output = Field(default_factory=Output)
