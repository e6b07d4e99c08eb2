"""Energy, momentum and angular momentum, and how far they have strayed since the first frame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Below this fraction of K + |U|, the energy counts as zero and is no scale for its own error.
_ZERO_ENERGY = 1e-5


class Conserved(NamedTuple):
    """A quantity for each frame and group of bodies: (frames, groups, components)."""

    value: Array
    size: Array  # the sum of its terms' sizes, which cannot cancel: (frames, groups)


class Conservation:
    """Takes barycentric states, [frame, body, axis], and each body's potential.

    Massless bodies add nothing to the totals. But where at most one body has mass, the totals
    could show no error at all; then each massless body's own energy and angular momentum per
    unit mass are conserved, and the worst of them is reported.
    """

    def __init__(self, masses: Array) -> None:
        self._masses = masses
        self._has_test_orbits = np.count_nonzero(masses) <= 1 and not masses.all()
        self._first: list[Conserved] = []

    def energy(self, velocities: Array, potentials: Array) -> Array:
        return np.asarray(((_squared(velocities) + potentials) * (0.5 * self._masses)).sum(1))

    def errors(self, positions: Array, velocities: Array, potentials: Array) -> list[Array]:
        """The relative errors in energy, momentum and angular momentum: (frames,) each."""
        now = self._measure(positions, velocities, potentials)
        self._first = self._first or [Conserved(c.value[:1], c.size[:1]) for c in now]
        scales = [np.maximum(c.size, first.size) for c, first in zip(now, self._first, strict=True)]

        energy, size = np.abs(self._first[0].value[..., 0]), self._first[0].size
        scales[0] = np.where(energy > _ZERO_ENERGY * size, energy, size)
        return [
            (_length(c.value - first.value) / np.where(scale > 0, scale, 1.0)).max(1)
            for c, first, scale in zip(now, self._first, scales, strict=True)
        ]

    def _measure(self, positions: Array, velocities: Array, potentials: Array) -> list[Conserved]:
        speeds = _length(velocities)
        kinetic = 0.5 * speeds**2
        # Between massive bodies, each pair's energy is in both their potentials.
        potential = potentials if self._has_test_orbits else 0.5 * potentials
        energy = Conserved((kinetic + potential)[..., None], kinetic - potential)
        spin = Conserved(np.cross(positions, velocities), _length(positions) * speeds)
        momentum = self._total(Conserved(velocities, speeds))
        if self._has_test_orbits:
            massless = self._masses == 0
            energy, spin = (Conserved(v[:, massless], s[:, massless]) for v, s in (energy, spin))
            return [energy, momentum, spin]
        return [self._total(energy), momentum, self._total(spin)]

    def _total(self, per_unit_mass: Conserved) -> Conserved:
        weights = self._masses / (self._masses.sum() or 1.0)
        return Conserved(
            np.einsum("b,fbc->fc", weights, per_unit_mass.value)[:, None],
            np.einsum("b,fb->f", weights, per_unit_mass.size)[:, None],
        )


def _squared(vectors: Array) -> Array:
    squares: Array = np.einsum("...c,...c->...", vectors, vectors)
    return squares


def _length(vectors: Array) -> Array:
    return np.sqrt(_squared(vectors))
