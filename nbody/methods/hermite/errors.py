"""The Hermite methods' errors in a step, as measured on random planetary systems."""

from nbody.core.error_estimate import ErrorTerms

# By order: the limit; the error in the phase; and that in the energy, with one pass and with two.
_ERRORS = {4: (2.0, 0.015, 0.003, 0.003), 6: (2.6, 1e-4, 2e-4, 2e-6), 8: (3.2, 3e-7, 2e-7, 2e-7)}
_IN_BLOCKS = 1.5  # where a body also feels the errors of its sources' predictions


def error_terms(order: int, passes: int, is_symmetric: bool, is_in_step: bool) -> ErrorTerms:
    limit, phase, *drifts = _ERRORS[order]
    if is_symmetric:  # its energy keeps the offset that it starts with
        return ErrorTerms(order, phase, phase * 4 ** (order / 2 - 2), 0.0, order + 2, limit)
    drift = drifts[passes - 1] * (1 if is_in_step else _IN_BLOCKS)
    return ErrorTerms(order, phase, phase / 4, drift, order + 2, limit)
