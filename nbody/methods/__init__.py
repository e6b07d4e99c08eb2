"""What a scenario needs to know of each method of the n-body mode."""

from typing import NamedTuple


class Method(NamedTuple):
    order: int
    default_eta: float | None = None  # None if it takes only a fixed step
    # Steps longer than this share of the local timescale do not follow an orbit.
    coarsest_eta: float = 1.0
    # A fixed step of this share of the shortest timescale is a fair start.
    fair_step: float = 0.05
    is_hermite: bool = False
    has_own_steps: bool = False  # so takes neither a fixed step nor block steps


METHODS = {
    "hermite4": Method(4, 0.02, 0.5, is_hermite=True),
    "hermite6": Method(6, 0.07, 1.0, 0.1, is_hermite=True),
    "hermite8": Method(8, 0.15, 1.25, 0.2, is_hermite=True),
    "aarseth": Method(4, 0.01, 0.4, 0.02),
    "regularized": Method(12, 0.5, 2.0, has_own_steps=True),
    "wisdom_holman": Method(2, coarsest_eta=0.5, fair_step=0.15),
    "yoshida4": Method(4),
    "rk4": Method(4),
    "leapfrog": Method(2, fair_step=0.02),
    "symplectic_euler": Method(1, fair_step=0.002),
    "euler": Method(1, fair_step=0.002),
}
# The uniform mode has these too.
TEXTBOOK_METHODS = ("yoshida4", "rk4", "leapfrog", "symplectic_euler", "euler")
