"""The key `orbit`, and the rules for elements, wherever they are given."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import PlainValidator, ValidationInfo, model_validator

from nbody.arrays import Array
from nbody.keys.changes import PERIS, PHASES, SIZES
from nbody.keys.dates import Dates, checked_date, is_date
from nbody.keys.section import Fault, Measured, Section, fault_in, measured
from nbody.keys.selection import Selection
from nbody.keys.shapes import DATE, NUMBER, Shape, either, list_of
from nbody.keys.units import ANGLE, LENGTH, TIME, Dimension
from nbody.keys.values import Numbers, checked_numbers, is_list
from nbody.orbits.angles import signed
from nbody.orbits.states import Conic, State

ELEMENTS: dict[str, Dimension | None] = {
    "a": LENGTH,
    "q": LENGTH,
    "period": TIME,
    "e": None,
    **dict.fromkeys(("i", "node", *PERIS, *PHASES[:3]), ANGLE),
    "pericenter_time": TIME,
}

_OTHER_NAMES = {
    "around": "primary parent center centre about",
    "a": "semi_major_axis semimajor_axis sma radius r",
    "period": "P T",
    "e": "eccentricity ecc",
    "i": "inclination inc incl",
    "node": "Omega raan lan om",
    "peri": "omega w argp",
    "peri_longitude": "pomega varpi",
    "true_anomaly": "f nu",
    "mean_anomaly": "M ma",
    "mean_longitude": "L l lambda",
    "pericenter_time": "tp Tp",
}


def _times_or_dates(value: Any, info: ValidationInfo) -> Any:
    if is_list(value) and any(map(is_date, value[:1])):
        return Dates(np.array([checked_date(item) for item in value]))
    if is_date(value):
        return Dates(np.array(checked_date(value)))
    return checked_numbers(info.context.units.bare(value, TIME))  # type: ignore[union-attr]


_Angles = Annotated[Numbers, measured(ANGLE)]
_WHEN = either(NUMBER, DATE)
_Times = Annotated[Any, PlainValidator(_times_or_dates), Shape(either(_WHEN, list_of(_WHEN)))]


class Orbit(Section):
    """Each element is one number, or in an entry of arrays may have one for each body."""

    elsewhere: ClassVar = {
        other: f"is not a key here; did you mean {key!r}?"
        for key, others in _OTHER_NAMES.items()
        for other in others.split()
    }

    around: Selection | None = None
    a: Annotated[Numbers, measured(LENGTH)] | None = None
    q: Annotated[Numbers, measured(LENGTH)] | None = None
    period: Annotated[Numbers, measured(TIME)] | None = None
    e: Numbers | None = None
    i: _Angles | None = None
    node: _Angles | None = None
    peri: _Angles | None = None
    peri_longitude: _Angles | None = None
    true_anomaly: _Angles | None = None
    mean_anomaly: _Angles | None = None
    mean_longitude: _Angles | None = None
    pericenter_time: Annotated[_Times, Measured(TIME)] | None = None

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> Self:
        for key in self.model_fields_set:
            if getattr(self, key) is None:
                raise fault_in(
                    key, f"has no value; give a {'name' if key == 'around' else 'number'}"
                )
        for key, cause in repeats(self.elements):
            raise fault_in(key, cause)
        return self

    @property
    def elements(self) -> dict[str, Any]:
        """Those that are given."""
        return {key: getattr(self, key) for key in ELEMENTS if getattr(self, key) is not None}

    @property
    def lengths(self) -> dict[str, int]:
        """Of the elements that have a value for each body."""
        arrays = {k: v.days if isinstance(v, Dates) else v for k, v in self.elements.items()}
        return {key: len(array) for key, array in arrays.items() if array.ndim}


def repeats(keys: Collection[str]) -> Iterator[Fault]:
    for rivals, what in (SIZES, "size"), (PERIS, "pericentre"), (PHASES, "place on the orbit"):
        given = [key for key in rivals if key in keys]
        if len(given) > 1:
            yield given[1], f"and `{given[0]}` both give the {what}; keep one of them"


def faults(elements: Mapping[str, Array]) -> Iterator[tuple[str, int, str]]:
    """Each as its key, the index of its body and its cause."""
    given = dict(zip(elements, np.broadcast_arrays(*elements.values(), [0]), strict=False))
    e = given.get("e", np.zeros_like(next(iter(given.values()))))
    limit = np.degrees(np.arccos(-1 / np.maximum(e, 1)))
    no_parabola = "is always zero on a parabola; give `true_anomaly` or `pericenter_time`"
    rules: list[tuple[str, Any, str]] = [
        ("e", lambda x: x < 0, "must be zero or more, not {x:g}"),
        ("q", lambda x: x <= 0, "must be above zero, not {x:g}"),
        ("period", lambda x: x <= 0, "must be above zero, not {x:g}"),
        ("period", lambda x: e >= 1, "is for an ellipse, but `e` is {e:.12g}; give `q`"),
        ("a", lambda x: e == 1, "is infinite for a parabola; give `q`"),
        ("a", lambda x: (e < 1) & (x <= 0), "must be above zero when `e` is below 1, not {x:g}"),
        ("a", lambda x: (e > 1) & (x >= 0), "must be below zero when `e` is above 1; or give `q`"),
        ("i", lambda x: np.abs(x) > 180, "must be from -180 to 180 degrees, not {x:g}"),
        ("mean_anomaly", lambda x: e == 1, no_parabola),
        ("mean_longitude", lambda x: e >= 1, "is for an ellipse; give `pericenter_time`"),
        (
            "true_anomaly",
            lambda x: (e >= 1) & (np.abs(signed(x)) >= limit * (1 - 1e-15)),
            "must be within {limit:.6g} degrees of pericentre when `e` is {e:.12g}, not {x:g}",
        ),
    ]
    for key, is_broken, cause in rules:
        for k in np.flatnonzero(is_broken(given[key])).tolist() if key in given else ():
            yield key, k, cause.format(x=given[key][k], e=e[k], limit=limit[k])


def relative_state(elements: Mapping[str, Array], gm: Array, now: float) -> State:
    """Of elements without faults, with any date already made a time."""
    e, i, node = (elements.get(key, np.zeros(())) for key in ("e", "i", "node"))
    peri = elements.get("peri", np.zeros(()))
    if "peri_longitude" in elements:
        peri = elements["peri_longitude"] - node
    if "period" in elements:
        q = np.cbrt(gm * (elements["period"] / (2 * np.pi)) ** 2) * (1 - e)
    else:
        q = elements["q"] if "q" in elements else elements["a"] * (1 - e)
    conic = Conic(gm, q, e, i, node, peri)
    if "pericenter_time" in elements:
        return conic.at_time(now - elements["pericenter_time"])
    if "mean_longitude" in elements:
        return conic.at_mean_anomaly(elements["mean_longitude"] - node - peri)
    if "mean_anomaly" in elements:
        return conic.at_mean_anomaly(elements["mean_anomaly"])
    return conic.at_true_anomaly(elements.get("true_anomaly", np.zeros(())))
