"""A binary's inner motion: Kepler's, with the perturbers' tide as kicks.

Both run in the regularised variable s, for which dt = r ds, and so are smooth at any eccentricity.
Kicks at Gauss's points leave errors of εh⁶ and ε²h² for a tide ε (Laskar and Robutel 2001).
"""

import math
from typing import Any

from nbody.core.jit import inline
from nbody.core.kepler import kepler_step, stumpff
from nbody.core.simd import Pack, cross, dot, norm, store
from nbody.methods.hermite.groups.perturbers import Perturbers, acceleration_at, place
from nbody.methods.hermite.groups.subsystems import OFFSET, OWN_GM, TRIAL, Subsystems, apart

_NODE = math.sqrt(0.15)
_DRIFTS = (0.5 - _NODE, _NODE, _NODE, 0.5 - _NODE)
_KICKS = (5 / 18, 8 / 18, 5 / 18)
_ERROR_SHARE = 0.01  # of the tolerance, for one step
_STEPS_AT_A_TIME = 64
_MOST_ROUNDS = 10**9


@inline
def binding(x: Pack, v: Pack, gm: float) -> float:
    """β = GM/a."""
    return float(2 * gm / norm(x) - dot(v, v))


@inline
def apsides(x: Pack, v: Pack, gm: float) -> tuple[float, float]:
    """The apocentre is infinite unless the orbit is bound."""
    beta, spin = binding(x, v, gm), cross(x, v)
    larger = gm + math.sqrt(max(gm * gm - beta * dot(spin, spin), 0.0))  # GM (1 + e)
    return dot(spin, spin) / larger, larger / beta if beta > 0 else math.inf


@inline
def drift(x: Pack, v: Pack, gm: float, beta: float, s: float) -> tuple[Pack, Pack, float, float]:
    """Also returns the new β, and the time that it takes."""
    r0, radial = norm(x), dot(x, v)
    c1, c2, c3 = stumpff(beta * s * s)
    g1, g2 = s * c1, s * s * c2
    g, r = r0 * g1 + radial * g2, r0 + radial * g1 + (gm - beta * r0) * g2
    moved, kicked = g * v - (gm * g2 / r0) * x, (gm * g1 / (r * r0)) * x + (gm * g2 / r) * v
    x, v, taken = x + moved, v - kicked, g + gm * s * s * s * c3
    # The three must agree, or their errors grow. Near pericentre, x and v would give a poor β.
    if 2 * r * beta < gm:
        return x, math.sqrt((2 * gm / norm(x) - beta) / dot(v, v)) * v, beta, taken
    return x, v, binding(x, v, gm), taken


@inline
def _longest_angle(tide: float, error: float) -> float:
    """In eccentric anomaly, of a step with that error."""
    return float(min(1.5, 3.7 * (error / tide) ** (1 / 6), 14 * math.sqrt(error) / tide))


@inline
def move_binary(subsystems: Subsystems, group: Any, perturbers: Perturbers, time: float) -> None:
    """Write its TRIAL, that long after the group's time."""
    table, gm, error = subsystems.table, group.gm, _ERROR_SHARE * subsystems.tolerance
    first, second = group.members[0], group.members[1]
    x, v = apart(table, OFFSET, group, 1, 0), apart(table, OFFSET + 3, group, 1, 0)
    share, angle, elapsed = table[OWN_GM, second] / gm, _longest_angle(group.tide, error), 0.0
    beta = binding(x, v, gm)
    for done in range(_MOST_ROUNDS):
        left = time - elapsed
        there, then = kepler_step(x, v, gm, left)
        # The kicks change how long the steps take. What is left of the time soon needs none.
        span = (beta * left + (dot(there, then) - dot(x, v))) / gm
        turn = abs(span) * math.sqrt(abs(beta))
        if perturbers.columns < 2 or (done and not turn * group.tide > 0.1 * error):
            x, v = there, then
            break
        steps = max(math.ceil(min(turn / angle, 1e15)), 1)
        for _ in range(min(max(steps - 1, 1), _STEPS_AT_A_TIME)):
            for k in range(len(_DRIFTS)):
                x, v, beta, taken = drift(x, v, gm, beta, _DRIFTS[k] * span / steps)
                elapsed += taken
                if k < len(_KICKS):
                    place(perturbers, elapsed)
                    tide = acceleration_at(perturbers, (1 - share) * x) - acceleration_at(
                        perturbers, -share * x
                    )
                    kick = (_KICKS[k] * span / steps * norm(x)) * tide
                    v, beta = v + kick, beta - dot(kick, 2.0 * v + kick)
    for row, relative in (TRIAL, x), (TRIAL + 3, v):
        store(table, row, first, -share * relative)
        store(table, row, second, relative - share * relative)
