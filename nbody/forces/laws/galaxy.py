"""Fixed potentials of galaxies. The first three parameters of each are its centre."""

import math

import numpy as np

from nbody.arrays import Array
from nbody.core.simd import Pack, component, components, dot, join, norm, xyz
from nbody.forces.laws.law import Law, Parameters

# Nearer the centre than this many scale radii, the terms of NFW's enclosed mass cancel.
_CUSP = 0.01


def _miyamoto_nagai(
    p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float
) -> Pack:
    """φ = −GM/√(R² + (a + √(z² + b²))²): Plummer's sphere if a = 0, and a point if b = 0 too."""
    gm, a, b = p[3:6]
    x = x - xyz(p[0], p[1], p[2])
    px, py, z = components(x)
    height = math.sqrt(z * z + b * b)
    d2 = px * px + py * py + (a + height) ** 2
    pull, steeper = gm / (d2 * math.sqrt(d2)), a / height if a else 0.0
    crossing = (component(v, 2) / height) ** 2 if a else 0.0
    rate2 = pull * (1 + steeper) + dot(v, v) / d2 + crossing
    return join(-pull * xyz(px, py, z * (1 + steeper)), rate2)


def _miyamoto_nagai_energy(
    p: Parameters, x: Array, v: Array, mass: Array, source_mass: float
) -> Array:
    gm, a, b = p[3:6]
    px, py, z = np.moveaxis(x - p[:3], -1, 0)
    return np.asarray(-gm / np.sqrt(px * px + py * py + (a + np.hypot(z, b)) ** 2))


def _nfw(p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float) -> Pack:
    """φ = −GM ln(1 + r/a)/r."""
    gm, a = p[3:5]
    x = x - xyz(p[0], p[1], p[2])
    r = norm(x)
    if r == 0:
        return join(0.0 * x, (dot(v, v) + gm / a) / (_CUSP * a) ** 2)
    s = r / a
    enclosed = math.log1p(s) - s / (1 + s)
    if s < _CUSP:
        enclosed = 0.0
        for n in range(10, 1, -1):
            enclosed = (n - 1) / n - s * enclosed
        enclosed *= s * s
    pull = gm * enclosed / r**3
    return join(-pull * x, (dot(v, v) + pull * r * r) / (r * r + (_CUSP * a) ** 2))


def _nfw_energy(p: Parameters, x: Array, v: Array, mass: Array, source_mass: float) -> Array:
    gm, a = p[3:5]
    s = np.maximum(np.linalg.norm(x - p[:3], axis=-1) / a, 1e-100)
    return np.asarray(-gm / a * np.log1p(s) / s)


def _logarithmic(
    p: Parameters, t: float, x: Pack, v: Pack, mass: float, source_mass: float
) -> Pack:
    """φ = (v₀²/2) ln(core² + R² + z²/q²)."""
    speed, core, flattening = p[3:6]
    x = x - xyz(p[0], p[1], p[2])
    stretched = x * xyz(1.0, 1.0, 1 / flattening**2)
    d2 = core * core + dot(x, stretched)
    return join((-speed * speed / d2) * stretched, (speed * speed + dot(v, v)) / d2)


def _logarithmic_energy(
    p: Parameters, x: Array, v: Array, mass: Array, source_mass: float
) -> Array:
    speed, core, flattening = p[3:6]
    d2 = core**2 + (((x - p[:3]) / (1, 1, flattening)) ** 2).sum(-1)
    return np.asarray(speed**2 / 2 * np.log(d2))


MIYAMOTO_NAGAI = Law(_miyamoto_nagai, _miyamoto_nagai_energy)
NFW = Law(_nfw, _nfw_energy)
LOGARITHMIC = Law(_logarithmic, _logarithmic_energy)
