"""What a body is told to do: thrust on a schedule, or a path."""

import math
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from nbody.keys.section import Section, fault_in, measured
from nbody.keys.units import ANGLE, FORCE, LENGTH, SPEED, TIME
from nbody.keys.values import (
    LIST,
    Number,
    Positive,
    Switch,
    Vector,
    checked_number,
    checked_vector,
    is_list,
    is_list_of_lists,
)


def _number_or_vector(value: Any) -> Any:
    return checked_vector(value) if is_list(value) else checked_number(value)


def _waypoints(value: Any) -> list[tuple[float, float, float]]:
    if not is_list(value) or (len(value) and not is_list_of_lists(value)):
        raise ValueError("must be a list of points, as in [[30, 40], [0, 40]]")
    return [checked_vector(point) for point in value]


class Thrust(Section):
    force: Annotated[Any, PlainValidator(_number_or_vector), measured(FORCE)]
    heading: Annotated[Any, PlainValidator(_number_or_vector), measured(ANGLE)] = None
    start: Annotated[Number, measured(TIME)] | None = None
    end: Annotated[Number, measured(TIME)] | None = None

    @model_validator(mode="after")
    def _has_one_direction(self) -> Self:
        if is_list(self.force) and self.heading is not None:
            raise fault_in("heading", "is not needed, since `force` is a vector")
        if not is_list(self.force) and self.heading is None and self.force:
            raise fault_in(
                "force", "needs a `heading`, in degrees from +x toward +y; or give a vector"
            )
        if is_list(self.heading) and not any(self.heading) and self.force:
            raise fault_in("heading", "must have a direction, but is zero")
        if self.start is not None and self.end is not None and self.end < self.start:
            raise fault_in("end", "must not be before `start`")
        return self

    def vector(self) -> list[float]:
        if is_list(self.force):
            return list(self.force)
        if is_list(self.heading):
            return [self.force * part / (math.hypot(*self.heading) or 1) for part in self.heading]
        # Whole quarter turns are taken exactly, so that 90 is straight up.
        quarters, rest = divmod(self.heading or 0.0, 90)
        turned = complex(math.cos(math.radians(rest)), math.sin(math.radians(rest)))
        turned *= self.force * (1, 1j, -1, -1j)[int(quarters) % 4]
        return [turned.real, turned.imag, 0.0]


class Path(Section):
    through: Annotated[Any, PlainValidator(_waypoints), measured(LENGTH)] = Field(
        default_factory=list
    )
    speed: Annotated[Positive, measured(SPEED)]
    loop: Switch = False
    whole_pixels: Switch = False


class Target(Section):
    """A new goal for a body on a path."""

    position: Annotated[Vector, measured(LENGTH)]
    speed: Annotated[Positive, measured(SPEED)] | None = None


class Launch(Section):
    """A new velocity for a free body."""

    velocity: Annotated[Vector, measured(SPEED)]


Thrusts = Annotated[list[Thrust], LIST]
