"""The ways to sum gravity. A new one is a `Solver` in a folder of its own, listed here."""

from collections.abc import Iterator, Mapping
from typing import Any

from nbody.keys.section import Fault
from nbody.solvers import direct, tree
from nbody.solvers.base import Solver

DEFAULT = direct.Direct()
SOLVERS: dict[str, Solver] = {solver.name: solver for solver in (DEFAULT, tree.Tree())}


def solver_faults(gravity: Mapping[str, Any]) -> Iterator[Fault]:
    chosen = SOLVERS[gravity["solver"]]
    for other in SOLVERS.values():
        for key in other.keys:
            if key not in chosen.keys and gravity[key] is not None:
                advice = f"remove it, or choose the {other.name}"
                yield key, f"has no meaning for the {chosen.name} solver; {advice}"
    yield from chosen.faults(gravity)
