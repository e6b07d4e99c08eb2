"""A body's orbital elements in each frame of a run."""

from collections.abc import Sequence

import numpy as np

from nbody.arrays import Indices
from nbody.orbits.elements import Elements, elements_from
from nbody.orbits.hierarchy import barycenter
from nbody.scenario.centers import center_among
from nbody.storage.run import RunData, blocks_of, bodies_at_start_of, index_in, setup_of
from nbody.storage.summary import mutual_gravity


def elements_of(
    run: RunData, name: str, around: str | Sequence[str] | None, frames: range | None = None
) -> Elements:
    """NaN in the frames where the body, or all that it is around, is gone."""
    bodies = np.append(index_in(run, name), center_in(run, name, around))
    G, parts = setup_of(run).settings["gravity"]["G"], []
    for masses, x, v in blocks_of(run, range(len(run.times)) if frames is None else frames, bodies):
        relative = (each[:, 0] - barycenter(masses[:, 1:], each[:, 1:]) for each in (x, v))
        parts.append(elements_from(G * (masses[:, 1:].sum(1) + masses[:, 0]), *relative))
    return Elements(*map(np.concatenate, zip(*parts, strict=True)))


def center_in(run: RunData, name: str, around: str | Sequence[str] | None) -> Indices:
    """The indices of the bodies named; by default, of those that it goes round at the start."""
    body, G = index_in(run, name), mutual_gravity(setup_of(run).settings).get("G", 0)
    return center_among(bodies_at_start_of(run, body), G, body, around)
