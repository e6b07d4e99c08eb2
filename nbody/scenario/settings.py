"""Every key of a scenario but the entries of `bodies`, with its default."""

from typing import Annotated, Any, Self

from pydantic import Field, PlainSerializer, PlainValidator, field_validator, model_validator

from nbody.keys.dates import TimeOrDate, is_date
from nbody.keys.section import Section, fault_in, measured
from nbody.keys.shapes import Shape, either, texts_named
from nbody.keys.units import NAMED, TIME, Units, checked_units
from nbody.keys.values import (
    LIST,
    Name,
    Number,
    Positive,
    Text,
    WholeNumber,
)
from nbody.scenario.sweep import Sweep
from nbody.scenario.view import View

UnitsKey = Annotated[
    Units,
    PlainValidator(checked_units),
    PlainSerializer(lambda units: units.given),
    Shape(either({"enum": list(NAMED)}, texts_named("length", "mass", "time"))),
]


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


def of_mode(other: str, own: str) -> str:
    """What to say of a key that belongs to another mode."""
    return f"is a key of `mode: {other}`, but this scenario's mode is {own}"
