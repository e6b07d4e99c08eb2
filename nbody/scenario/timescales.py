"""How fast the starting bodies move about each other."""

import numpy as np
from numpy.typing import NDArray

from nbody.scenario.bodies import Bodies

Array = NDArray[np.float64]

_MOST_PAIRS = 1_000_000


def inside_out(bodies: Bodies, G: float) -> NDArray[np.int64]:
    """The heaviest body, then the others by semi-major axis; or by distance, if unbound."""
    center = int(bodies.masses.argmax())
    r, v = (array - array[center] for array in (bodies.positions, bodies.velocities))
    gm = G * (bodies.masses + bodies.masses[center])
    with np.errstate(all="ignore"):
        distance = np.linalg.norm(r, axis=1)
        a = 1 / (2 / distance - (v * v).sum(1) / gm)
    size = np.where(a > 0, a, distance)
    size[center] = -1
    return np.argsort(size, kind="stable")


def pericenter_times(bodies: Bodies, G: float, direction: float) -> Array:
    """The time in which each body turns a radian at pericentre (Wisdom 2015).

    Its orbit is about the barycentre of those inside it. The time is infinite for the central
    body and for one that is leaving for good, and zero for one that falls straight in.
    """
    order = inside_out(bodies, G)
    masses = bodies.masses[order]
    inside = np.cumsum(masses)
    r, v = (
        array[order][1:] - (np.cumsum(masses[:, None] * array[order], 0) / inside[:, None])[:-1]
        for array in (bodies.positions, bodies.velocities)
    )
    gm, times = G * inside[1:], np.full(len(bodies), np.inf)
    with np.errstate(all="ignore"):
        h2, energy = (
            (np.cross(r, v) ** 2).sum(1),
            (v * v).sum(1) / 2 - gm / np.linalg.norm(r, axis=1),
        )
        e = np.sqrt(np.maximum(1 + 2 * energy * h2 / gm**2, 0))
        turn = np.sqrt((h2 / (gm * (1 + e))) ** 3 / (gm * (1 + e)))
    is_leaving = (energy >= 0) & (direction * (r * v).sum(1) > 0)
    times[order[1:]] = np.where(is_leaving | np.isnan(turn), np.inf, turn)
    return times


def shortest_timescale(bodies: Bodies, G: float, softening: float) -> float:
    """Of free fall or fly-by between any two, now; from a sample, if there are very many pairs."""
    sources = np.flatnonzero(G * bodies.masses)
    targets = np.arange(0, len(bodies), 1 + len(bodies) * len(sources) // _MOST_PAIRS)[:, None]
    r2, v2 = (
        ((a[sources] - a[targets]) ** 2).sum(-1) for a in (bodies.positions, bodies.velocities)
    )
    r2 = np.where(sources == targets, np.inf, r2 + softening**2)
    gm = G * (bodies.masses[sources] + bodies.masses[targets])
    with np.errstate(all="ignore"):
        return float(np.maximum(gm / r2**1.5, v2 / r2).max(initial=0) ** -0.5)
