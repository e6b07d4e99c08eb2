"""Random numbers of the shapes that the models need."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import PlainValidator

from nbody.arrays import Array, Indices
from nbody.keys.shapes import NUMBER, Shape, either, list_of
from nbody.keys.values import checked_number, is_list


def _checked_range(value: Any) -> tuple[float, float]:
    ends = list(map(checked_number, value if is_list(value) else [value, value]))
    if len(ends) != 2 or not 0 < ends[0] <= ends[1]:
        raise ValueError("must be the least and the most, both above zero, as in [2, 3.5]")
    return ends[0], ends[1]


Range = Annotated[
    tuple[float, float], PlainValidator(_checked_range), Shape(either(NUMBER, list_of(NUMBER)))
]


def directions(rng: Generator, count: int) -> Array:
    z, angle = rng.uniform(-1, 1, count), rng.uniform(0, 2 * np.pi, count)
    level = np.sqrt(1 - z * z)
    return np.column_stack([level * np.cos(angle), level * np.sin(angle), z])


def power_law(shares: Array, slope: float, least: float, most: float) -> Array:
    """The values below which those shares lie, where dN/dx ∝ x^slope."""
    span, power = np.log(most / least), slope + 1
    if power == 0:
        return np.asarray(least * np.exp(shares * span))
    if power > 0:  # counted from the end where nothing overflows
        return np.asarray(most * np.exp(np.log1p((1 - shares) * np.expm1(-power * span)) / power))
    return np.asarray(least * np.exp(np.log1p(shares * np.expm1(power * span)) / power))


def by_rejection(
    rng: Generator, count: int, propose: Callable[[Indices], tuple[Array, Array]]
) -> Array:
    """`propose` gives a value for each of those indices, and its chance of being kept."""
    values, waiting = np.empty(count), np.arange(count)
    while len(waiting):
        values[waiting], chance = propose(waiting)
        waiting = waiting[rng.random(len(waiting)) >= chance]
    return values
