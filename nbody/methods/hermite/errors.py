"""The Hermite methods' errors in a step, as measured on random planetary systems."""

from nbody.core.error_estimate import ErrorTerms

# By order: the limit; the error in the phase; and that in the energy, with one pass and with two.
_ERRORS = {
    4: (2.0, 0.015, 0.003, 0.003),
    6: (2.6, 1e-4, 2e-4, 2e-6),
    8: (3.2, 3e-7, 1.3e-7, 1.3e-7),
}
# With block steps a body also feels the errors of its sources' predictions, which weigh more beside
# its own at a higher order.
_IN_BLOCKS = {4: 1.5, 6: 2.0, 8: 10.0}
# Beyond about 0.85 radians a step, errors in the eighth order's predictor feed on themselves. An
# adaptive step shrinks from that, but a fixed one cannot.
_FIXED_LIMITS = {8: 2.3}


def error_terms(
    order: int, passes: int, is_symmetric: bool, is_in_step: bool, is_fixed: bool
) -> ErrorTerms:
    limit, phase, *drifts = _ERRORS[order]
    if is_symmetric:  # its energy keeps the offset that it starts with
        return ErrorTerms(order, phase, phase * 4 ** (order / 2 - 2), 0.0, order + 2, limit)
    drift = drifts[passes - 1]
    if is_fixed:
        limit = _FIXED_LIMITS.get(order, limit)
    if not is_in_step:  # and no step is longer than it wants, so the limit is farther off
        drift, limit = _IN_BLOCKS[order] * drift, 1.2 * limit
    return ErrorTerms(order, phase, phase / 4, drift, order + 2, limit)
