"""Kepler's equation for every conic at once, counted from pericentre.

In units where q = GM = 1 it reads t = s + e s³ c₃((1 − e) s²), with Stumpff's function c₃. Nothing
in it is singular at e = 1.
"""

import math

import numpy as np

from nbody.arrays import Array

_SERIES_BELOW = 4.0
_SERIES_TERMS = 13
_MOST_ITERATIONS = 100


def stumpff(z: Array) -> tuple[Array, Array]:
    """c₂(z) and c₃(z)."""
    is_small = np.abs(z) < _SERIES_BELOW
    small, large = np.where(is_small, z, 0.0), np.where(is_small, 1.0, z)
    c2 = c3 = np.zeros_like(small)
    for k in reversed(range(_SERIES_TERMS)):
        c2 = 1 / math.factorial(2 * k + 2) - small * c2
        c3 = 1 / math.factorial(2 * k + 3) - small * c3
    x = np.sqrt(np.abs(large))
    half, whole = (np.where(large > 0, np.sin(a), np.sinh(a * (large < 0))) for a in (x / 2, x))
    return (
        np.where(is_small, c2, 2 * (half / x) ** 2),
        np.where(is_small, c3, (x - whole) / (x * large)),
    )


def _anomaly(e: Array, t: Array) -> Array:
    """For t ≥ 0, and up to half a period. There t(s) is convex, so Newton's method converges
    from any upper bound."""
    root = np.sqrt(np.abs(1 - e))
    with np.errstate(all="ignore"):
        on_hyperbola = np.arcsinh((t * root**3 + np.arcsinh(t * root)) / e)
        s = np.fmin(t, np.cbrt(np.pi**2 * t / e))
        s = np.fmin(s, np.where(e < 1, np.pi, on_hyperbola) / root)
    is_done = np.zeros(s.shape, bool)
    for _ in range(_MOST_ITERATIONS):
        c2, c3 = stumpff((1 - e) * s * s)
        step = (s + e * s**3 * c3 - t) / (1 + e * s * s * c2)
        s = np.where(is_done, s, s - step)
        is_done |= ~(np.abs(step) > 1e-11 * s)
        if is_done.all():
            break
    return s


def in_plane_at_time(e: Array, t: Array) -> tuple[Array, Array, Array, Array]:
    """x, y, vx and vy, with pericentre on +x, for q = GM = 1."""
    e, t = np.broadcast_arrays(e, t)
    period = 2 * np.pi / np.where(e < 1, 1 - e, 1.0) ** 1.5
    t = t - np.where(e < 1, period * np.rint(t / period), 0.0)
    s = np.copysign(_anomaly(e, np.abs(t)), t)
    z = (1 - e) * s * s
    c2, c3 = stumpff(z)
    r, h, along = 1 + e * s * s * c2, np.sqrt(1 + e), s * (1 - z * c3)
    return 1 - s * s * c2, h * along, -along / r, h * (1 - z * c2) / r
