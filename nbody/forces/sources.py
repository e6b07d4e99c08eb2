"""What a force is measured from: a fixed point, a body, or the barycentre of several."""

import numpy as np

from nbody.arrays import Flags, Indices
from nbody.core.jit import helper, inline
from nbody.core.parts import Part
from nbody.core.simd import Pack, Table, fma, load_like, new_table, store, xyz
from nbody.core.system import (
    POSITION,
    SHIFT,
    TRIAL_ACCELERATION,
    TRIAL_JERK,
    TRIAL_SNAP,
    TRIAL_VELOCITY,
    VELOCITY,
    between,
)

_VECTORS = POSITION, VELOCITY, SHIFT, TRIAL_VELOCITY, TRIAL_ACCELERATION, TRIAL_JERK, TRIAL_SNAP
# Columns of Source.table.
_OFFSET = 0  # from its first body or the origin, in the system's rows; so it keeps its digits
_MASS = 1  # with its derivatives


class Source(Part):
    columns: Indices  # of its bodies. Where there are several, some have mass or none does
    includes: Flags  # the same, by body
    table: Table


def new_source(columns: Indices, origin: tuple[float, ...], count: int) -> Source:
    table, includes = new_table(max(_VECTORS) + 3, 2), np.zeros(count, bool)
    table[POSITION : POSITION + 3, _OFFSET], includes[columns] = origin, True
    return Source(columns, includes, table)


@helper
def _find_barycenter(source: Source, bodies: Table, masses: Table) -> None:
    columns, total = source.columns, source.table[0, _MASS]
    for row in _VECTORS:
        offset = xyz(0.0, 0.0, 0.0)
        for j in columns[1:]:
            share = masses[0, j] / total if total else 1 / len(columns)
            offset = fma(share, between(bodies, row, columns[0], j), offset)
        store(source.table, row, _OFFSET, offset)


@inline
def locate(source: Source, bodies: Table, masses: Table) -> None:
    """In the trial, before anything is measured from it."""
    for row in range(len(masses)):
        source.table[row, _MASS] = 0.0
        for j in source.columns:
            source.table[row, _MASS] += masses[row, j]
    if len(source.columns) > 1:
        _find_barycenter(source, bodies, masses)


@inline
def mass_of(source: Source, like: Pack) -> Pack:
    return load_like(source.table, 0, _MASS, like)


@inline
def relative(source: Source, bodies: Table, row: int, i: int, like: Pack) -> Pack:
    """Those rows of body `i`, less the source's."""
    own = load_like(bodies, row, i, like)
    if len(source.columns):
        own = own - load_like(bodies, row, source.columns[0], like)
    return own - load_like(source.table, row, _OFFSET, like)
