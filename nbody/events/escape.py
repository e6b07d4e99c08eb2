"""A body passes a distance on its way out."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from nbody.algebra import Pack, dot
from nbody.arrays import Indices
from nbody.events.base import Trigger
from nbody.keys.clause import Conditions
from nbody.keys.section import Fault, measured
from nbody.keys.selection import selected
from nbody.keys.units import LENGTH
from nbody.keys.values import Positive

if TYPE_CHECKING:
    from nbody.core.parts import Call
    from nbody.events.search.detector import Sought

# A group escapes when its centre does, so it must be a point beside that distance.
_WIDEST_GROUP = 1e-3


class Escape(Trigger):
    example: ClassVar = {"distance": 9}
    is_about_barycenter = is_state = True
    marker = ">"

    distance: Annotated[Positive, measured(LENGTH)]

    def _is_around_a_cluster(self, names: tuple[str, ...]) -> bool:
        return self.around not in (None, *names) and bool(
            selected([self.around or ""], names).any()
        )

    def unknown_names(self, names: tuple[str, ...], is_open: bool) -> Iterator[Fault]:
        faults, is_cluster = super().unknown_names(names, is_open), self._is_around_a_cluster(names)
        return (fault for fault in faults if not (is_cluster and fault[0] == "around"))

    def with_defaults(self, start: Conditions) -> Any:
        if self._is_around_a_cluster(start.bodies.names):
            return ClusterEscape.model_construct(**vars(self._filled(bodies=[self.around])))
        # The kernel's barycentre coasts, so where a force pushes it, its source stands in.
        pushing = (
            force
            for force in start.forces
            if not force.reacts and start.bodies.masses[force.covers(start.bodies.names)].any()
        )
        if all(force.center for force in start.forces) and (force := next(pushing, None)):
            masses = np.where(force.at_center(start.bodies.names), start.bodies.masses, -1)
            return self._filled(around=start.bodies.names[masses.argmax()])
        return self

    def cautions(self, start: Conditions) -> Iterator[Fault]:
        if self.around is not None:
            return
        bodies, filled = start.bodies, self.with_defaults(start)
        if filled.around is not None:
            point, name = bodies.positions[start.column(filled.around)], repr(filled.around)
        elif any(force.is_anchored for force in start.forces) or not bodies.masses.any():
            point, name = np.zeros(3), "the origin"
        else:
            point, name = bodies.barycenter()[0], "the barycentre of all the bodies"
        distances = np.linalg.norm(bodies.positions[filled.covers(bodies.names)] - point, axis=1)
        if 2 * (beyond := np.count_nonzero(distances >= self.distance)) > len(distances):
            cause = (
                f"is not given, so `distance` is measured from {name}, and {beyond:,} of the "
                f"{len(distances):,} bodies escape at the start. To measure it from a cluster's "
                "density centre, give a pattern for its members' names, as in `around: star*`; "
                "or name one body"
            )
            yield "around", cause

    @property
    def widest_group(self) -> float:
        return _WIDEST_GROUP * self.distance

    @staticmethod
    def event_function(p: Any, contact: float, x: Pack, v: Pack) -> tuple[Pack, Pack, Pack]:
        return dot(x, x) - p.distance * p.distance, dot(x, v), 0.0


class ClusterEscape(Escape):
    """What an escape becomes if `around` is a pattern: from those bodies' density centre."""

    has_rows = True
    event_function: ClassVar = None  # type: ignore[assignment]

    @property
    def center(self) -> None:
        return None

    def rows(self, names: tuple[str, ...]) -> Indices:
        return np.flatnonzero(selected([self.around or ""], names))

    def needs(self) -> list[str]:
        return []

    def searches(self, sought: "Sought") -> list["Call"]:
        from nbody.events.search import cluster

        return [cluster.call(sought, self.distance)] if len(sought.rows) else []
