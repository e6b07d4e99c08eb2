"""Two-body motion on any conic, in the universal variable s, for which dt = r ds."""

import math

from nbody.kernels.jit import helper, inline
from nbody.kernels.simd import Pack, dot

_MOST_ITERATIONS = 200
_MOST_HALVINGS = 100
# Halley's method cubes the error, so a step this small leaves none.
_LAST_STEP = 1e-6


@inline
def _stumpff(z: float) -> tuple[float, float, float]:
    """c₁, c₂ and c₃, where cₙ(z) = Σ (−z)ᵏ/(2k + n)!: by that series, and then by doubling."""
    halvings = 0
    while abs(z) > 0.1 and halvings < 600:
        z, halvings = z / 4, halvings + 1
    c2 = c3 = 1.0
    for k in range(6, 0, -1):
        c2 = 1 - z * (1 / ((2 * k + 1) * (2 * k + 2))) * c2
        c3 = 1 - z * (1 / ((2 * k + 2) * (2 * k + 3))) * c3
    c2, c3 = c2 / 2, c3 * (1 / 6)
    c0, c1 = 1 - z * c2, 1 - z * c3
    for _ in range(halvings):
        c0, c1, c2, c3 = 2 * c0 * c0 - 1, c0 * c1, c1 * c1 / 2, (c2 + c0 * c3) / 4
    return c1, c2, c3


@inline
def _solve(x: Pack, v: Pack, gm: float, time: float) -> tuple[Pack, Pack]:
    r0 = math.sqrt(dot(x, x))
    radial, binding = dot(x, v), 2 * gm / r0 - dot(v, v)
    if binding > 0 and binding**3 * time**2 > (math.pi * gm) ** 2:
        period = 2 * math.pi * gm / (binding * math.sqrt(binding))
        time -= period * math.floor(time / period + 0.5)
    # Back in time is forward with the velocity reversed.
    sign = math.copysign(1.0, time)
    time, radial = abs(time), sign * radial

    # Kepler's equation, r₀G₁ + (x·v)G₂ + GM G₃ = t with Gₙ = sⁿcₙ, rises with s. So its root can be
    # bracketed, and bisection takes over wherever Halley's method strays or crawls.
    s = time / r0
    s *= min(max(1 - radial * s / (2 * r0), 0.5), 2.0)
    low, high, step = 0.0, math.inf, math.inf
    g1 = g2 = 0.0
    r = r0
    for _ in range(_MOST_ITERATIONS):
        c1, c2, c3 = _stumpff(binding * s * s)
        g1, g2 = s * c1, s * s * c2
        late = r0 * g1 + radial * g2 + gm * s * s * s * c3 - time
        r = r0 + radial * g1 + (gm - binding * r0) * g2
        if (
            abs(step) <= _LAST_STEP * s and abs(late) <= 1e-14 * s * r
        ) or high - low <= 4e-16 * low:
            break
        low, high = (s, high) if late < 0 else (low, s)
        slope = radial * (1 - binding * g2) + (gm - binding * r0) * g1
        halley = -late * r / (r * r - late * slope / 2)
        if low <= s + halley <= high and abs(halley) <= abs(step) / 2 + 1e-15 * s:
            step = halley
        else:
            step = (2 * s if high == math.inf else (low + high) / 2 if low else s / 8) - s
        s += step

    # Gauss's f and g, with f − 1 and ġ − 1 apart so that small steps keep their digits.
    g = sign * (r0 * g1 + radial * g2)
    return x + (g * v - (gm * g2 / r0) * x), v - (
        (sign * gm * g1 / (r * r0)) * x + (gm * g2 / r) * v
    )


@helper
def kepler_step(x: Pack, v: Pack, gm: float, time: float) -> tuple[Pack, Pack]:
    """The position and velocity that long after, or before, x and v."""
    # From far out on a hyperbola to past its pericentre, the terms of Kepler's equation cancel.
    # So such an approach is made by halves.
    for halvings in range(_MOST_HALVINGS, -1, -1):
        part, r2, v2 = time, dot(x, x), dot(v, v)
        is_far_on_a_hyperbola = v2 * v2 * r2 > (4 * gm) ** 2
        if halvings and is_far_on_a_hyperbola and dot(x, v) * time < 0 and 4 * v2 * time**2 > r2:
            part = math.copysign(0.5 * math.sqrt(r2 / v2), time)
        x, v = _solve(x, v, gm, part)
        time -= part
        if time == 0:
            break
    return x, v
