"""What a solver can sum over the sources: each quantity is a table of sums and a pair term."""

from typing import Any, NamedTuple

from nbody.kernels.jit import implements, operation
from nbody.kernels.simd import Pack, Table, dot, fma, join


@operation
def pair_term(
    quantity: Any, r: Pack, v: Pack, inverse_r: Pack, source_gm: Pack, target_gm: Pack
) -> tuple[Pack, Pack]:
    """Two factors whose product is a source's term in the sum.

    `r` and `v` are the source's position and velocity relative to the target, and `inverse_r` is
    1/√(r² + softening²). The term must vanish with `inverse_r`, which is how lanes are left out.
    """
    raise NotImplementedError


class Potential(NamedTuple):
    """One row: φ = −Σ Gm/r."""

    sums: Table


@implements(pair_term, Potential)
def _potential(
    quantity: Any, r: Pack, v: Pack, inverse_r: Pack, source_gm: Pack, target_gm: Pack
) -> tuple[Pack, Pack]:
    return -1.0 * source_gm, inverse_r


class Acceleration(NamedTuple):
    """Three rows: a = Σ Gm r/r³."""

    sums: Table


@implements(pair_term, Acceleration)
def _acceleration(
    quantity: Any, r: Pack, v: Pack, inverse_r: Pack, source_gm: Pack, target_gm: Pack
) -> tuple[Pack, Pack]:
    return (source_gm * inverse_r) * (inverse_r * inverse_r), r


class AccelerationAndJerk(NamedTuple):
    """Six rows: a, and its rate of change j = Σ Gm (v − 3 (r·v) r/r²)/r³."""

    sums: Table


@implements(pair_term, AccelerationAndJerk)
def _acceleration_and_jerk(
    quantity: Any, r: Pack, v: Pack, inverse_r: Pack, source_gm: Pack, target_gm: Pack
) -> tuple[Pack, Pack]:
    inverse_r2 = inverse_r * inverse_r
    return (source_gm * inverse_r) * inverse_r2, join(r, fma(-3.0 * dot(r, v) * inverse_r2, r, v))


class ForcesAndFlyBys(NamedTuple):
    """Seven rows: a and j, then Σ τ⁻⁴ over each pair's fly-by time r/v.

    The last sees a light body coming long before its pull shows in a or j.
    """

    sums: Table


@implements(pair_term, ForcesAndFlyBys)
def _forces_and_fly_bys(
    quantity: Any, r: Pack, v: Pack, inverse_r: Pack, source_gm: Pack, target_gm: Pack
) -> tuple[Pack, Pack]:
    w, term = pair_term(AccelerationAndJerk(quantity.sums), r, v, inverse_r, source_gm, target_gm)
    fly_by, weights = dot(v, v) * (inverse_r * inverse_r), join(join(w, w), w)
    return join(join(weights, weights), fly_by), join(term, fly_by)


class Encounters(NamedTuple):
    """Two rows of scales that, unlike a and j, cannot cancel between sources.

    The first is the gross pull, Σ Gm/r². The second is Σ τ⁻⁴ over each pair's free-fall time
    √(r³/G(m₁ + m₂)) and fly-by time r/v, a sum that the shortest of them dominates.
    """

    sums: Table


@implements(pair_term, Encounters)
def _encounters(
    quantity: Any, r: Pack, v: Pack, inverse_r: Pack, source_gm: Pack, target_gm: Pack
) -> tuple[Pack, Pack]:
    inverse_r2 = inverse_r * inverse_r
    free_fall = (source_gm + target_gm) * inverse_r * inverse_r2
    fly_by = dot(v, v) * inverse_r2
    return 1.0, join(source_gm * inverse_r2, fma(free_fall, free_fall, fly_by * fly_by))
