"""The coefficients of the Hermite method that evaluates k derivatives, and so has order 2k."""

from functools import cache
from math import factorial, perm
from typing import NamedTuple

import numpy as np


class Weights(NamedTuple):
    """With a₀⁽ⁿ⁾ and a₁⁽ⁿ⁾ at the two ends of a step h, and sums over n < k:

    Δv = Σ kick[n] hⁿ⁺¹ (a₀⁽ⁿ⁾ + (−1)ⁿ a₁⁽ⁿ⁾)
    Δx = h (v₀ + v₁)/2 + Σ shift[n] hⁿ⁺² (a₀⁽ⁿ⁾ − (−1)ⁿ a₁⁽ⁿ⁾)
    hᵏ⁺ᵐ a₁⁽ᵏ⁺ᵐ⁾ = Σ hⁿ (start[m][n] a₀⁽ⁿ⁾ + end[m][n] a₁⁽ⁿ⁾)
    """

    kick: tuple[float, ...]
    shift: tuple[float, ...]
    start: tuple[tuple[float, ...], ...]
    end: tuple[tuple[float, ...], ...]


def _quadrature(k: int) -> np.ndarray:
    """Hermite's two-point rule: 1/2, 1/12 for k = 2."""
    return np.array([perm(k, n + 1) / (perm(2 * k, n + 1) * factorial(n + 1)) for n in range(k)])


def two_point_rule(k: int) -> np.ndarray:
    """Its weights at the start, and at the end."""
    return np.array([_quadrature(k), _quadrature(k) * (-1) ** np.arange(k)])


@cache
def weights(k: int, is_symmetric: bool) -> Weights:
    # The position is the exact integral of the polynomial through both ends, which is the next
    # rule up. Going twice as far from the plain rule cancels the steady turning of a Kepler orbit's
    # pericentre (Kokubo and Makino 2004; Dittmann 2020 for the higher orders).
    shift, plain = _quadrature(k + 1)[1:], np.append(_quadrature(k)[1:], 0)
    shift = 2 * shift - plain if is_symmetric else shift

    # The derivatives at the start (s = −1) and the end of Σ cₘ sᵐ/m!; inverted, the cₘ from them.
    at_start = [
        [(-1) ** (m - n) / factorial(m - n) if m >= n else 0 for m in range(2 * k)]
        for n in range(k)
    ]
    higher = np.linalg.inv(np.vstack([at_start, np.eye(k, 2 * k)]))[k:].round()  # whole numbers
    start, end = (tuple(map(tuple, half.tolist())) for half in (higher[:, :k], higher[:, k:]))
    return Weights(tuple(_quadrature(k).tolist()), tuple(shift.tolist()), start, end)
