"""How fast the starting bodies move about each other."""

import numpy as np
from numpy.typing import NDArray

from nbody.scenario.bodies import Bodies

Array = NDArray[np.float64]

_MOST_PAIRS = 1_000_000


def orbit_of(r: Array, v: Array, gm: Array) -> tuple[Array, Array]:
    """For relative states: the distance of pericentre, and the eccentricity."""
    h2 = (np.cross(r, v) ** 2).sum(-1)
    energy = (v * v).sum(-1) / 2 - gm / np.linalg.norm(r, axis=-1)
    e = np.sqrt(np.maximum(1 + 2 * energy * h2 / gm**2, 0))
    return h2 / (gm * (1 + e)), e


def pericenter_times(r: Array, v: Array, gm: Array) -> Array:
    """The time to turn a radian at pericentre (Wisdom 2015)."""
    q, e = orbit_of(r, v, gm)
    return np.sqrt(q**3 / (gm * (1 + e)))


def heliocentric(bodies: Bodies, G: float) -> tuple[int, Array, Array, Array]:
    """The heaviest body, and each body's position, velocity and GM relative to it."""
    center = int(bodies.masses.argmax())
    r, v = (array - array[center] for array in (bodies.positions, bodies.velocities))
    return center, r, v, G * (bodies.masses + bodies.masses[center])


def inside_out(bodies: Bodies, G: float) -> NDArray[np.int64]:
    """The heaviest body, then the others by semi-major axis; or by distance, if unbound."""
    center, r, v, gm = heliocentric(bodies, G)
    with np.errstate(all="ignore"):
        distance = np.linalg.norm(r, axis=1)
        a = 1 / (2 / distance - (v * v).sum(1) / gm)
    size = np.where(a > 0, a, distance)
    size[center] = -1
    return np.argsort(size, kind="stable")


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
