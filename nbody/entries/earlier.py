"""The bodies listed so far, which a later entry may be placed around."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nbody.arrays import Array
from nbody.bodies import Bodies
from nbody.keys.selection import selected
from nbody.keys.text import suggestion
from nbody.orbits.hierarchy import barycenter

_COMPANION = 0.1  # of the heaviest body's mass


class Center(NamedTuple):
    mass: float
    position: Array
    velocity: Array


class AlreadyReported(Exception):
    """An entry needs an earlier one that had a problem of its own."""


class Earlier:
    """Finds a name in constant time, so that a long list of orbits takes linear time."""

    def __init__(self, first_index: int = 0) -> None:
        self.count = self._first_index = first_index  # those outside a group count, unseen
        self.has_gaps = False
        self._groups: list[Bodies] = []
        self._heaviest: tuple[Bodies, int] | None = None
        self._runner_up: tuple[Bodies, int] | None = None
        # Filled in only once a name is asked for.
        self._groups_indexed = 0
        self._rows: list[tuple[Bodies, int]] = []
        self._names: list[str] = []
        self._index_of: dict[str, int] = {}

    def add(self, bodies: Bodies) -> None:
        self._groups.append(bodies)
        self.count += len(bodies)
        rows = [row for row in (self._heaviest, self._runner_up) if row]
        masses = bodies.masses.copy()
        for _ in range(min(len(masses), 2)):
            rows.append((bodies, int(masses.argmax())))
            masses[rows[-1][1]] = -1
        rows.sort(key=lambda row: -row[0].masses[row[1]])
        self._heaviest, self._runner_up = [*rows, None, None][:2]

    def companion_distance(self) -> float:
        """From the heaviest body to the next, if that is heavy enough to make the two a binary."""
        if not (self._heaviest and self._runner_up):
            return np.inf
        (first, i), (second, j) = self._heaviest, self._runner_up
        if second.masses[j] <= _COMPANION * first.masses[i]:
            return np.inf
        return float(np.linalg.norm(first.positions[i] - second.positions[j]))

    def named(self, name: str) -> Center | None:
        self._index_names()
        return _center([self._rows[self._index_of[name]]]) if name in self._index_of else None

    def center(self, patterns: Sequence[str] | None) -> Center:
        """The barycentre of those picked, or else the heaviest body. Raises ValueError."""
        if patterns is not None:
            picked = {index for pattern in patterns for index in self._matching(pattern)}
            return _center([self._rows[index] for index in sorted(picked)])
        if self.has_gaps:
            raise AlreadyReported
        if self._heaviest is None:
            raise ValueError("has nothing to go around; list the central body first")
        return _center([self._heaviest])

    def _matching(self, pattern: str) -> list[int]:
        self._index_names()
        if pattern in self._index_of:
            return [self._index_of[pattern]]
        if self.has_gaps:
            raise AlreadyReported
        if found := np.flatnonzero(selected([pattern], self._names)).tolist():
            return list(found)
        hint = "list the central body first"
        if self._names:
            hint = suggestion(pattern, self._names[:10_000], "bodies so far")
        raise ValueError(f"no body before this one in its list is named {pattern!r}; {hint}")

    def _index_names(self) -> None:
        for bodies in self._groups[self._groups_indexed :]:
            for row, given in enumerate(bodies.names):
                name = given or f"body{self._first_index + len(self._names)}"
                if given or name not in self._index_of:
                    self._index_of[name] = len(self._names)
                self._names.append(name)
                self._rows.append((bodies, row))
        self._groups_indexed = len(self._groups)


def _center(rows: Sequence[tuple[Bodies, int]]) -> Center:
    masses = np.array([bodies.masses[row] for bodies, row in rows])
    return Center(
        float(masses.sum()),
        barycenter(masses, np.array([bodies.positions[row] for bodies, row in rows])),
        barycenter(masses, np.array([bodies.velocities[row] for bodies, row in rows])),
    )
