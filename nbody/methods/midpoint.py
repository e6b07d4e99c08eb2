"""The explicit midpoint method: an Euler step to the middle gives the slope for the whole step."""

from nbody.methods.runge_kutta import tabulated
from nbody.methods.runge_kutta.tableaus import butcher

MIDPOINT = tabulated(
    "midpoint", butcher(2, [[0, 0], [1 / 2, 0], [0, 1]]), fair_step=0.01, is_usual=False
)
