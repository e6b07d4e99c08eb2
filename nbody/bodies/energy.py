"""The potential energy of starting bodies, without compiled code."""

import numpy as np

from nbody.arrays import Array

MOST_FOR_EVERY_PAIR = 10_000
_ROWS_AT_ONCE = 32


def shell_binding_energy(masses: Array, radii: Array) -> float:
    """Σ mᵢ M(<rᵢ)/rᵢ, as if each were a spherical shell. It costs only a sort."""
    order = np.argsort(radii, kind="stable")
    masses, radii = masses[order], radii[order]
    return float((masses[1:] * np.cumsum(masses)[:-1] / radii[1:]).sum())


def binding_energy(masses: Array, positions: Array) -> float:
    """Σ mᵢmⱼ/rᵢⱼ. Very many bodies are taken as spherical shells about the origin."""
    if len(masses) > MOST_FOR_EVERY_PAIR:
        return shell_binding_energy(masses, np.linalg.norm(positions, axis=1))
    total, axes = 0.0, np.ascontiguousarray(positions.T)
    for start in range(0, len(masses), _ROWS_AT_ONCE):
        rows = np.s_[start : start + _ROWS_AT_ONCE]
        x, y, z = (axis[rows, None] - axis[start:] for axis in axes)
        r2 = x * x + y * y + z * z
        r2[np.tril_indices(len(r2))] = np.inf  # each pair once
        total += (masses[rows] * (masses[start:] / np.sqrt(r2)).sum(1)).sum()
    return float(total)
