"""Richardson's extrapolation of a leapfrog, whose error is a series in the square of its step."""

import math
from collections.abc import Sequence


def extrapolation_weights(substeps: Sequence[int]) -> tuple[float, ...]:
    """Of the results with those numbers n of substeps: Lagrange's polynomials in 1/n², at zero."""
    return tuple(math.prod(n * n / (n * n - m * m) for m in substeps if m != n) for n in substeps)
