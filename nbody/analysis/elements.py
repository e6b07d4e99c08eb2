"""A body's orbital elements in each frame of a run."""

from collections.abc import Sequence

import numpy as np

from nbody.arrays import Indices
from nbody.keys.selection import selected, unmatched
from nbody.orbits.elements import Elements, elements_from
from nbody.orbits.hierarchy import barycenter, center_of
from nbody.storage.run import RunData, blocks_of, index_in, setup_of
from nbody.storage.summary import mutual_gravity

__all__ = ["Elements", "center_in", "elements_of"]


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
    setup, body = setup_of(run), index_in(run, name)
    if not mutual_gravity(setup.settings).get("G"):
        raise ValueError("this run has no orbits, since its bodies do not attract each other")
    start = setup.bodies
    if around is None:
        gm = setup.settings["gravity"]["G"] * start.masses
        center = center_of(body, gm, start.positions, start.velocities)
        if not len(center):
            raise ValueError(f"{name!r} has nothing to go round, since no other body has mass")
        return center
    patterns = [around] if isinstance(around, str) else [str(item) for item in around]
    for cause in unmatched(patterns, start.names):
        raise KeyError(cause)
    center = np.flatnonzero(selected(patterns, start.names) & (np.arange(len(start)) != body))
    if not len(center):
        raise ValueError(f"{name!r} cannot go round itself; give another body as `around`")
    if not start.masses[[body, *center]].any():
        raise ValueError(f"{name!r} has no such orbit, since neither it nor its centre has mass")
    return center
