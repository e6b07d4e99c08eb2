"""The key `units` of a file: what its bare numbers are in."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import PlainValidator

from nbody.keys.shapes import Shape, either, texts_named
from nbody.keys.units import (
    ANGLE,
    LENGTH,
    MASS,
    NAMED,
    SPEED,
    TIME,
    Dimension,
    Units,
    checked_units,
    in_si,
)

_DIMENSIONS = {"length": LENGTH, "mass": MASS, "time": TIME, "velocity": SPEED}


class FileUnits(NamedTuple):
    """Each in SI units. The velocity need not be the length over the time: Msun, pc, km/s."""

    sizes: dict[str, float]

    @classmethod
    def of(cls, units: Units) -> "FileUnits":
        return cls(dict(zip(("length", "mass", "time"), units.sizes or (), strict=False)))

    def factor(self, dimension: Dimension, wanted: Units) -> float:
        """What converts to the scenario's units. Raises ValueError."""
        if dimension == ANGLE or (not self.sizes and wanted.is_bare):
            return 1.0
        if wanted.is_bare:
            raise ValueError("is in real units, but the scenario's `units` is nbody; set that too")
        if not self.sizes:
            raise ValueError("is in nbody units, which have no size; say what they stand for")
        sizes, powers = dict(self.sizes), dimension[1:]
        if "velocity" in sizes and dimension == SPEED:
            sizes = {"length": sizes["velocity"], "time": 1.0}
        elif "velocity" in sizes and "length" in sizes:
            sizes.setdefault("time", sizes["length"] / sizes["velocity"])
        keys = "length", "mass", "time"
        for key, power in zip(keys, powers, strict=True):
            if power and key not in sizes:
                other = " or `velocity`" * (dimension == SPEED and key == "time")
                raise ValueError(f"needs a unit of `{key}`{other} in the file's `units`")
        length, mass, time = (sizes.get(key, 1.0) for key in keys)
        return wanted.converting(Units("", sizes=(length, mass, time)), dimension)


def _checked(given: Any) -> FileUnits:
    if not isinstance(given, Mapping):
        return FileUnits.of(checked_units(given))
    if not given or given.keys() - _DIMENSIONS.keys():
        raise ValueError(
            "takes the keys length, mass, and time or velocity, "
            "as in {length: pc, mass: Msun, velocity: km/s}"
        )
    return FileUnits({key: in_si(str(unit), _DIMENSIONS[key]) for key, unit in given.items()})


FileUnitsKey = Annotated[
    FileUnits,
    PlainValidator(_checked),
    Shape(either({"enum": list(NAMED)}, texts_named(*_DIMENSIONS))),
]
